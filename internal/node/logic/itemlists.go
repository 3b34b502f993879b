package logic

import (
	"slices"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("itemLists", 3.1, buildItemLists) }

// buildItemLists models the node that Split Out, Aggregate, Sort, Limit and Summarize were cut from.
func buildItemLists(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("splitOutItems"); {
	case operation == "splitOutItems":
		return pure(splitOut), requireSet(n, "fieldToSplitOut")
	case operation == "aggregateItems" && n.Version < 2.1:
		return pure(wholeInput(aggregatePresent)), nil
	case operation == "aggregateItems" && n.Version < 3, operation == "concatenateItems" && n.Version >= 3:
		return pure(wholeInput(aggregate)), nil
	case operation == "limit":
		return pure(wholeInput(limitItems)), nil
	case operation == "sort":
		return pure(wholeInput(sortItems)), nil
	case operation == "summarize":
		return pure(wholeInput(summarize)), nil
	case operation == "removeDuplicates":
		return pure(wholeInput(distinctItems)), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

// aggregatePresent fails on a field that no item has.
func aggregatePresent(p *parameters, input []item.Item) ([]item.Item, error) {
	if p.text("aggregateIndividualFields", "aggregate") == "aggregateIndividualFields" {
		for _, entry := range aggregatedFields(p) {
			name := entry.Get("fieldToAggregate").ToString()
			if name == "" || (!anyHas(input, p.notation(), name) && !p.flag(false, "options", "keepMissing")) {
				return nil, node.Failf("No item has the field %q", name)
			}
		}
	}
	return aggregate(p, input)
}

func distinctItems(p *parameters, input []item.Item) ([]item.Item, error) {
	compare, notation := p.text("allFields", "compare"), field.Dotted
	if compare != "allFields" {
		notation = p.notation()
	}
	names, err := comparedFields(p, compare, notation, input)
	if err != nil {
		return nil, err
	}
	onlyCompared := compare != "allFields" && p.flag(false, "options", "removeOtherFields")
	var out []item.Item
	seen := map[string]bool{}
	for _, in := range input {
		key := make([]value.Value, len(names))
		for i, name := range names {
			if key[i] = notation.Get(in.JSON, name); !key[i].Defined() {
				return nil, node.Failf("Some items lack the field %q", name)
			}
			if p.context.Node().Version < 3.1 && typeOf(key[i]) != typeOf(notation.Get(input[0].JSON, name)) {
				return nil, node.Failf("The field %q has more than one type", name)
			}
		}
		identity := string(value.Array(key...).Canonical())
		if seen[identity] {
			continue
		}
		seen[identity] = true
		if onlyCompared {
			// n8n pairs the item with its place in the output.
			in = item.From(len(out), pick(in.JSON, names))
		}
		out = append(out, in)
	}
	return out, nil
}

func comparedFields(p *parameters, compare string, notation field.Notation, input []item.Item) ([]string, error) {
	var listed []string
	switch compare {
	case "selectedFields":
		listed = p.names("fieldsToCompare")
	case "allFieldsExcept":
		listed = p.names("fieldsToExclude")
		if notation == field.Dotted {
			input = input[:min(1, len(input))]
		}
	}
	if compare != "allFields" && len(listed) == 0 {
		return nil, node.Failf("There are no fields to compare by")
	}
	if compare == "selectedFields" {
		return listed, nil
	}
	var present value.Builder
	for _, in := range input {
		if notation == field.Dotted {
			in.JSON = field.Flatten(in.JSON)
		}
		present.Assign(in.JSON)
	}
	return slices.Clone(present.Value().Without(listed...).Keys()), nil
}

// typeOf is JavaScript's typeof.
func typeOf(v value.Value) value.Kind {
	if v.IsArray() || v.Kind() == value.KindNull {
		return value.KindObject
	}
	return v.Kind()
}

func pick(object value.Value, names []string) value.Value {
	picked := value.EmptyObject
	for _, name := range names {
		// The path exists in the object, so it is within every limit.
		picked, _ = field.Notation(!object.Has(name)).Set(picked, name, field.Dotted.Get(object, name))
	}
	return picked
}
