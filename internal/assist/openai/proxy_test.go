package openai_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"retryproof/internal/assist/mock"
	"retryproof/internal/assist/openai"
)

const (
	formatHeader = "X-Openai-Internal-Codex-Responses-Lite"
	body         = `{"model": "m", "stream": true, "input": [{"type": "additional_tools", "tools": [{"name": "exec"}]}, {"role": "user", "content": "hello"}],
		"text": {"format": {"type": "json_schema", "name": "n", "strict": true, "schema": {"type": "object", "additionalProperties": false}}}}`
)

func startProxy(t *testing.T, reply mock.Reply) (*openai.Proxy, *mock.API) {
	api := mock.Start(t, reply)
	proxy, err := openai.Client{BaseURL: api.URL, Key: mock.Key, Timeout: time.Minute}.StartProxy(t.Context(), "model")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	return proxy, api
}

func call(t *testing.T, method, url, token string) (status int, answer string) {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, formatHeader: {"true"}, "Openai-Project": {"the child's choice"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestProxyForwardsOneEndpointOnce(t *testing.T) {
	proxy, api := startProxy(t, mock.Says("{}"))
	token := string(proxy.Token)
	for i, c := range []struct {
		method, path, token string
		status, forwarded   int
	}{
		{"POST", "/responses", "other", 401, 0},
		{"POST", "/files", token, 404, 0},
		{"GET", "/responses", token, 405, 0},
		{"POST", "/responses", token, 200, 1},
		{"POST", "/responses", token, 502, 1},
	} {
		if status, _ := call(t, c.method, proxy.URL+c.path, c.token); status != c.status || len(api.Requests()) != c.forwarded {
			t.Errorf("call %d: %d after %d were forwarded", i+1, status, len(api.Requests()))
		}
	}
	if sent := api.Requests()[0]; strings.Contains(sent.Body.JSON(), "exec") || sent.Header.Get(formatHeader) != "true" || sent.Header.Get("OpenAI-Project") != "" {
		t.Errorf("the service got %v", sent)
	}
}

func TestProxyPassesOnNoKeyAndNoToolCall(t *testing.T) {
	for name, reply := range map[string]mock.Reply{"an error": mock.Status(401, ""), "an echo": mock.Says(mock.Key), "a call": mock.Calls("exec", "{}")} {
		proxy, _ := startProxy(t, reply)
		if status, answer := call(t, "POST", proxy.URL+"/responses", string(proxy.Token)); status != http.StatusBadGateway || answer != "" || proxy.Err() == nil {
			t.Errorf("%s gives %d %q", name, status, answer)
		}
	}
}
