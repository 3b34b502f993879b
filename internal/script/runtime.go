package script

import (
	"fmt"
	"slices"

	"retryproof/internal/halt"
	"retryproof/internal/script/sandbox"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// Options configure a Runtime.
type Options struct {
	// Off forbids running any user JavaScript; what needs it is blocked.
	Off bool
}

// Runtime evaluates scripts for one workflow at a time, on one goroutine. It
// takes a sandbox on first use, and remembers results by what the scripts read.
type Runtime struct {
	options Options
	// process is nil before first use and while a script runs in it.
	process  *sandbox.Process
	programs map[sandbox.Program]*program
	// cachedBytes counts the results that the programs remember.
	cachedBytes int
	digests     []string
}

// NewRuntime returns a Runtime. The caller must Close it.
func NewRuntime(options Options) *Runtime {
	return &Runtime{options: options, programs: map[sandbox.Program]*program{}}
}

// Close releases the sandbox.
func (r *Runtime) Close() {
	if r.process != nil {
		r.process.Release()
		r.process = nil
	}
}

// maxDigests bounds the digests that wait for TakeDigests; the oldest go first.
const maxDigests = 64

// NoteDigest adds an HMAC, in the encoding that was asked for, to those that TakeDigests returns.
func (r *Runtime) NoteDigest(encoded string) {
	if !slices.Contains(r.digests, encoded) {
		r.digests = append(r.digests[max(len(r.digests)+1-maxDigests, 0):], encoded)
	}
}

// TakeDigests returns the HMACs that scripts computed since the last call, as
// they encoded them, so that a test delivery can carry the expected signature.
func (r *Runtime) TakeDigests() []string {
	digests := r.digests
	r.digests = nil
	return digests
}

// assumer is a Scope that can record an assumption, as a node's context can.
type assumer interface{ Assume(table.Assumption) }

// run returns a program's result, from the cache or the sandbox.
func (r *Runtime) run(f *frame, source sandbox.Program) (value.Value, error) {
	if r.options.Off {
		return value.Undefined, halt.Unsupported("this needs JavaScript to run, and scripts are off")
	}
	p := r.programs[source]
	if p == nil {
		p = &program{source: source}
		r.programs[source] = p
	}
	e := evaluation{frame: f}
	result := e.lookUp(p.cache)
	if result == nil && e.halted == nil {
		result = r.runInSandbox(p, &e)
	}
	if e.halted != nil {
		return value.Undefined, e.halted
	}
	for _, digest := range result.digests {
		r.NoteDigest(digest)
	}
	if scope, ok := f.scope.(assumer); ok {
		for _, locale := range result.locales {
			scope.Assume(table.Assumption{
				ID:   "locale:" + locale,
				Text: fmt.Sprintf("It makes no difference that dates and numbers for the locale %q are written as for en-US.", locale),
			})
		}
	}
	return result.value, result.err
}

// A script that has run out of budget is likely to again, and a scan may try it
// on hundreds of inputs. So it gets fewer steps, and in the end no more tries.
const (
	stepsAfterExhaustion = sandbox.Steps / 50
	maxExhaustions       = 12
	// slowExhaustion is what the budgets count for that take longer to reach than steps.
	slowExhaustion = 6
)

func (r *Runtime) runInSandbox(p *program, e *evaluation) *result {
	if p.exhaustions >= maxExhaustions {
		return &result{err: p.exhausted}
	}
	// An expression that this one evaluates takes a process of its own.
	process := r.process
	r.process = nil
	if process == nil {
		var err error
		if process, err = sandbox.Acquire(); err != nil {
			return &result{err: halt.Unsupported("%v", err)}
		}
	}
	steps := sandbox.Steps
	if p.exhaustions > 0 {
		steps = stepsAfterExhaustion
	}
	outcome, err := process.Run(&p.source, steps, e.answersAhead(p.lastReads), e.answerSandbox)
	if process.Alive() {
		r.Close()
		r.process = process
	}
	result := resultOf(outcome, err)
	if !process.Alive() && result.err != nil && e.halted == nil {
		p.exhaustions, p.exhausted = p.exhaustions+1, result.err
		if outcome.Status != sandbox.OutOfSteps {
			p.exhaustions += slowExhaustion - 1
		}
	}
	if err == nil && e.halted == nil {
		r.remember(p, e, outcome, result)
	}
	return result
}

func resultOf(outcome sandbox.Outcome, err error) *result {
	r := &result{digests: outcome.Digests, locales: outcome.Locales}
	switch {
	case err != nil:
		r.err = halt.OverBudget("a script ended the sandbox's process")
	case outcome.Status == sandbox.Exhausted || outcome.Status == sandbox.OutOfSteps:
		r.err = halt.OverBudget("%s", outcome.Text)
	case outcome.Status == sandbox.Unsupported:
		r.err = halt.Unsupported("%s", outcome.Text)
	default:
		if r.value, err = value.Parse([]byte(outcome.Text)); err != nil {
			r.err = halt.OverBudget("a script's result cannot be read: %v", err)
		} else {
			r.err = raised(r.value)
		}
	}
	return r
}

// raised returns the error that a report from the sandbox holds, or nil.
func raised(report value.Value) error {
	failure := report.Get("error")
	if !failure.Defined() {
		return nil
	}
	return &Error{Name: failure.Get("name").Str(), Message: failure.Get("message").Str()}
}

func (r *Runtime) evalExpression(f *frame, e *expression, inText bool) (value.Value, error) {
	source := sandbox.Program{Mode: "value", Source: e.script()}
	if inText {
		source.Mode = "text"
	}
	report, err := r.run(f, source)
	if number := report.Get("number"); number.Defined() {
		return value.Number(number.ToNumber()), err
	}
	return report.Get("value"), err
}
