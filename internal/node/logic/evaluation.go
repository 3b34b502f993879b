package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { register("evaluation", 4.8, buildEvaluation) }

// buildEvaluation models the node in production, where no evaluation is running.
func buildEvaluation(n *workflow.Node) (node.Model, error) {
	switch operation := n.Parameters.Get("operation").StrOr("setOutputs"); operation {
	case "setInputs", "setOutputs":
		return pure(node.PassThrough), nil
	case "checkIfEvaluating":
		return node.Model{Kind: node.KindLogic, Outputs: 2, Run: func(c node.Context) (node.Output, error) {
			return node.Output{nil, c.Input(0)}, nil
		}}, nil
	case "setMetrics":
		metric := n.Parameters.Get("metric").StrOr("correctness")
		if n.Version < 4.7 || metric == "customMetrics" {
			return pure(mapItems(customMetrics)), nil
		}
		return reading(mapItems(func(p *parameters, _ item.Item) (item.Item, error) {
			sample := value.Object(value.M(p.text(metric, "options", "metricName"), value.Int(1)))
			scores, err := p.askFixtures(metric, value.Undefined, sample)
			return item.Item{JSON: scores}, err
		})), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "operation", operation)
	}
}

func customMetrics(p *parameters, _ item.Item) (item.Item, error) {
	var b value.Builder
	for _, entry := range p.list(blanks("name"), "metrics", "assignments") {
		score, ok := cast.To("number", entry.Get("value"))
		if !ok || !score.Defined() || entry.Get("name").Str() == "" {
			return item.Item{}, node.Failf("A metric needs a name and a number")
		}
		b.Set(entry.Get("name").Str(), score)
	}
	return item.Item{JSON: b.Value()}, nil
}
