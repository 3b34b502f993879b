package call

import (
	"slices"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// classifier is a node with one output for each category that a model may pick.
// The answer is {"category": NAME}, or a list of names.
type classifier struct {
	outputs int
	// errorOutput takes the items that failed.
	errorOutput int
	// categories names the outputs, from the node's evaluated parameters.
	categories func(parameters value.Value) []string
	// emit returns the item that leaves by a category's output.
	emit func(in item.Item, category string, parameters value.Value) item.Item
}

// otherCategory names the Text Classifier's extra output.
const otherCategory = "other"

func textClassifier(n *workflow.Node) classifier {
	categories := func(parameters value.Value) []string {
		var names []string
		for _, category := range parameters.Get("categories", "categories").Elems() {
			names = append(names, category.Get("category").ToString())
		}
		if len(names) > 0 && parameters.Get("options", "fallback").Str() == otherCategory {
			name := otherCategory
			for slices.ContainsFunc(names, func(taken string) bool { return strings.EqualFold(taken, name) }) {
				name += "_"
			}
			names = append(names, name)
		}
		return names
	}
	return classifier{
		outputs: len(categories(n.Parameters)), categories: categories,
		emit: func(in item.Item, _ string, _ value.Value) item.Item { return in },
	}
}

func sentimentAnalysis(n *workflow.Node) classifier {
	categories := func(parameters value.Value) []string {
		var names []string
		for name := range strings.SplitSeq(parameters.Get("options", "categories").StrOr("Positive, Neutral, Negative"), ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
		return names
	}
	emit := func(in item.Item, category string, parameters value.Value) item.Item {
		result := value.Object(value.M("category", value.String(category)))
		if parameters.Get("options", "includeDetailedResults").Truthy() {
			result = result.With("strength", value.Number(0.9)).With("confidence", value.Number(0.9))
		}
		in.JSON = in.JSON.With("sentimentAnalysis", result)
		return in
	}
	return classifier{outputs: len(categories(n.Parameters)), categories: categories, emit: emit}
}

func guardrails(op catalog.Operation) classifier {
	names := []string{"pass", "fail"}
	if op.Name == "sanitize" {
		names = names[:1]
	}
	emit := func(in item.Item, category string, parameters value.Value) item.Item {
		var checks []value.Value
		for _, name := range parameters.Get("guardrails").Keys() {
			checks = append(checks, value.Object(value.M("name", value.String(name)), value.M("triggered", value.Bool(category == "fail"))))
		}
		json := value.Object(value.M("guardrailsInput", parameters.Get("text")), value.M("checks", value.Array(checks...)))
		return item.Item{JSON: json, Pairs: in.Pairs}
	}
	return classifier{outputs: len(names), errorOutput: len(names) - 1, categories: func(value.Value) []string { return names }, emit: emit}
}

func (k classifier) model(op catalog.Operation) node.Model {
	return node.Model{Kind: node.KindCall, Access: node.Read, Generative: true, Outputs: k.outputs, Run: func(c node.Context) (node.Output, error) {
		if k.outputs == 0 {
			return nil, node.Failf("The node has no categories")
		}
		out := make(node.Output, k.outputs)
		for index, in := range c.Input(0) {
			if err := k.route(c, op, out, index, in); err != nil {
				if !node.Continues(c, err) {
					return nil, err
				}
				out[k.errorOutput] = append(out[k.errorOutput], node.ErrorItem(index, err))
			}
		}
		return out, nil
	}}
}

func (k classifier) route(c node.Context, op catalog.Operation, out node.Output, index int, in item.Item) error {
	parameters, err := c.Param(index)
	if err != nil {
		return err
	}
	names := k.categories(parameters)
	if len(names) == 0 {
		return node.Failf("The node has no categories")
	}
	names = names[:min(len(names), k.outputs)]
	choices := make([]value.Value, len(names))
	for i, name := range names {
		choices[i] = value.Object(value.M("category", value.String(name)))
	}
	answer := c.Call(node.Call{
		Item: index, Access: node.Read, Generative: true, DurationMs: op.DurationMs, Sample: choices[0], Choices: choices[1:],
		Request: node.Request{Host: c.Node().ShortType(), Path: requestPath(op.Resource, op.Name), Body: parameters},
	})
	if err := answer.Failure(); err != nil {
		return err
	}
	picked := []value.Value{answer.Body.Get("category")}
	if picked[0].IsArray() {
		picked = picked[0].Elems()
	}
	for i, name := range names {
		if slices.ContainsFunc(picked, func(pick value.Value) bool { return strings.EqualFold(pick.Str(), name) }) {
			out[i] = append(out[i], k.emit(in, name, parameters))
		}
	}
	return nil
}
