package call

import (
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.Base+"executeWorkflow", buildExecuteWorkflow) }

// subWorkflowMs is how long a workflow that was not given is taken to run.
const subWorkflowMs = 2000

// buildExecuteWorkflow models Execute Workflow. A workflow that was not given
// could do anything, so running it counts as one write.
func buildExecuteWorkflow(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	model := node.Model{Kind: node.KindCall, Access: node.Write, Harm: node.Record, SubWorkflow: fixedWorkflowID(w, n), Run: executeOnce}
	if n.Parameters.Get("mode").Str() == "each" {
		model.Run = executeEach
	}
	return model, nil
}

func fromDatabase(parameters value.Value) bool {
	return parameters.Get("source").StrOr("database") == "database"
}

func fixedWorkflowID(w *workflow.Workflow, n *workflow.Node) string {
	id := node.Located(n.Parameters.Get("workflowId"))
	switch text := id.ToString(); {
	case !fromDatabase(n.Parameters) || !id.Truthy():
		return ""
	case strings.ReplaceAll(text, " ", "") == "={{$workflow.id}}":
		return w.ID
	case strings.Contains(text, "{{"):
		return ""
	default:
		return strings.TrimPrefix(text, "=")
	}
}

func executeOnce(c node.Context) (node.Output, error) {
	input, err := subWorkflowInput(c)
	if err != nil {
		return nil, err
	}
	out, err := execute(c, 0, input)
	switch {
	case err == nil:
		return pairResults(out, pairing(input)), nil
	case node.Continues(c, err):
		failed := node.ErrorItem(0, err)
		failed.Pairs = item.PairWithAll(len(input))
		return node.Output{{failed}}, nil
	}
	return nil, err
}

func executeEach(c node.Context) (node.Output, error) {
	input, err := subWorkflowInput(c)
	if err != nil {
		return nil, err
	}
	all := node.Output{nil}
	for index := range input {
		out, err := execute(c, index, input[index:index+1])
		if err != nil {
			if !node.Continues(c, err) {
				return nil, err
			}
			out = node.Output{{node.ErrorItem(index, err)}}
		}
		all[0] = append(all[0], pairResults(out, func(int, int, item.Item) []item.Pair { return item.PairWith(index) })[0]...)
	}
	return all, nil
}

// subWorkflowInput lays the mapped workflow inputs over each item.
func subWorkflowInput(c node.Context) ([]item.Item, error) {
	var removed []string
	for _, field := range c.Node().Parameters.Get("workflowInputs", "schema").Elems() {
		if field.Get("removed").Truthy() {
			removed = append(removed, field.Get("displayName").Str())
		}
	}
	input := make([]item.Item, len(c.Input(0)))
	for index, in := range c.Input(0) {
		mapped, err := c.Param(index, "workflowInputs", "value")
		if err != nil {
			return nil, err
		}
		in.JSON = value.Assign(in.JSON, mapped).Without(removed...)
		input[index] = in
	}
	return input, nil
}

// execute runs the workflow on input, which starts at that index of the node's own.
func execute(c node.Context, index int, input []item.Item) (node.Output, error) {
	id, err := c.Param(index, "workflowId")
	if err != nil {
		return nil, err
	}
	wait, err := c.Param(index, "options", "waitForSubWorkflow")
	if err != nil {
		return nil, err
	}
	id = node.Located(id).Or(value.String(""))
	waits := wait.Or(value.True).Truthy()
	var out node.Output
	var found bool
	if fromDatabase(c.Node().Parameters) && id.Truthy() {
		out, found, err = c.RunWorkflow(id.ToString(), input)
	}
	if !found && err == nil {
		out, err = executeOpaque(c, id.ToString(), index, input, waits)
	}
	if !waits && halt.As(err) == nil {
		return node.Output{input}, nil
	}
	return out, err
}

func executeOpaque(c node.Context, id string, index int, input []item.Item, waits bool) (node.Output, error) {
	call := node.Call{Item: index, Access: node.Write, Sample: defaultSample(), KeySupport: node.KeyIgnored, Inspected: !waits}
	if waits {
		call.DurationMs = subWorkflowMs
	}
	sent := make([]value.Value, len(input))
	for i, in := range input {
		sent[i] = in.JSON
		if len(input) > 1 {
			call.Items = append(call.Items, index+i)
		}
	}
	call.Request = node.Request{Host: "executeWorkflow", Path: "/" + id, Body: value.Array(sent...)}
	answer := c.Call(call)
	if err := answer.Failure(); err != nil {
		return nil, err
	}
	if answer.Body.IsArray() {
		return node.Output{splitAnswer(index, answer.Body)}, nil
	}
	// Most workflows hand back an item for each that they were given.
	var items []item.Item
	for range input {
		items = append(items, splitAnswer(index, answer.Body)...)
	}
	return node.Output{items}, nil
}

// pairResults pairs the other workflow's items with this node's input. The node has
// one output, so only the first of the other workflow's last node goes on.
func pairResults(out node.Output, pairs func(index, count int, result item.Item) []item.Pair) node.Output {
	if len(out) == 0 {
		return node.Output{nil}
	}
	items := make([]item.Item, len(out[0]))
	for i, result := range out[0] {
		result.Pairs = pairs(i, len(items), result)
		items[i] = result
	}
	return node.Output{items}
}

// pairing finds the input that a result came from: by position if there are as
// many of each, and otherwise by the nearest lineage.
func pairing(input []item.Item) func(index, count int, result item.Item) []item.Pair {
	byLineage := make(map[item.Lineage]int, len(input))
	for i, in := range input {
		byLineage[in.Lineage] = i
	}
	all := item.PairWithAll(len(input))
	return func(index, count int, result item.Item) []item.Pair {
		if count == len(input) {
			return item.PairWith(index)
		}
		for lineage := result.Lineage; len(byLineage) == len(input); {
			if i, found := byLineage[lineage]; found {
				return item.PairWith(i)
			}
			split := strings.LastIndexByte(lineage.Path, '/')
			if split < 0 {
				break
			}
			lineage.Path = lineage.Path[:split]
		}
		return all
	}
}
