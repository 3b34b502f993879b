package store

import (
	"slices"

	"retryproof/internal/table"
	"retryproof/internal/value"
)

// A pin is a cell that must equal a value for a filter to match. Pins only make
// filters faster, so that an operation for each of many items does not visit every row.

func (f filter) pinning(column string, v value.Value) filter {
	if v.IsString() || v.IsNumber() {
		f.pins = []value.Member{value.M(column, v)}
	}
	return f
}

// key returns the table.Key for the pinned cells of rows as a node's view shows them.
func (f filter) key(viewer string, view func(table.Row) value.Value) table.Key {
	key := table.Key{Name: viewer, Of: func(row table.Row) (values []value.Value) {
		cells := view(row)
		for _, pin := range f.pins {
			values = append(values, cells.Get(pin.Key))
		}
		return values
	}}
	for _, pin := range f.pins {
		key.Name, key.Want = key.Name+"\x00"+pin.Key, append(key.Want, pin.Value)
	}
	return key
}

// matcher returns a function that gives the places of the filters that match some cells.
func matcher(filters []filter) func(cells value.Value) []int {
	var column string
	var others []int
	all, pinned := indexes(len(filters)), map[uint64][]int{}
	for i, f := range filters {
		if len(f.pins) == 0 || len(pinned) > 0 && f.pins[0].Key != column {
			others = append(others, i)
			continue
		}
		hash, _ := table.Fingerprint(f.pins[0].Value)
		column, pinned[hash] = f.pins[0].Key, append(pinned[hash], i)
	}
	return func(cells value.Value) []int {
		hash, narrows := table.Fingerprint(cells.Get(column))
		candidates := slices.Concat(pinned[hash], others)
		if !narrows {
			candidates = slices.Clone(all)
		}
		return slices.DeleteFunc(candidates, func(i int) bool { return !filters[i].match(cells) })
	}
}

// rowsByFilter returns the rows that each filter matches.
func rowsByFilter(rows []table.Row, filters []filter) [][]table.Row {
	found, matching := make([][]table.Row, len(filters)), matcher(filters)
	for _, row := range rows {
		for _, i := range matching(row.Cells) {
			found[i] = append(found[i], row)
		}
	}
	return found
}
