// Package worker runs Codex for a production server, on a machine that holds
// no database and none of the server's secrets. Both directions are signed.
package worker

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"retryproof/internal/assist/live"
	"retryproof/internal/contract"
	"retryproof/internal/repair"
	"retryproof/internal/scenario"
	"retryproof/internal/value"
)

// Version is the version of the protocol.
const Version = 1

// Endpoint is the worker's one signed path.
const Endpoint = "/v1/repairs"

// The headers of a request.
const (
	timeHeader      = "X-Retryproof-Time"
	idHeader        = "X-Retryproof-Request-Id"
	signatureHeader = "X-Retryproof-Signature"
)

const (
	// MaxSkew is how far the two clocks may differ.
	MaxSkew = 5 * time.Minute
	// maxBytes bounds a request, and a whole stream.
	maxBytes = 16 << 20
)

// Keys are the two independent secrets that a server and its worker share. A
// proxy between them may see the Token, and still cannot forge a message.
type Keys struct{ Token, Signing live.Secret }

// sign prefixes each part with its length, so that no two lists sign alike.
func (k Keys) sign(parts ...string) string {
	mac := hmac.New(sha256.New, []byte(k.Signing))
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil))
}

func (k Keys) signRequest(unixTime, id string, body []byte) string {
	return k.sign("request", unixTime, id, string(body))
}

// signFrame binds a frame to its place and, by the request's signature, to all of that request.
func (k Keys) signFrame(requestSignature string, number int, payload []byte) string {
	return k.sign("frame", requestSignature, strconv.Itoa(number), string(payload))
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// task is the body of a request. Its workflows are sanitized documents.
type task struct {
	Version    int                `json:"version"`
	SourceHash string             `json:"sourceHash"`
	Workflow   value.Value        `json:"workflow"`
	Others     []value.Value      `json:"others,omitempty"`
	Contract   *contract.Contract `json:"contract"`
	ScriptsOff bool               `json:"scriptsOff"`
}

// frame is one line of the answer. Numbers count from 1.
type frame struct {
	Number    int             `json:"number"`
	Payload   json.RawMessage `json:"payload"`
	Signature string          `json:"signature"`
}

// event is a frame's payload: a Stage, or the stream's end.
type event struct {
	RequestID  string `json:"requestId"`
	SourceHash string `json:"sourceHash"`
	Stage      string `json:"stage,omitempty"`

	Offer       *Offer          `json:"offer,omitempty"`
	Refusal     *repair.Refusal `json:"refusal,omitempty"`
	Rejected    string          `json:"rejected,omitempty"`
	Unavailable string          `json:"unavailable,omitempty"`
}

// Offer is a candidate that the worker's validator accepted. The server validates it again.
type Offer struct {
	Candidate repair.Candidate `json:"candidate"`
	// Regression comes from the worker's own search, never from the model.
	Regression *scenario.Scenario `json:"regression"`
}
