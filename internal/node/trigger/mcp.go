package trigger

import (
	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.LangChain+"mcpTrigger", buildToolServer) }

// buildToolServer models the MCP Server Trigger, whose work is done by its tools.
func buildToolServer(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	tools, serve := call.Serve(w, n)
	trigger := &node.Trigger{
		Sender: "unknown", Mode: node.LastNode, Acknowledge: acknowledgeEmpty,
		Sample: value.Object(value.M("requestId", value.String("request-"+node.Unique))), Open: []string{"requestId"}, Key: "$.requestId",
	}
	return node.Model{Kind: node.KindTrigger, Trigger: trigger, Tools: tools, Run: func(c node.Context) (node.Output, error) {
		for _, request := range c.Input(0) {
			if err := serve(c, request); err != nil {
				return nil, err
			}
		}
		return node.PassThrough(c)
	}}, nil
}
