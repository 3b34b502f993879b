package worker

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"retryproof/internal/assist/live"
	"retryproof/internal/repair"
)

// ErrDown marks a worker that did not take the request at all. One that answers wrongly is not down.
var ErrDown = errors.New("the worker is down")

// Client calls a worker.
type Client struct {
	URL     string
	Keys    Keys
	Timeout time.Duration
}

// Repair returns the worker's offer, once its whole stream has proved genuine. The caller must validate it.
func (c Client) Repair(ctx context.Context, s repair.Subject, scriptsOff bool, progress live.Progress) (*Offer, error) {
	outer := ctx
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, live.Unavailable("the worker did not answer within %s", c.Timeout))
	defer cancel()
	t := task{Version: Version, SourceHash: s.Workflow.Hash, Workflow: s.Workflow.Document, Contract: s.Contract, ScriptsOff: scriptsOff}
	for _, other := range s.Engine.Others {
		t.Others = append(t.Others, other.Document)
	}
	request, err := c.newRequest(ctx, t)
	if err != nil {
		return nil, err
	}
	response, err := live.Send(request)
	if err != nil {
		return nil, live.Failure(outer, down("it cannot be reached"))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refused(response.StatusCode)
	}
	last, err := c.read(response.Body, request.Header, t.SourceHash, progress)
	if err != nil {
		return nil, live.Failure(ctx, err)
	}
	return last.outcome()
}

func (c Client) newRequest(ctx context.Context, t task) (*http.Request, error) {
	body, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.URL, "/")+Endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, live.Unavailable("the worker's address is not a URL")
	}
	id, unixTime := "req_"+rand.Text(), strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Authorization", "Bearer "+string(c.Keys.Token))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(idHeader, id)
	request.Header.Set(timeHeader, unixTime)
	request.Header.Set(signatureHeader, c.Keys.signRequest(unixTime, id, body))
	return request, nil
}

func down(why string) error { return fmt.Errorf("%w: %w", ErrDown, live.Unavailable("%s", why)) }

func refused(status int) error {
	switch {
	case status >= 500:
		return down(fmt.Sprintf("it answered %d", status))
	case status == http.StatusUnauthorized:
		return live.Unavailable("the worker refused the token or the signature; give both sides the same secrets")
	case status == http.StatusForbidden:
		return live.Unavailable("the worker refused the request's time; the clocks may differ by %s at most", MaxSkew)
	}
	return live.Unavailable("the worker refused the request with %d", status)
}

// read returns the stream's last event. Nothing may follow it.
func (c Client) read(body io.Reader, request http.Header, sourceHash string, progress live.Progress) (*event, error) {
	untrusted := func(why string) (*event, error) {
		return nil, live.Unavailable("the worker's stream is refused: %s", why)
	}
	lines := bufio.NewScanner(io.LimitReader(body, maxBytes))
	lines.Buffer(nil, maxBytes)
	var last *event
	for number := 1; lines.Scan(); number++ {
		var f frame
		var e event
		switch {
		case last != nil:
			return untrusted("it goes on after its end")
		case json.Unmarshal(lines.Bytes(), &f) != nil:
			return untrusted("a frame is malformed or cut off")
		case !same(f.Signature, c.Keys.signFrame(request.Get(signatureHeader), f.Number, f.Payload)):
			return untrusted("a frame is not signed for this request")
		case f.Number != number:
			return untrusted("its frames are out of order")
		case json.Unmarshal(f.Payload, &e) != nil || e.RequestID != request.Get(idHeader) || e.SourceHash != sourceHash:
			return untrusted("a frame is about another request or workflow")
		case e.Stage != "":
			progress.Report(e.Stage)
		default:
			last = &e
		}
	}
	if last == nil || lines.Err() != nil {
		return untrusted("it is cut off")
	}
	return last, nil
}

func (e *event) outcome() (*Offer, error) {
	switch {
	case e.Refusal != nil:
		return nil, e.Refusal
	case e.Rejected != "":
		return nil, live.Rejected("%s", e.Rejected)
	case e.Unavailable != "":
		return nil, live.Unavailable("at the worker, %s", e.Unavailable)
	case e.Offer == nil || e.Offer.Regression == nil || e.Offer.Candidate.SourceHash != e.SourceHash:
		return nil, live.Unavailable("the worker's offer is incomplete, or is for another workflow")
	}
	return e.Offer, nil
}
