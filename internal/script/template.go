package script

import (
	"strings"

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

// Template is a parameter tree with its expressions compiled. A nil Template is undefined.
type Template struct{ source value.Value }

// Compile prepares parameters for evaluation.
func Compile(parameters value.Value) *Template { return &Template{parameters} }

// Get returns the part of the tree at a path of object keys.
func (t *Template) Get(path ...string) *Template { return &Template{t.source.Get(path...)} }

// Eval evaluates every expression in the tree for one input item.
func (t *Template) Eval(*Runtime, Scope, int) (v value.Value, err error) {
	return t.source.MapStrings(func(text string) string {
		if strings.HasPrefix(text, "=") {
			err = halt.Unsupported("expressions are not modelled")
		}
		return text
	}), err
}
