package store

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"retryproof/internal/value"
)

// term is a part of an Airtable formula.
type term struct {
	eval func(cells value.Value) value.Value
	// column is set if the term is a field, perhaps with its case or spacing changed.
	column string
	// varies is set if the term reads any field.
	varies bool
	// want and wantNot hold cells that make the term true and false.
	want, wantNot value.Value
}

func constant(v value.Value) term { return term{eval: func(value.Value) value.Value { return v }} }

func fieldTerm(column string) term {
	return term{
		eval:   func(cells value.Value) value.Value { return cells.Get(column) },
		column: column, varies: true, want: one(column, value.True), wantNot: one(column, value.String("")),
	}
}

// maxFormulaParts bounds how deeply a formula's terms can nest.
const maxFormulaParts = 2000

// formulaParser reads Airtable's formula language.
type formulaParser struct {
	rest   string
	now    time.Time
	parts  int
	failed bool
}

// parseFormula returns the filter of an Airtable formula, or false if the
// formula is malformed or uses something that is not modelled.
func parseFormula(formula string, now time.Time) (filter, bool) {
	if strings.TrimSpace(formula) == "" {
		return everything, true
	}
	p := &formulaParser{rest: formula, now: now}
	t := p.binary(0)
	if p.failed || strings.TrimSpace(p.rest) != "" {
		return filter{}, false
	}
	return filter{want: t.want, match: func(cells value.Value) bool { return filled(t.eval(cells)) }}, true
}

func filled(v value.Value) bool { return v.Truthy() && !blank(v) }

func (p *formulaParser) take(token string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(p.rest), token)
	if found {
		p.rest = rest
	}
	return found
}

func (p *formulaParser) fail() term {
	p.failed, p.rest = true, ""
	return constant(value.Undefined)
}

// operators lists the binary operators, those that bind least first.
var operators = [][]string{{"!=", "<=", ">=", "=", "<", ">"}, {"&"}, {"+", "-"}, {"*", "/"}}

func (p *formulaParser) binary(level int) term {
	if level == len(operators) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for {
		i := slices.IndexFunc(operators[level], p.take)
		if i < 0 {
			return left
		}
		if right := p.binary(level + 1); level == 0 {
			left = comparison(left, operators[level][i], right)
		} else {
			left = arithmetic(left, operators[level][i], right)
		}
	}
}

func (p *formulaParser) operand() term {
	if p.parts++; p.parts > maxFormulaParts {
		return p.fail()
	}
	switch {
	case p.take("("):
		inner := p.binary(0)
		if !p.take(")") {
			return p.fail()
		}
		return inner
	case p.take("-"):
		return arithmetic(constant(value.Int(0)), "-", p.operand())
	case p.take("{"):
		return fieldTerm(p.until('}'))
	case p.take(`"`):
		return constant(value.String(p.until('"')))
	case p.take("'"):
		return constant(value.String(p.until('\'')))
	}
	p.rest = strings.TrimSpace(p.rest)
	end := strings.IndexAny(p.rest+" ", " \t\r\n(){},'\"=!<>&+-*/")
	word := p.rest[:end]
	p.rest = p.rest[end:]
	if n, err := strconv.ParseFloat(word, 64); err == nil && word[0] <= '9' {
		return constant(value.Number(n))
	}
	switch name := strings.ToUpper(word); {
	case word == "":
		return p.fail()
	case p.take("("):
		return p.call(name, p.arguments())
	case name == "TRUE" || name == "FALSE":
		return p.call(name, nil)
	}
	return fieldTerm(word)
}

func (p *formulaParser) until(closing byte) string {
	var read []byte
	for i := 0; i < len(p.rest); i++ {
		if p.rest[i] == closing {
			p.rest = p.rest[i+1:]
			return string(read)
		}
		if p.rest[i] == '\\' && i+1 < len(p.rest) {
			i++
		}
		read = append(read, p.rest[i])
	}
	p.fail()
	return ""
}

func (p *formulaParser) arguments() []term {
	var args []term
	for !p.failed && !p.take(")") {
		if len(args) > 0 && !p.take(",") {
			p.fail()
		}
		args = append(args, p.binary(0))
	}
	return args
}

// formulaText is a cell as a formula reads it: a list has its elements joined.
func formulaText(v value.Value) string {
	if v.IsArray() {
		return strings.Join(texts(v), ", ")
	}
	return text(v)
}

// formulaOrder compares two values. A blank is 0 beside a number or a checkbox.
func formulaOrder(a, b value.Value) int {
	if a.IsNumber() || a.IsBool() || b.IsNumber() || b.IsBool() {
		return order(formulaNumber(a), formulaNumber(b))
	}
	if _, isTime := parseTime(a.Str()); isTime {
		return order(a, b)
	}
	return strings.Compare(formulaText(a), formulaText(b))
}

func formulaNumber(v value.Value) value.Value {
	if blank(v) {
		return value.Int(0)
	}
	return v
}

func comparison(left term, operator string, right term) term {
	t := derived([]term{left, right}, func(v []value.Value) value.Value {
		c := formulaOrder(v[0], v[1])
		return value.Bool(c == 0 && strings.HasSuffix(operator, "=") && operator != "!=" || c != 0 && operator == "!=" ||
			c < 0 && operator[0] == '<' || c > 0 && operator[0] == '>')
	})
	if left.column == "" && !left.varies {
		left, right = right, left
	}
	if left.column == "" && t.eval(left.want).Truthy() {
		t.want = left.want
	} else if left.column == "" {
		t.wantNot = left.want
	}
	if left.column != "" && !right.varies {
		// One of the values at and around the constant passes, and one does not.
		v := right.eval(value.Undefined)
		for _, example := range []value.Value{beyond(v, -1), beyond(v, 1), v} {
			if cells := one(left.column, example); t.eval(cells).Truthy() {
				t.want = cells
			} else {
				t.wantNot = cells
			}
		}
	}
	return t
}

func arithmetic(left term, operator string, right term) term {
	return derived([]term{left, right}, func(v []value.Value) value.Value {
		x, y := formulaNumber(v[0]).ToNumber(), formulaNumber(v[1]).ToNumber()
		switch operator {
		case "+":
			return value.Number(x + y)
		case "-":
			return value.Number(x - y)
		case "*":
			return value.Number(x * y)
		case "/":
			return value.Number(x / y)
		}
		return value.String(formulaText(v[0]) + formulaText(v[1]))
	})
}

// derived returns a term computed from others.
func derived(args []term, compute func([]value.Value) value.Value) term {
	t := term{varies: slices.ContainsFunc(args, func(arg term) bool { return arg.varies })}
	t.eval = func(cells value.Value) value.Value {
		values := make([]value.Value, len(args))
		for i, arg := range args {
			values[i] = arg.eval(cells)
		}
		return compute(values)
	}
	if !t.varies {
		return constant(t.eval(value.Undefined))
	}
	return t
}

func (p *formulaParser) call(name string, args []term) term {
	if (name == "AND" || name == "OR") && len(args) > 0 {
		return junction(name == "AND", args)
	}
	switch name + "/" + strconv.Itoa(len(args)) {
	case "TRUE/0", "FALSE/0":
		return constant(value.Bool(name == "TRUE"))
	case "BLANK/0":
		return constant(value.String(""))
	case "NOW/0":
		return constant(timestamp(p.now))
	case "TODAY/0":
		return constant(value.String(p.now.UTC().Format(time.DateOnly)))
	case "RECORD_ID/0":
		return fieldTerm("id")
	case "CREATED_TIME/0":
		return fieldTerm("createdTime")
	case "NOT/1":
		t := derived(args, func(v []value.Value) value.Value { return value.Bool(!filled(v[0])) })
		t.want, t.wantNot = args[0].wantNot, args[0].want
		return t
	case "LOWER/1":
		return respelled(args[0], strings.ToLower)
	case "UPPER/1":
		return respelled(args[0], strings.ToUpper)
	case "TRIM/1":
		return respelled(args[0], strings.TrimSpace)
	case "ARRAYJOIN/1", "DATETIME_PARSE/1":
		return respelled(args[0], strings.Clone)
	case "LEN/1":
		return derived(args, func(v []value.Value) value.Value { return value.Int(len([]rune(formulaText(v[0])))) })
	case "FIND/2", "SEARCH/2":
		return position(args)
	case "IF/3":
		return derived(args, func(v []value.Value) value.Value {
			if filled(v[0]) {
				return v[1]
			}
			return v[2]
		})
	case "IS_AFTER/2":
		return junction(true, []term{args[0], args[1], comparison(args[0], ">", args[1])})
	case "IS_BEFORE/2":
		return junction(true, []term{args[0], args[1], comparison(args[0], "<", args[1])})
	case "DATEADD/3":
		return p.dateAdd(args)
	}
	return p.fail()
}

func junction(all bool, args []term) term {
	t := derived(args, func(v []value.Value) value.Value {
		return value.Bool(slices.ContainsFunc(v, func(each value.Value) bool { return filled(each) != all }) != all)
	})
	t.want, t.wantNot = args[0].want, args[0].wantNot
	for _, arg := range args[1:] {
		if all {
			t.want = value.Assign(t.want, arg.want)
		} else {
			t.wantNot = value.Assign(t.wantNot, arg.wantNot)
		}
	}
	return t
}

func respelled(arg term, change func(string) string) term {
	t := derived([]term{arg}, func(v []value.Value) value.Value { return value.String(change(formulaText(v[0]))) })
	t.column = arg.column
	return t
}

// position is where one text first stands in another, from 1, or else 0.
func position(args []term) term {
	t := derived(args, func(v []value.Value) value.Value {
		return value.Int(strings.Index(formulaText(v[1]), formulaText(v[0])) + 1)
	})
	if args[1].column != "" && !args[0].varies {
		t.want = one(args[1].column, args[0].eval(value.Undefined))
	}
	return t
}

func (p *formulaParser) dateAdd(args []term) term {
	units := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour}
	unit, known := units[strings.TrimSuffix(args[2].eval(value.Undefined).Str(), "s")]
	if !known {
		return p.fail()
	}
	return derived(args, func(v []value.Value) value.Value {
		if at, ok := parseTime(v[0].Str()); ok {
			return timestamp(at.Add(unit * time.Duration(v[1].IntOr(0))))
		}
		return value.Undefined
	})
}
