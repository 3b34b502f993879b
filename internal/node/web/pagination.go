package web

import (
	"net/http"
	"slices"
	"strconv"

	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// A fixture never runs dry as a real list does, so a provider has only so many pages.
const (
	usualPages = 3
	// mostPages is the most that a node's own limit can ask for.
	mostPages = 5
)

func pagination(name ...string) []string {
	return append([]string{"options", "pagination", "pagination"}, name...)
}

// paginate asks for page after page. The list also ends where a page repeats the one before it.
func (r *requester) paginate(first *parameters, d draft, options requestOptions, when turn) outcome {
	var o outcome
	pages, limited := usualPages, first.get(pagination("limitPagesFetched")...).Truthy()
	most := first.get(pagination("maxRequests")...).IntOr(100)
	if limited && most > 0 && most <= mostPages {
		pages = most
	}
	sent := value.Object(value.M("uri", d.url), value.M("method", value.String(d.method)),
		value.M("qs", d.query.Or(value.EmptyObject)), value.M("headers", d.headers.Or(value.EmptyObject)), value.M("body", d.body))
	seeing := func(response value.Value, count int) *parameters {
		c := first.c.With("$request", sent).With("$response", response).With("$pageCount", value.Int(count))
		return &parameters{c: c, item: first.item, err: first.err}
	}
	p := seeing(value.EmptyObject, 0)
	for count := 1; count <= pages; count++ {
		call := r.call(p, nextPage(p, d), options, when)
		when = turn{}
		if p.err != nil {
			break
		}
		answer := p.c.Call(call)
		if count > 1 && answer.Status == http.StatusOK && value.Equal(answer.Body, o.pages[count-2].Body) {
			break
		}
		o.request, o.timeoutMs, o.pages = call.Request, call.TimeoutMs, append(o.pages, answer)
		p = seeing(envelope(answer, requestOptions{fullResponse: true}, value.M("body", answer.Body)), count)
		// n8n raises a failed page only where it would have asked for another.
		more := answer.Status != 0 && (!limited || count != most) && wantsMore(p, answer, options)
		if answer.Status == 0 || (more && answer.Status != http.StatusOK) {
			o.failure = &answer
		}
		if !more || o.failure != nil {
			break
		}
		if intervalMs := p.get(pagination("requestInterval")...).IntOr(0); intervalMs > 0 {
			p.c.Wait(int64(intervalMs), false)
		}
	}
	if p.err != nil {
		return outcome{err: p.err}
	}
	return o
}

func nextPage(p *parameters, d draft) draft {
	if p.text("", pagination("paginationMode")...) == "responseContainsNextURL" {
		if next := p.get(pagination("nextURL")...); hasScheme(next.Str()) {
			d.url = next
		}
		return d
	}
	entries := p.pairs(pagination("parameters", "parameters")...)
	if len(entries) == 0 || slices.ContainsFunc(entries, func(entry value.Value) bool { return entry.Get("name").Str() == "" }) {
		p.fail("Pagination needs a parameter to update, with a name and a value")
	}
	for _, entry := range entries {
		part := &d.query
		switch entry.Get("type").Str() {
		case "body":
			part = &d.body
		case "headers":
			part = &d.headers
		}
		if content := entry.Get("value"); content.Defined() {
			*part = part.With(entry.Get("name").Str(), content)
		}
	}
	return d
}

func wantsMore(p *parameters, answer node.Answer, options requestOptions) bool {
	switch p.text("responseIsEmpty", pagination("paginationCompleteWhen")...) {
	case "responseIsEmpty":
		return answer.Body.Truthy() && (!answer.Body.IsArray() || answer.Body.Len() > 0)
	case "receiveSpecificStatusCodes":
		return !slices.Contains(field.Names(p.text("", pagination("statusCodesWhenComplete")...)), strconv.Itoa(answer.Status))
	}
	return !p.get(pagination("completeExpression")...).Truthy() || (answer.Status != http.StatusOK && !options.neverError)
}
