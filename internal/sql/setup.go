// Package sql runs PostgreSQL and MySQL statements on the table model.
package sql

import (
	"time"

	"retryproof/internal/halt"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// Setup runs PostgreSQL statements that prepare the stores.
func Setup(state table.State, _ string, _ time.Time) (table.State, error) {
	return state, halt.Unsupported("set-up SQL is not modelled")
}

// Dump returns a table's rows, oldest first, as a JSON array of objects.
func Dump(t table.Table) value.Value {
	rows := make([]value.Value, len(t.Rows))
	for i, row := range t.Rows {
		rows[i] = row.Cells
	}
	return value.Array(rows...)
}
