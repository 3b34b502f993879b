package openai

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"retryproof/internal/assist/live"
	"retryproof/internal/value"
)

const (
	// maxProxyCalls bounds what one run can spend. With no tools, a run needs one.
	maxProxyCalls = 3
	// maxRequestBytes is several times the largest task.
	maxRequestBytes = 8 << 20
)

// Proxy lets a child process call POST /responses for one run, without the API key.
type Proxy struct {
	// URL is the base URL for the child, on loopback.
	URL string
	// Token is the child's key. It is worthless once the Proxy is closed.
	Token live.Secret

	client Client
	model  string
	server *http.Server
	calls  atomic.Int32
	failed atomic.Pointer[error]
}

// StartProxy listens until Close. Whatever the child asks, the service sees the given model, no tools and no storage.
func (c Client) StartProxy(ctx context.Context, model string) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, live.Unavailable("no loopback port is free for Codex's proxy")
	}
	p := &Proxy{URL: "http://" + listener.Addr().String() + "/v1", Token: live.Secret(rand.Text()), client: c, model: model}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/responses", p.forward)
	p.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = p.server.Serve(listener) }() // It ends with Close.
	return p, nil
}

// Close stops the proxy and any call in flight.
func (p *Proxy) Close() { _ = p.server.Close() }

// Err returns the first failure of the service, which the child sees only as a 502.
func (p *Proxy) Err() error {
	if failed := p.failed.Load(); failed != nil {
		return *failed
	}
	return nil
}

// forward holds back the whole answer, so that it is screened before the child sees any of it.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+string(p.Token))) != 1 {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if p.calls.Add(1) > maxProxyCalls {
		p.fail(w, live.Rejected("it did not come within %d calls", maxProxyCalls))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	request, notJSON := value.Parse(body)
	if err != nil || notJSON != nil || !request.IsObject() {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	answer, err := p.client.post(r.Context(), p.confine(request).AppendJSON(nil))
	if err != nil {
		p.fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(answer) // A child that has gone is noticed by whoever waits for it.
}

func (p *Proxy) fail(w http.ResponseWriter, err error) {
	p.failed.CompareAndSwap(nil, &err)
	w.WriteHeader(http.StatusBadGateway)
}

// confine also drops the input items in which Codex offers tools to its newer models.
func (p *Proxy) confine(request value.Value) value.Value {
	if input := request.Get("input"); input.IsArray() {
		request = request.With("input", value.Array(slices.DeleteFunc(slices.Clone(input.Elems()), func(item value.Value) bool { return item.Has("tools") })...))
	}
	return request.Without("background", "previous_response_id", "conversation", "prompt", "tool_choice", "client_metadata").
		With("model", value.String(p.model)).With("tools", value.Array()).With("store", value.Bool(false))
}
