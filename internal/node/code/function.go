package code

import (
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/workflow"
)

// Function and Function Item came before Code. An export leaves out their code
// if it is the example that a new node starts with, which sets one field.
func init() {
	register("function", script.Function, "items.forEach(one => { one.json.myNewField = 1 }); return items", function)
	register("functionItem", script.FunctionItem, "return {...item, myNewField: 1}", functionItem)
}

func register(name string, mode script.Mode, example string, collect collector) {
	node.Register(node.Base+name, func(_ *workflow.Workflow, n *workflow.Node) (node.Model, error) {
		source := strings.TrimPrefix(n.Parameters.Get("functionCode").StrOr(example), "=")
		return model(n, source, mode, collect), nil
	})
}

func function(c node.Context, _ int, returned script.Return) ([]item.Item, error) {
	if returned.Err != nil {
		return failure(c, nil, returned.Err)
	}
	for _, v := range append(returned.Value.Elems(), returned.Value) {
		if v.Get("json").IsArray() {
			return nil, halt.Unsupported("an item whose json is an array is not modelled")
		}
	}
	items, err := normalize(returned.Value)
	if err != nil {
		return failure(c, nil, err)
	}
	return items, nil
}

func functionItem(c node.Context, index int, returned script.Return) ([]item.Item, error) {
	switch {
	case returned.Err != nil:
		return failure(c, nil, returned.Err)
	case returned.Value.Nullish():
		return failure(c, item.PairWith(index), node.Failf("The code must return an object"))
	case !returned.Value.IsObject():
		return nil, halt.Unsupported("an item whose json is %s is not modelled", returned.Value.Kind())
	}
	return []item.Item{{JSON: returned.Value, Binary: returned.Binary, Pairs: item.PairWith(index)}}, nil
}
