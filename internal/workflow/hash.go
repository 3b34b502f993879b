package workflow

import (
	"cmp"
	"slices"
	"strings"

	"retryproof/internal/value"
)

// hashVersion changes whenever behaviour describes a workflow differently.
const hashVersion = 1

// behaviour returns what Hash is the digest of. Names and ids that n8n makes up
// count only if an expression can read them.
func (w *Workflow) behaviour() value.Value {
	objects := w.Document.Get("nodes")
	readsNodeID, readsWebhookID := mentions(objects, "$nodeId"), mentions(objects, "$webhookId")
	var nodes value.Builder
	for _, n := range w.Nodes {
		var ids [2]value.Value
		if readsNodeID {
			ids[0] = value.String(n.ID)
		}
		if readsWebhookID {
			ids[1] = objects.At(n.DocumentIndex).Get("webhookId")
		}
		nodes.Set(n.Name, value.Array(
			value.String(n.Type), value.Number(n.Version), n.Parameters, n.flags(objects.At(n.DocumentIndex)),
			n.orderedLinks(w.Settings), n.orderedSources(w.Settings), ids[0], ids[1],
		))
	}
	var identity value.Value
	if mentions(objects, "$workflow") {
		identity = value.Array(value.String(w.ID), value.String(w.Name))
	}
	return value.Object(
		value.M("version", value.Int(hashVersion)),
		value.M("identity", identity),
		value.M("nodes", nodes.Value()),
		value.M("executionOrder", value.String(w.Settings.ExecutionOrder)),
		value.M("timezone", value.String(w.Settings.Timezone)),
		value.M("errorWorkflow", value.String(w.Settings.ErrorWorkflow)),
		value.M("executionTimeout", value.Int(max(0, w.Document.Get("settings", "executionTimeout").IntOr(0)))),
	)
}

func (n *Node) flags(object value.Value) value.Value {
	onError := value.String(string(n.OnError))
	if slices.ContainsFunc(n.Out, func(link Link) bool { return link.Type == "ai_tool" }) {
		// An agent's tool stops the workflow only if it says so in as many words.
		onError = value.Array(onError, object.Get("onError"))
	}
	var retry value.Value
	if n.RetryOnFail {
		retry = value.Array(value.Int(n.MaxTries), value.Int(n.WaitBetweenTriesMs))
	}
	return value.Array(value.Bool(n.Disabled), value.Bool(n.ExecuteOnce), value.Bool(n.AlwaysOutputData), onError, retry)
}

// orderedLinks lists the links that leave n in an order that changes only if
// the order of execution does: v0 follows the export, v1 the canvas.
func (n *Node) orderedLinks(settings Settings) value.Value {
	links := slices.Clone(n.Out)
	slices.SortStableFunc(links, func(a, b Link) int {
		switch {
		case a.Type != Main || b.Type != Main:
			return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Output, b.Output), cmp.Compare(a.To.Name, b.To.Name), cmp.Compare(a.Input, b.Input))
		case settings.ExecutionOrder == "v1":
			return cmp.Or(cmp.Compare(b.To.Position[1], a.To.Position[1]), cmp.Compare(b.To.Position[0], a.To.Position[0]))
		default:
			return 0
		}
	})
	listed := make([]value.Value, len(links))
	for i, link := range links {
		listed[i] = value.Array(value.String(link.Type), value.Int(link.Output), value.String(link.To.Name), value.Int(link.Input))
	}
	return value.Array(listed...)
}

// orderedSources lists the nodes that feed n where their order in the export
// matters: v0 starts the sources of a waiting node's other inputs in that order.
func (n *Node) orderedSources(settings Settings) value.Value {
	links := slices.DeleteFunc(slices.Clone(n.In), func(link Link) bool { return link.Type != Main })
	if settings.ExecutionOrder == "v1" || !slices.ContainsFunc(links, func(link Link) bool { return link.Input > 0 }) {
		return value.Undefined
	}
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(a.Input, b.Input) })
	names := make([]value.Value, len(links))
	for i, link := range links {
		names[i] = value.String(link.From.Name)
	}
	return value.Array(names...)
}

// mentions reports whether any string in v contains text.
func mentions(v value.Value, text string) bool {
	found := false
	v.MapStrings(func(s string) string {
		found = found || strings.Contains(s, text)
		return s
	})
	return found
}
