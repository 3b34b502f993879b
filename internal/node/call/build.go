package call

import (
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/workflow"
)

func init() { node.RegisterFallback(build) }

// build models every node that has no builder of its own.
func build(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	op, known := catalog.Lookup(n)
	switch {
	case op.Logic:
		return node.Model{Kind: node.KindLogic}, halt.Unsupported("the node type %s is not modelled", n.Type)
	case known:
		return appModel(n, op), nil
	}
	_, harm := Guess(n)
	unknown := node.Model{Kind: node.KindCall, Access: node.Write, Harm: harm}
	if harm == "" {
		unknown.Harm = node.Record
	}
	if catalog.Has(n.Type) {
		return unknown, halt.Unsupported("the operation %q of %s is not in the catalog", strings.Trim(op.Resource+"/"+op.Name, "/"), n.Type)
	}
	return unknown, halt.Unsupported("the node type %s is not in the catalog", n.Type)
}
