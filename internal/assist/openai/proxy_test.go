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

func TestProxyForwardsOneEndpointForOneRun(t *testing.T) {
	const body = `{"model": "m", "input": [{"role": "user", "content": "hello"}, {"type": "additional_tools", "tools": [{"name": "exec"}]}],
		"text": {"format": {"type": "json_schema", "name": "n", "strict": true, "schema": {"type": "object", "additionalProperties": false}}}}`
	api := mock.Start(t, mock.Says("{}"), mock.Status(http.StatusUnauthorized, ""), mock.Says(mock.Key))
	proxy, err := openai.Client{BaseURL: api.URL, Key: mock.Key, Timeout: time.Minute}.StartProxy(t.Context(), "model")
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	token := string(proxy.Token)
	for i, c := range []struct {
		method, path, token string
		status, forwarded   int
	}{
		{"POST", "/responses", "other", 401, 0},
		{"POST", "/files", token, 404, 0},
		{"GET", "/responses", token, 405, 0},
		{"POST", "/responses", token, 200, 1},
		// The service quotes the key in an error, and then in an answer.
		{"POST", "/responses", token, 502, 2},
		{"POST", "/responses", token, 502, 3},
		{"POST", "/responses", token, 502, 3},
	} {
		request, _ := http.NewRequest(c.method, proxy.URL+c.path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+c.token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != c.status || len(api.Requests()) != c.forwarded || strings.Contains(string(answer), mock.Key) {
			t.Errorf("call %d: %d after %d were forwarded: %s", i+1, response.StatusCode, len(api.Requests()), answer)
		}
	}
	if sent := api.Requests()[0].Body.JSON(); strings.Contains(sent, "exec") || strings.Contains(sent, token) {
		t.Errorf("the service got %s", sent)
	}
}
