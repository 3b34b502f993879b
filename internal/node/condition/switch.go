package condition

import (
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// maxOutputs bounds the outputs that a number in the parameters can ask for.
const maxOutputs = 1000

func (r *Routing) addSwitch(n *workflow.Node) {
	r.Otherwise = Nowhere
	switch {
	case n.Parameters.Get("mode").Str() == "expression":
		r.addSelector(n)
	case n.Version < 3:
		r.addLegacyCases(n)
	default:
		r.addCases(n.Parameters)
	}
}

func (r *Routing) addSelector(n *workflow.Node) {
	switch {
	case n.Version < 2:
		r.Outputs = 4
	case n.Version < 3:
		r.Outputs = n.Parameters.Get("outputsAmount").IntOr(4)
	default:
		r.Outputs = n.Parameters.Get("numberOutputs").IntOr(4)
	}
	r.Outputs = min(max(r.Outputs, 0), maxOutputs)
	for output := range r.Outputs {
		c := Condition{Left: n.Parameters.Get("output"), Right: value.Int(output), Type: "number", Operation: "equals"}
		r.Rules = append(r.Rules, Rule{Conditions: []Condition{c}, Output: output, form: brokenForm})
	}
}

func (r *Routing) addLegacyCases(n *workflow.Node) {
	operandType := n.Parameters.Get("dataType").StrOr("number")
	for output, written := range n.Parameters.Get("rules", "rules").Elems() {
		if n.Version < 2 {
			output = written.Get("output").IntOr(0)
		}
		if operandType == "dateTime" && !written.Has("value2") {
			written = written.With("value2", value.Int(0))
		}
		c := r.legacyCondition(operandType, n.Parameters.Get("value1"), written)
		r.Rules = append(r.Rules, Rule{Conditions: []Condition{c}, Output: output, form: legacyForm})
	}
	r.Otherwise, r.Outputs = n.Parameters.Get("fallbackOutput").IntOr(Nowhere), len(r.Rules)
	if n.Version < 2 {
		r.Outputs = 4
	}
}

func (r *Routing) addCases(parameters value.Value) {
	if !parameters.Has("rules") {
		// The default is one rule that compares nothing with nothing.
		r.addFilter(value.EmptyObject, 0)
	}
	for output, written := range parameters.Get("rules", "values").Elems() {
		r.addFilter(written.Get("conditions").Or(value.EmptyObject), output)
	}
	r.Outputs = len(r.Rules)
	fallback := parameters.Get("options", "fallbackOutput")
	switch {
	case fallback.Str() == "extra":
		r.Outputs++
		if len(r.Rules) > 0 {
			r.Otherwise = len(r.Rules)
		}
	case len(r.Rules) > 0 && fallback.Defined() && fallback.Str() != "none":
		// What is no output's number fails the node, as the output past the last does.
		r.Otherwise = fallback.IntOr(r.Outputs)
	}
}
