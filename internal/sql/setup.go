package sql

import (
	"time"

	"retryproof/internal/table"
	"retryproof/internal/value"
)

// Setup runs PostgreSQL statements that prepare the stores. The rows that they
// insert count as initial ones once the caller settles the state.
func Setup(state table.State, statements string, now time.Time) (table.State, error) {
	return Postgres.Setup(state, statements, now)
}

// Setup runs statements of the dialect that prepare the stores.
func (d Dialect) Setup(state table.State, statements string, now time.Time) (table.State, error) {
	if len(d.tokenize(statements)) == 0 {
		return state, nil
	}
	q, err := d.Prepare(statements, nil)
	if err != nil {
		return state, err
	}
	// Nothing races with set-up, so one transaction will do. A query changes no table.
	all := Transaction{dialect: d}
	for _, s := range q.statements {
		if s.Command != commandLookup {
			all.steps = append(all.steps, step{statement: s})
		}
	}
	tx := state.Begin()
	// Hashing the text keeps the UUIDs of separate calls apart.
	if _, err := all.Run(tx, Session{Dialect: d, Now: now, Seed: value.HashString(statements)}, value.Undefined); err != nil {
		return state, err
	}
	return tx.Commit(), nil
}

// Dump returns a table's rows, oldest first, as a JSON array of objects. For a
// declared table that is what PostgreSQL's json_agg gives.
func Dump(t table.Table) value.Value {
	return value.Array(mapped(t.Rows(), func(row table.Row) value.Value { return row.Cells })...)
}
