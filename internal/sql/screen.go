package sql

import (
	"fmt"
	"strings"

	"retryproof/internal/value"
)

// Candidate is a row that is meant for a table.
type Candidate struct {
	Table string
	Cells value.Value
}

// Misfit is a candidate that does not suit its table's columns.
type Misfit struct {
	// Index is its place among the candidates.
	Index  int
	Reason string
}

// Idle returns a query that does nothing, to carry a screening on its own.
func Idle() Query { return Query{statements: []*statement{{Command: commandNothing}}} }

// Screening returns the query such that its transaction starts only if all candidates fit.
func (q Query) Screening(candidates []Candidate) Query {
	q.candidates = candidates
	return q
}

// screen refuses the transaction if a candidate does not fit.
func (t Transaction) screen(p *progress) {
	x := &executor{progress: p, dialect: t.dialect}
	var misfits []Misfit
	var reasons []string
	for _, s := range t.steps {
		for i, c := range s.candidates {
			if reason := x.definition(c.Table).misfit(c.Cells, t.dialect); reason != "" {
				misfits, reasons = append(misfits, Misfit{i, reason}), append(reasons, fmt.Sprintf("row %d: %s", i+1, reason))
			}
		}
	}
	if len(misfits) > 0 {
		// The message lists them all, because the engine tells answers apart by it.
		panic(abort{&Error{Code: codeMismatch, Message: strings.Join(reasons, "; "), Misfits: misfits}})
	}
}

// misfit says why a row does not suit the columns, or returns "".
func (d *definition) misfit(row value.Value, dialect Dialect) string {
	for name, cell := range row.Members() {
		switch c := d.column(name, dialect); {
		case c == nil && !d.Open:
			return fmt.Sprintf("the table has no column %q", name)
		case c != nil && c.NotNull && cell.Kind() == value.KindNull:
			return fmt.Sprintf("the column %q takes no null", name)
		}
	}
	return ""
}
