package logic

import (
	"cmp"

	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("stopAndError", 1, buildStopAndError) }

func buildStopAndError(n *workflow.Node) (node.Model, error) {
	source := n.Parameters.Get("errorType").StrOr("errorMessage")
	return pure(func(c node.Context) (node.Output, error) {
		p := parametersAt(c, 0)
		message := p.get(value.String(""), source).ToString()
		if p.err != nil {
			return nil, p.err
		}
		if source == "errorObject" {
			object, err := value.Parse([]byte(message))
			if err != nil {
				return nil, &node.Error{Name: "SyntaxError", Message: "The error object is not valid JSON"}
			}
			message = cmp.Or(object.Get("message").Str(), object.Get("description").Str(), object.Get("error").Str(), "Error: "+object.JSON())
		}
		return nil, node.Failf("%s", message)
	}), requireSet(n, source)
}
