package call

import (
	"cmp"
	"slices"
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/workflow"
)

func init() { node.RegisterFallback(build) }

// build models every node that has no builder of its own.
func build(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	if linksBy(n, func(kind string) bool { return kind == "ai_tool" }) {
		t := newTool(w, n)
		return node.Model{Kind: node.KindCall, Access: t.model.Access, Harm: t.model.Harm, SubWorkflow: t.model.SubWorkflow, Run: node.PassThrough}, nil
	}
	if linksBy(n, func(kind string) bool { return kind != workflow.Main }) {
		// A model, memory, parser or loader is part of the call of the node that uses it.
		return node.Model{Kind: node.KindLogic, Run: node.PassThrough}, nil
	}
	op, known := catalog.Lookup(n)
	switch {
	case op.Logic:
		return node.Model{Kind: node.KindLogic}, halt.Unsupported("the node type %s is not modelled", n.Type)
	case known && n.Type != node.LangChain+"code":
		return buildListed(w, n, op)
	}
	_, harm := Guess(n)
	unknown := node.Model{Kind: node.KindCall, Access: node.Write, Harm: cmp.Or(harm, node.Record)}
	if !known && catalog.Has(n.Type) {
		return unknown, halt.Unsupported("the operation %q of %s is not in the catalog", requestPath(op.Resource, op.Name)[1:], n.Type)
	}
	return unknown, halt.Unsupported("the node type %s is not in the catalog", n.Type)
}

func linksBy(n *workflow.Node, accept func(kind string) bool) bool {
	return slices.ContainsFunc(n.Out, func(link workflow.Link) bool { return accept(link.Type) })
}

func buildListed(w *workflow.Workflow, n *workflow.Node, op catalog.Operation) (node.Model, error) {
	switch name := strings.TrimPrefix(n.Type, node.LangChain); {
	case name == "textClassifier":
		return textClassifier(n).model(op), nil
	case name == "sentimentAnalysis":
		return sentimentAnalysis(n).model(op), nil
	case name == "guardrails":
		return guardrails(op).model(op), nil
	case name == "memoryManager":
		return memoryManagerModel(n, op), nil
	case strings.HasPrefix(name, "vectorStore"):
		return vectorStoreModel(n, op)
	case op.Name == "sendAndWait":
		return newApp(n, op).approvalModel(possibleReplies(n.Parameters)), nil
	case op.Generative:
		if l := newLanguage(n, op); l != nil {
			return l.model(w, n), nil
		}
	}
	return newApp(n, op).model(), nil
}
