package world

import (
	"slices"
	"strings"
	"unicode"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// TallyTablePrefix begins the names of the tables in which providers keep tallies.
const TallyTablePrefix = "tally:"

// Tally is a field at a provider, such as a balance, that one node reads and another
// sets. The write is idempotent, but the two together can add up, so the provider
// remembers what was set and answers later reads for that event with it.
type Tally struct {
	Read  string `json:"read"`
	Write string `json:"write"`
	// Field is in lower case, without separators.
	Field string `json:"field"`
}

// Tallies returns the fields that the baselines set to another number than they
// read from that provider, or to a longer text or list.
func Tallies(baselines []*Baseline) []Tally {
	var tallies []Tally
	for _, b := range baselines {
		var reads []Called
		seen := map[*engine.Site]bool{}
		for _, called := range b.Calls {
			site, call := called.State.Site, called.State.Call
			if call.Store != nil || call.Generative || seen[site] {
				continue
			}
			seen[site] = true
			if call.Access == node.Read {
				reads = append(reads, called)
			} else if call.Access == node.IdempotentWrite {
				tallies = appendTallies(tallies, reads, called.State)
			}
		}
	}
	return tallies
}

func appendTallies(tallies []Tally, reads []Called, write *engine.State) []Tally {
	for _, read := range reads {
		if read.State.Call.Request.Host != write.Call.Request.Host {
			continue
		}
		before := fields(read.Operation.Answer.Body)
		for field, now := range fields(write.Call.Request.Body).Members() {
			tally := Tally{read.State.Site.Name, write.Site.Name, field}
			if was := before.Get(field); was.Defined() && !isLabel(field) && buildsOn(now, was) && !slices.Contains(tallies, tally) {
				tallies = append(tallies, tally)
			}
		}
	}
	return tallies
}

// isLabel reports whether a field's number names a record or its revision, and counts nothing.
func isLabel(field string) bool {
	return slices.Contains([]string{"id", "version", "revision", "synctoken"}, field)
}

// fields returns what v holds at any depth, by field name. The outermost of a name wins.
func fields(v value.Value) value.Value {
	var found value.Builder
	for todo := []value.Value{v}; len(todo) > 0; todo = todo[1:] {
		todo = append(todo, todo[0].Elems()...)
		for key, member := range todo[0].Members() {
			if name := fieldName(key); !member.IsObject() && !found.Get(name).Defined() {
				found.Set(name, member)
			}
			todo = append(todo, member)
		}
	}
	return found.Value()
}

// fieldName makes a node's stockQuantity and an answer's stock_quantity one name.
func fieldName(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// withField returns v with each field of that name set.
func withField(v value.Value, field string, set value.Value) value.Value {
	var members []value.Value
	for _, elem := range v.Elems() {
		members = append(members, withField(elem, field, set))
	}
	for key, member := range v.Members() {
		switch {
		case fieldName(key) != field || member.IsObject():
			member = withField(member, field, set)
		case member.IsNumber() && isNumeric(set):
			member = value.Number(set.ToNumber())
		default:
			member = set
		}
		members = append(members, member)
	}
	switch {
	case v.IsArray():
		return value.Array(members...)
	case v.IsObject():
		return v.Refilled(members)
	}
	return v
}

// HasTally reports whether a site reads or sets a tally.
func (s *Setting) HasTally(site *engine.Site) bool {
	return slices.ContainsFunc(s.Tallies, func(t Tally) bool { return t.Read == site.Name || t.Write == site.Name })
}

// readTallies puts what has been set into the answer to a read.
func (s *Setting) readTallies(op *Operation, e *Execution, tx *table.Tx) {
	event, lineage := e.Event, e.State.Lineages[0].Path
	for _, t := range s.Tallies {
		if t.Read != e.State.Site.Name {
			continue
		}
		for _, row := range tx.Scan(TallyTablePrefix+t.Write, func(row table.Row) bool {
			return row.Cells.Get("_event").IntOr(-1) == event && strings.HasPrefix(row.Cells.Get("_item").Str(), lineage)
		}) {
			if set := row.Cells.Get(t.Field); set.Defined() {
				op.Answer.Body, op.traceHash = withField(op.Answer.Body, t.Field, set), value.Mix(op.traceHash, set.Hash())
			}
		}
	}
}

// setTallies keeps what a write sets, in one row for each event, item and target.
func (s *Setting) setTallies(e *Execution, tx *table.Tx) {
	call, name := e.State.Call, TallyTablePrefix+e.State.Site.Name
	var set []value.Member
	for _, t := range s.Tallies {
		if t.Write == e.State.Site.Name {
			set = append(set, value.M(t.Field, fields(call.Request.Body).Get(t.Field).Or(value.Null)))
		}
	}
	if len(set) == 0 {
		return
	}
	key := value.Object(value.M("_event", value.Int(e.Event)), value.M("_item", value.String(e.State.Lineages[0].Path)), value.M("_target", value.String(call.Target)))
	cells := value.Assign(key, value.Object(set...))
	if rows := tx.Scan(name, func(row table.Row) bool { return value.Equal(value.Assign(row.Cells, key), row.Cells) }); len(rows) > 0 {
		tx.Update(name, rows[0], cells)
	} else {
		tx.Insert(name, cells)
	}
}
