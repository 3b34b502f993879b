package symbolic

import (
	"strings"

	"retryproof/internal/node/condition"
	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
)

// route works out the gates of an If, Filter or Switch.
func (r *reader) route(f *facts) {
	if f.routing == nil {
		f.routing = condition.Of(r.site.Node)
	}
	if f.routing == nil {
		return
	}
	f.gates = make([]*term, f.routing.Outputs)
	for i := range f.gates {
		f.gates[i] = truth(false)
	}
	unmatched := truth(true)
	open := func(output int, when *term) {
		if output >= 0 && output < len(f.gates) {
			f.gates[output] = either(f.gates[output], when)
		}
	}
	for _, rule := range f.routing.Rules {
		matches := truth(!rule.Any)
		for _, c := range rule.Conditions {
			if holds := r.holds(c, rule.Strict); rule.Any {
				matches = either(matches, holds)
			} else {
				matches = both(matches, holds)
			}
		}
		if r.site.Node.Parameters.Get("options", "allMatchingOutputs").Truthy() {
			open(rule.Output, matches)
		} else {
			open(rule.Output, both(matches, unmatched))
		}
		unmatched = both(unmatched, negate(matches))
	}
	open(f.routing.Otherwise, unmatched)
}

// operand follows one side of a condition. What a probe saw of it is kept under its text.
func (r *reader) operand(written value.Value) *term {
	t := r.parameter(written)
	if t.op == constant || t.op == slot || !written.IsString() {
		return t
	}
	return &term{op: same, args: []*term{t}, site: r.site.Index, name: written.Str()}
}

func (r *reader) holds(c condition.Condition, strict bool) *term {
	left, right, kind := r.operand(c.Left), r.operand(c.Right), shape.KindNamed(c.Type)
	operation, negated := c.Operation, false
	if rest, ok := strings.CutPrefix(operation, "not"); ok && rest != "" {
		operation, negated = strings.ToLower(rest[:1])+rest[1:], true
	}
	r.expect(left, kind, strict && kind != shape.Date || kind == shape.List)
	if rest, ok := strings.CutPrefix(operation, "length"); ok && rest != "" {
		left, kind, operation = apply(length, left), shape.Number, strings.ToLower(rest[:1])+rest[1:]
		if operation == "notEquals" {
			operation, negated = "equals", true
		}
	}
	switch kind {
	case shape.Number:
		r.expect(right, kind, strict)
		right = r.convert(right, kind)
	case shape.Date:
		left, right = r.date(left), r.date(right)
	case shape.Text:
		r.expect(right, kind, strict)
		if right.op == constant {
			right = fixed(value.String(right.value.Or(value.String("")).ToString()))
		}
	case shape.Boolean:
		if right.op == constant && operation == "equals" {
			operation = value.Bool(right.value.Truthy() && right.value.Str() != "false").ToString()
		}
	default:
	}
	if negated {
		return negate(r.operation(operation, left, right))
	}
	return r.operation(operation, left, right)
}

func (r *reader) operation(name string, left, right *term) *term {
	switch name {
	case "exists":
		return exists(left)
	case "empty":
		return negate(filled(left))
	case "true":
		return negate(negate(left))
	case "false":
		return negate(left)
	case "equals":
		return r.compare(shape.Equals, left, right)
	case "gt", "after":
		return r.compare(shape.Above, left, right)
	case "gte", "afterOrEquals":
		return r.compare(shape.AtLeast, left, right)
	case "lt", "before":
		return negate(r.compare(shape.AtLeast, left, right))
	case "lte", "beforeOrEquals":
		return negate(r.compare(shape.Above, left, right))
	case "contains":
		return r.compare(shape.Contains, left, right)
	case "startsWith":
		return r.compare(shape.StartsWith, left, right)
	case "endsWith":
		return r.compare(shape.EndsWith, left, right)
	case "regex":
		return r.compare(shape.Matches, left, right)
	}
	return unknown(left, right)
}
