package propose

import (
	"slices"
	"strings"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/propose/shape"
	"retryproof/internal/table"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// maxLookups bounds the rows that are drafted for one node's lookups.
const maxLookups = 8

// stock is the initial rows that a plan needs.
type stock struct {
	rows []stocked
	// served holds the lookups that have been dealt with.
	served []lookup
}

type stocked struct {
	table string
	cells value.Value
}

type lookup struct {
	site int
	want uint64
}

func (s stock) clone() stock { return stock{slices.Clone(s.rows), slices.Clone(s.served)} }

func (s stock) tables() map[string][]value.Value {
	if len(s.rows) == 0 {
		return nil
	}
	tables := map[string][]value.Value{}
	for _, row := range s.rows {
		tables[row.table] = append(tables[row.table], row.cells)
	}
	return tables
}

// serve adds the rows that a call needs to the stock, or the columns that it
// reads to the rows that it found. It reports whether the stock changed.
func (m *maker) serve(s *stock, state *engine.State, op *world.Operation) bool {
	site, wants := state.Site, state.Call.Wants
	source := m.analysis.Source(site)
	if source == nil || len(wants) == 0 {
		return false
	}
	asked := lookup{site.Index, wants[0].Cells.Hash()}
	if slices.Contains(s.served, asked) || state.Nth > maxLookups {
		return false
	}
	s.served = append(s.served, asked)
	if changed, found := m.complete(s, source, op); found {
		return m.serveIdleUpdates(s, state, op) || changed
	}
	supplied := m.given.output(site.Name)
	if site.Model.Access.Writes() || site.Node.ShortType() == "redis" {
		supplied = nil
	}
	if want, ok := m.pool(site, wants); ok && supplied == nil && (m.demands.Needs(source.Root) || len(m.demands.Of(source.Root)) == 0) {
		s.rows = append(s.rows, m.poolRows(site, want)...)
		return true
	}
	if !m.demands.Needs(source.Root) && supplied == nil && !m.updatesNothing(state, op) && !m.takesRows(site, wants[0]) || m.isClaim(wants[0]) {
		return false
	}
	for i, want := range wants {
		if i > 0 && want.Table == wants[0].Table && value.Equal(want.Cells, wants[0].Cells) {
			continue
		}
		for _, cells := range m.rowsFor(site, want, want.Table == wants[0].Table, supplied) {
			s.rows = append(s.rows, stocked{want.Table, cells})
		}
	}
	return true
}

// serveIdleUpdates adds a row for each UPDATE that found none while other statements of its query did their work.
func (m *maker) serveIdleUpdates(s *stock, state *engine.State, op *world.Operation) (added bool) {
	for _, want := range state.Call.Wants {
		if !want.Updated || want.Cells.Len() == 0 || m.isClaim(want) || slices.ContainsFunc(op.Changes, func(c table.Change) bool { return c.Table == want.Table }) {
			continue
		}
		for _, cells := range m.rowsFor(state.Site, want, false, nil) {
			s.rows, added = append(s.rows, stocked{want.Table, cells}), true
		}
	}
	return added
}

// updatesNothing reports whether a call is an update that found no row, which would leave nothing to check.
func (m *maker) updatesNothing(state *engine.State, op *world.Operation) bool {
	return m.roles[state.Site.Index] == "" && state.Call.Access.Writes() && len(op.Changes) == 0 && op.Answer.Err == nil &&
		len(m.demands.Of(m.analysis.Source(state.Site).Root)) == 0 && state.Call.Wants[0].Cells.Len() > 0 &&
		!slices.ContainsFunc(m.program.Sites, func(s *engine.Site) bool { return s != state.Site && s.Model.Table == state.Call.Wants[0].Table })
}

// complete gives the drafted rows that a call found the columns that are read of them.
func (m *maker) complete(s *stock, source *shape.Source, op *world.Operation) (changed, found bool) {
	for index, row := range op.Answer.Result.Rows {
		found = true
		name, number := table.OfSeed(row.Seed), 0
		for i := range s.rows {
			if s.rows[i].table != name {
				continue
			}
			if number++; number == row.Number {
				cells := storable(name, m.Render(source, s.rows[i].cells, index), s.rows[i].cells)
				changed = changed || !value.Equal(cells, s.rows[i].cells)
				s.rows[i].cells = cells
			}
		}
	}
	return changed, found || len(op.Changes) > 0
}

// isClaim reports whether a wanted row would say that this very event has been handled.
// Such a row is for a copy to find, and not part of a legitimate event's world.
func (m *maker) isClaim(want node.Want) bool {
	return slices.Contains(m.claims, want.Table) && m.holdsKey(want.Cells, m.trigger, m.item())
}

func (d *drafter) holdsKey(cells value.Value, trigger *engine.Site, item value.Value) bool {
	key := d.key(trigger, item, nil)
	if len(key.paths) == 0 || key.digest {
		return false
	}
	id := world.Event{Item: item}.Lookup(key.paths[0])
	return id.Truthy() && strings.Contains(cells.JSON(), id.ToString())
}

// rowsFor returns one row for a lookup, and two for a read of many.
func (m *maker) rowsFor(site *engine.Site, want node.Want, shown bool, supplied []value.Value) []value.Value {
	source := m.analysis.Source(site)
	var rows []value.Value
	for _, item := range supplied {
		rows = append(rows, value.Assign(want.Cells, item).Without("row_number"))
	}
	if rows != nil {
		return rows
	}
	listed, count := shown && m.listsRows(site, want), 1
	if listed || shown && m.listsParts(site, want) {
		count = 2
	}
	if shown {
		count = max(1, m.Count(source, count))
	}
	for i := range count {
		r, index := m, i
		if listed {
			r, index = m.newMaker(m.plan, 1+i%2), i/2
		}
		if listed && i == 1 {
			want.Cells = value.Assign(want.Cells, want.Next)
		}
		cells := want.Cells.Or(value.EmptyObject)
		if shown {
			cells = r.row(site, want, index)
		}
		for name, example := range want.Columns.Members() {
			if slot := source.Root.Find(shape.Field, name); !cells.Has(name) && (slot == nil || len(m.demands.Of(slot)) == 0) {
				cells = cells.With(name, r.Cell(name, example, index))
			}
		}
		if cells.Len() == 0 {
			cells = cells.With("name", r.Cell("name", value.String(""), index))
		}
		rows = append(rows, cells)
	}
	return rows
}

// listsRows reports whether a call asks for all rows of a kind, or on a schedule for those past a cursor.
func (m *maker) listsRows(site *engine.Site, want node.Want) bool {
	ticks := m.sender(m.trigger).Ticks
	if ticks && want.Next.Len() > 0 && (want.Next.Has("id") || !want.Cells.Has("id")) {
		return true
	}
	if site.Node.ShortType() == "redis" || want.Cells.Has("id") || want.Cells.Has("key") || want.Cells.Has("name") {
		return false
	}
	return len(m.analysis.Uses(site)) == 0 && (ticks || !site.Model.Access.Writes())
}

// listsParts reports whether a lookup is for the parts of something, such as an order's
// payments: its rows go to a loop, or are marked one by one by an id that it did not ask for.
func (m *maker) listsParts(site *engine.Site, want node.Want) bool {
	if site.Model.Access.Writes() || site.Node.ShortType() == "redis" || want.Cells.Has("id") || picks(site) {
		return false
	}
	if slices.ContainsFunc(site.Node.Out, func(link workflow.Link) bool { return link.To.ShortType() == "splitInBatches" }) {
		return true
	}
	id := m.analysis.Source(site).Root.Find(shape.Field, "id")
	ownKey := slices.ContainsFunc(want.Cells.Keys(), func(column string) bool {
		words := call.Words(column)
		return len(words) > 0 && (shape.Mentions(want.Table, words[0]+" "+words[0]+"s") || shape.Among(words[0], addressWords+" token code"))
	})
	return id != nil && !ownKey && m.analysis.Graph.Leads(site, func(s *engine.Site) bool {
		return m.program.Writes(s) && s.Model.Table == want.Table && usesUp(s, want.Cells) && slices.Contains(m.analysis.Uses(s), id)
	})
}

// takesRows reports whether a call is a schedule's UPDATE that hands on the rows which it claims.
func (m *maker) takesRows(site *engine.Site, want node.Want) bool {
	return want.Updated && m.sender(m.trigger).Ticks && m.listsRows(site, want) && strings.Contains(strings.ToLower(site.Node.Parameters.Get("query").Str()), "returning")
}

func (m *maker) row(site *engine.Site, want node.Want, index int) value.Value {
	source := m.analysis.Source(site)
	if site.Node.ShortType() != "redis" {
		return storable(want.Table, m.Render(source, want.Cells, index), want.Cells)
	}
	property := site.Node.Parameters.Get("propertyName").StrOr("propertyName")
	if site.Node.Parameters.Get("operation").Str() == "pop" {
		var list []value.Value
		for i, example := range []value.Value{value.String("first"), value.String("second")} {
			element := m.Render(source, value.Object(value.M(property, example)), index+i).Get(property)
			list = append(list, value.String(element.StrOr(element.JSON())))
		}
		return want.Cells.With("value", value.Array(list...))
	}
	read := m.Render(source, value.Object(value.M(property, want.Cells.Get("value"))), index).Get(property)
	if read.IsNumber() || read.IsBool() {
		read = value.String(read.ToString())
	}
	return want.Cells.With("value", read.Or(want.Cells.Get("value")))
}

// storable drops the fields that the store adds to a row by itself, unless they were there before.
func storable(table string, cells, before value.Value) value.Value {
	store, _, _ := strings.Cut(table, ":")
	supplied := []string{"row_number"}
	if !shape.Among(store, "sheets postgres mysql") {
		supplied = []string{"id", "createdTime", "createdAt", "updatedAt"}
	}
	return cells.Without(slices.DeleteFunc(supplied, before.Has)...)
}
