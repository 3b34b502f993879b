package lab_test

import (
	"testing"

	"retryproof/internal/lab"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func TestSelfContainedWorkflowsGetNoMadeUpData(t *testing.T) {
	startedByHand := func(last string) *workflow.Workflow {
		return must(workflow.Import([]byte(`{"nodes": [{"name": "Start", "type": "n8n-nodes-base.manualTrigger"},
		 {"name": "Data", "type": "n8n-nodes-testing.testData", "parameters": {"data": "[{\"a\": 1}, {\"a\": 2}]"}}, {"name": "Last", `+last+`}],
		 "connections": {"Start": {"main": [[{"node": "Data", "type": "main", "index": 0}]]}, "Data": {"main": [[{"node": "Last", "type": "main", "index": 0}]]}}}`),
			workflow.Options{}))[0]
	}
	if (lab.Lab{}).SelfContained(startedByHand(`"type": "n8n-nodes-base.httpRequest", "typeVersion": 4, "parameters": {"url": "https://api.example"}`)) {
		t.Error("a workflow that sends a request counts as self-contained")
	}
	w := startedByHand(`"type": "n8n-nodes-base.noOp"`)
	runs := must(lab.Lab{}.Run(w, nil)).Executions[0].Nodes
	if got := value.Array(runs[0].Output[0]...).JSON() + value.Array(runs[2].Output[0]...).JSON(); got != `[{}][{"a":1},{"a":2}]` || !(lab.Lab{}).SelfContained(w) {
		t.Errorf("the trigger and the last node gave %s", got)
	}
}
