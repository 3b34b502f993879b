package propose

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

var picksOne = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\blimit\s+1\b|\bfetch\s+(?:first|next)\b|\bselect\s+(?:min|max)\s*\(`)
})

// picks reports whether a call takes one row, however many match.
func picks(site *engine.Site) bool {
	p := site.Node.Parameters
	return picksOne().MatchString(p.Get("query").Str()) || p.Get("limit").Num() == 1 || p.Get("options", "returnFirstMatch").Truthy()
}

// pool returns the wanted row if a call picks any one of many, which an effect then uses up, as with
// the next free coupon. It takes two such rows to show that a retry uses up another.
func (m *maker) pool(site *engine.Site, wants []node.Want) (node.Want, bool) {
	if !picks(site) {
		return node.Want{}, false
	}
	// The innermost query, which does the picking, comes last.
	for _, want := range slices.Backward(wants) {
		if want.Cells.Has("id") || m.holdsKey(want.Cells, m.trigger, m.item()) {
			continue
		}
		if slices.ContainsFunc(m.analysis.Graph.Order, func(s *engine.Site) bool {
			return m.isEffect(s) && s.Model.Table == want.Table && (s == site || m.leadsTo(site, s)) && usesUp(s, want.Cells)
		}) {
			return want, true
		}
	}
	return node.Want{}, false
}

// usesUp reports whether a write deletes a row, or changes one of the cells by which it was picked.
func usesUp(write *engine.Site, picked value.Value) bool {
	p := write.Node.Parameters
	if strings.Contains(strings.ToLower(p.Get("query").Str()), "delete from") || strings.HasPrefix(p.Get("operation").Str(), "delete") {
		return true
	}
	return !inserts(write) && slices.ContainsFunc(writtenColumns(p), picked.Has)
}

// poolRows returns two rows that differ in all but what the call asks for.
func (m *maker) poolRows(site *engine.Site, want node.Want) []stocked {
	rows := m.rowsFor(site, want, true, nil)
	if len(rows) == 1 {
		other := *m
		other.Event += 2
		rows = append(rows, other.rowsFor(site, want, true, nil)...)
	}
	return []stocked{{want.Table, rows[0]}, {want.Table, rows[1]}}
}
