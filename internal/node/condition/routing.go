// Package condition lists and evaluates the conditions of If, Filter and Switch.
package condition

import (
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// Nowhere is the output of an item that is dropped.
const Nowhere = -1

// Condition is one comparison.
type Condition struct {
	// Left and Right are as exported: an expression is a string that starts with "=".
	Left, Right value.Value
	// Type is "string", "number", "boolean", "dateTime", "array" or "object".
	Type string
	// Operation has the name that version 2 of If gives it, at every version:
	// "equals", "notEquals", "gt", "lte", "contains", "regex", "empty", "exists",
	// "true", "after", "lengthGt" and so on.
	Operation string

	rightType string
	// unary marks an operation that does not mind a Right of the wrong type.
	unary bool
	// operands is where Left is found once evaluated. Right follows it.
	operands place
}

// Rule sends an item to an output if its conditions hold.
type Rule struct {
	Conditions []Condition
	// Any is true if one condition is enough, and false if all must hold.
	Any bool
	// Output is where a matching item goes.
	Output int
	// IgnoreCase is true if text is compared in lower case.
	IgnoreCase bool
	// Strict is true if a value of the wrong type fails the node, instead of being converted.
	Strict bool

	form    form
	version int
	// source is where a filter's computed options are found, or a malformed filter itself.
	source place
}

// form is the shape in which a rule was written.
type form uint8

const (
	filterForm   form = iota // the filter of If 2 and Switch 3
	computedForm             // the same, with expressions for options
	legacyForm               // the typed lists of the versions before
	truthyForm               // no filter at all, which n8n takes for a boolean
	brokenForm               // a filter on which n8n fails
)

// Routing is how one node chooses outputs. Its rules are tried in order.
type Routing struct {
	Rules []Rule
	// Otherwise is the output of an item that no rule matches, or Nowhere.
	// Filter's is 1, which has no connector.
	Otherwise int
	// Outputs counts the node's outputs.
	Outputs int

	// groups holds the operands that n8n evaluates together.
	groups    [][]value.Value
	templates []*script.Template
}

type place struct{ group, index int }

// Of returns the routing of an If, Filter or Switch node, and nil for any other.
// A Switch in expression mode has the rule "the expression equals i" for each output i.
func Of(n *workflow.Node) *Routing {
	r := &Routing{groups: make([][]value.Value, 1)}
	switch n.Type {
	case node.Base + "if", node.Base + "filter":
		r.Otherwise, r.Outputs = 1, 2
		if n.Version < 2 {
			r.addLegacyRule(n)
		} else {
			r.addFilter(n.Parameters.Get("conditions").Or(value.EmptyObject), 0)
		}
	case node.Base + "switch":
		r.addSwitch(n)
	default:
		return nil
	}
	for _, group := range r.groups {
		r.templates = append(r.templates, script.Compile(value.Array(group...)))
	}
	return r
}

// keep adds operands to the last group and returns the place of the first.
func (r *Routing) keep(operands ...value.Value) place {
	last := len(r.groups) - 1
	at := place{last, len(r.groups[last])}
	r.groups[last] = append(r.groups[last], operands...)
	return at
}

// Trial tries the rules on one item.
type Trial struct {
	routing   *Routing
	context   node.Context
	itemIndex int
	// evaluated is the group of operands last asked for.
	group     int
	evaluated value.Value
}

// Try starts a trial of one input item.
func (r *Routing) Try(c node.Context, itemIndex int) Trial {
	return Trial{routing: r, context: c, itemIndex: itemIndex}
}

// operands returns the evaluated operands from a place on.
func (t *Trial) operands(at place) ([]value.Value, error) {
	if !t.evaluated.Defined() || t.group != at.group {
		evaluated, err := t.routing.templates[at.group].Eval(t.context.Scripts(), t.context, t.itemIndex)
		if err != nil {
			return nil, err
		}
		t.group, t.evaluated = at.group, evaluated
	}
	return t.evaluated.Elems()[at.index:], nil
}

// Matches reports whether the item meets a rule. Rules must be asked in order.
func (t *Trial) Matches(rule Rule) (bool, error) {
	switch rule.form {
	case brokenForm:
		return false, node.Failf("The conditions are not in a shape that n8n can read")
	case truthyForm, computedForm:
		source, err := t.operands(rule.source)
		if err != nil || rule.form == truthyForm {
			return err == nil && source[0].Truthy(), err
		}
		rule.readOptions(source[0])
	case filterForm, legacyForm:
	}
	for _, condition := range rule.Conditions {
		operands, err := t.operands(condition.operands)
		if err != nil {
			return false, err
		}
		var holds bool
		if rule.form == legacyForm {
			holds, err = t.holdsLegacy(condition, operands[0], operands[1])
		} else {
			holds, err = t.holds(rule, condition, operands[0], operands[1])
		}
		if err != nil || holds == rule.Any {
			return holds, err
		}
	}
	return !rule.Any, nil
}
