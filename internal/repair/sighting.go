package repair

import (
	"slices"

	"retryproof/internal/engine"
	"retryproof/internal/item"
	"retryproof/internal/node"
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
}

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
		for _, run := range p.alone[0].End.Runs() {
			if run.Site.Model.Kind == node.KindStore && slices.ContainsFunc(slices.Concat(run.Output...), func(it item.Item) bool { return it.Lineage.Row == write.Lineage.Row }) {
				return run.Site.Name
			}
		}
	}
	return ""
}
