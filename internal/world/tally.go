package world

import (
	"path"
	"slices"
	"strings"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// TallyTablePrefix begins the names of the tables in which providers keep tallies.
const TallyTablePrefix = "tally:"

// Tally is a record at a provider that one node reads and another sets, such as a
// balance. The write is idempotent, but the two together can add up, so the provider
// remembers what was set and answers later reads for that event with it.
type Tally struct {
	Read  string `json:"read"`
	Write string `json:"write"`
}

// findTallies returns the records in which the baselines set a field to another
// number or date than they read, or to a longer text or list.
func findTallies(baselines []*Baseline) []Tally {
	var tallies []Tally
	for _, b := range baselines {
		var reads []Called
		seen := map[*engine.Site]bool{}
		for _, called := range b.Calls {
			site, call := called.State.Site, called.State.Call
			if call.Store != nil || call.Generative || seen[site] {
				continue
			}
			if seen[site] = true; call.Access == node.Read {
				reads = append(reads, called)
			}
			if call.Access != node.IdempotentWrite {
				continue
			}
			for _, read := range reads {
				tally := Tally{read.State.Site.Name, site.Name}
				if !slices.Contains(tallies, tally) && sameRecord(read, call) && buildsOn(read, call) {
					tallies = append(tallies, tally)
				}
			}
		}
	}
	return tallies
}

// Fields returns the fields that a provider's answer held, by their names in a tally.
func (c Called) Fields() value.Value { return fields(c.Operation.Answer.Body) }

func sentFields(call *node.Call) value.Value {
	return fields(value.Array(call.Request.Body, call.Request.Query, call.Carried))
}

func buildsOn(read Called, write *node.Call) bool {
	before := read.Fields()
	for name, now := range sentFields(write).Members() {
		if was := before.Get(name); was.Defined() && (isOtherNumber(now, was) || hasGrown(now, was) || daysBetween(now, was) > 0) {
			return true
		}
	}
	return false
}

// sameRecord reports whether a write changes what a read fetched: by an id from its answer, or by its address.
func sameRecord(read Called, write *node.Call) bool {
	asked := read.State.Call.Request
	if asked.Host != write.Request.Host {
		return false
	}
	names := namesIn(write)
	from, to := strings.TrimSuffix(asked.Path, ".json"), strings.TrimSuffix(write.Request.Path, ".json")
	switch {
	case read.gaveID(write):
		return true
	case asked.Method == "":
		// An app's target ends in an identifier, and its path in the operation.
		return path.Dir(from) == path.Dir(to) && strings.Contains(asked.Body.JSON(), names[len(names)-1])
	}
	isID := func(segment string) bool { return strings.ContainsAny(segment, "0123456789@") }
	parent, last := path.Dir(from), path.Base(from)
	return strings.HasPrefix(to+"/", strings.TrimSuffix(from, "/")+"/") ||
		// The read's last segment is a field of the record, or the id that the write has in its body.
		parent == to && (sentFields(write).Has(fieldName(value.Undefined, last)) || isID(last) && strings.Contains(write.Request.Body.JSON(), last)) ||
		// Two views of one record.
		parent == path.Dir(to) && !isID(last) && !isID(path.Base(to)) && slices.ContainsFunc(strings.Split(parent, "/"), func(segment string) bool { return isID(segment) && len(segment) > 3 })
}

func namesIn(write *node.Call) []string {
	return strings.FieldsFunc(strings.ReplaceAll(write.Target, ".json", ""), func(r rune) bool { return strings.ContainsRune("/?&=", r) })
}

// gaveID reports whether a write names a record of the call's answer by its id.
func (c Called) gaveID(write *node.Call) bool {
	named := map[string]bool{}
	for _, name := range slices.Concat(namesIn(write), idsIn(write.Request.Body), idsIn(write.Carried)) {
		named[name] = true
	}
	return slices.ContainsFunc(idsIn(c.Operation.Answer.Body), func(id string) bool { return named[id] })
}

// IsMarkedBy reports whether the call reads from a provider, and a later one sets or deletes a record that it found.
func (c Called) IsMarkedBy(later Called) bool {
	read, write := c.State.Call, later.State.Call
	return read.Access == node.Read && read.Store == nil && write.Access == node.IdempotentWrite && write.Store == nil &&
		read.Request.Host == write.Request.Host && c.gaveID(write)
}

// idsIn returns the ids of the records in v.
func idsIn(v value.Value) (ids []string) {
	for key, member := range v.Members() {
		if ids = append(ids, idsIn(member)...); member.Truthy() && slices.Contains([]string{"id", "_id", "gid", "vid"}, strings.ToLower(key)) {
			ids = append(ids, member.ToString())
		}
	}
	for _, elem := range v.Elems() {
		ids = append(ids, idsIn(elem)...)
	}
	return ids
}

// HasTally reports whether a site reads or sets a tally.
func (s *Setting) HasTally(site *engine.Site) bool {
	return slices.ContainsFunc(s.Tallies, func(t Tally) bool { return t.Read == site.Name || t.Write == site.Name })
}

// applyTallies puts what has been set into the answer to a read, and keeps what a
// write sets, in one row for each event, item and target.
func (s *Setting) applyTallies(op *Operation, e *Execution, tx *table.Tx) {
	event, lineage, site := value.Int(e.Event), e.State.Lineages[0].Path, e.State.Site.Name
	for _, t := range s.Tallies {
		if t.Read != site {
			continue
		}
		for _, row := range tx.Scan(TallyTablePrefix+t.Write, func(row table.Row) bool {
			return value.Equal(row.Cells.Get("_event"), event) && strings.HasPrefix(row.Cells.Get("_item").Str(), lineage)
		}) {
			op.Answer.Body = WithFields(op.Answer.Body, row.Cells)
			op.traceHash = op.Answer.Body.Hash()
		}
	}
	if !slices.ContainsFunc(s.Tallies, func(t Tally) bool { return t.Write == site }) {
		return
	}
	key := value.Object(value.M("_event", event), value.M("_item", value.String(lineage)), value.M("_target", value.String(e.State.Call.Target)))
	name, cells := TallyTablePrefix+site, value.Assign(key, sentFields(e.State.Call))
	sameKey := func(row table.Row) bool { return value.Equal(value.Assign(row.Cells, key), row.Cells) }
	if rows := tx.Find(name, table.KeyOn("_item", value.String(lineage)), sameKey); len(rows) > 0 {
		tx.Update(name, rows[0], cells)
	} else {
		tx.Insert(name, cells)
	}
}
