package trigger

import (
	"retryproof/internal/halt"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.LangChain+"mcpTrigger", buildToolServer) }

func buildToolServer(*workflow.Workflow, *workflow.Node) (node.Model, error) {
	trigger := &node.Trigger{Sender: "app", Sample: value.EmptyObject}
	return node.Model{Kind: node.KindTrigger, Trigger: trigger}, halt.Unsupported("the tools of an MCP server are not modelled")
}
