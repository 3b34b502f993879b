package script

import (
	"retryproof/internal/halt"
	"retryproof/internal/value"
)

// Options configure a Runtime.
type Options struct {
	// Off forbids running any user JavaScript; what needs it is blocked.
	Off bool
}

// Runtime evaluates scripts for one workflow at a time, on one goroutine. It
// starts its sandbox on first use.
type Runtime struct{ options Options }

// NewRuntime returns a Runtime. The caller must Close it.
func NewRuntime(options Options) *Runtime { return &Runtime{options} }

// Close releases the sandbox.
func (r *Runtime) Close() {}

// TakeDigests returns the HMACs that scripts computed since the last call, as
// they encoded them, so that a test delivery can carry the expected signature.
func (r *Runtime) TakeDigests() []string { return nil }

func (r *Runtime) evalExpression(*frame, *expression, bool) (value.Value, error) {
	return value.Undefined, halt.Unsupported("this expression needs the sandbox")
}
