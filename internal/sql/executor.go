package sql

import (
	"cmp"
	"slices"
	"time"

	"retryproof/internal/table"
	"retryproof/internal/value"
)

const (
	// maxSteps bounds the rows that one transaction may visit.
	maxSteps = 200_000
	// maxTextBytes bounds a string that a statement computes.
	maxTextBytes = 4 << 20
)

// progress is what the statements of one transaction share.
type progress struct {
	tx    *table.Tx
	steps int
	seed  uint64
	// snapshot holds the rows that reads see, by table, where they were
	// read before the transaction's writes began.
	snapshot value.Value
	// waited is set once the transaction holds a lock for which a rival would
	// have made it wait. Its later statements see what that rival committed.
	waited bool
	// scans lists the reads of FROM clauses.
	scans []table.Read
}

// An executor runs one statement. Its own fields do not change once a scan has
// captured them, touched aside, which no condition reads.
type executor struct {
	*progress
	dialect Dialect
	now     time.Time
	values  []datum
	// view is the tables as the statement found them: it never reads its own writes.
	view table.State
	// stale tells whether reads come from the snapshot, and earlier are
	// the changes of the statements before.
	stale   bool
	earlier []table.Change
	touched map[rowKey]bool
}

type rowKey struct {
	table  string
	number int
}

func (p *progress) spend() {
	if p.steps++; p.steps > maxSteps {
		panic(overBudget())
	}
}

func (p *progress) random() uint64 {
	p.seed++
	return value.Mix(value.Mix(p.seed, p.seed>>32), p.seed)
}

// touch notes that the statement writes a row, and reports whether that is the first time.
func (x *executor) touch(name string, row table.Row) bool {
	if x.touched == nil {
		x.touched = map[rowKey]bool{}
	}
	key := rowKey{name, row.Number}
	first := !x.touched[key]
	x.touched[key] = true
	return first
}

// scan reads a table as the statement sees it. A read that locks gets the
// latest version of its rows, but like any other misses those inserted since
// the snapshot.
func (x *executor) scan(name string, key table.Key, match func(table.Row) bool, locks bool) []table.Row {
	read, rows := table.Read{Table: name, Match: match}, slices.Collect(x.view.Table(name).Candidates(key))
	x.scans = append(x.scans, read)
	stale := x.stale && x.snapshot.Has(name)
	if locks || !stale {
		x.tx.Reads = append(x.tx.Reads, read)
	}
	if stale && locks {
		seen := x.snapshotRows(name)
		rows = slices.DeleteFunc(rows, func(row table.Row) bool {
			_, found := slices.BinarySearchFunc(seen, row, byNumber)
			return !found
		})
	} else if stale {
		rows = x.snapshotRows(name)
	}
	var found []table.Row
	for _, row := range rows {
		if x.spend(); match(row) {
			found = append(found, row)
		}
	}
	x.waited = x.waited || locks && len(found) > 0
	return found
}

// snapshotRows returns the snapshot's rows with the transaction's own changes.
func (x *executor) snapshotRows(name string) []table.Row {
	rows := mapped(x.snapshot.Get(name).Elems(), func(row value.Value) table.Row {
		return table.Row{Number: int(row.At(0).Num()), Seed: row.At(1).Str(), Cells: row.At(2)}
	})
	for _, change := range x.earlier {
		if change.Table != name {
			continue
		}
		rows = slices.DeleteFunc(rows, func(row table.Row) bool { return row.Number == change.Before.Number })
		if change.After.Cells.Defined() {
			rows = append(rows, change.After)
		}
	}
	slices.SortFunc(rows, byNumber)
	return rows
}

func byNumber(a, b table.Row) int { return cmp.Compare(a.Number, b.Number) }

func (x *executor) execute(s *statement) relation {
	switch s.Command {
	case commandSelect, commandInsert, commandUpdate, commandDelete:
		return x.run(s, nil)
	case commandCreate:
		x.create(s)
	case commandAlter:
		x.alter(s)
	case commandTruncate:
		x.truncate(s.Table)
	case commandDrop:
		x.truncate(s.Table)
		x.tx.Declare(s.Table, nil)
	case commandLock:
		x.waited = true
	case commandBegin:
		x.waited = x.waited || s.Locks
	case commandLookup:
		panic(unsupported("a query of this form beside statements that use the tables"))
	}
	return relation{}
}
