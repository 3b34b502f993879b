package condition

import (
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/date"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// addLegacyRule adds the rule of If 1 or Filter 1, which keep one list of conditions for each type.
func (r *Routing) addLegacyRule(n *workflow.Node) {
	rule := Rule{form: legacyForm, Any: n.Parameters.Get("combineOperation").Str() == "any"}
	if n.ShortType() == "filter" {
		rule.Any = n.Parameters.Get("combineConditions").Str() == "OR"
	}
	for _, operandType := range []string{"boolean", "dateTime", "number", "string"} {
		r.groups = append(r.groups, nil)
		for _, written := range n.Parameters.Get("conditions", operandType).Elems() {
			rule.Conditions = append(rule.Conditions, r.legacyCondition(operandType, written.Get("value1"), written))
		}
	}
	r.Rules = append(r.Rules, rule)
}

func (r *Routing) legacyCondition(operandType string, left, written value.Value) Condition {
	operation, blank := "equal", value.String("")
	switch operandType {
	case "boolean":
		blank = value.False
	case "number":
		operation, blank = "smaller", value.Int(0)
	case "dateTime":
		operation = "after"
	}
	c := Condition{
		Left: left.Or(blank), Right: written.Get("value2").Or(blank),
		Type: operandType, Operation: currentName(written.Get("operation").StrOr(operation)),
	}
	c.operands = r.keep(c.Left, c.Right)
	return c
}

// currentName returns version 2's name for an operation, and "" for one that version 1 lacks.
func currentName(operation string) string {
	switch operation {
	case "equal", "notEqual":
		return operation + "s"
	case "larger":
		return "gt"
	case "largerEqual":
		return "gte"
	case "smaller":
		return "lt"
	case "smallerEqual":
		return "lte"
	case "isEmpty":
		return "empty"
	case "isNotEmpty":
		return "notEmpty"
	case "after", "before", "contains", "notContains", "startsWith", "notStartsWith", "endsWith", "notEndsWith", "regex", "notRegex":
		return operation
	}
	return ""
}

// holdsLegacy converts nothing but dates: the operands are what their expressions gave.
func (t *Trial) holdsLegacy(c Condition, left, right value.Value) (bool, error) {
	if c.Type == "dateTime" {
		left, right = legacyDate(left), legacyDate(right)
		if !left.Defined() || !right.Defined() {
			return false, node.Failf("The condition compares something that is no date")
		}
	}
	zero, blank := value.Int(0), value.String("")
	switch c.Operation {
	case "equals", "notEquals":
		return compare(c.Operation, left, right), nil
	case "gt", "gte", "lt", "lte":
		return compare(c.Operation, truthyOr(left, zero), truthyOr(right, zero)), nil
	case "after", "before":
		return compare(dateOperation(c.Operation), truthyOr(left, zero), truthyOr(right, zero)), nil
	case "empty", "notEmpty":
		empty := field.Blank(left) || cast.IsNaN(left) || (field.IsContainer(left) && left.Len() == 0)
		return empty == (c.Operation == "empty"), nil
	case "contains", "notContains", "regex", "notRegex":
		return t.holdsForText(c.Operation, truthyOr(left, blank).ToString(), truthyOr(right, blank).ToString(), false)
	}
	if c.Operation == "" || !left.IsString() {
		return false, &node.Error{Name: "TypeError", Message: "The condition's operation does not apply to a value of type " + left.Kind().String()}
	}
	return t.holdsForText(c.Operation, left.Str(), right.ToString(), false)
}

func truthyOr(v, fallback value.Value) value.Value {
	if v.Truthy() {
		return v
	}
	return fallback
}

// legacyDate returns a date's milliseconds, or undefined.
func legacyDate(v value.Value) value.Value {
	if v.IsNumber() && !cast.IsNaN(v) {
		return v
	}
	if moment, ok := date.ParseJavaScript(v.Str()); ok {
		return value.Number(float64(moment.UnixMilli()))
	}
	return value.Undefined
}
