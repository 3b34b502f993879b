package sandbox

import (
	"embed"
	"errors"

	"modernc.org/quickjs"
	"modernc.org/quickjs/intl"
)

// bytecode holds the files of js, compiled, which spares each worker some 30 ms.
//
//go:generate go test -run TestBytecodeIsCurrent -update
//go:embed bytecode
var bytecode embed.FS

// realm is one JavaScript world with js/prelude.js in it.
type realm struct {
	vm     *quickjs.VM
	engine engine
	// control is the function that the prelude returns.
	control quickjs.Value
}

// must ends the worker on an error that only a flaw of ours can cause.
func must[T any](v T, err error) T {
	if err != nil {
		exhaust("the script sandbox failed: " + err.Error())
	}
	return v
}

func newRealm(frozen bool) *realm {
	r := &realm{vm: must(quickjs.NewVM())}
	r.engine = engineOf(r.vm)
	r.engine.enforceBudgets()
	must(0, errors.Join(r.vm.RegisterHostFunc("__host", host), r.vm.RegisterFunc("__library", r.library, false)))
	prelude := r.library("prelude")
	defer prelude.Free()
	r.control = must(prelude.CallValue(quickjs.UndefinedValue, frozen))
	return r
}

func (r *realm) close() {
	r.control.Free()
	must(0, r.vm.Close())
	r.engine.tls.Close()
}

// library returns the function that one file of js defines.
func (r *realm) library(name string) quickjs.Value {
	if name == "intl" {
		must(0, intl.Register(r.vm, intl.TimeZone("UTC")))
	}
	return must(r.vm.EvalBytecodeValue(must(bytecode.ReadFile("bytecode/" + name + ".bin"))))
}

func (r *realm) call(args ...any) string {
	text, _ := must(r.control.Call(quickjs.UndefinedValue, args...)).(string)
	return text
}

// evaluate runs a program to its end, with its promises and timers.
func (r *realm) evaluate(id string, program Program) string {
	r.engine.restartSteps()
	text := r.call("start", id, program.Mode, program.Source)
	for {
		for r.engine.hasJobs() {
			// A failed job rejects a promise, which is the script's own affair.
			_, _ = r.vm.ExecutePendingJobs()
		}
		if text != "" {
			return text
		}
		text = r.call("resume")
	}
}
