package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() {
	register("n8nTrainingCustomerDatastore", 1, func(*workflow.Node) (node.Model, error) { return reading(trainingCustomers), nil })
}

// trainingCustomers takes its customers from the fixtures, in the shape and number of n8n's own five.
func trainingCustomers(c node.Context) (node.Output, error) {
	var customers []value.Value
	for _, letter := range []string{"a", "b", "c", "d", "e"} {
		customers = append(customers, value.MustParse(`{"id": "`+letter+`", "name": "Customer `+letter+`", "email": "`+letter+
			`@example.com", "notes": "", "country": "US", "created": "2026-01-15"}`))
	}
	return node.EachItem(c, func(index int, _ item.Item) ([]item.Item, error) {
		p, count := parametersAt(c, index), 1
		if p.text("getOnePerson", "operation") == "getAllPeople" {
			if count = len(customers); !p.flag(false, "returnAll") {
				count = min(max(p.integer(count, "limit"), 0), count)
			}
		}
		rows, err := p.askFixtures("customers", value.Undefined, value.Array(customers[:count]...))
		return itemsOf(index, rows.Elems()), err
	})
}

// itemsOf returns the objects as items that all come from one input.
func itemsOf(index int, objects []value.Value) []item.Item {
	items := make([]item.Item, len(objects))
	for i, object := range objects {
		items[i] = item.From(index, object)
	}
	return items
}
