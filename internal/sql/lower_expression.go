package sql

import (
	"slices"
	"strconv"
	"strings"
)

// expandedAlias names the source that stands for a set-returning function in a select list.
const expandedAlias = "*expanded*"

func (m mapper) optional(t tree) *expression {
	if !t.has() {
		return nil
	}
	return m.expression(t)
}

func (m mapper) expressions(list []tree) []*expression {
	var all []*expression
	for _, t := range list {
		all = append(all, m.expression(t))
	}
	return all
}

func (m mapper) expression(t tree) *expression {
	nodeType, body := t.unwrap()
	switch nodeType {
	case "A_Const":
		return constant(body)
	case "ParamRef":
		return compound(formValue, strconv.Itoa(body.integer("number")))
	case "ColumnRef":
		return columnReference(body.names("fields"))
	case "SetToDefault":
		return compound(formDefault, "")
	case "BoolExpr":
		return compound(strings.ToLower(strings.TrimSuffix(body.text("boolop"), "_EXPR")), "", m.expressions(body.list("args"))...)
	case "A_Expr":
		return m.operation(body)
	case "NullTest":
		return negatedIf(body.text("nulltesttype") == "IS_NOT_NULL", compound(formIsNull, "", m.expression(body.get("arg"))))
	case "BooleanTest":
		return m.booleanTest(body)
	case "CaseExpr":
		return m.choice(body)
	case "CoalesceExpr":
		return compound(formCoalesce, "", m.expressions(body.list("args"))...)
	case "MinMaxExpr":
		return compound(formCall, impliedName(t), m.expressions(body.list("args"))...)
	case "SQLValueFunction":
		return knownCall(clockName(body), nil)
	case "TypeCast":
		return compound(formCast, m.typeName(body.get("typeName")), m.expression(body.get("arg")))
	case "FuncCall":
		return m.call(body)
	case "A_ArrayExpr":
		return compound(formArray, "", m.expressions(body.list("elements"))...)
	case "RowExpr":
		return compound(formRow, "", m.expressions(body.list("args"))...)
	case "A_Indirection":
		return m.subscripts(body)
	case "SubLink":
		return m.subquery(body)
	}
	panic(unsupported("the expression %s", spaced(nodeType)))
}

func constant(t tree) *expression {
	switch {
	case t.has("ival"):
		return compound(formNumber, strconv.Itoa(t.integer("ival", "ival")))
	case t.has("fval"):
		return compound(formNumber, t.text("fval", "fval"))
	case t.has("sval"):
		return compound(formString, t.text("sval", "sval"))
	case t.has("boolval"):
		return compound(formBoolean, strconv.FormatBool(t.flag("boolval", "boolval")))
	case t.flag("isnull"):
		return compound(formNull, "")
	}
	panic(unsupported("a bit string"))
}

func columnReference(names []string) *expression {
	e := columnNamed(names[len(names)-1])
	if len(names) > 1 {
		e.Table = names[len(names)-2]
	}
	switch e.Name {
	case "":
		e.Form = formStar
	case "ctid", "xmin", "tableoid":
		panic(unsupported("the system column %s", e.Name))
	}
	return e
}

func clockName(t tree) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(t.text("op"), "SVFOP_"), "_N"))
}

func negatedIf(negated bool, e *expression) *expression {
	if negated {
		return compound(formNot, "", e)
	}
	return e
}

func (m mapper) booleanTest(t tree) *expression {
	test := strings.ToLower(t.text("booltesttype"))
	wanted := compound(formBoolean, test[strings.LastIndexByte(test, '_')+1:])
	if wanted.Name == "unknown" {
		wanted = compound(formNull, "")
	}
	distinct := compound(formOperator, operatorDistinct, m.expression(t.get("arg")), wanted)
	return negatedIf(!strings.Contains(test, "_not_"), distinct)
}

func (m mapper) operation(t tree) *expression {
	name, left := t.lastName("name"), m.optional(t.get("lexpr"))
	list := m.expressions(t.list("rexpr", "List", "items"))
	switch kind := strings.TrimPrefix(t.text("kind"), "AEXPR_"); kind {
	case "OP", "LIKE", "ILIKE":
		if left == nil && (name == "-" || name == "+") {
			left = compound(formNumber, "0")
		}
		if left == nil {
			panic(unsupported("the prefix operator %s", name))
		}
		return compound(formOperator, knownOperator(name), left, m.expression(t.get("rexpr")))
	case "OP_ANY", "OP_ALL":
		return compound(strings.ToLower(kind[3:]), knownOperator(name), left, m.expression(t.get("rexpr")))
	case "IN":
		return negatedIf(name == "<>", compound(formAny, "=", left, compound(formList, "", list...)))
	case "DISTINCT", "NOT_DISTINCT":
		return negatedIf(kind != "DISTINCT", compound(formOperator, operatorDistinct, left, m.expression(t.get("rexpr"))))
	case "NULLIF":
		return compound(formCall, "nullif", left, m.expression(t.get("rexpr")))
	case "BETWEEN", "NOT_BETWEEN":
		within := compound(formAnd, "", compound(formOperator, ">=", left, list[0]), compound(formOperator, "<=", left, list[1]))
		return negatedIf(kind != "BETWEEN", simpleOperand(left, within))
	default:
		panic(unsupported("the operator %s", strings.ReplaceAll(kind, "_", " ")))
	}
}

// simpleOperand returns e, which repeats operand, unless nesting such forms
// would make the plan grow exponentially.
func simpleOperand(operand, e *expression) *expression {
	const mostParts = 200
	parts := 0
	var large func(*expression) bool
	large = func(part *expression) bool {
		parts++
		return parts > mostParts || part.Query != nil && slices.ContainsFunc(part.Query.expressions(), func(inner *expression) bool {
			return inner.contains(large)
		})
	}
	if operand.contains(large) {
		panic(unsupported("so large an operand of BETWEEN or CASE"))
	}
	return e
}

func (m mapper) choice(t tree) *expression {
	e, subject := compound(formCase, ""), m.optional(t.get("arg"))
	for _, branch := range t.list("args") {
		condition := m.expression(branch.get("CaseWhen", "expr"))
		if subject != nil {
			condition = compound(formOperator, "=", subject, condition)
		}
		e.Arguments = append(e.Arguments, condition, m.expression(branch.get("CaseWhen", "result")))
	}
	otherwise := compound(formNull, "")
	if t.has("defresult") {
		otherwise = m.expression(t.get("defresult"))
	}
	e.Arguments = append(e.Arguments, otherwise)
	return simpleOperand(subject, e)
}

func (m mapper) call(t tree) *expression {
	name := t.lastName("funcname")
	if t.has("over") || t.flag("agg_within_group") || t.flag("func_variadic") {
		panic(unsupported("the window or variadic call of %s()", name))
	}
	if m.dialect == MySQL {
		name = mySQLFunction(name)
	}
	if name == "make_interval" {
		return m.makeInterval(t.list("args"))
	}
	arguments := m.expressions(t.list("args"))
	switch {
	case name == formCoalesce:
		return compound(formCoalesce, "", arguments...)
	case aggregates()[name].run != nil:
		if len(arguments) != aggregates()[name].arguments && (name != "count" || !t.flag("agg_star")) {
			panic(unsupported("%s() with %d arguments", name, len(arguments)))
		}
		return &expression{
			Form: formFold, Name: name, Arguments: arguments, Distinct: t.flag("agg_distinct"),
			Filter: m.optional(t.get("agg_filter")), OrderBy: m.orderings(t.list("agg_order")),
		}
	case expands(name) && m.selecting != nil:
		s := m.selecting
		if slices.ContainsFunc(s.From, func(from source) bool { return from.Alias == expandedAlias }) {
			panic(unsupported("a second set-returning function in a select list"))
		}
		s.From = append(s.From, source{Function: compound(formCall, name, arguments...), Alias: expandedAlias, Columns: []string{expandedAlias}, Lateral: true})
		return &expression{Form: formColumn, Table: expandedAlias, Name: expandedAlias}
	}
	return knownCall(name, arguments)
}

func knownCall(name string, arguments []*expression) *expression {
	f, known := functions()[name]
	if !known {
		panic(unsupported("the function %s()", name))
	}
	if len(arguments) < f.least || len(arguments) > f.most {
		panic(unsupported("%s() with %d arguments", name, len(arguments)))
	}
	return compound(formCall, name, arguments...)
}

func (m mapper) makeInterval(arguments []tree) *expression {
	sum := compound(formCast, "interval", compound(formString, "0 seconds"))
	for _, argument := range arguments {
		named := argument.get("NamedArgExpr")
		if !named.has() {
			panic(unsupported("make_interval() without named arguments"))
		}
		unit := compound(formCast, "interval", compound(formString, "1 "+named.text("name")))
		sum = compound(formOperator, "+", sum, compound(formOperator, "*", unit, m.expression(named.get("arg"))))
	}
	return sum
}

func (m mapper) subscripts(t tree) *expression {
	e := m.expression(t.get("arg"))
	for _, step := range t.list("indirection") {
		if !step.has("A_Indices", "uidx") || step.flag("A_Indices", "is_slice") {
			panic(unsupported("a slice or a field of a record"))
		}
		e = compound(formOperator, operatorSubscript, e, m.expression(step.get("A_Indices", "uidx")))
	}
	return e
}

func (m mapper) subquery(t tree) *expression {
	e := &expression{Query: m.statement(t.get("subselect"))}
	switch kind := strings.ToLower(strings.TrimSuffix(t.text("subLinkType"), "_SUBLINK")); kind {
	case formExists, formArray:
		e.Form = kind
	case "expr":
		e.Form = formSubquery
	case formAny, formAll:
		e.Form, e.Name, e.Arguments = kind, "=", []*expression{m.expression(t.get("testexpr"))}
		if t.has("operName") {
			e.Name = knownOperator(t.lastName("operName"))
		}
	default:
		panic(unsupported("a subquery of the kind %s", kind))
	}
	return e
}

// typeName writes a type as parseType reads it: "varchar(20)", "int4[]".
func (m mapper) typeName(t tree) string {
	name := t.lastName("names")
	var modifiers []string
	for _, modifier := range t.list("typmods") {
		modifiers = append(modifiers, strconv.Itoa(modifier.integer("A_Const", "ival", "ival")))
	}
	switch {
	case name == "interval" && len(modifiers) > 0:
		// INTERVAL '1' DAY: the parser gives the unit as a bit mask.
		unit, known := map[string]string{"2": "month", "4": "year", "8": "day", "1024": "hour", "2048": "minute", "4096": "second"}[modifiers[0]]
		if !known {
			panic(unsupported("an interval with a range of fields"))
		}
		name += "(" + unit + ")"
	case m.dialect == MySQL && name == "bpchar":
		name = "text"
	case len(modifiers) > 0:
		name += "(" + strings.Join(modifiers, ",") + ")"
	}
	if t.has("arrayBounds") {
		name += "[]"
	}
	return name
}
