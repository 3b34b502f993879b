package world

import (
	"cmp"
	"slices"
	"strings"

	"retryproof/internal/engine"
	"retryproof/internal/value"
)

// Keying is what makes two writes by one node the same effect.
type Keying string

// The keyings.
const (
	// ByEvent is for a node that writes once for an event.
	ByEvent Keying = "event"
	// ByItem adds the item's lineage.
	ByItem Keying = "item"
	// ByRow is the lineage alone, for work that belongs to whichever event finds it.
	ByRow Keying = "row"
)

// Effect says how the ledger counts one node's writes.
type Effect struct {
	ID   string `json:"id"`
	Node string `json:"node"`
	// By is ByItem if it is empty.
	By Keying `json:"by,omitempty"`
	// Volatile lists the columns that differ between two fault-free attempts.
	Volatile []string `json:"volatile,omitempty"`
}

// Slot is one key of one effect.
type Slot struct {
	// Effect is a place in Book.Effects.
	Effect int
	// Event is -1 for ByRow.
	Event   int
	Lineage string
}

// Book numbers the slots of a Setting's ledgers.
type Book struct {
	Effects []Effect
	Slots   []Slot

	names   []string
	bySite  map[*engine.Site]int
	numbers map[Slot]int
	sender  Sender
}

// Ledger holds the latest entry of each slot, by its number.
type Ledger []*Entry

// Entry is a write, and the sum of its slot so far.
type Entry struct {
	Write
	// Count is how often the effect has been performed. Writes that leave the
	// same state count once; one that changed nothing does not count.
	Count int
	// Hash covers what decides whether a later write counts.
	Hash    uint64
	earlier *Entry
}

// NewBook returns a book of the given effects. It ignores other nodes' writes.
func (s *Setting) NewBook(effects []Effect) *Book {
	b := &Book{Effects: effects, names: s.Names, bySite: map[*engine.Site]int{}, numbers: map[Slot]int{}, sender: s.Sender}
	for i, effect := range effects {
		b.bySite[s.Program.Site(effect.Node)] = i
	}
	return b
}

// EffectAt returns the place in Effects of a site's effect, or -1.
func (b *Book) EffectAt(site *engine.Site) int {
	if effect, ok := b.bySite[site]; ok {
		return effect
	}
	return -1
}

// SlotOf returns the number of a write's slot, or -1 if the write is no effect.
func (b *Book) SlotOf(write *Write) int {
	effect := b.EffectAt(write.Site)
	if effect < 0 {
		return -1
	}
	slot := Slot{effect, write.Event, write.Lineage.Path}
	switch b.Effects[effect].By {
	case ByEvent:
		slot.Lineage = ""
	case ByRow:
		slot.Event = -1
	}
	number, ok := b.numbers[slot]
	if !ok {
		number = len(b.Slots)
		b.numbers[slot], b.Slots = number, append(b.Slots, slot)
	}
	return number
}

// AnyTick is the key of a write that is counted by row, and descends from none.
const AnyTick = "any tick"

// Key returns a slot's key, as the ledger shows it.
func (b *Book) Key(number int) string {
	slot := b.Slots[number]
	if slot.Event < 0 {
		return cmp.Or(strings.TrimPrefix(slot.Lineage, "/"), AnyTick)
	}
	return b.names[slot.Event] + slot.Lineage
}

// Next returns the entry that a write makes in its slot, and whether the write counts.
func (b *Book) Next(ledger Ledger, slot int, write *Write) (*Entry, bool) {
	entry := &Entry{Write: *write, earlier: ledger.At(slot)}
	if entry.earlier != nil {
		entry.Count, entry.Hash = entry.earlier.Count, entry.earlier.Hash
	}
	counts := entry.counts(drift{b.Effects[b.Slots[slot].Effect].Volatile, float64(b.sender.WindowMs)/day + 1, b.sender.Ticks})
	if counts {
		entry.Count++
		entry.Hash += value.Mix(value.HashString(write.Target), numbersIn(write))
	}
	return entry, counts
}

// Put sets a slot's latest entry in place. Clone a ledger that is shared first.
func (l *Ledger) Put(slot int, entry *Entry) {
	for len(*l) <= slot {
		*l = append(*l, nil)
	}
	(*l)[slot] = entry
}

// At returns the latest entry of a slot, or nil.
func (l Ledger) At(slot int) *Entry {
	if slot >= len(l) {
		return nil
	}
	return l[slot]
}

// Changed reports whether this write or an earlier one of its slot changed an initial row. The entry may be nil.
func (e *Entry) Changed(seed string) bool {
	return e != nil && (e.Change.Before.Seed == seed || e.earlier.Changed(seed))
}

// drift is what differs between attempts that do the same: numbers in some columns,
// dates by some days, and for a schedule the row that it takes next.
type drift struct {
	columns []string
	days    float64
	rows    bool
}

func (e *Entry) counts(drift drift) bool {
	switch e.Kind {
	case Unchanged:
		return false
	case Targeted:
		for earlier := e.earlier; earlier != nil; earlier = earlier.earlier {
			if earlier.Target == e.Target {
				return e.addsTo(earlier.Change.After.Cells, drift)
			}
		}
	case Updated:
		for earlier := e.earlier; earlier != nil; earlier = earlier.earlier {
			if earlier.Change.Table == e.Change.Table && max(earlier.Change.Before.Number, earlier.Change.After.Number) == e.Change.Before.Number {
				return e.addsTo(earlier.Change.After.Cells, drift)
			}
		}
		// Using up another of the initial rows, such as the next free coupon, is a repeat.
		return e.Count == 0 || e.Change.Before.Seed != "" && (!drift.rows || e.Lineage.Row != "")
	}
	return true
}

// addsTo reports whether an update builds on what the same effect left before,
// as a counter that is read and written back does.
func (e *Entry) addsTo(left value.Value, drift drift) bool {
	for column, now := range e.Change.After.Cells.Members() {
		was := left.Get(column)
		if !value.Equal(now, e.Change.Before.Cells.Get(column)) &&
			(isOtherNumber(now, was) && !slices.Contains(drift.columns, column) || hasGrown(now, was) || daysBetween(now, was) > drift.days) {
			return true
		}
	}
	return false
}

// numbersIn hashes the row and the numbers that an update leaves, which decide whether the next counts.
func numbersIn(write *Write) uint64 {
	var hash uint64
	if write.Kind == Updated {
		hash = value.HashString(write.Change.Before.Seed)
		for _, cell := range write.Change.After.Cells.Members() {
			if cell.IsNumber() {
				hash = value.Mix(hash, cell.Hash())
			}
		}
	}
	return hash
}
