package logic

import (
	"math"
	"time"

	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/date"
	"retryproof/internal/node/trigger"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

const (
	// durableFromMs is the shortest wait for which n8n stores the execution.
	durableFromMs = 65_000
	// longestWaitMs keeps the clock within its range: a hundred years.
	longestWaitMs = 100 * 365 * 24 * 3_600_000
)

func init() { register("wait", 1.1, buildWait) }

func buildWait(n *workflow.Node) (node.Model, error) {
	switch resume := n.Parameters.Get("resume").StrOr("timeInterval"); resume {
	case "timeInterval":
		return pure(waitFor(interval)), nil
	case "specificTime":
		return pure(waitFor(timeLeft)), requireSet(n, "dateTime")
	case "webhook":
		return reading(trigger.AwaitRequest), nil
	case "form":
		return reading(trigger.AwaitForm), nil
	default:
		return node.Model{Kind: node.KindLogic}, unknownChoice(n, "way to resume", resume)
	}
}

func waitFor(duration func(*parameters) (ms float64, err error)) run {
	return func(c node.Context) (node.Output, error) {
		p := parametersAt(c, 0)
		ms, err := duration(p)
		if p.err != nil {
			return nil, p.err
		}
		if err != nil {
			return nil, err
		}
		c.Wait(int64(math.Min(ms, longestWaitMs)), ms >= durableFromMs)
		return node.PassThrough(c)
	}
}

func interval(p *parameters) (float64, error) {
	defaultAmount, defaultUnit := 5, "seconds"
	if p.context.Node().Version < 1.1 {
		defaultAmount, defaultUnit = 1, "hours"
	}
	var unit time.Duration
	switch p.get(value.String(defaultUnit), "unit").Str() {
	case "seconds":
		unit = time.Second
	case "minutes":
		unit = time.Minute
	case "hours":
		unit = time.Hour
	case "days":
		unit = 24 * time.Hour
	default:
		return 0, node.Failf("The unit of the wait is not seconds, minutes, hours or days")
	}
	amount, ok := cast.To("number", p.get(value.Int(defaultAmount), "amount"))
	if !ok {
		return 0, &node.Error{Name: "ExpressionError", Message: "The length of the wait is not a number"}
	}
	if !amount.IsNumber() || amount.Num() < 0 {
		return 0, node.Failf("The length of the wait is missing or negative")
	}
	return amount.Num() * float64(unit.Milliseconds()), nil
}

func timeLeft(p *parameters) (float64, error) {
	now := p.context.Now()
	until, ok := date.Parse(p.get(value.Undefined, "dateTime").ToString(), now)
	if !ok || p.err != nil {
		p.err = asOperationError(p.err)
		return 0, node.Failf("The time to wait for is no date")
	}
	return float64(max(until.UnixMilli()-now.UnixMilli(), 0)), nil
}
