package condition

import (
	"slices"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/date"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// addFilter adds a rule in the shape of If 2. n8n obeys the options saved
// inside the filter, not the node's switches from which the editor derives them.
func (r *Routing) addFilter(filter value.Value, output int) {
	rule := Rule{Output: output}
	combinator, options := filter.Get("combinator"), filter.Get("options")
	rule.Any = combinator.Str() == "or"
	rule.readOptions(options)
	switch {
	case !filter.Has("conditions"):
		rule.form, rule.source = truthyForm, r.keep(filter)
	case !rule.Any && !combinator.Nullish() && combinator.Str() != "and":
		rule.Any = true // with no conditions, so that it never matches
	case !filter.Get("conditions").IsArray():
		rule.form = brokenForm
	default:
		if slices.ContainsFunc(field.Values(options), node.IsExpression) {
			rule.form, rule.source = computedForm, r.keep(options)
		}
		for _, written := range filter.Get("conditions").Elems() {
			rule.Conditions = append(rule.Conditions, r.filterCondition(written))
			if written.Get("operator").Nullish() {
				rule.form = brokenForm
			}
		}
	}
	r.Rules = append(r.Rules, rule)
}

func (rule *Rule) readOptions(options value.Value) {
	rule.IgnoreCase = !options.Get("caseSensitive").Or(value.True).Truthy()
	rule.Strict = options.Get("typeValidation").StrOr("strict") == "strict"
	rule.version = options.Get("version").IntOr(1)
}

func (r *Routing) filterCondition(written value.Value) Condition {
	operator := written.Get("operator")
	c := Condition{
		Left: written.Get("leftValue"), Right: written.Get("rightValue"),
		Type: operator.Get("type").Str(), Operation: operator.Get("operation").Str(),
		unary: operator.Get("singleValue").Truthy(),
	}
	c.rightType = operator.Get("rightType").StrOr(c.Type)
	c.operands = r.keep(c.Left, c.Right)
	return c
}

// convert gives an operand the type of its comparison. A date becomes its milliseconds.
func (t *Trial) convert(rule Rule, operandType string, v value.Value) (value.Value, bool) {
	switch {
	case v.Nullish():
		return v, true
	case operandType == "boolean" && !rule.Strict:
		if converted, ok := cast.To(operandType, v); ok && rule.version >= 2 {
			return converted, true
		}
		return value.Bool(v.Truthy()), true
	case operandType == "number" && cast.IsNaN(v):
		return v, true
	case operandType == "number" && rule.version >= 3 && v.Len() == 0 && (v.IsArray() || (v.IsString() && strings.TrimSpace(v.Str()) == "")):
		return value.Null, true
	case operandType == "dateTime":
		moment, ok := date.Parse(v.ToString(), t.context.Now())
		return value.Number(float64(moment.UnixMilli())), ok
	case operandType == "":
		return v, false
	case rule.Strict && operandType != v.Kind().String() && slices.Contains([]string{"string", "number", "boolean", "array", "object"}, operandType):
		return v, false
	}
	return cast.To(operandType, v)
}

func (t *Trial) holds(rule Rule, c Condition, writtenLeft, writtenRight value.Value) (bool, error) {
	left, ok := t.convert(rule, c.Type, writtenLeft)
	if !ok {
		return false, wrongType(writtenLeft, c.Type)
	}
	var right value.Value
	if !c.unary {
		if right, ok = t.convert(rule, c.rightType, writtenRight); !ok {
			return false, wrongType(writtenRight, c.rightType)
		}
	} else if converted, ok := t.convert(rule, c.rightType, writtenRight); ok {
		right = converted
	}
	exists := !left.Nullish() && !cast.IsNaN(left)
	switch c.Operation {
	case "exists", "notExists":
		return exists == (c.Operation == "exists"), nil
	case "empty", "notEmpty":
		empty := !exists || field.Blank(left) || (field.IsContainer(left) && left.Len() == 0)
		return empty == (c.Operation == "empty"), nil
	}
	switch c.Type {
	case "string":
		return t.holdsForText(c.Operation, left.Str(), right.Str(), rule.IgnoreCase)
	case "number":
		return compare(c.Operation, left, right), nil
	case "dateTime":
		return exists && !right.Nullish() && compare(dateOperation(c.Operation), left, right), nil
	case "boolean":
		return holdsForBoolean(c.Operation, left, right), nil
	case "array":
		return holdsForArray(c.Operation, left.Elems(), right, rule.IgnoreCase), nil
	}
	return false, nil
}

func wrongType(v value.Value, wanted string) error {
	return node.Failf("The condition needs a value of type %s, and got one of type %s", wanted, v.Kind())
}

// compare applies an operation on numbers with JavaScript's operators.
func compare(operation string, left, right value.Value) bool {
	if operation == "equals" || operation == "notEquals" {
		return cast.Identical(left, right) == (operation == "equals")
	}
	order, ordered := cast.Order(left, right)
	switch operation {
	case "gt":
		return ordered && order > 0
	case "gte":
		return ordered && order >= 0
	case "lt":
		return ordered && order < 0
	case "lte":
		return ordered && order <= 0
	}
	return false
}

// dateOperation returns the operation on numbers that an operation on dates amounts to.
func dateOperation(operation string) string {
	switch operation {
	case "after":
		return "gt"
	case "afterOrEquals":
		return "gte"
	case "before":
		return "lt"
	case "beforeOrEquals":
		return "lte"
	case "equals", "notEquals":
		return operation
	}
	return ""
}

func holdsForBoolean(operation string, left, right value.Value) bool {
	switch operation {
	case "true", "false":
		return left.Truthy() == (operation == "true")
	case "equals", "notEquals":
		return compare(operation, left, right)
	}
	return false
}

func holdsForArray(operation string, elems []value.Value, right value.Value, ignoreCase bool) bool {
	if onLength, ok := strings.CutPrefix(operation, "length"); ok && onLength != "" {
		return compare(strings.ToLower(onLength[:1])+onLength[1:], value.Int(len(elems)), right)
	}
	found := slices.ContainsFunc(elems, func(elem value.Value) bool {
		return cast.Identical(elem, right) || (ignoreCase && elem.IsString() && right.IsString() && strings.EqualFold(elem.Str(), right.Str()))
	})
	return (operation == "contains" && found) || (operation == "notContains" && !found)
}

func (t *Trial) holdsForText(operation, left, right string, ignoreCase bool) (bool, error) {
	if ignoreCase {
		left = strings.ToLower(left)
	}
	if operation == "regex" || operation == "notRegex" {
		found, err := matchesPattern(t.context, right, left)
		return found == (operation == "regex"), err
	}
	if ignoreCase {
		right = strings.ToLower(right)
	}
	switch operation {
	case "equals", "notEquals":
		return (left == right) == (operation == "equals"), nil
	case "contains", "notContains":
		return strings.Contains(left, right) == (operation == "contains"), nil
	case "startsWith", "notStartsWith":
		return strings.HasPrefix(left, right) == (operation == "startsWith"), nil
	case "endsWith", "notEndsWith":
		return strings.HasSuffix(left, right) == (operation == "endsWith"), nil
	}
	return false, nil
}
