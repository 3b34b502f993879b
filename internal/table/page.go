package table

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"retryproof/internal/value"
)

// pageSize is how many row numbers one page covers. Versions of a table share
// the pages that they agree on, so a change copies one page and not the table.
const pageSize = 64

type page struct {
	rows []Row
	// owner is the token of the Tx that may still change the page in place.
	owner *byte
	// fingerprints caches, by Key.Name, those of the rows. A nil set rules nothing out.
	fingerprints map[string]map[uint64]bool
}

func pageOf(number int) int { return (number - 1) / pageSize }

func (p *page) place(number int) (int, bool) {
	return slices.BinarySearchFunc(p.rows, number, func(r Row, number int) int { return cmp.Compare(r.Number, number) })
}

// Key lets a read skip the pages in which no row has the Fingerprint of the wanted values.
type Key struct {
	// Name must differ between keys whose Of does.
	Name string
	Of   func(Row) []value.Value
	Want []value.Value
}

// KeyOn returns the Key for a row whose column holds want.
func KeyOn(name string, want value.Value) Key {
	return Key{name, func(row Row) []value.Value { return []value.Value{row.Cells.Get(name)} }, []value.Value{want}}
}

// Fingerprint is the same for values that are equal as numbers, or as text without regard to case
// and outer spaces. It returns false for those that stores compare in more ways, such as booleans.
func Fingerprint(values ...value.Value) (hash uint64, ok bool) {
	for _, v := range values {
		if !v.IsString() && !v.IsNumber() && !v.Nullish() {
			return 0, false
		}
		switch n := v.Or(value.Null).ToNumber(); {
		case math.IsNaN(n) || math.IsInf(n, 0):
			hash = value.Mix(hash, value.HashString(strings.ToLower(strings.TrimSpace(v.ToString()))))
		case n == 0:
			hash = value.Mix(hash, 0)
		default:
			hash = value.Mix(hash, math.Float64bits(n))
		}
	}
	return hash, len(values) > 0
}

// Candidates yields, oldest first, rows among which are all that have the key's values.
// It includes the first page, so that a condition which fails on any row still meets one.
func (t Table) Candidates(key Key) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		var want uint64
		var narrows bool
		if len(t.pages) > 1 {
			want, narrows = Fingerprint(key.Want...)
		}
		for i, p := range t.pages {
			if narrows && i > 0 && !p.mayHold(key, want) {
				continue
			}
			for _, row := range p.rows {
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (p *page) mayHold(key Key, want uint64) bool {
	set, known := p.fingerprints[key.Name]
	if !known {
		set = make(map[uint64]bool, len(p.rows))
		for _, row := range p.rows {
			hash, ok := Fingerprint(key.Of(row)...)
			if !ok {
				set = nil
				break
			}
			set[hash] = true
		}
		if p.fingerprints == nil {
			p.fingerprints = map[string]map[uint64]bool{}
		}
		p.fingerprints[key.Name] = set
	}
	return set == nil || set[want]
}
