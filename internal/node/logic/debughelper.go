package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/workflow"
)

func init() { register("debugHelper", 1, buildDebugHelper) }

func buildDebugHelper(n *workflow.Node) (node.Model, error) {
	switch category := n.Parameters.Get("category").StrOr("throwError"); category {
	case "doNothing":
		return pure(func(node.Context) (node.Output, error) { return node.Output{nil}, nil }), nil
	case "throwError":
		return pure(mapItems(func(p *parameters, in item.Item) (item.Item, error) {
			return in, &node.Error{Name: p.text("NodeApiError", "throwErrorType"), Message: p.text("The node failed on purpose", "throwErrorMessage")}
		})), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "category", category)
	}
}
