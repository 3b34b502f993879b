package trigger

import (
	"retryproof/internal/node"
	"retryproof/internal/value"
)

// AwaitForm is the behaviour of a node that shows a form and goes on with the answers.
func AwaitForm(c node.Context) (node.Output, error) { return runFormPage(c) }

// AwaitRequest is the behaviour of a node that goes on with the request that resumes the execution.
func AwaitRequest(c node.Context) (node.Output, error) {
	request, err := awaitReply(c, value.MustParse(`{"headers": {}, "params": {}, "query": {}, "body": {},
		"webhookUrl": "https://n8n.example/webhook-waiting/1", "executionMode": "production"}`), nil)
	if err != nil {
		return nil, err
	}
	return node.Output{{request}}, nil
}
