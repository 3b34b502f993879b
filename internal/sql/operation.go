package sql

import (
	"strconv"

	"retryproof/internal/value"
)

// Operation describes a statement by its parts, as the nodes' forms do. It is
// planned without the parser.
type Operation struct {
	Dialect Dialect
	// Table is a name from Dialect.TableName.
	Table string
	// Where must all hold, or with Any at least one.
	Where []Condition
	Any   bool
	// Output lists the columns returned, where "*" is all.
	Output []string
}

// Condition compares a column with a value.
type Condition struct {
	Column string
	// Operator is =, !=, <, <=, >, >=, LIKE, IS NULL or IS NOT NULL.
	Operator string
	Value    value.Value
}

// Sort is one entry of ORDER BY.
type Sort struct {
	Column     string
	Descending bool
}

// Conflict says what an insert does when its key is taken.
type Conflict struct {
	// Key lists the key's columns, or is empty for any key.
	Key []string
	// Update lists the columns that are overwritten. With none the row is skipped.
	Update []string
}

// bind adds a value to the query and returns the expression that stands for it.
func (q *Query) bind(v value.Value) *expression {
	d := bound(v)
	if v.IsObject() || v.IsArray() {
		// The node shapes these to suit the column.
		d = looseCell(v)
	}
	q.values = append(q.values, d)
	return compound(formValue, strconv.Itoa(len(q.values)))
}

func (o Operation) begin(command string) (*Query, *statement) {
	s := &statement{Command: command, Table: o.Table, Alias: bareName(o.Table)}
	q := &Query{statements: []*statement{s}}
	if command != commandInsert {
		s.From = []source{{Table: o.Table, Alias: s.Alias}}
	}
	for _, name := range o.Output {
		if name == "*" {
			s.Columns = []namedExpression{{Value: compound(formStar, "")}}
			break
		}
		s.Columns = append(s.Columns, namedExpression{name, columnNamed(name)})
	}
	if len(o.Where) == 0 {
		return q, s
	}
	s.Where = compound(formAnd, "", mapped(o.Where, q.condition)...)
	if o.Any {
		s.Where.Form = formOr
	}
	q.Body = value.Object(value.M("where", value.Array(mapped(o.Where, func(c Condition) value.Value {
		return value.Array(value.String(c.Column), value.String(c.Operator), c.Value.Or(value.Null))
	})...)))
	return q, s
}

func (q *Query) condition(c Condition) *expression {
	switch c.Operator {
	case "IS NULL", "IS NOT NULL":
		return negatedIf(c.Operator != "IS NULL", compound(formIsNull, "", columnNamed(c.Column)))
	case "!=":
		c.Operator = "<>"
	case "LIKE":
		c.Operator = "~~"
	}
	return compound(formOperator, c.Operator, columnNamed(c.Column), q.bind(c.Value))
}

// Select reads rows. An undefined limit is none.
func (o Operation) Select(order []Sort, limit value.Value, distinct bool) Query {
	q, s := o.begin(commandSelect)
	s.Table, s.Distinct, s.Limit = "", distinct, q.bind(limit)
	s.OrderBy = mapped(order, func(sort Sort) ordering {
		return ordering{columnNamed(sort.Column), sort.Descending, o.Dialect.nullsFirst(sort.Descending)}
	})
	return *q
}

// Insert adds rows, which all take the columns of the first. onConflict may be nil.
func (o Operation) Insert(rows []value.Value, onConflict *Conflict) Query {
	q, s := o.begin(commandInsert)
	s.Into, s.Source = rows[0].Keys(), &statement{Command: commandSelect}
	for _, row := range rows {
		s.Source.Values = append(s.Source.Values, mapped(s.Into, func(name string) *expression { return q.bind(row.Get(name)) }))
	}
	if onConflict != nil {
		s.Conflict = &conflict{Key: keyOn(onConflict.Key...), Set: mapped(onConflict.Update, func(name string) namedExpression {
			return namedExpression{name, &expression{Form: formColumn, Table: "excluded", Name: name}}
		})}
	}
	if q.Body = rows[0]; len(rows) > 1 {
		q.Body = value.Array(rows...)
	}
	return *q
}

// Update sets cells.
func (o Operation) Update(cells value.Value) Query {
	q, s := o.begin(commandUpdate)
	s.Set = mapped(cells.Keys(), func(name string) namedExpression { return namedExpression{name, q.bind(cells.Get(name))} })
	q.Body = q.Body.With("set", cells)
	return *q
}

// Delete removes rows.
func (o Operation) Delete() Query {
	q, _ := o.begin(commandDelete)
	return *q
}

// Clear removes every row, and with drop the table's schema too.
func (o Operation) Clear(drop bool) Query {
	s := &statement{Command: commandTruncate, Table: o.Table}
	if drop {
		s.Command = commandDrop
	}
	return Query{statements: []*statement{s}, Body: value.Object(value.M(s.Command, value.True))}
}
