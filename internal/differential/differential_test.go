package differential

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"retryproof/internal/value"
)

func TestStartRefusesOutsideItsNamespace(t *testing.T) {
	t.Setenv(isolatedVariable, "")
	t.Setenv("N8N_BIN", os.DevNull)
	if _, _, err := Start(t.Context()); err == nil || !strings.Contains(err.Error(), "namespace") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestPrepare(t *testing.T) {
	w := prepare(value.MustParse(`{"settings": {"saveDataSuccessExecution": "none"},
	 "connections": {"Lost": {"main": [[{"node": "A"}]]}, "In": {"main": [[{"node": "Lost"}, {"node": "A"}]]}}, "nodes": [
	 {"name": "In", "type": "n8n-nodes-base.webhook", "parameters": {"path": "orders/:id", "httpMethod": "PUT", "authentication": "headerAuth"}},
	 {"name": "A", "type": "n8n-nodes-base.httpRequest", "parameters": {"url": "=https://api.example/{{ $json.id }}"}, "credentials": {"x": {}}},
	 {"name": "B", "type": "n8n-nodes-base.postgres"}]}`), 7)
	text := w.export.JSON()
	for _, gone := range []string{"headerAuth", `"x"`, "saveData", "Lost"} {
		if strings.Contains(text, gone) {
			t.Errorf("%s is still in %s", gone, text)
		}
	}
	for _, wanted := range []string{"=http://127.0.0.1:9000/41/https://api.example/{{", `"credentials":{"postgres"`, `[[{"node":"A"}]]`} {
		if !strings.Contains(text, wanted) {
			t.Errorf("%s is not in %s", wanted, text)
		}
	}
	method, address, err := w.target(Delivery{Params: value.MustParse(`{"id": 5}`), Query: value.MustParse(`{"a": "b c"}`)})
	if method != "PUT" || !strings.HasSuffix(address, "000007000000/orders/5?a=b+c") || err != nil {
		t.Errorf("got %s %s, %v", method, address, err)
	}
}

func TestProviderFollowsRulesAndKeys(t *testing.T) {
	p := newProvider()
	p.reset([]Rule{{Host: "other.example", Do: "500"}, {Node: "A", Method: "POST", Path: "/refunds", Nth: []int{1}, Do: "429"}})
	for i, want := range []string{`{"error":"rate_limited"}`, `{"id":"fx_1","status":"succeeded"}`, `{"id":"fx_1","status":"succeeded"}`} {
		request, answer := httptest.NewRequest("POST", "/41/https://payments.example/refunds", nil), httptest.NewRecorder()
		request.Header.Set("Idempotency-Key", "k")
		p.ServeHTTP(answer, request)
		if got := p.received()[i]; answer.Body.String() != want || got.Effect != (i == 1) || got.Host != "payments.example" {
			t.Errorf("request %d: got %s, %+v", i, answer.Body, got)
		}
	}
}

func TestUnflattenEndsACycle(t *testing.T) {
	got := unflatten(value.MustParse(`[{"a": "1", "stack": "2", "n": 3}, ["2", "0"], "text"]`), 0, nil).JSON()
	if want := `{"a":["text",null],"n":3}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
