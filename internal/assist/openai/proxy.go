package openai

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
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
	// formatHeader tells the service that the instructions and tools are among the input, as Codex sends them to its newer models.
	formatHeader = "X-Openai-Internal-Codex-Responses-Lite"
	// maxRequestBytes is several times the largest task.
	maxRequestBytes = 8 << 20
)

// Proxy lets a child process call POST /responses once, without the API key.
type Proxy struct {
	// URL is the base URL for the child, on loopback.
	URL string
	// Token is the child's key. It is worthless once the Proxy is closed.
	Token live.Secret

	client Client
	model  string
	server *http.Server
	used   atomic.Bool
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
	if p.used.Swap(true) {
		p.fail(w, live.Rejected("Codex called the service a second time"))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	request, notJSON := value.Parse(body)
	if err != nil || notJSON != nil || !request.IsObject() {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	answer, err := p.client.post(r.Context(), http.Header{formatHeader: r.Header[formatHeader]}, p.confine(request).AppendJSON(nil))
	if err == nil {
		answer, err = p.sift(answer)
	}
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

func (p *Proxy) confine(request value.Value) value.Value {
	disarm := func(v value.Value) value.Value {
		if v.Has("tools") {
			return v.With("tools", value.Array())
		}
		return v
	}
	if input := request.Get("input"); input.IsArray() {
		items := slices.Clone(input.Elems())
		for i := range items {
			items[i] = disarm(items[i])
		}
		request = request.With("input", value.Array(items...))
	}
	return disarm(request).Without("background", "previous_response_id", "conversation", "prompt", "client_metadata").
		With("model", value.String(p.model)).With("store", value.Bool(false))
}

// sift turns the service's stream into one that holds the final text and nothing
// else. No setting takes every tool from Codex: it still runs scripts for its
// newer models. So no call of a tool may ever reach it.
func (p *Proxy) sift(stream []byte) ([]byte, error) {
	var response value.Value
	var items []value.Value
	for line := range bytes.Lines(stream) {
		data, _ := bytes.CutPrefix(line, []byte("data:"))
		if event, _ := value.Parse(data); event.Get("type").Str() == "response.output_item.done" {
			items = append(items, event.Get("item"))
		} else if event.Has("response") {
			response = event.Get("response")
		}
	}
	text, err := p.client.answerOf(response.Or(value.EmptyObject).With("output", value.Array(items...)))
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, siftedStream, value.String(string(text)).JSON()), nil
}

const siftedStream = `data: {"type":"response.output_item.done","item":{"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]}}

data: {"type":"response.completed","response":{"id":"resp_1"}}

`
