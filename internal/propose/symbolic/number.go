package symbolic

import (
	"math"

	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
)

// interval holds every number that a term can be.
type interval struct{ low, high float64 }

func (i interval) finite() bool { return !math.IsInf(i.high-i.low, 0) && !math.IsNaN(i.high-i.low) }

func isNumeric(g shape.Goal) bool {
	return (g.Test == shape.Above || g.Test == shape.AtLeast) && !g.OfLength
}

func (i interval) allows(g shape.Goal) bool {
	return !i.finite() || g.Holds(value.Number(i.low)) || g.Holds(value.Number(i.high))
}

// bounds spares the solver the many ways to add up a score that cannot reach its goal.
func (s *solver) bounds(t *term) interval {
	result, cached := s.ranges[t]
	if cached {
		return result
	}
	result = interval{math.Inf(-1), math.Inf(1)}
	s.ranges[t] = result
	switch {
	case t.op == constant && t.value.IsNumber():
		result = interval{t.value.Num(), t.value.Num()}
	case t.op == same:
		result = s.bounds(t.args[0])
	case t.op == choice || t.op == or:
		a, b := s.bounds(t.args[len(t.args)-2]), s.bounds(t.args[len(t.args)-1])
		result = interval{min(a.low, b.low), max(a.high, b.high)}
	case t.op == sum:
		a, b := s.bounds(t.args[0]), s.bounds(t.args[1])
		result = interval{a.low + b.low, a.high + b.high}
	case t.op == scaled:
		a, factor := s.bounds(t.args[0]), t.value.Num()
		result = interval{min(a.low*factor, a.high*factor), max(a.low*factor, a.high*factor)}
	}
	s.ranges[t] = result
	return result
}

func against(g shape.Goal, bound float64) shape.Goal {
	g.Operand = value.Number(bound)
	return g
}

// flipped returns the goal for the other side of a comparison: a > b is not b >= a.
func flipped(g shape.Goal) shape.Goal {
	if isNumeric(g) {
		g.Test, g.Not = shape.Above+shape.AtLeast-g.Test, !g.Not
	}
	return g
}

func (s *solver) number(t *term, g shape.Goal) bool {
	if !isNumeric(g) && g.Test != shape.Equals || g.OfLength || g.Other != nil {
		if t.op == moment || t.op == sum && g.Test >= shape.Contains {
			return s.solve(t.args[0], g)
		}
		return g.Test != shape.Truthy && !g.Not || s.solve(t.args[0], g)
	}
	bound := g.Operand.ToNumber()
	switch t.op {
	case moment:
		if g.Test != shape.Equals {
			g.Test = shape.After
		}
		return s.solve(t.args[0], g)
	case absolute:
		return s.solve(t.args[0], g) && (!g.Not || s.solve(t.args[0], against(flipped(g), -bound)))
	case scaled:
		if t.value.Num() < 0 {
			g = flipped(g)
		}
		return s.solve(t.args[0], against(g, bound/t.value.Num()))
	default:
		return s.share(t.args[0], t.args[1], g, bound)
	}
}

// share divides a goal for a sum between its two terms.
func (s *solver) share(left, right *term, g shape.Goal, bound float64) bool {
	for range 2 {
		if v, known := s.known(right, false); known {
			return s.solve(left, against(g, bound-v.ToNumber()))
		}
		left, right = right, left
	}
	a, b := s.bounds(left), s.bounds(right)
	portion := bound / 2
	switch {
	case a.finite() && b.finite():
		portion = b.low + (bound-a.low-b.low)*(b.high-b.low)/(a.high-a.low+b.high-b.low)
	case b.finite():
		portion = min(max(portion, b.low), b.high)
	case a.finite():
		portion = bound - min(max(portion, a.low), a.high)
	case right.op == scaled && right.value.Num() < 0:
		// A difference of two unknowns: the one keeps its usual value.
		return s.order(g, left, scale(right, -1), bound)
	}
	loose := g
	if isNumeric(g) {
		loose.Test = map[bool]shape.Test{false: shape.AtLeast, true: shape.Above}[g.Not]
	}
	return s.oneOf(
		func() bool {
			return s.solve(right, against(loose, portion)) && s.solve(left, against(g, bound-portion))
		},
		func() bool { return s.solve(left, against(g, bound)) },
		func() bool { return s.solve(right, against(g, bound)) })
}

// order meets a comparison of left with right plus an optional margin, where right is not known.
func (s *solver) order(g shape.Goal, left, right *term, margin ...float64) bool {
	if v, known := s.known(left, false); known && len(margin) == 0 {
		return s.solve(right, against(flipped(g), v.ToNumber()))
	}
	pivot, offset := 10.0, append(margin, 0)[0]
	for inner := right; len(inner.args) > 0; inner = inner.args[0] {
		if inner.op == moment {
			pivot = currentTime().value.Num()
		}
	}
	if v, known := s.known(right, true); known && s.slotOf(right) == nil && v.IsNumber() {
		return s.solve(left, against(g, v.Num()+offset))
	}
	return s.solve(left, against(g, pivot+offset)) && s.solve(right, against(flipped(g), pivot))
}
