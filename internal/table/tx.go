package table

import (
	"cmp"
	"slices"

	"retryproof/internal/value"
)

// Tx is one atomic operation on the stores. It records what it read and
// changed, from which the search learns which executions can affect each other.
type Tx struct {
	// Reads and Changes are in the order in which they happened.
	Reads   []Read
	Changes []Change
	// Assumptions are the guesses that the operation rested on.
	Assumptions []Assumption

	state State
	// owned names the tables whose rows this Tx has copied and may change in place.
	owned []string
}

// Read is one Scan.
type Read struct {
	Table string
	Match func(Row) bool
}

// Change is one inserted, updated or deleted row. Before has undefined cells
// for an insert, After for a delete.
type Change struct {
	Table         string
	Before, After Row
}

// Assumption is a guess about the outside world that a person must approve.
type Assumption struct {
	// ID is the same in every run, such as "unique:postgres:claims(key)".
	ID string `json:"id"`
	// Text says in one sentence what is assumed.
	Text string `json:"text"`
}

// Begin starts an operation on s, which stays as it is.
func (s State) Begin() *Tx { return &Tx{state: s} }

// Commit returns the stores as the operation has left them so far.
func (tx *Tx) Commit() State {
	tx.owned = nil
	return tx.state
}

// All matches every row.
func All(Row) bool { return true }

// Scan returns the rows that match, oldest first. It is the only way to read.
// The search later calls match on rows that other executions wrote, to learn
// whether two events can meet, so match must be pure, must not use tx, and
// should be as narrow as the operation really is.
func (tx *Tx) Scan(name string, match func(Row) bool) []Row {
	tx.Reads = append(tx.Reads, Read{name, match})
	var rows []Row
	for _, row := range tx.state.Table(name).Rows {
		if match(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Schema returns a table's declared schema, or nil.
func (tx *Tx) Schema(name string) *Schema { return tx.state.Table(name).Schema }

// Declare sets a table's schema. Enforcing it is up to the kind of store.
func (tx *Tx) Declare(name string, schema *Schema) {
	t := tx.state.Table(name)
	t.Schema = schema
	tx.state = tx.state.With(t)
}

// NextNumber returns the Number of the next row to be inserted, for serial ids.
// It does not count as a read, because which id a row gets decides nothing.
func (tx *Tx) NextNumber(name string) int {
	return tx.state.Table(name).inserts + 1
}

// Insert adds a row.
func (tx *Tx) Insert(name string, cells value.Value) Row {
	t := tx.own(name)
	row := t.append(cells, "")
	tx.Changes = append(tx.Changes, Change{Table: name, After: row})
	return row
}

// Update replaces the cells of a row that Scan returned. A row that is gone stays gone.
func (tx *Tx) Update(name string, row Row, cells value.Value) Row {
	t := tx.own(name)
	row.Cells = cells
	if i, ok := t.place(row); ok {
		tx.Changes = append(tx.Changes, Change{name, t.Rows[i], row})
		t.rowHash += row.Hash() - t.Rows[i].Hash()
		t.Rows[i] = row
	}
	return row
}

// Delete removes a row that Scan returned.
func (tx *Tx) Delete(name string, row Row) {
	t := tx.own(name)
	if i, ok := t.place(row); ok {
		tx.Changes = append(tx.Changes, Change{Table: name, Before: t.Rows[i]})
		t.rowHash -= t.Rows[i].Hash()
		t.Rows = slices.Delete(t.Rows, i, i+1)
	}
}

// Assume records a guess that the operation rests on.
func (tx *Tx) Assume(a Assumption) { tx.Assumptions = append(tx.Assumptions, a) }

func (tx *Tx) own(name string) *Table {
	if !slices.Contains(tx.owned, name) {
		t := tx.state.Table(name)
		t.Rows = append(make([]Row, 0, len(t.Rows)+1), t.Rows...)
		tx.state, tx.owned = tx.state.With(t), append(tx.owned, name)
	}
	i, _ := tx.state.find(name)
	return &tx.state.tables[i]
}

func (t *Table) place(row Row) (int, bool) {
	return slices.BinarySearchFunc(t.Rows, row.Number, func(r Row, number int) int { return cmp.Compare(r.Number, number) })
}
