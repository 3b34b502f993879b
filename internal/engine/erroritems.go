package engine

import (
	"slices"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

// routeErrors moves the items that stand for errors to the error output, each
// with the fields of the input that it came from.
func (c *context) routeErrors(output node.Output) (node.Output, error) {
	regular := max(1, c.site.Model.Outputs)
	routed := make(node.Output, regular+1)
	for i, items := range output[:min(regular, len(output))] {
		for _, it := range items {
			if !isError(it) {
				routed[i] = append(routed[i], it)
				continue
			}
			if len(it.Pairs) > 0 && !it.Pairs[0].Bare {
				parent := c.run.parent(it.Pairs[0])
				if parent == nil {
					return nil, expressionError("An error item is paired with an input item that does not exist")
				}
				it.JSON = value.Assign(parent.JSON, it.JSON)
			}
			routed[regular] = append(routed[regular], it)
		}
	}
	return routed, nil
}

func isError(it item.Item) bool {
	if it.Error.Truthy() {
		return true
	}
	return it.JSON.Get("error").Truthy() && !slices.ContainsFunc(it.JSON.Keys(), func(key string) bool {
		return key != "error" && key != "message" && key != "details"
	})
}

// errNullError ends an execution from outside any node, so no error mode catches it.
var errNullError = &node.Error{Name: "TypeError", Message: "An item has null for its error, beside json, which n8n cannot handle"}

// showErrors replaces the JSON of each item that carries an error with that error's message.
func showErrors(output node.Output) error {
	for _, items := range output {
		for i := range items {
			it := &items[i]
			if it.JSON.Has("$error") && it.JSON.Has("$json") {
				it.Error = it.JSON.Get("$error")
			}
			switch message := it.Error.Get("message"); {
			case it.Error.Kind() == value.KindNull:
				return errNullError
			case message.Defined():
				it.JSON = value.Object(value.M("error", message))
			case it.Error.Defined():
				it.JSON = value.EmptyObject
			}
		}
	}
	return nil
}
