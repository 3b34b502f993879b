package logic

import (
	"math"
	"time"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/date"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

const (
	// durableFromMs is the shortest wait for which n8n stores the execution.
	durableFromMs = 65_000
	// resumeAfterMs is how long the request or form that resumes a wait takes to come.
	resumeAfterMs = 5 * 60_000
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
		return reading(waitForSender(resume, resumingRequest())), nil
	case "form":
		return reading(waitForSender(resume, resumingForm(n))), nil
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

// waitForSender waits for a request or a form, which comes from the fixtures.
func waitForSender(resume string, sample value.Value) run {
	return func(c node.Context) (node.Output, error) {
		c.Wait(resumeAfterMs, true)
		json, err := parametersAt(c, 0).askFixtures(resume, value.Undefined, sample)
		if err != nil {
			return nil, err
		}
		return node.Output{{item.From(0, json)}}, nil
	}
}

func resumingRequest() value.Value {
	return value.MustParse(`{"headers": {}, "params": {}, "query": {}, "body": {},
		"webhookUrl": "https://n8n.example/webhook-waiting/1", "executionMode": "production"}`)
}

func resumingForm(n *workflow.Node) value.Value {
	var b value.Builder
	for _, formField := range n.Parameters.Get("formFields", "values").Elems() {
		answer := value.String("text")
		choice := formField.Get("fieldOptions", "values").At(0).Get("option").Or(answer)
		switch fieldType := formField.Get("fieldType").Str(); {
		case fieldType == "html":
			continue
		case fieldType == "checkbox" || formField.Get("multiselect").Truthy():
			answer = value.Array(choice)
		case fieldType == "dropdown" || fieldType == "radio":
			answer = choice
		case fieldType == "number":
			answer = value.Int(1)
		case fieldType == "email":
			answer = value.String("person@example.com")
		case fieldType == "date":
			answer = value.String("2026-01-15")
		}
		b.Set(formField.Get("fieldLabel").Or(formField.Get("fieldName")).Str(), answer)
	}
	b.Set("submittedAt", value.String("2026-01-15T12:00:00.000+00:00"))
	b.Set("formMode", value.String("production"))
	return b.Value()
}
