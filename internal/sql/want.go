package sql

import (
	"slices"
	"strings"
	"time"

	"retryproof/internal/value"
)

// Want is a row that would satisfy a read.
type Want struct {
	Table string
	Cells value.Value
	// Columns holds examples of the other columns that the statement outputs.
	Columns value.Value
	// Updated marks the row that an UPDATE changes.
	Updated bool
}

// Wants returns, for each table that a statement selects from, updates or
// deletes from, cells that would meet its conditions and fill its outputs.
func (t Transaction) Wants(now time.Time) []Want {
	var wants []Want
	for _, top := range t.steps {
		x := &executor{dialect: t.dialect, now: now, values: top.values}
		var absent []*statement
		top.walk(func(s *statement) {
			for _, e := range s.Where.conjuncts() {
				if e.Form == formNot {
					absent = append(absent, e.Arguments[0].Query)
				}
			}
			for i, from := range s.From {
				if from.Table != "" && !from.Outer && !slices.Contains(absent, s) {
					wants = append(wants, x.want(s, i))
				}
			}
		})
	}
	return wants
}

// A wish collects the cells wanted of one source. Unqualified columns go to the first.
type wish struct {
	x     *executor
	alias string
	first bool
	cells value.Builder
}

func (x *executor) want(s *statement, index int) Want {
	w := wish{x: x, alias: s.From[index].Alias, first: index == 0}
	w.satisfy(s.Where)
	for _, from := range s.From {
		if !from.Outer {
			w.satisfy(from.On)
		}
	}
	var columns value.Builder
	for _, output := range slices.Concat(s.Columns, s.Set) {
		output.Value.contains(func(e *expression) bool {
			if e.Form == formOperator && strings.Contains("+-*/", e.Name) && e.Arguments[1].Form == formNumber && w.column(e.Arguments[0]) != "" {
				w.suggest(w.column(e.Arguments[0]), value.Int(1))
			}
			if e.Form == formColumn && w.owns(e) && e.Name != "id" && e.Name != "xmax" && e.Name != w.alias {
				columns.Set(e.Name, plausible(e.Name))
			}
			return false
		})
	}
	return Want{s.From[index].Table, w.cells.Value(), columns.Value(), index == 0 && s.Command == commandUpdate}
}

func (w *wish) owns(e *expression) bool { return e.Table == w.alias || e.Table == "" && w.first }

func (w *wish) suggest(name string, cell value.Value) {
	if !w.cells.Get(name).Defined() {
		w.cells.Set(name, cell)
	}
}

// column returns the name of the source's column that e is, under casts and
// functions that keep its value, or "".
func (w *wish) column(e *expression) string {
	for len(e.Arguments) > 0 && (e.Form == formCast || e.Form == formCoalesce || e.Form == formCall && slices.Contains([]string{"lower", "upper", "btrim", "date"}, e.Name)) {
		e = e.Arguments[0]
	}
	if e.Form == formColumn && w.owns(e) {
		return e.Name
	}
	return ""
}

func (w *wish) satisfy(condition *expression) {
	for _, e := range condition.conjuncts() {
		truth := e.Form != formNot
		if !truth {
			e = e.Arguments[0]
		}
		switch {
		case e.Form == formOr && truth:
			w.satisfy(e.Arguments[0])
		case w.column(e) != "":
			w.suggest(w.column(e), value.Bool(truth))
		case e.Form == formIsNull && w.column(e.Arguments[0]) != "":
			if name := w.column(e.Arguments[0]); truth {
				w.suggest(name, value.Null)
			} else {
				w.suggest(name, plausible(name))
			}
		case (e.Form == formOperator || e.Form == formAny) && len(e.Arguments) == 2:
			operator := e.Name
			if operator == operatorDistinct && !truth {
				operator = "="
			} else if !truth {
				operator = "<>"
			}
			w.compare(operator, e.Arguments[0], e.Arguments[1])
			w.compare(strings.NewReplacer("<>", "<>", "<", ">", ">", "<").Replace(operator), e.Arguments[1], e.Arguments[0])
		}
	}
}

func (w *wish) compare(operator string, side, other *expression) {
	name := w.column(side)
	if name == "" {
		return
	}
	// Two joined columns both get this.
	d := integerOf(1)
	if !other.contains(func(e *expression) bool { return e.Form == formColumn || e.Form == formStar || impure(e) }) {
		if catch(func() { d = beside(operator, w.x.eval(other, nil), name) }) != nil {
			return
		}
	}
	w.suggest(name, d.undeclaredCell())
}

// beside returns a value that stands in the relation operator to d.
func beside(operator string, d datum, name string) datum {
	if len(d.elements) > 0 {
		d = d.elements[0]
	}
	switch operator {
	case "<", ">":
		step := integerOf(1)
		if d.kind.isTime() || d.kind == kindLiteral && !isNumeral(d.v.Str()) {
			d, step = d.asTime(), intervalOf(0, 0, minuteMs)
		}
		d.loose = true
		if operator == "<" {
			return Postgres.arithmetic("-", d, step)
		}
		return Postgres.arithmetic("+", d, step)
	case "~~", "~~*":
		return textOf(strings.ReplaceAll(d.String(), "%", ""))
	case "<>", "!~~", "!~~*", operatorDistinct:
		if d.kind == kindBoolean {
			return booleanOf(!d.v.Truthy())
		}
		if d.kind.isNumber() {
			return floatOf(d.number() + 1)
		}
		return looseCell(plausible(name))
	}
	return d
}

// plausible returns a value of the sort that a column of this name holds.
func plausible(name string) value.Value {
	lower := strings.ToLower(name)
	words := strings.Split(lower, "_")
	has := func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
	}
	switch {
	case has("is has exists active enabled"):
		return value.True
	case has("at date time timestamp") || strings.HasSuffix(name, "At"):
		return value.String("2020-01-01T00:00:00.000Z")
	case has("id count total amount price quantity qty score similarity distance balance sum avg attempts retries credits stock rank"):
		return value.Int(1)
	case strings.Contains(lower, "email"):
		return value.String("someone@example.com")
	case has("url link website"):
		return value.String("https://example.com/" + lower)
	case has("phone"):
		return value.String("+15555550100")
	case has("metadata data payload settings"):
		return value.EmptyObject
	}
	return value.String("sample " + name)
}
