package web_test

import (
	"slices"
	"strings"
	"testing"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/node/web"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// chain joins nodes, each given as its short type and its parameters.
func chain(parts ...string) *workflow.Workflow {
	var nodes []*workflow.Node
	var links []workflow.Link
	for part := range slices.Chunk(parts, 2) {
		n := &workflow.Node{Name: part[0] + strings.Repeat("'", len(nodes)), Type: node.Base + part[0], Version: 4.2, Parameters: value.MustParse(part[1]), OnError: workflow.StopWorkflow}
		if len(nodes) > 0 {
			links = append(links, workflow.Link{Type: workflow.Main, From: nodes[len(nodes)-1], To: n})
		}
		nodes = append(nodes, n)
	}
	return workflow.New("test", workflow.Settings{ExecutionOrder: "v1"}, nodes, links)
}

func play(t *testing.T, w *workflow.Workflow, event string) *world.Baseline {
	t.Helper()
	scripts := script.NewRuntime(script.Options{Off: true})
	defer scripts.Close()
	setting, err := world.NewSetting(engine.Compile(w, engine.Options{Scripts: scripts}), world.Setup{Events: []world.Event{{Item: value.MustParse(event)}}})
	if err != nil {
		t.Fatal(err)
	}
	return setting.Baseline(setting.Initial(), 0)
}

func TestAccessFromParametersAlone(t *testing.T) {
	for parameters, want := range map[string]node.Access{
		`{"url": "={{ $json.url }}"}`: node.Read,
		`{"url": "=https://api.telegram.org/bot{{ $env.TOKEN }}/sendMessage?text=a"}`:                                            node.Write,
		`{"url": "https://shop.example", "method": "={{ $json.method }}"}`:                                                       node.Write,
		`{"url": "={{ $env.BASE }}/v1/chat/completions", "method": "POST"}`:                                                      node.Read,
		`{"url": "=https://shop.example/orders/{{ $json.id }}", "method": "=PUT"}`:                                               node.IdempotentWrite,
		`{"url": "https://a.example/graphql", "method": "POST", "jsonBody": "={\"query\": \"\\n{ a(id: {{ $json.id }}) }\"}"}`:   node.Read,
		`{"url": "https://a.example/graphql", "method": "POST", "jsonBody": "={\"query\": \"{{ $json.text }}\", \"more\": {}}"}`: node.Write,
	} {
		w := chain("httpRequest", parameters)
		if model, err := node.Build(w, w.Nodes[0]); err != nil || model.Access != want {
			t.Errorf("%s: got %s, %v; want %s", parameters, model.Access, err, want)
		}
	}
}

func TestWhichURLsAreCalled(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:word@API.example:8443/a/b?c=d#e": "api.example:8443/a/b?c=d",
		"https://<your-project>.example":               "<your-project>.example/",
		"YOUR_WEBHOOK_URL":                             "stand-in.example/YOUR_WEBHOOK_URL",
		"={{ $json.body.base }}/refunds":               "stand-in.example/sample/refunds",
		"={{ $json.body.nothing }}/refunds":            "",
		"shop.example/refunds":                         "",
		"":                                             "",
	} {
		played := play(t, chain("webhook", `{}`, "httpRequest", `{"url": "`+address+`"}`), `{"body": {"base": "sample"}}`)
		got := ""
		for _, called := range played.Calls {
			got += called.State.Call.Request.Host + called.State.Call.Request.PathAndQuery()
		}
		if got != want {
			t.Errorf("%q: called %q, want %q", address, got, want)
		}
	}
}

func TestFilesReachTheNodeThatReadsThem(t *testing.T) {
	const upload = `{"method": "PUT", "url": "https://files.example/a", "sendBody": true, "contentType": "binaryData", "inputDataFieldName": "data"}`
	for name, w := range map[string]*workflow.Workflow{
		"an upload":  chain("webhook", `{}`, "httpRequest", upload),
		"a download": chain("webhook", `{}`, "httpRequest", `{"url": "https://files.example/logo.png"}`, "httpRequest", upload),
	} {
		model, _ := node.Build(w, w.Nodes[0])
		calls := play(t, w, model.Trigger.Sample.JSON()).Calls
		if len(calls) != len(w.Nodes)-1 {
			t.Fatalf("%s: %d calls", name, len(calls))
		}
		if last := calls[len(calls)-1].State.Call; !strings.HasPrefix(last.Request.Body.Str(), "stand-in") || last.Target != "files.example/a" {
			t.Errorf("%s: got %+v", name, last)
		}
	}
}

func TestWebhookDescribesItsEvents(t *testing.T) {
	w := chain("webhook", `{"path": "orders/:id", "multipleMethods": true}`, "httpRequest", `{"url": "https://shop.example"}`)
	model, _ := node.Build(w, w.Nodes[0])
	trigger := model.Trigger
	if !trigger.Sample.Get("params").Has("id") || !slices.Equal(trigger.Open, []string{"headers", "query", "body", "params"}) || len(trigger.Alternatives) != 1 {
		t.Fatalf("got %+v", trigger)
	}
	if post, get := play(t, w, trigger.Sample.JSON()), play(t, w, trigger.Alternatives[0].JSON()); len(post.Calls) != 0 || len(get.Calls) != 1 {
		t.Errorf("the GET output made %d calls on a POST and %d on a GET", len(post.Calls), len(get.Calls))
	}
}

// n8n starts no execution for these, so no recording can hold them.
func TestDeliveriesThatRunNothing(t *testing.T) {
	for options, want := range map[string]int{
		`{"onlyRunIf": "={{ $json.body.wanted }}"}`: 200,
		`{"responseData": "={{ $json.body.id }}"}`:  500,
	} {
		played := play(t, chain("webhook", `{"options": `+options+`}`, "httpRequest", `{"url": "https://shop.example"}`), `{"body": {}}`)
		if played.Response.Status != want || len(played.Calls) > 0 {
			t.Errorf("%s: got %+v after %d calls", options, played.Response, len(played.Calls))
		}
	}
}

func TestKeyOf(t *testing.T) {
	w := chain("httpRequest", `{"method": "POST", "url": "=https://api-m.paypal.com/v2/payments/captures/{{ $json.id }}/refund"}`)
	if key := web.KeyOf(w.Nodes[0]); key.Header != "PayPal-Request-Id" || key.Support != node.KeyHonoured {
		t.Errorf("got %+v", key)
	}
}
