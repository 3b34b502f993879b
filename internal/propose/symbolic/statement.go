package symbolic

import (
	"github.com/tdewolff/parse/v2/js"

	"retryproof/internal/engine"
	"retryproof/internal/propose/shape"
)

// maxDepth bounds the nesting of calls and spreads that is followed.
const maxDepth = 24

// reader goes through one node's scripts once, along all their branches.
type reader struct {
	*Analysis
	site *engine.Site
	// json is the node's input item, which a script may change.
	json      *term
	variables map[*js.Var]variable
	// when is the condition under which the current statement runs.
	when *term
	// spare counts the enclosing expressions that are only fallbacks, whose reads need no data.
	spare, depth int
	// outer holds the conditions of the calls that are under way.
	outer []*term
	// keys holds what the script looks up or stores things under.
	keys []*term
	// returns holds what the current function returns. throws, breaks and leaves
	// hold the conditions under which it throws, meets bad JSON, or leaves a loop or switch.
	returns                []part
	throws, breaks, leaves []*term
}

type variable struct {
	is *term
	// when is the condition under which it was declared.
	when *term
}

type closure struct {
	parameters js.Params
	body       *js.BlockStmt
	running    bool
}

func root(v *js.Var) *js.Var {
	for v.Link != nil {
		v = v.Link
	}
	return v
}

func (r *reader) invoke(f *term, args ...*term) *term {
	if f.op == builtin {
		return r.callBuiltin(f, args)
	}
	if f.op != function || f.closure.running || r.depth > maxDepth {
		return unknown(args...)
	}
	when, returns := r.when, r.returns
	f.closure.running, r.returns, r.when, r.outer = true, nil, truth(true), append(r.outer, when)
	r.depth++
	for i, parameter := range f.closure.parameters.List {
		r.bindElement(parameter, argument(args, i))
	}
	r.block(f.closure.body.List)
	result := returned(r.returns, r.when)
	r.depth--
	f.closure.running, r.returns, r.when, r.outer = false, returns, when, r.outer[:len(r.outer)-1]
	return result
}

// returned folds a function's returns. end is the condition under which it runs off its end.
func returned(returns []part, end *term) *term {
	if last := len(returns) - 1; last >= 0 && end.isFalse() {
		returns[last].when = truth(true)
	}
	return first(returns)
}

// condition returns the condition under which the current statement runs, with that of the calls around it.
func (r *reader) condition() *term {
	when := r.when
	for _, outer := range r.outer {
		when = both(outer, when)
	}
	return when
}

func argument(args []*term, i int) *term {
	if i < len(args) {
		return args[i]
	}
	return undefined()
}

func (r *reader) block(statements []js.IStmt) {
	for _, statement := range statements {
		if declaration, ok := statement.(*js.FuncDecl); ok && declaration.Name != nil {
			r.bind(declaration.Name, r.eval(declaration))
		}
	}
	for _, statement := range statements {
		if r.when.isFalse() || !r.spend() {
			return
		}
		r.run(statement)
	}
}

func (r *reader) run(statement js.IStmt) {
	switch s := statement.(type) {
	case *js.BlockStmt:
		r.block(s.List)
	case *js.ExprStmt:
		r.eval(s.Value)
	case *js.VarDecl:
		r.eval(s)
	case *js.LabelledStmt:
		r.run(s.Value)
	case *js.IfStmt:
		r.branch(r.eval(s.Cond), func() { r.run(s.Body) }, func() { r.run(s.Else) })
	case *js.ReturnStmt:
		result := r.eval(s.Value)
		r.returns, r.when = append(r.returns, part{is: result, when: r.when}), truth(false)
	case *js.ThrowStmt:
		r.throws, r.when = append(r.throws, r.condition()), truth(false)
	case *js.BranchStmt:
		r.leaves, r.when = append(r.leaves, r.when), truth(false)
	case *js.SwitchStmt:
		r.runSwitch(s)
	case *js.TryStmt:
		r.runTry(s)
	case *js.ForOfStmt:
		over := r.eval(s.Value)
		r.expect(over, shape.List, true)
		r.loop(over, s.Init, s.Body)
	case *js.ForInStmt:
		r.loop(r.entries(r.eval(s.Value), "keys"), s.Init, s.Body)
	case *js.ForStmt:
		r.runFor(s)
	case *js.WhileStmt:
		r.eval(s.Cond)
		r.under(unknown(), func() { r.run(s.Body) })
	case *js.DoWhileStmt:
		r.under(truth(true), func() { r.run(s.Body) })
	}
}

// branch runs both sides, and goes on under the condition that one of them ends normally.
func (r *reader) branch(condition *term, then, otherwise func()) {
	before, ends, whole := r.when, [2]*term{}, true
	for i, side := range []func(){then, otherwise} {
		start := both(before, condition)
		if r.when = start; !start.isFalse() {
			side()
		}
		ends[i], whole, condition = r.when, whole && r.when == start, negate(condition)
	}
	switch {
	case whole:
		r.when = before
	case ends[1].isFalse():
		r.when = ends[0]
	default:
		r.when = either(ends[0], ends[1])
	}
}

// under runs a loop's body, or a callback, under a further condition.
func (r *reader) under(condition *term, body func()) {
	before, leaves := r.when, r.leaves
	if r.when = both(before, condition); !r.when.isFalse() {
		body()
	}
	r.when, r.leaves = before, leaves
}

func (r *reader) loop(over *term, target js.IExpr, body *js.BlockStmt) {
	parts, _ := r.elements(over)
	for _, p := range parts {
		r.under(p.when, func() {
			if declaration, ok := target.(*js.VarDecl); ok && len(declaration.List) > 0 {
				r.bind(declaration.List[0].Binding, p.is)
			} else {
				r.assign(target, p.is)
			}
			r.block(body.List)
		})
	}
}

func (r *reader) runFor(s *js.ForStmt) {
	if declaration, ok := s.Init.(*js.VarDecl); ok {
		for _, element := range declaration.List {
			r.eval(element.Default)
			r.bind(element.Binding, &term{op: opaque, kind: shape.Number})
		}
	}
	r.eval(s.Cond)
	r.under(truth(true), func() { r.block(s.Body.List) })
}

func (r *reader) runSwitch(s *js.SwitchStmt) {
	subject, before, leaves, returns := r.eval(s.Init), r.when, r.leaves, len(r.returns)+len(r.throws)
	tests, none := make([]*term, len(s.List)), truth(true)
	for i, clause := range s.List {
		if clause.Cond != nil {
			tests[i] = r.compare(shape.Equals, subject, r.eval(clause.Cond))
			none = both(none, negate(tests[i]))
		}
	}
	r.when, r.leaves = truth(false), nil
	for i, clause := range s.List {
		if tests[i] == nil {
			tests[i], none = none, truth(false)
		}
		r.when = either(r.when, both(before, tests[i]))
		r.block(clause.List)
	}
	for _, left := range append(r.leaves, both(before, none)) {
		r.when = either(r.when, left)
	}
	if r.leaves = leaves; returns == len(r.returns)+len(r.throws) {
		r.when = before
	}
}

func (r *reader) runTry(s *js.TryStmt) {
	before, throws, breaks, returns := r.when, len(r.throws), len(r.breaks), len(r.returns)
	r.block(s.Body.List)
	if s.Catch != nil {
		caught, end := truth(false), r.when
		for _, failure := range append(r.throws[throws:len(r.throws):len(r.throws)], r.breaks[breaks:]...) {
			caught = either(caught, failure)
		}
		r.throws, r.breaks = r.throws[:throws], r.breaks[:breaks]
		for i := returns; i < len(r.returns); i++ {
			r.returns[i].when = both(negate(caught), r.returns[i].when)
		}
		start := both(before, caught)
		r.when = start
		r.bind(s.Binding, unknown())
		r.block(s.Catch.List)
		switch {
		case r.when == start && end == before:
			r.when = before
		case r.when.isFalse():
			r.when = both(negate(caught), end)
		default:
			r.when = either(end, r.when)
		}
	}
	if s.Finally != nil {
		r.block(s.Finally.List)
	}
}

func (r *reader) bindElement(element js.BindingElement, v *term) {
	if element.Default != nil {
		fallback := r.eval(element.Default)
		r.expect(v, fallback.kindOf(), false)
		v = either(v, fallback)
	}
	r.bind(element.Binding, v)
}

func (r *reader) bind(binding js.IBinding, v *term) {
	switch b := binding.(type) {
	case *js.Var:
		r.variables[root(b)] = variable{v, r.when}
	case *js.BindingArray:
		for i, element := range b.List {
			r.bindElement(element, r.read(r.through(v, func(t *term) *term { return r.elementAt(t, i) })))
		}
		r.bind(b.Rest, v)
	case *js.BindingObject:
		for _, item := range b.List {
			r.bindElement(item.Value, r.index(v, r.key(item.Key)))
		}
		if b.Rest != nil {
			r.bind(b.Rest, v)
		}
	}
}

func (r *reader) assign(target js.IExpr, v *term) {
	switch e := target.(type) {
	case *js.Var:
		old, declared := r.variables[root(e)]
		if !declared {
			old = variable{undefined(), r.when}
		}
		if old.when != r.when {
			v = choose(r.condition(), v, old.is)
		}
		r.variables[root(e)] = variable{v, old.when}
	case *js.DotExpr:
		r.set(r.eval(e.X), e.Y.String(), v)
	case *js.IndexExpr:
		container, key := r.eval(e.X), r.eval(e.Y)
		r.keys = append(r.keys, key)
		switch {
		case key.op == constant:
			r.set(container, key.value.ToString(), v)
		case container.op == object:
			// An object with computed keys may have any field.
			container.parts = append(container.parts, spread(&term{op: opaque, args: []*term{v, key}, name: dictionary}))
		}
	}
}

// dictionary names an opaque term that stands for the fields with computed keys, whose value is args[0].
const dictionary = "dictionary"
