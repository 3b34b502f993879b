package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// The test workflows of n8n's nodes, and of community nodes, get their input from this type.
func init() {
	node.Register("n8n-nodes-testing.testData", func(*workflow.Workflow, *workflow.Node) (node.Model, error) {
		return pure(wholeInput(givenItems)), nil
	})
}

// givenItems makes items of the parameter data: an array or one object, or either as JSON text.
func givenItems(p *parameters, _ []item.Item) ([]item.Item, error) {
	data := p.get(value.Array(), "data")
	if data.IsString() {
		var err error
		if data, err = value.Parse([]byte(data.Str())); err != nil {
			return nil, node.Failf("The data is not JSON")
		}
	}
	if !data.IsArray() {
		data = value.Array(data)
	}
	items := make([]item.Item, data.Len())
	for i, object := range data.Elems() {
		items[i].JSON = object
	}
	return items, nil
}
