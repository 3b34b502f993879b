package condition

import (
	"fmt"
	"testing"

	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func TestOfListsEveryVersionAlike(t *testing.T) {
	const filter = `{"combinator": "or", "conditions": [{"leftValue": "={{ $json.v }}", "rightValue": 2, "operator": {"type": "number", "operation": "gt"}}]}`
	const listed = `"={{ $json.v }}" number gt 2 `
	for _, c := range []struct {
		shortType        string
		version          float64
		parameters, want string
	}{
		{"if", 1, `{"combineOperation": "any", "conditions": {"number": [{"value1": "={{ $json.v }}", "operation": "larger", "value2": 2}]}}`, listed + "any=true to 0, else 1"},
		{"filter", 2.2, `{"conditions": ` + filter + `}`, listed + "any=true to 0, else 1"},
		{"switch", 1, `{"value1": "={{ $json.v }}", "rules": {"rules": [{"operation": "larger", "value2": 2, "output": 3}]}}`, listed + "any=false to 3, else -1"},
		{"switch", 3.2, `{"rules": {"values": [{"conditions": ` + filter + `}]}, "options": {"fallbackOutput": "extra"}}`, listed + "any=true to 0, else 1"},
	} {
		routing := Of(&workflow.Node{Type: node.Base + c.shortType, Version: c.version, Parameters: value.MustParse(c.parameters)})
		rule := routing.Rules[0]
		first := rule.Conditions[0]
		got := fmt.Sprintf("%s %s %s %s any=%v to %d, else %d", first.Left, first.Type, first.Operation, first.Right, rule.Any, rule.Output, routing.Otherwise)
		if got != c.want {
			t.Errorf("%s %v: got %s", c.shortType, c.version, got)
		}
	}
}

func TestPatternsThatGoReadsDifferentlyGoToTheSandbox(t *testing.T) {
	for written, shared := range map[string]bool{`/^a\d+$/gi`: true, `a|b`: true, `(?!a)`: false, `\p{L}`: false, `[[:alpha:]]`: false, `(a)\1`: false, `/a/y`: false, `(?i)a`: false} {
		if got := compileShared(splitPattern(written)) != nil; got != shared {
			t.Errorf("%s: runs in Go is %v", written, got)
		}
	}
}
