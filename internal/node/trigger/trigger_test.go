package trigger_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"retryproof/internal/engine"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// arrival is as much of the engine as a trigger asks for.
type arrival struct {
	node.Context
	items []item.Item
}

func (a arrival) Input(int) []item.Item { return a.items }
func (arrival) Now() time.Time          { return time.Date(2026, 3, 2, 15, 4, 5, 0, time.UTC) }

func build(t *testing.T, nodeType string, version float64, parameters string) node.Model {
	t.Helper()
	n := &workflow.Node{Name: "Trigger", Type: nodeType, Version: version, Parameters: value.MustParse(parameters)}
	m, err := node.Build(workflow.New("test", workflow.Settings{}, []*workflow.Node{n}, nil), n)
	if err != nil || m.Kind != node.KindTrigger {
		t.Fatalf("%s: got a %s, %v", nodeType, m.Kind, err)
	}
	return m
}

func deliver(t *testing.T, m node.Model, events ...value.Value) item.Item {
	t.Helper()
	var a arrival
	for _, event := range events {
		a.items = append(a.items, item.Item{JSON: event})
	}
	out, err := m.Run(a)
	if err != nil || len(out) != 1 || len(out[0]) != 1 {
		t.Fatalf("got %v, %v", out, err)
	}
	return out[0][0]
}

func TestEveryKeyIsInItsSamples(t *testing.T) {
	table, err := os.ReadFile("apps.json")
	if err != nil {
		t.Fatal(err)
	}
	for name, app := range value.MustParse(string(table)).Members() {
		key := app.Get("key").Str()
		for _, sample := range append(app.Get("alternatives").Elems(), app.Get("sample")) {
			if !sample.IsObject() || (key != "" && !(world.Event{Item: sample}).Lookup(key).Defined()) {
				t.Errorf("%s: %s has no %s", name, sample, key)
			}
		}
	}
}

func TestAppTriggers(t *testing.T) {
	stripe := build(t, node.Base+"stripeTrigger", 1, `{"events": ["charge.refunded", "*", "invoice.paid"]}`).Trigger
	if stripe.Sender != "stripe" || stripe.Sample.Get("type").Str() != "charge.refunded" || len(stripe.Alternatives) != 1 {
		t.Errorf("got %+v", stripe)
	}
	gmail := build(t, node.Base+"gmailTrigger", 1.3, `{"simple": false, "options": {"downloadAttachments": true}}`)
	if mail := deliver(t, gmail, gmail.Trigger.Sample); !mail.JSON.Has("text") || !mail.Binary.Has("attachment_0") || gmail.Trigger.Sender != "poll" {
		t.Errorf("got %+v", mail)
	}
	if other := build(t, "n8n-nodes-acme.acmeTrigger", 1, `{}`).Trigger; other.Sender != "app" || other.Open != nil {
		t.Errorf("got %+v", other)
	}
	for event, key := range map[string]string{"fileCreated": "$.id", "fileUpdated": ""} {
		if got := build(t, node.Base+"googleDriveTrigger", 1, `{"event": "`+event+`"}`).Trigger.Key; got != key {
			t.Errorf("%s: key %q", event, got)
		}
	}
}

func TestTriggersWithNoEvent(t *testing.T) {
	for _, name := range []string{"manualTrigger", "start", "cron"} {
		if got := deliver(t, build(t, node.Base+name, 1, `{}`)).JSON.JSON(); got != "{}" {
			t.Errorf("%s: got %s", name, got)
		}
	}
	tick := deliver(t, build(t, node.Base+"scheduleTrigger", 1.2, `{}`)).JSON
	if tick.Get("Readable date").Str() != "March 2nd 2026, 3:04:05 pm" || tick.Get("timestamp").Str() != "2026-03-02T15:04:05.000+00:00" {
		t.Errorf("got %s", tick)
	}
}

func TestDeclaredInputs(t *testing.T) {
	for parameters, want := range map[string]string{
		`{"workflowInputs": {"values": [{"name": "a"}, {"name": "b", "type": "number"}]}}`: `{"a":1,"b":null}`,
		`{"inputSource": "jsonExample", "jsonExample": "{\"c\": 0}"}`:                      `{"c":2}`,
		`{"inputSource": "passthrough"}`:                                                   `{"a":1,"c":2}`,
	} {
		m := build(t, node.Base+"executeWorkflowTrigger", 1.1, parameters)
		if got := deliver(t, m, value.MustParse(`{"a": 1, "c": 2}`)).JSON.JSON(); got != want {
			t.Errorf("%s: got %s, want %s", parameters, got, want)
		}
	}
}

func TestFormFields(t *testing.T) {
	const fields = `{"formFields": {"values": [
	 {"fieldLabel": "Seats", "fieldName": "seats", "fieldType": "number"},
	 {"fieldLabel": "Plan", "fieldType": "dropdown", "fieldOptions": {"values": [{"option": "Free"}, {"option": "Paid"}]}},
	 {"fieldLabel": "Your CV", "fieldType": "file"}, {"fieldType": "html"}]}}`
	for version, first := range map[float64]string{2.2: "Seats", 2.4: "seats"} {
		m := build(t, node.Base+"formTrigger", version, fields)
		got := deliver(t, m, m.Trigger.Alternatives[0])
		if !slices.Equal(got.JSON.Keys(), []string{first, "Plan", "Your CV", "submittedAt", "formMode"}) ||
			!got.JSON.Get(first).IsNumber() || got.JSON.Get("Plan").Str() != "Paid" || !got.Binary.Has("Your_CV") {
			t.Errorf("version %v: got %+v", version, got)
		}
	}
}

func TestToolServerCallsItsWritingTools(t *testing.T) {
	server := &workflow.Node{Name: "Server", Type: node.LangChain + "mcpTrigger", Version: 2, Parameters: value.EmptyObject}
	nodes, links := []*workflow.Node{server}, []workflow.Link(nil)
	for _, method := range []string{"GET", "POST"} {
		tool := &workflow.Node{Name: method, Type: node.Base + "httpRequestTool", Version: 4.2, OnError: workflow.StopWorkflow,
			Parameters: value.MustParse(`{"url": "https://shop.example/orders", "method": "` + method + `"}`)}
		nodes, links = append(nodes, tool), append(links, workflow.Link{Type: "ai_tool", From: tool, To: server})
	}
	scripts := script.NewRuntime(script.Options{Off: true})
	defer scripts.Close()
	program := engine.Compile(workflow.New("test", workflow.Settings{}, nodes, links), engine.Options{Scripts: scripts})
	setting, err := world.NewSetting(program, world.Setup{Events: []world.Event{{Item: value.EmptyObject}}})
	if err != nil {
		t.Fatal(err)
	}
	if played := setting.Baseline(setting.Initial(), 0); len(played.Writes()) != 1 || played.Calls[0].State.Site.Node.Name != "POST" {
		t.Errorf("got %+v", played.Calls)
	}
}
