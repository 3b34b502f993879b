package differential

import (
	"slices"
	"strings"
	"testing"

	"retryproof/internal/value"
)

func TestFromFinding(t *testing.T) {
	export := value.MustParse(`{"nodes": [{"name": "In", "type": "n8n-nodes-base.webhook"}, {"name": "Tell", "type": "n8n-nodes-base.slack"},
	 {"name": "Pay", "type": "n8n-nodes-base.httpRequest", "parameters": {"url": "={{ $env.BASE }}/pay"}}]}`)
	scenario := value.MustParse(`{"trigger": "In", "env": {"BASE": "b"}, "deliveries": [{}], "rows": {"postgres:seen": [{"key": "it's"}]},
	 "provider": [{"host": "b", "path": "/pay", "nth": [2], "do": "drop", "body": {"paid": true}}]}`)
	trace := value.MustParse(`{"timeline": [{"kind": "deliver", "execution": 1, "data": {"params": {"id": "7"}}}],
	 "providerRequests": [{"node": "Pay", "host": "b", "path": "/pay"}, {"node": "Pay", "host": "b", "path": "/pay"}],
	 "finalState": {"postgres": {"seen": [{"key": "it's"}]}}, "assumptions": [{"id": "unique:postgres:seen(key)"}]}`)
	c, err := FromFinding("f", export, scenario, trace)
	if err != nil {
		t.Fatal(err)
	}
	if text := c.Workflow.JSON(); strings.Contains(text, "$env") || strings.Contains(text, "slack") {
		t.Errorf("the workflow is %s", text)
	}
	if r := c.Scenario.Provider[1]; r.Node != "Pay" || r.Do != "drop" || !r.Body.Has("paid") || c.Scenario.Provider[0].Do != "" || !c.Scenario.Deliveries[0].Params.Has("id") {
		t.Errorf("the scenario is %+v", c.Scenario)
	}
	if want := []string{
		`create table if not exists "seen" ("key" text, unique ("key"))`,
		`insert into "seen" ("key") select "key" from json_populate_record(null::"seen", '{"key":"it''s"}')`,
	}; !slices.Equal(c.Scenario.SQL, want) {
		t.Errorf("the set-up is %q", c.Scenario.SQL)
	}
	if _, err := FromFinding("f", export, scenario, trace.With("providerRequests", value.MustParse(`[{"node": "Tell"}]`))); err == nil {
		t.Error("a finding with an app node was taken")
	}
}
