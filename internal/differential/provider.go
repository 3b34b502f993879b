package differential

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"retryproof/internal/value"
)

// provider is the mock that stands in for every host. The path of a request to
// it is the node's name in hexadecimal, then the URL that the workflow meant.
type provider struct {
	// crashes gets a signal when a rule asks for n8n to be killed.
	crashes chan struct{}

	lock     sync.Mutex
	rules    []Rule
	hits     []int
	requests []ProviderRequest
	answers  map[[3]string]value.Value
	effects  int
	began    time.Time
}

func newProvider() *provider {
	p := &provider{crashes: make(chan struct{}, 1)}
	p.reset(nil)
	return p
}

func (p *provider) reset(rules []Rule) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.rules, p.hits, p.requests = rules, make([]int, len(rules)), []ProviderRequest{}
	p.answers, p.effects, p.began = map[[3]string]value.Value{}, 0, time.Now()
	select {
	case <-p.crashes:
	default:
	}
}

func (p *provider) received() []ProviderRequest {
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.Clone(p.requests)
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	rule, response := p.perform(r, raw)
	if strings.HasPrefix(rule.Do, "crash") {
		select {
		case p.crashes <- struct{}{}:
		default:
		}
		<-r.Context().Done()
		return
	}
	pause(r.Context(), milliseconds(rule.DelayMs))
	if strings.HasPrefix(rule.Do, "drop") {
		panic(http.ErrAbortHandler)
	}
	if response.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "3")
	}
	kind, body := "application/json", []byte(response.Body.JSON())
	if rule.File.Defined() && response.Status == http.StatusOK {
		kind = rule.File.Get("mimeType").Str()
		body, _ = base64.StdEncoding.DecodeString(rule.File.Get("data").Str()) // The simulator encoded it.
	} else if response.Body.IsString() {
		kind, body = "text/plain", []byte(response.Body.Str())
	}
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(response.Status)
	_, _ = w.Write(body) // n8n may have given up waiting.
}

func describe(r *http.Request, raw []byte) ProviderRequest {
	sender, meant, _ := strings.Cut(r.RequestURI[1:], "/")
	nodeName, _ := hex.DecodeString(sender) // A request that names no node matches no node's rule.
	meant = strings.TrimPrefix(strings.TrimPrefix(meant, "https://"), "http://")
	host, path := meant, ""
	if end := strings.IndexAny(meant, "/?"); end >= 0 {
		host, path = meant[:end], meant[end:]
	}
	request := ProviderRequest{Node: string(nodeName), Method: r.Method, Host: host, Path: "/" + strings.TrimPrefix(path, "/"), Headers: map[string]string{}, Body: jsonOrText(raw)}
	for _, name := range []string{"content-type", "idempotency-key"} {
		if text := r.Header.Get(name); text != "" {
			request.Headers[name] = text
		}
	}
	return request
}

// perform does a request's effect, unless a rule refuses it or its key was seen, and records it.
func (p *provider) perform(r *http.Request, raw []byte) (Rule, ProviderResponse) {
	p.lock.Lock()
	defer p.lock.Unlock()
	request := describe(r, raw)
	rule := p.ruleFor(request, raw)
	request.AtMs, request.Behavior = time.Since(p.began).Milliseconds(), cmp.Or(rule.Do, "ok")
	response := ProviderResponse{Status: http.StatusOK}
	key := [3]string{request.Host, request.Path, request.Headers["idempotency-key"]}
	first, seen := p.answers[key]
	switch {
	case rule.Do == "429" || rule.Do == "500" || strings.HasSuffix(rule.Do, "_before_effect"):
	case seen && key[2] != "":
		response.Body, request.Replayed = first, true
	default:
		p.effects++
		response.Body = rule.Body.Or(value.MustParse(fmt.Sprintf(`{"id": "fx_%d", "status": "succeeded"}`, p.effects)))
		p.answers[key], request.Effect = response.Body, true
	}
	switch request.Behavior {
	case "429":
		response = ProviderResponse{http.StatusTooManyRequests, value.Object(value.M("error", value.String("rate_limited")))}
	case "500", "500_after_effect":
		response = ProviderResponse{http.StatusInternalServerError, value.Object(value.M("error", value.String("server_error")))}
	}
	if !strings.HasPrefix(rule.Do, "drop") && !strings.HasPrefix(rule.Do, "crash") {
		request.Response = &response
	}
	p.requests = append(p.requests, request)
	return rule, response
}

func (p *provider) ruleFor(request ProviderRequest, raw []byte) Rule {
	var applying []Rule
	for i, rule := range p.rules {
		if cmp.Or(rule.Node, request.Node) == request.Node &&
			cmp.Or(rule.Method, request.Method) == request.Method && cmp.Or(rule.Host, request.Host) == request.Host &&
			cmp.Or(rule.Path, request.Path) == request.Path && bytes.Contains(raw, []byte(rule.BodyContains)) {
			p.hits[i]++
			if rule.Nth == nil || slices.Contains(rule.Nth, p.hits[i]) {
				applying = append(applying, rule)
			}
		}
	}
	return append(applying, Rule{})[0]
}
