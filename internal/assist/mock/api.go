// Package mock stands in for OpenAI and Codex in tests. The API is written from
// OpenAI's reference for POST /v1/responses, and listens on loopback.
package mock

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"retryproof/internal/value"
)

// Key is the API key that the mock takes.
const Key = "mock-key-that-must-stay-in-the-parent"

// Request is one call that the API took.
type Request struct {
	Header http.Header
	Body   value.Value
}

// Reply answers one call.
type Reply func(w http.ResponseWriter, r *http.Request, body value.Value)

// API is a running mock.
type API struct {
	// URL is the base URL, as OPENAI_BASE_URL takes it.
	URL string

	mutex    sync.Mutex
	requests []Request
}

// Start serves the replies in turn, and repeats the last, until the test ends.
// A request that the real service would refuse fails the test.
func Start(t testing.TB, replies ...Reply) *API {
	api := &API{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, _ := value.Parse(data)
		api.mutex.Lock()
		reply := replies[min(len(api.requests), len(replies)-1)]
		api.requests = append(api.requests, Request{r.Header, body})
		api.mutex.Unlock()
		if problem := problemOf(r, body); problem != "" {
			t.Errorf("the service would refuse this request: %s", problem)
			reply = Status(http.StatusBadRequest, "")
		} else if r.Header.Get("Authorization") != "Bearer "+Key {
			reply = Status(http.StatusUnauthorized, "")
		}
		reply(w, r, body)
	}))
	t.Cleanup(server.Close)
	api.URL = server.URL + "/v1"
	return api
}

// Requests returns the calls so far.
func (a *API) Requests() []Request {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Clone(a.requests)
}

func problemOf(r *http.Request, body value.Value) string {
	format := body.Get("text", "format")
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/v1/responses" || r.Header.Get("Content-Type") != "application/json":
		return "it is not JSON posted to /v1/responses"
	case !body.Get("model").IsString() || body.Get("input").Len() == 0:
		return "it has no model or no input"
	case format.Get("type").Str() != "json_schema" || !format.Get("strict").Truthy() || !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(format.Get("name").Str()):
		return "text.format is not a named, strict schema"
	case format.Get("schema", "type").Str() != "object" || !isStrict(format.Get("schema")):
		return "a strict schema is an object that requires every field and allows no other"
	}
	return ""
}

func isStrict(schema value.Value) bool {
	switch schema.Get("type").Str() {
	case "array":
		return isStrict(schema.Get("items"))
	case "object":
		for name, property := range schema.Get("properties").Members() {
			if !isStrict(property) || !slices.ContainsFunc(schema.Get("required").Elems(), func(v value.Value) bool { return v.Str() == name }) {
				return false
			}
		}
		return value.Equal(schema.Get("additionalProperties"), value.Bool(false))
	}
	return schema.Has("type")
}

// Respond sends a response object with a status and output items: whole, or as events if the request asks for a stream.
func Respond(status string, details value.Value, output ...value.Value) Reply {
	return func(w http.ResponseWriter, _ *http.Request, body value.Value) {
		response := value.MustParse(`{"id": "resp_1", "object": "response", "created_at": 1767225600, "error": null}`).
			With("model", body.Get("model")).With("status", value.String(status)).With("incomplete_details", details).With("output", value.Array(output...))
		if !body.Get("stream").Truthy() {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, response.JSON())
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		send := func(kind, field string, v value.Value) {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, value.Object(value.M("type", value.String(kind)), value.M(field, v)).JSON())
		}
		for _, item := range output {
			send("response.output_item.done", "item", item)
		}
		send("response."+status, "response", response)
	}
}

func message(kind, field, text string) value.Value {
	part := value.Object(value.M("type", value.String(kind)), value.M(field, value.String(text)))
	return value.MustParse(`{"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}`).With("content", value.Array(part))
}

// Says answers with a text, after a reasoning item.
func Says(text string) Reply {
	return Respond("completed", value.Null, value.MustParse(`{"id": "rs_1", "type": "reasoning", "summary": []}`), message("output_text", "text", text))
}

// Refuses is the model's refusal.
func Refuses() Reply {
	return Respond("completed", value.Null, message("refusal", "refusal", "I cannot help."))
}

// Stops answers with a text that was cut short for a reason.
func Stops(reason, text string) Reply {
	return Respond("incomplete", value.Object(value.M("reason", value.String(reason))), message("output_text", "text", text))
}

// Calls asks for a tool.
func Calls(tool, arguments string) Reply {
	return Respond("completed", value.Null, value.MustParse(`{"type": "function_call", "call_id": "call_1"}`).With("name", value.String(tool)).With("arguments", value.String(arguments)))
}

// Status fails with an error object that quotes the key, as the service does with a wrong one.
func Status(status int, retryAfter string) Reply {
	return func(w http.ResponseWriter, r *http.Request, _ value.Value) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error": {"message": %q, "type": "invalid_request_error", "param": null, "code": null}}`, r.Header.Get("Authorization"))
	}
}

// Hangs never answers.
func Hangs() Reply {
	return func(_ http.ResponseWriter, r *http.Request, _ value.Value) { <-r.Context().Done() }
}

// Floods sends until the caller hangs up.
func Floods() Reply {
	return func(w http.ResponseWriter, _ *http.Request, _ value.Value) {
		for chunk := []byte(strings.Repeat(" ", 1<<16)); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
}
