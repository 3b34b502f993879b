package web

import (
	"net/http"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// streaming is the response mode that sends a 200 at once, and then what the nodes stream.
const streaming node.ResponseMode = "streaming"

// Acknowledge returns a Webhook's way of answering in a response mode.
func Acknowledge(mode node.ResponseMode) func(node.Context, node.Output) (node.Response, error) {
	return func(c node.Context, last node.Output) (node.Response, error) {
		p := parameters{c: c}
		if unwanted, err := screenedOut(c); unwanted || err != nil {
			return answer(responseCode(&p), message("Webhook call received")), err
		}
		switch mode {
		case node.OnReceived:
			return answer(responseCode(&p), receipt(&p)), p.err
		case node.LastNode:
			return answer(responseCode(&p), lastNodeBody(&p, last)), p.err
		}
		return answer(value.Int(http.StatusOK), value.Undefined), nil
	}
}

func responseCode(p *parameters) value.Value {
	if p.c.Node().Version < 2 {
		return statusOr(p.get("responseCode"), http.StatusOK)
	}
	chosen := p.get("options", "responseCode", "values")
	if chosen.Get("responseCode").Str() == "customCode" {
		return statusOr(chosen.Get("customCode"), http.StatusOK)
	}
	return statusOr(chosen.Get("responseCode"), http.StatusOK)
}

func statusOr(code value.Value, usual int) value.Value {
	if !code.Truthy() {
		return value.Int(usual)
	}
	return code
}

func receipt(p *parameters) value.Value {
	if p.get("options", "noResponseBody").Truthy() {
		return value.Undefined
	}
	if data := p.get("options", "responseData"); data.Truthy() {
		return data
	}
	return message("Workflow was started")
}

// lastNodeBody looks at the last node's first output only.
func lastNodeBody(p *parameters, last node.Output) value.Value {
	var items []item.Item
	if len(last) > 0 {
		items = last[0]
	}
	wanted := p.text("firstEntryJson", "responseData")
	switch {
	case wanted == "noData":
		return value.Undefined
	case wanted != "firstEntryJson" && wanted != "firstEntryBinary":
		return allJSON(items)
	case len(items) == 0:
		p.fail("The last node left no item to answer with")
		return value.Undefined
	case wanted == "firstEntryBinary":
		return fileBody(p, items[0], p.text("data", "responseBinaryPropertyName"))
	}
	if name := p.get("options", "responsePropertyName"); name.Defined() {
		return field.Dotted.Get(items[0].JSON, name.ToString())
	}
	return items[0].JSON
}

// fileBody returns a file's content. n8n sends one that it has not stored, such
// as a raw body, as the JSON of a Node.js Buffer.
func fileBody(p *parameters, in item.Item, name string) value.Value {
	text := p.fileText(in, name)
	if in.Binary.Get(name).Has("fileSize") {
		return text
	}
	bytes := make([]value.Value, len(text.Str()))
	for i := range bytes {
		bytes[i] = value.Int(int(text.Str()[i]))
	}
	return value.Object(value.M("type", value.String("Buffer")), value.M("data", value.Array(bytes...)))
}

func allJSON(items []item.Item) value.Value {
	all := make([]value.Value, len(items))
	for i, it := range items {
		all[i] = it.JSON
	}
	return value.Array(all...)
}

func message(text string) value.Value { return value.Object(value.M("message", value.String(text))) }

// answer returns a response as the sender reads it. n8n's server takes only a
// whole number of three digits for a status, and not even the text of one.
func answer(code, body value.Value) node.Response {
	status := code.IntOr(0)
	if !value.Equal(code, value.Int(status)) || status < 100 || status > 999 {
		return node.Response{Status: http.StatusInternalServerError, Body: message("The response code is no HTTP status")}
	}
	if !body.Defined() || status == http.StatusNoContent || status == http.StatusNotModified {
		body = value.String("")
	}
	return node.Response{Status: status, Body: jsonOrText(body)}
}

// jsonOrText parses a string that holds JSON, which on the wire is the same as that JSON.
func jsonOrText(body value.Value) value.Value {
	if body.Str() == "" {
		return body
	}
	if parsed, err := value.Parse([]byte(body.Str())); err == nil {
		return parsed
	}
	return body
}
