package call

import (
	"retryproof/internal/halt"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// modeApp returns a call whose operation is a mode that the catalog does not list.
func modeApp(n *workflow.Node, op catalog.Operation, mode string, access node.Access, shape string) *app {
	op.Name, op.Access, op.Harm = mode, access, ""
	if access.Writes() {
		op.Harm = node.Record
	}
	return &app{op: op, host: n.ShortType(), path: requestPath("", mode), sample: catalog.Fill(value.MustParse(shape), 1)}
}

func vectorStoreModel(n *workflow.Node, op catalog.Operation) (node.Model, error) {
	const document = `{"pageContent":"","metadata":{"source":""}}`
	mode := n.Parameters.Get("mode").StrOr("insert")
	switch mode {
	case "load":
		const found = `[{"document":` + document + `,"score":0.9},{"document":{"pageContent":"Other content","metadata":{"source":""}},"score":0.8}]`
		return modeApp(n, op, mode, node.Read, found).model(), nil
	case "update":
		return modeApp(n, op, mode, node.IdempotentWrite, document).model(), nil
	case "insert":
		access := node.Write
		if n.Parameters.Get("clearStore").Truthy() || n.Parameters.Get("options", "clearNamespace").Truthy() {
			access = node.IdempotentWrite
		}
		return modeApp(n, op, mode, access, document).model(), nil
	}
	return node.Model{Kind: node.KindCall, Access: node.Write, Harm: node.Record}, halt.Unsupported("the vector store mode %q is not modelled", mode)
}

func memoryManagerModel(n *workflow.Node, op catalog.Operation) node.Model {
	const done = `{"success":true}`
	switch mode := n.Parameters.Get("mode").StrOr("load"); {
	case mode == "load":
		return modeApp(n, op, mode, node.Read, `{"messages":[{"human":"","ai":""}],"messagesCount":1}`).model()
	case n.Parameters.Get("insertMode").Str() == "override", n.Parameters.Get("deleteMode").Str() == "all":
		return modeApp(n, op, mode, node.IdempotentWrite, done).model()
	default:
		return modeApp(n, op, mode, node.Write, done).model()
	}
}
