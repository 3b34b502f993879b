package sandbox

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// This file reaches below the quickjs package, which offers no budget that a
// script cannot catch. TestHostileScripts holds it to the pinned version.

// stepsPerPoll is how often QuickJS calls its interrupt handler.
const stepsPerPoll = 10_000

// engine is the QuickJS structures behind a VM.
type engine struct {
	tls     *libc.TLS
	context uintptr
	runtime uintptr
}

// at converts an address in QuickJS's memory, which Go's collector does not manage.
func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

// addressOf returns what QuickJS takes for a function pointer. f must be a top-level function.
func addressOf(f any) uintptr { return (*[2]uintptr)(unsafe.Pointer(&f))[1] }

func engineOf(vm *quickjs.VM) engine {
	e := engine{tls: libc.NewTLS(), context: uintptr(reflect.ValueOf(vm).Elem().FieldByName("cContext").Uint())}
	e.runtime = lib.XJS_GetRuntime(e.tls, e.context)
	return e
}

// The engine's own allocator, and the table that routes errors to onErrorProperty.
var (
	allocate     func(*libc.TLS, uintptr, lib.Tsize_t) uintptr
	reallocate   func(*libc.TLS, uintptr, uintptr, lib.Tsize_t) uintptr
	errorMethods lib.TJSClassExoticMethods
)

// enforceBudgets makes running out of steps, memory or stack end the evaluation.
func (e engine) enforceBudgets() {
	lib.XJS_SetInterruptHandler(e.tls, e.runtime, addressOf(onPoll), 0)
	lib.XJS_SetMemoryLimit(e.tls, e.runtime, memoryBytes)

	runtime := at[lib.TJSRuntime](e.runtime)
	functions := &runtime.Fmalloc_ctx.Fmf
	*(*uintptr)(unsafe.Pointer(&allocate)), functions.Fjs_malloc = functions.Fjs_malloc, addressOf(onAllocate)
	*(*uintptr)(unsafe.Pointer(&reallocate)), functions.Fjs_realloc = functions.Fjs_realloc, addressOf(onReallocate)

	errorMethods.Fdefine_own_property = addressOf(onErrorProperty)
	errorClass := at[lib.TJSClass](runtime.Fclass_array + uintptr(lib.EJS_CLASS_ERROR)*unsafe.Sizeof(lib.TJSClass{}))
	errorClass.Fexotic = uintptr(unsafe.Pointer(&errorMethods))
}

// restartSteps keeps the stopping point from depending on earlier evaluations.
func (e engine) restartSteps() { at[lib.TJSContext](e.context).Finterrupt_counter = stepsPerPoll }

func (e engine) hasJobs() bool { return lib.XJS_IsJobPending(e.tls, e.runtime) != 0 }

func onPoll(*libc.TLS, uintptr, uintptr) int32 {
	if worker.steps -= stepsPerPoll; worker.steps < 0 && worker.evaluations.Load()%2 == 1 {
		report(messageLast, OutOfSteps, "a script ran out of steps, as an endless loop does")
	}
	return 0
}

func exhaustMemory() {
	exhaust(fmt.Sprintf("a script needs more than %d MiB of memory", memoryBytes>>20))
}

func onAllocate(tls *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
	block := allocate(tls, state, size)
	if block == 0 && size > 0 {
		exhaustMemory()
	}
	return block
}

func onReallocate(tls *libc.TLS, state, old uintptr, size lib.Tsize_t) uintptr {
	block := reallocate(tls, state, old, size)
	if block == 0 && size > 0 {
		exhaustMemory()
	}
	return block
}

// onErrorProperty sees the message of every error as it is made, before any
// script can catch it.
func onErrorProperty(tls *libc.TLS, context uintptr, object lib.TJSValue, name lib.TJSAtom, v, getter, setter lib.TJSValue, flags int32) int32 {
	if name == lib.EJS_ATOM_message && int32(v.Ftag) == int32(lib.EJS_TAG_STRING) && !isPlainError(tls, context, object) {
		text := lib.XJS_ToCStringLen2(tls, context, 0, v, 0)
		message := libc.GoString(text)
		lib.XJS_FreeCString(tls, context, text)
		switch message {
		case "stack overflow":
			exhaust("a script nests its calls or data too deeply")
		case "out of memory", "out of memory in regexp execution", "string too long", "invalid string length",
			"invalid array buffer length", "BigInt is too large to allocate":
			exhaustMemory()
		}
		if reworded, ok := inNodeWords(message); ok {
			// Allocation fails only once the process is out of memory.
			text, _ = libc.CString(reworded)
			v = lib.XJS_NewStringLen(tls, context, text, lib.Tsize_t(len(reworded)))
			defer lib.XFreeValue(tls, context, v)
			libc.Xfree(tls, text)
		}
	}
	return lib.XJS_DefineProperty(tls, context, object, name, v, getter, setter, flags|lib.MJS_PROP_NO_EXOTIC)
}

// isPlainError reports an Error of the base class, which the engine never throws.
func isPlainError(tls *libc.TLS, context uintptr, object lib.TJSValue) bool {
	prototype := lib.XJS_GetPrototype(tls, context, object)
	plain := lib.XJS_GetClassProto(tls, context, lib.TJSClassID(lib.EJS_CLASS_ERROR))
	defer lib.XFreeValue(tls, context, prototype)
	defer lib.XFreeValue(tls, context, plain)
	return lib.XJS_SameValue(tls, context, prototype, plain) != 0
}

// inNodeWords rewords the two commonest errors as users know them from Node.js.
func inNodeWords(message string) (string, bool) {
	if rest, ok := strings.CutPrefix(message, "cannot read property "); ok {
		if i := strings.LastIndex(rest, " of "); i >= 0 {
			return "Cannot read properties" + rest[i:] + " (reading " + rest[:i] + ")", true
		}
	}
	if name, ok := strings.CutSuffix(message, "' is not defined"); ok {
		return strings.TrimPrefix(name, "'") + " is not defined", true
	}
	return "", false
}
