package call

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/workflow"
)

// Serve returns the writing tools of a node that offers them to outside
// clients, and a function that calls each once for a request. Unlike an agent,
// such a node reports a tool's failure to its caller.
func Serve(w *workflow.Workflow, server *workflow.Node) ([]node.Tool, func(node.Context, item.Item) error) {
	tools := writingTools(w, server, map[*workflow.Node]bool{server: true})
	return describeTools(tools), func(c node.Context, request item.Item) error {
		for _, t := range tools {
			if _, err := t.model.Run(c.Attached(t.plain, []item.Item{request}).With("$fromAI", settle(t.arguments, request.JSON))); err != nil {
				return err
			}
		}
		return nil
	}
}
