package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"retryproof/internal/assist/codex"
	"retryproof/internal/assist/live"
	"retryproof/internal/engine"
	"retryproof/internal/repair"
	"retryproof/internal/script"
	"retryproof/internal/workflow"
)

// Server answers a RetryProof server's requests. It must not be copied once it serves.
type Server struct {
	Keys  Keys
	Codex codex.Runner
	// Timeout bounds a turn: the search, Codex, the validator and the one revision.
	Timeout time.Duration
	// Slots is how many turns run at once. Further requests get a 503.
	Slots int
	Log   *slog.Logger
	Now   func() time.Time

	mutex   sync.Mutex
	running int
	// seen holds each request id until its time would be refused anyway.
	seen map[string]time.Time
}

// Handler returns the worker's routes.
func (s *Server) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST "+Endpoint, s.serve)
	return routes
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	t, status := s.admit(w, r)
	if status != http.StatusOK {
		s.Log.Warn("request refused", "status", status)
		w.WriteHeader(status)
		return
	}
	defer s.release()
	out := &stream{to: w, keys: s.Keys, request: r.Header, sourceHash: t.SourceHash}
	w.Header().Set("Content-Type", "application/x-ndjson")
	ctx, cancel := context.WithTimeoutCause(r.Context(), s.Timeout, live.Unavailable("the worker's turn did not end within %s", s.Timeout))
	defer cancel()
	repaired, err := s.repair(ctx, t, func(stage string) { out.send(event{Stage: stage}) })
	last, outcome := ending(repaired, live.Failure(ctx, err))
	s.Log.Info("turn ended", "requestId", r.Header.Get(idHeader), "sourceHash", t.SourceHash, "outcome", outcome, "elapsedMs", time.Since(began).Milliseconds())
	out.send(last)
}

// admit returns the task and takes a slot, or returns the status of the refusal.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) (t task, status int) {
	if !same(r.Header.Get("Authorization"), "Bearer "+string(s.Keys.Token)) {
		return t, http.StatusUnauthorized
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
	if err != nil {
		return t, http.StatusRequestEntityTooLarge
	}
	id, unixTime := r.Header.Get(idHeader), r.Header.Get(timeHeader)
	if !same(r.Header.Get(signatureHeader), s.Keys.signRequest(unixTime, id, body)) {
		return t, http.StatusUnauthorized
	}
	seconds, err := strconv.ParseInt(unixTime, 10, 64)
	sent := time.Unix(seconds, 0)
	if err != nil || s.Now().Sub(sent).Abs() > MaxSkew {
		return t, http.StatusForbidden
	}
	if json.Unmarshal(body, &t) != nil || t.Version != Version || t.Contract == nil || t.Contract.Validate() != nil {
		return t, http.StatusBadRequest
	}
	return t, s.reserve(id, sent)
}

func (s *Server) reserve(id string, sent time.Time) (status int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, replayed := s.seen[id]; replayed {
		return http.StatusConflict
	}
	if s.seen == nil {
		s.seen = map[string]time.Time{}
	}
	now := s.Now()
	maps.DeleteFunc(s.seen, func(_ string, at time.Time) bool { return now.Sub(at) > 2*MaxSkew })
	if s.seen[id] = sent; s.running >= s.Slots {
		return http.StatusServiceUnavailable
	}
	s.running++
	return http.StatusOK
}

func (s *Server) release() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.running--
}

func (s *Server) repair(ctx context.Context, t task, progress live.Progress) (*repair.Repair, error) {
	var workflows []*workflow.Workflow
	for _, document := range append(t.Others, t.Workflow) {
		w, err := workflow.FromDocument(document, workflow.Options{})
		if err != nil {
			return nil, live.Unavailable("the worker cannot import the workflow; run the same version on both sides")
		}
		workflows = append(workflows, w)
	}
	source := workflows[len(t.Others)]
	if source.Hash != t.SourceHash {
		return nil, &repair.Refusal{Code: repair.WrongSource, Reason: "The workflow that the worker got does not have the expected hash."}
	}
	scripts := script.NewRuntime(script.Options{Off: t.ScriptsOff})
	defer scripts.Close()
	subject := repair.Subject{Workflow: source, Contract: t.Contract, Engine: engine.Options{Scripts: scripts, Others: workflows[:len(t.Others)]}}
	return s.Codex.Repair(ctx, subject, progress)
}

// ending returns a stream's last event, and a word for the log.
func ending(repaired *repair.Repair, err error) (event, string) {
	if err == nil {
		return event{Offer: &Offer{repaired.Candidate, repaired.Regression}}, "offered"
	}
	if refusal, ok := errors.AsType[*repair.Refusal](err); ok {
		return event{Refusal: refusal}, string(refusal.Code)
	}
	if rejected, ok := errors.AsType[*live.RejectedError](err); ok {
		return event{Rejected: rejected.Reason}, "rejected"
	}
	if unavailable, ok := errors.AsType[*live.UnavailableError](err); ok {
		return event{Unavailable: unavailable.Reason}, "unavailable"
	}
	return event{Unavailable: "the worker failed"}, "failed"
}

// stream writes the frames that answer one request.
type stream struct {
	to         http.ResponseWriter
	keys       Keys
	request    http.Header
	sourceHash string
	sent       int
}

// send ignores failures: a caller that has gone cancels the request, and one that gets no end refuses the stream.
func (s *stream) send(e event) {
	e.RequestID, e.SourceHash = s.request.Get(idHeader), s.sourceHash
	payload, _ := json.Marshal(e)
	s.sent++
	_ = json.NewEncoder(s.to).Encode(frame{s.sent, payload, s.keys.signFrame(s.request.Get(signatureHeader), s.sent, payload)})
	_ = http.NewResponseController(s.to).Flush()
}
