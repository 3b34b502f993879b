package symbolic

import (
	"math/rand/v2"
	"slices"
	"strings"

	"retryproof/internal/engine"
	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
)

// Succeeding and Silent stand in for an output: the node ends without an error, or its answer holds no item.
const (
	Succeeding = -2
	Silent     = -3
)

// solverSteps bounds the work on one suggestion. Once a draft has spent solverBudget
// on them, the later attempts at an obstacle get only frugalSteps.
const (
	solverSteps  = 4000
	solverBudget = 40_000
	frugalSteps  = 300
)

// Evidence is what a probe showed.
type Evidence interface {
	// Ran reports whether a site ran.
	Ran(site int) bool
	// Sample returns the trigger's sample that the event was made from.
	Sample() value.Value
	// Observed returns a field of a site's output, or the value of a condition's operand by its text.
	Observed(site int, name string) value.Value
	// Digests returns the HMACs that scripts computed.
	Digests() []string
}

type solver struct {
	*Analysis
	Evidence
	demands shape.Demands
	// attempt 0 takes the plainest way. Later ones choose at random, and guess at what is opaque.
	attempt      int
	random       *rand.Rand
	override     bool
	steps, limit int
	ranges       map[*term]interval
}

// Suggest returns demands under which an item may leave the site by the output.
// Each attempt tries something else. It fails if it sees that none can work.
func (a *Analysis) Suggest(from shape.Demands, e Evidence, site *engine.Site, output, attempt int) (shape.Demands, bool) {
	gate := a.gate(site, output)
	for _, override := range []bool{false, true} {
		s := a.newSolver(from, e, site, attempt)
		s.override = override
		solved := s.solve(gate, truthy(true))
		if a.solving += s.steps; solved {
			return s.demands, true
		}
	}
	return from, false
}

func (a *Analysis) newSolver(from shape.Demands, e Evidence, site *engine.Site, attempt int) *solver {
	random := rand.New(rand.NewPCG(uint64(site.Index), uint64(attempt))) //nolint:gosec // A draft must come out the same each time.
	limit := solverSteps
	if attempt > 1 && a.solving > solverBudget {
		limit = frugalSteps
	}
	return &solver{limit: limit, Analysis: a, Evidence: e, demands: from, attempt: attempt, random: random, ranges: map[*term]interval{}}
}

func truthy(wanted bool) shape.Goal { return shape.Goal{Test: shape.Truthy, Not: !wanted} }

// solve adds demands under which the term meets the goal. If it fails, it adds none.
func (s *solver) solve(t *term, g shape.Goal) bool {
	if s.steps++; s.steps > s.limit {
		return false
	}
	before := s.demands
	if !s.attain(t, g) {
		s.demands = before
		return false
	}
	return true
}

// oneOf tries the ways in turn.
func (s *solver) oneOf(ways ...func() bool) bool {
	start := 0
	if s.attempt > 0 && len(ways) > 1 && s.random.IntN(2) == 0 {
		start = s.random.IntN(len(ways))
	}
	before := s.demands
	for i := range ways {
		if ways[(start+i)%len(ways)]() {
			return true
		}
		s.demands = before
	}
	return false
}

func (s *solver) attain(t *term, g shape.Goal) bool {
	if isNumeric(g) && !s.bounds(t).allows(g) {
		return false
	}
	switch t.op {
	case constant, now:
		return g.Other == nil && g.Holds(t.value) || g.Other != nil && s.demand(g.Other, shape.Goal{Test: g.Test, Operand: t.value, Not: g.Not})
	case slot:
		return s.demand(t.slot, g)
	case same:
		return s.solve(t.args[0], g)
	case choice:
		return s.choice(t.args[0], t.args[1], t.args[2], g)
	case union:
		return s.union(t, g)
	case or, and:
		return s.logic(t, g)
	case not:
		return s.boolean(g, func(wanted bool) bool { return s.solve(t.args[0], truthy(!wanted)) })
	case test:
		return s.boolean(g, func(wanted bool) bool { return s.test(t.test, t.args[0], t.args[1], wanted) })
	case match:
		return s.solve(t.args[0], shape.Goal{Test: shape.Matches, Operand: t.args[1].value, Not: !g.Holds(value.Array(value.True))})
	case length:
		if g.Test == shape.Truthy {
			g = shape.Goal{Test: shape.Above, Operand: value.Int(0), Not: g.Not}
		}
		g.OfLength = true
		return g.Test == shape.Exists || s.solve(t.args[0], g)
	case list:
		return s.list(t, g)
	case object:
		return s.object(t, g)
	case joined:
		return s.joined(t, g)
	case sum, scaled, absolute, moment:
		return s.number(t, g)
	default:
		s.guess(t, g)
		return true
	}
}

func (s *solver) demand(slot *shape.Slot, g shape.Goal) (ok bool) {
	if slot.Step == shape.Matched && !g.Holds(value.Array(value.True)) {
		return s.demand(slot.Parent, shape.Goal{Test: shape.Matches, Operand: value.String(slot.Name), Not: true})
	}
	if source := slot.Source; source.Origin == shape.Event && !slot.Open() && !slot.In(s.Sample()).Defined() {
		return g.Holds(value.Undefined)
	}
	s.steps += len(s.demands.Of(slot))
	if s.override {
		s.demands, ok = s.demands.Overriding(slot, g)
	} else {
		s.demands, ok = s.demands.With(slot, g)
	}
	return ok
}

func (s *solver) boolean(g shape.Goal, solve func(wanted bool) bool) bool {
	ifTrue, ifFalse := g.Holds(value.True), g.Holds(value.False)
	if ifTrue == ifFalse {
		return ifTrue
	}
	return solve(ifTrue)
}

// choice prefers the side that can be supplied to a constant, and that to what is opaque.
func (s *solver) choice(when, then, otherwise *term, g shape.Goal) bool {
	ways := []func() bool{
		func() bool { return s.solve(when, truthy(true)) && s.solve(then, g) },
		func() bool { return s.solve(when, truthy(false)) && s.solve(otherwise, g) },
	}
	rank := func(t *term) int { return slices.Index([]operator{constant, opaque}, t.op) }
	if rank(otherwise) < rank(then) {
		slices.Reverse(ways)
	}
	return s.oneOf(ways...)
}

func (s *solver) union(t *term, g shape.Goal) bool {
	anyRan, solved := slices.ContainsFunc(t.parts, func(p part) bool { return s.Ran(p.site) }), false
	for _, p := range t.parts {
		if (!anyRan || s.Ran(p.site)) && s.solve(p.is, g) {
			solved = true
		}
	}
	return solved
}

func (s *solver) logic(t *term, g shape.Goal) bool {
	left, right, stops := t.args[0], t.args[1], t.op == or
	if g.Test != shape.Truthy || g.OfLength {
		return s.oneOf(
			func() bool { return stops && s.solve(left, g) && s.solve(left, truthy(true)) },
			func() bool { return s.solve(left, truthy(!stops)) && s.solve(right, g) },
			func() bool { return !stops && g.Holds(value.False) && s.solve(left, truthy(false)) })
	}
	if g.Not == stops {
		return s.solve(left, g) && s.solve(right, g)
	}
	if !stops {
		// The innermost condition of a branch is the one that it is about.
		left, right = right, left
	}
	if left.op == opaque {
		left, right = right, left
	}
	return s.oneOf(func() bool { return s.solve(left, g) }, func() bool { return s.solve(right, g) })
}

// list meets a goal on a list's length or content by choosing which parts are present.
func (s *solver) list(t *term, g shape.Goal) bool {
	if g.Test == shape.Contains && !g.OfLength {
		var found []part
		for _, p := range t.parts {
			found = append(found, part{when: both(p.when, ask(shape.Equals, p.is, fixed(g.Operand)))})
		}
		return s.solve(anyPresent(found), truthy(!g.Not))
	}
	holds := func(length int) bool { return g.Holds(value.Array(make([]value.Value, length)...)) }
	if holds(0) && holds(1) && holds(len(t.parts)+2) {
		return true
	}
	ofOrigin := shape.Goal{Test: shape.Filled, Not: true}
	return s.oneOf(
		func() bool { return holds(0) && s.solve(anyPresent(t.parts), truthy(false)) },
		func() bool {
			return (holds(1) || holds(2) && t.origin != nil) && s.solve(anyPresent(t.parts), truthy(true))
		},
		func() bool { return holds(0) && t.origin != nil && s.solve(t.origin, ofOrigin) },
		func() bool {
			count := 0
			for _, p := range t.parts {
				if !holds(count) && s.solve(p.when, truthy(true)) {
					count++
				}
			}
			return count > 0 && (holds(count) || t.origin != nil && s.solve(t.origin, g))
		})
}

func (s *solver) object(t *term, g shape.Goal) bool {
	if len(t.parts) == 1 && t.parts[0].spread && (g.Test == shape.Filled || g.OfLength) {
		return s.solve(t.parts[0].is, g)
	}
	if g.Test == shape.Contains || g.Test == shape.Matches {
		s.guess(t, g)
		return true
	}
	if len(t.parts) == 0 {
		return g.Holds(value.EmptyObject)
	}
	return g.OfLength || g.Holds(value.Object(value.M("field", value.True)))
}

func (s *solver) joined(t *term, g shape.Goal) bool {
	var variable []*term
	var text strings.Builder
	for _, piece := range t.args {
		if piece.op != constant {
			variable = append(variable, piece)
			continue
		}
		text.WriteString(piece.value.ToString())
		if g.Test == shape.Equals && g.Other == nil {
			g.Operand = value.String(strings.Replace(g.Operand.ToString(), piece.value.ToString(), "", 1))
		}
	}
	if g.Test <= shape.Filled && !g.OfLength && text.Len() > 0 {
		return !g.Not
	}
	if g.Not {
		return !slices.ContainsFunc(variable, func(piece *term) bool { return !s.solve(piece, g) })
	}
	ways := make([]func() bool, len(variable))
	for i, piece := range variable {
		ways[i] = func() bool { return s.solve(piece, g) }
	}
	return g.Test == shape.Contains && g.Holds(value.String(text.String())) || s.oneOf(ways...)
}

func (s *solver) test(question shape.Test, subject, operand *term, wanted bool) bool {
	g := shape.Goal{Test: question, Not: !wanted}
	var known bool
	if g.Operand, known = s.known(operand, false); known {
		return s.solve(subject, g)
	}
	if question == shape.Above || question == shape.AtLeast {
		return s.order(g, subject, operand)
	}
	if v, known := s.known(subject, false); known {
		return s.mirrored(g, v, operand)
	}
	// Rows and answers follow the event, and not the other way round.
	left, right := s.slotOf(subject), s.slotOf(operand)
	if left != nil && right != nil && left.Source.Origin < right.Source.Origin && question == shape.Equals {
		subject, right = operand, left
	}
	if right != nil && left != nil {
		g.Other = right
		return left == right && wanted || left != right && s.solve(subject, g) && (!wanted || s.demand(right, shape.Goal{Test: shape.Exists}))
	}
	if g.Operand, known = s.known(operand, true); known && right == nil {
		return s.solve(subject, g)
	}
	if v, known := s.known(subject, true); known {
		return s.mirrored(g, v, operand)
	}
	return s.unfold(question, subject, operand, wanted)
}

// unfold settles a test between two unknowns by deciding a choice in the operand.
func (s *solver) unfold(question shape.Test, subject, operand *term, wanted bool) bool {
	for operand.op == same || operand.op == or {
		operand = operand.args[0]
	}
	if operand.op == choice {
		return s.choice(operand.args[0], ask(question, subject, operand.args[1]), ask(question, subject, operand.args[2]), truthy(wanted))
	}
	s.guess(unknown(subject, operand), truthy(wanted))
	return true
}

// mirrored meets a test whose subject is known by choosing its operand.
func (s *solver) mirrored(g shape.Goal, subject value.Value, operand *term) bool {
	if subject.IsArray() {
		subject = subject.At(0)
	} else if g.Test == shape.Contains {
		piece, _, _ := strings.Cut(subject.ToString(), ",")
		subject = value.String(strings.TrimSpace(piece))
	}
	return s.solve(operand, shape.Goal{Test: shape.Equals, Operand: subject, Not: g.Not})
}

// slotOf returns the slot whose value the term has, or nil.
func (s *solver) slotOf(t *term) *shape.Slot {
	for t.op == same || t.op == or || t.op == union {
		t = s.likely(t)
	}
	return t.slot
}

func (s *solver) likely(t *term) *term {
	if i := slices.IndexFunc(t.parts, func(p part) bool { return s.Ran(p.site) }); i >= 0 {
		return t.parts[i].is
	}
	return t.candidates()[0]
}

// known returns the term's value if no source has a say in it or, with seen, if the probe showed it.
func (s *solver) known(t *term, seen bool) (value.Value, bool) {
	if s.steps++; s.steps > s.limit {
		return value.Undefined, false
	}
	if seen && t.name != "" && (t.op == observed || t.op == same) {
		if v := s.Observed(t.site, t.name); v.Defined() {
			return v, true
		}
	}
	switch t.op {
	case constant, now:
		return t.value, true
	case same, union:
		return s.known(s.likely(t), seen)
	case or:
		if v, ok := s.known(t.args[0], seen); !ok || v.Truthy() {
			return v, ok
		}
		return s.known(t.args[1], seen)
	case digest:
		if digests := s.Digests(); len(digests) > 0 {
			return value.String(digests[s.attempt%len(digests)]), true
		}
	case joined, sum, scaled, moment, list:
		return s.computed(t, seen)
	default:
	}
	return value.Undefined, false
}

func (s *solver) computed(t *term, seen bool) (value.Value, bool) {
	var operands []value.Value
	text, total := "", 0.0
	for _, arg := range append(t.values(), t.args...) {
		v, ok := s.known(arg, seen)
		if !ok {
			return v, false
		}
		operands, text, total = append(operands, v), text+v.ToString(), total+v.ToNumber()
	}
	switch t.op {
	case joined:
		return value.String(text), true
	case scaled:
		return value.Number(total * t.value.Num()), true
	case moment:
		return value.Number(shape.Milliseconds(operands[0])), true
	case list:
		return value.Array(operands...), true
	default:
		return value.Number(total), true
	}
}
