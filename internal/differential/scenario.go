package differential

import "retryproof/internal/value"

// Scenario is the content of a case.json.
type Scenario struct {
	// Mode is "concurrent" to start all deliveries together. Otherwise each is
	// sent once the last execution has ended.
	Mode       string     `json:"mode"`
	Deliveries []Delivery `json:"deliveries"`
	Provider   []Rule     `json:"provider"`
	// SQL runs first, on an empty database.
	SQL []string `json:"sql"`
	// KillAfterMs is how long after the first delivery n8n is killed and restarted.
	KillAfterMs *int `json:"killAfterMs"`
	// Redis holds the commands that run first, on an empty Redis.
	Redis [][]string `json:"-"`
}

// Delivery is one request to a Webhook node.
type Delivery struct {
	// Trigger names the node, and defaults to the first. Method defaults to the node's.
	Trigger   string      `json:"trigger"`
	Method    string      `json:"method"`
	Params    value.Value `json:"params"`
	Query     value.Value `json:"query"`
	Headers   value.Value `json:"headers"`
	Body      value.Value `json:"body"`
	DelayMs   int         `json:"delayMs"`
	TimeoutMs int         `json:"timeoutMs"`
	// Files holds the uploads of a multipart body, in n8n's shape.
	Files value.Value `json:"-"`
}

// Rule tells the mock provider how to treat some requests. An empty condition
// matches all, and the first rule that applies wins.
type Rule struct {
	// Node names the HTTP Request node that sends the request.
	Node         string `json:"-"`
	Method       string `json:"method"`
	Host         string `json:"host"`
	Path         string `json:"path"`
	BodyContains string `json:"bodyContains"`
	// Nth lists which of the matching requests the rule applies to, from 1.
	Nth []int `json:"nth"`
	// Do is "ok" (the default), "429" or "500" (no effect), "drop" (the effect,
	// then a closed connection) or "crash" (the effect, then n8n is killed).
	// Also "500_after_effect", "drop_before_effect" and "crash_before_effect".
	Do      string      `json:"do"`
	DelayMs int         `json:"delayMs"`
	Body    value.Value `json:"body"`
	// File, in n8n's shape, is sent in place of the body of a 200.
	File value.Value `json:"-"`
}

// Observed is the content of an observed.json.
type Observed struct {
	N8NVersion       string            `json:"n8nVersion"`
	PublishRefused   *Refusal          `json:"publishRefused,omitempty"`
	Restarts         int               `json:"restarts,omitempty"`
	Deliveries       []Outcome         `json:"deliveries"`
	ProviderRequests []ProviderRequest `json:"providerRequests"`
	// Effects counts the effects by path.
	Effects    map[string]int `json:"effects"`
	Executions []Execution    `json:"executions"`
	FinalState value.Value    `json:"finalState"`
}

// Outcome is what the sender of a delivery got. Status is nil if it got nothing.
type Outcome struct {
	Status    *int        `json:"status"`
	Body      value.Value `json:"body,omitzero"`
	Error     string      `json:"error,omitempty"`
	ElapsedMs int64       `json:"elapsedMs"`
}

// ProviderRequest is one request that reached the mock provider.
type ProviderRequest struct {
	AtMs   int64  `json:"atMs"`
	Node   string `json:"node,omitempty"`
	Method string `json:"method"`
	Host   string `json:"host"`
	// Path includes the query string.
	Path     string            `json:"path"`
	Headers  map[string]string `json:"headers"`
	Body     value.Value       `json:"body"`
	Behavior string            `json:"behavior"`
	Effect   bool              `json:"effect"`
	Replayed bool              `json:"replayed,omitempty"`
	Response *ProviderResponse `json:"response,omitempty"`
}

// ProviderResponse is the mock provider's answer.
type ProviderResponse struct {
	Status int         `json:"status"`
	Body   value.Value `json:"body"`
}

// Execution is one execution as n8n stored it.
type Execution struct {
	ID     string    `json:"id"`
	Status string    `json:"status"`
	Nodes  []NodeRun `json:"nodes"`
	Error  *Failure  `json:"error,omitempty"`
}

// NodeRun is one run of one node.
type NodeRun struct {
	Node       string          `json:"node"`
	Status     string          `json:"status"`
	ItemCounts []int           `json:"itemCounts,omitzero"`
	Output     [][]value.Value `json:"output,omitzero"`
	Error      *Failure        `json:"error,omitempty"`
}

// Failure is an error without its prose.
type Failure struct {
	Name     string `json:"name,omitempty"`
	HTTPCode string `json:"httpCode,omitempty"`
	LastNode string `json:"lastNode,omitempty"`
}
