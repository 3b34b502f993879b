package repair

import (
	"cmp"
	"slices"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// sighting is what the fault-free runs show of one node.
type sighting struct {
	ran  bool
	host string
	// several is set if a run had more than one item, and together if one call served them all.
	several, together bool
	// uneven is set if a run output more or fewer items than it took.
	uneven bool
	// files and errorField are set if an output item has a file, or a field named error.
	files, errorField bool
	// inspects is set if the node hands a failure on as an ordinary answer.
	inspects bool
	// rowsFrom names the node that read the rows which the effect works off, whichever event finds them.
	rowsFrom string
	// rowID is the expression for an item's row, where the workflow marks each of an event's rows.
	// A retry then finds fewer, so an item's place does not tell which it is.
	rowID string
}

// position is the expression for where an item stands among its node's runs and items.
const position = "$runIndex + '.' + $itemIndex"

// place returns the expression that tells apart the items of one event.
func (s sighting) place() string { return cmp.Or(s.rowID, position) }

func sight(n *workflow.Node, plays []play) sighting {
	var s sighting
	for _, p := range plays {
		for _, b := range p.alone {
			for _, run := range b.End.Runs() {
				if run.Site.Node == n && len(run.Output) > 0 {
					s.addRun(run)
				}
			}
			for _, called := range b.Calls {
				if call := called.State.Call; called.State.Site.Node == n {
					s.host, s.inspects = call.Request.Host, s.inspects || call.Inspected
					s.together = s.together || len(call.Items) > 1
				}
			}
		}
		if reader := rowsFrom(n, p); reader != "" {
			s.rowsFrom = reader
		}
		s.rowID = cmp.Or(s.rowID, markedRowID(n, p.alone[0]))
	}
	return s
}

func (s *sighting) addRun(run *engine.Run) {
	taken, given := len(run.Input[0]), run.Output[0]
	if run.Site.Node.ExecuteOnce {
		taken = 1
	}
	s.ran, s.several, s.uneven = true, s.several || taken > 1, s.uneven || (len(given) != taken && len(given) > 0)
	for _, it := range given {
		s.files, s.errorField = s.files || it.Binary.Len() > 0, s.errorField || it.JSON.Get("error").Truthy()
	}
}

// rowsFrom looks for a row that both events would work off alone, and that the
// second leaves be once the first has.
func rowsFrom(n *workflow.Node, p play) string {
	if len(p.following) == 0 {
		return ""
	}
	for _, write := range p.alone[0].Writes() {
		repeats := func(other world.Write) bool {
			return other.Site == write.Site && other.Lineage == write.Lineage && other.Kind != world.Unchanged
		}
		if write.Site.Node != n || write.Lineage.Row == "" || !slices.ContainsFunc(p.alone[1].Writes(), repeats) || slices.ContainsFunc(p.following[0].Writes(), repeats) {
			continue
		}
		if reader, _ := readerOf(write.Lineage.Row, p.alone[0]); reader != "" {
			return reader
		}
	}
	return ""
}

// readerOf returns the node that first output a row, and how.
func readerOf(row string, b *world.Baseline) (string, value.Value) {
	for _, run := range b.End.Runs() {
		for _, it := range slices.Concat(run.Output...) {
			if run.Site.Model.Kind == node.KindStore && it.Lineage.Row == row {
				return run.Site.Name, it.JSON
			}
		}
	}
	return "", value.Undefined
}

// markedRowID returns sighting.rowID if the node writes once for each of several rows, which the run also changes.
func markedRowID(n *workflow.Node, b *world.Baseline) string {
	var rows []string
	changed, writes := map[string]bool{}, 0
	for _, write := range b.Writes() {
		if changed[write.Change.Before.Seed] = true; write.Site.Node == n {
			rows, writes = append(rows, write.Lineage.Row), writes+1
		}
	}
	slices.Sort(rows)
	if rows = slices.Compact(rows); writes < 2 || len(rows) < writes || rows[0] == "" || !changed[rows[0]] {
		return ""
	}
	reader, json := readerOf(rows[0], b)
	switch {
	case reader == "":
		return ""
	case json.Get("id").Truthy():
		return output(reader) + ".item.json.id"
	}
	return "JSON.stringify(" + output(reader) + ".item.json)"
}
