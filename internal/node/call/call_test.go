package call_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"retryproof/internal/engine"
	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// newNode takes a type without its package, with "ai." before an AI node's.
func newNode(name, shortType string, version float64, parameters string) *workflow.Node {
	nodeType := node.Base + shortType
	if rest, found := strings.CutPrefix(shortType, "ai."); found {
		nodeType = node.LangChain + rest
	}
	return &workflow.Node{Name: name, Type: nodeType, Version: version, Parameters: value.MustParse(parameters), OnError: workflow.StopWorkflow}
}

// trial runs one node on the items {"n":1} and {"n":2}.
type trial struct {
	node *workflow.Node
	// links attach sub-nodes.
	links []workflow.Link
	// fixture is the node's answer, if it is not empty.
	fixture string
	// refuse names the node whose calls get a 429.
	refuse string
	others []*workflow.Workflow
}

type result struct {
	run   *engine.Run
	calls []*engine.State
	waits int
}

func (tr trial) play(t *testing.T) result {
	t.Helper()
	start := newNode("Start", "manualTrigger", 1, `{}`)
	nodes := []*workflow.Node{start, tr.node}
	for _, link := range tr.links {
		nodes = append(nodes, link.From)
	}
	w := workflow.New("test", workflow.Settings{ExecutionOrder: "v1"}, nodes, append(tr.links, workflow.Link{Type: workflow.Main, From: start, To: tr.node}))
	scripts := script.NewRuntime(script.Options{Off: true})
	defer scripts.Close()
	setup := world.Setup{Events: []world.Event{{Item: value.MustParse(`[{"n":1},{"n":2}]`)}}}
	if tr.fixture != "" {
		setup.Answers = map[string]world.Answer{tr.node.Name: {Body: value.MustParse(tr.fixture)}}
	}
	setting, err := world.NewSetting(engine.Compile(w, engine.Options{Scripts: scripts, Others: tr.others}), setup)
	if err != nil {
		t.Fatal(err)
	}
	var r result
	state := setting.Deliver(setting.Initial(), world.Delivery{}).Running[0].State
	for state.Ask != engine.AskEnd && state.Ask != engine.AskNothing {
		var reply engine.Reply
		if state.Ask == engine.AskCall {
			r.calls = append(r.calls, state)
			reply.Answer = node.Answer{Status: 200, Body: world.Expand(setting.Fixture(0, state), 1)}
			if state.Site.Name == tr.refuse {
				reply.Answer = node.Answer{Status: 429}
			}
		} else if state.Durable {
			r.waits++
		}
		state = state.Next(reply)
	}
	for _, run := range state.Runs() {
		if run.Site.Name == tr.node.Name {
			r.run = run
		}
	}
	if r.run == nil {
		t.Fatalf("the node did not finish: %+v", state)
	}
	return r
}

func (r result) first() item.Item { return r.run.Output[0][0] }

func (r result) callers() string {
	var names []string
	for _, state := range r.calls {
		names = append(names, state.Site.Name+":"+string(state.Call.Access))
	}
	return strings.Join(names, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAppCallsOncePerItem(t *testing.T) {
	r := trial{node: newNode("Mail", "gmail", 2.1, `{"subject":"=Order {{ $json.n }}"}`)}.play(t)
	expect(t, "calls", r.callers(), "Mail:write Mail:write")
	request := r.calls[1].Call.Request
	expect(t, "request", request.Host+request.Path+request.Body.JSON(), `gmail/message/send{"subject":"Order 2"}`)
	expect(t, "answer", r.first().JSON.Has("threadId"), true)
}

func TestAppErrorModes(t *testing.T) {
	n := newNode("Post", "slack", 2.2, `{}`)
	r := trial{node: n, refuse: "Post"}.play(t)
	expect(t, "stops at the first refusal", r.run.Err != nil && len(r.calls) == 1, true)

	n = newNode("Post", "slack", 2.2, `{}`)
	n.OnError = workflow.ContinueError
	r = trial{node: n, refuse: "Post"}.play(t)
	expect(t, "error items", len(r.run.Output[1]), 2)
}

func TestListsSplitAndRespectALimitOfOne(t *testing.T) {
	r := trial{node: newNode("List", "gmail", 2, `{"operation":"getAll"}`)}.play(t)
	expect(t, "items", len(r.run.Output[0]), 4)
	r = trial{node: newNode("List", "gmail", 2, `{"operation":"getAll","limit":1}`)}.play(t)
	expect(t, "items with a limit", len(r.run.Output[0]), 2)
}

func TestIdempotentWriteNamesItsTarget(t *testing.T) {
	r := trial{node: newNode("Edit", "googleCalendar", 1, `{"operation":"update","calendar":{"__rl":true,"value":"c"},"eventId":"=e{{ $json.n }}","updateFields":{"summary":"x"}}`)}.play(t)
	expect(t, "target", r.calls[1].Call.Target, "googleCalendar/event?calendar=c&eventId=e2")
	expect(t, "ids that differ between attempts", strings.Contains(r.calls[0].Call.Sample.JSON(), node.Unique), false)
}

func TestIdempotencyKey(t *testing.T) {
	sent := trial{node: newNode("Pay", "payPal", 1, `{"senderBatchId":"=b{{ $json.n }}"}`)}.play(t).calls[0].Call
	expect(t, "key", sent.IdempotencyKey, "b1")
	expect(t, "support", sent.KeySupport, node.KeyHonoured)
}

func TestDownloadAddsAFileToItsItem(t *testing.T) {
	out := trial{node: newNode("Get", "googleDrive", 3, `{"operation":"download","options":{"binaryPropertyName":"file"}}`)}.play(t).first()
	content, err := base64.StdEncoding.DecodeString(out.Binary.Get("file", "data").Str())
	if err != nil || !strings.HasPrefix(string(content), "stand-in") || out.JSON.JSON() != `{"n":1}` {
		t.Errorf("got %s with %q, %v", out.JSON, content, err)
	}
}

func TestSendAndWait(t *testing.T) {
	r := trial{node: newNode("Ask", "slack", 2.3, `{"operation":"sendAndWait"}`)}.play(t)
	expect(t, "calls", r.callers(), "Ask:write Ask:read")
	expect(t, "durable waits", r.waits, 1)
	expect(t, "reply", r.first().JSON.JSON(), `{"data":{"approved":true}}`)
}

func TestUnknownNodeIsABlockedWrite(t *testing.T) {
	for name, want := range map[string]node.Access{"Scrape page": node.Read, "Send status": node.Write, "Company status": node.Write} {
		n := &workflow.Node{Name: name, Type: "n8n-nodes-other.thing", Parameters: value.EmptyObject}
		model, err := node.Build(nil, n)
		expect(t, "blocked write", halt.As(err) != nil && model.Kind == node.KindCall && model.Access == node.Write, true)
		access, harm := call.Guess(n)
		expect(t, name, access, want)
		expect(t, "declared", call.Declared(nil, n, access, harm).Access, want)
	}
}

func TestAnswerFitsTheParser(t *testing.T) {
	chain := newNode("Chain", "ai.chainLlm", 1.5, `{"hasOutputParser":true}`)
	fixer := newNode("Fixer", "ai.outputParserAutofixing", 1, `{}`)
	parser := newNode("Parser", "ai.outputParserStructured", 1.2, `{"jsonSchemaExample":"{\"status\":\"open\",\"n\":3}"}`)
	r := trial{node: chain, links: []workflow.Link{{Type: "ai_outputParser", From: fixer, To: chain}, {Type: "ai_outputParser", From: parser, To: fixer}}}.play(t)
	expect(t, "output", r.first().JSON.JSON(), `{"output":{"status":"open","n":3}}`)
	expect(t, "generative", r.calls[0].Call.Generative, true)
}

func TestJSONIsTextUnlessTheNodeParsesIt(t *testing.T) {
	const messages = `"messages":{"values":[{"content":"Return JSON: {\"n\": 4}"}]}`
	r := trial{node: newNode("Ask", "ai.openAi", 1.8, `{`+messages+`}`)}.play(t)
	expect(t, "text", r.first().JSON.Get("message", "content").Str(), `{"n":4}`)
	r = trial{node: newNode("Ask", "ai.openAi", 1.8, `{"jsonOutput":true,`+messages+`}`)}.play(t)
	expect(t, "parsed", r.first().JSON.Get("message", "content", "n").Num(), 4)
	r = trial{node: newNode("Ask", "ai.googleGemini", 1, `{"jsonOutput":true,`+messages+`}`)}.play(t)
	expect(t, "Gemini's text", r.first().JSON.Get("content", "parts").At(0).Get("text").Str(), `{"n":4}`)
}

func TestClassifierFollowsTheAnswer(t *testing.T) {
	for fixture, want := range map[string]string{"": "2 0 0", `{"category":"b"}`: "0 2 0", `{"category":"other"}`: "0 0 2", `{"category":["a","b"]}`: "2 2 0"} {
		n := newNode("Sort", "ai.textClassifier", 1, `{"categories":{"categories":[{"category":"a"},{"category":"b"}]},"options":{"fallback":"other"}}`)
		r := trial{node: n, fixture: fixture}.play(t)
		expect(t, fixture, fmt.Sprint(len(r.run.Output[0]), len(r.run.Output[1]), len(r.run.Output[2])), want)
		expect(t, "choices", len(r.calls[0].Call.Choices), 2)
	}
}

func agentWith(tools ...*workflow.Node) trial {
	tr := trial{node: newNode("Agent", "ai.agent", 2, `{"text":"=Handle {{ $json.n }}"}`)}
	for _, tool := range tools {
		tr.links = append(tr.links, workflow.Link{Type: "ai_tool", From: tool, To: tr.node})
	}
	return tr
}

func TestAgentCallsItsWritingTools(t *testing.T) {
	r := agentWith(
		newNode("Mail", "gmailTool", 2.1, `{"sendTo":"={{ $fromAI('To_Email') }}","subject":"={{ $('Start').item.json.n }}"}`),
		newNode("Inbox", "gmailTool", 2.1, `{"operation":"getAll"}`),
		newNode("Think", "ai.toolThink", 1, `{}`),
		newNode("Look", "ai.toolHttpRequest", 1.1, `{"url":"https://example.com/{id}"}`),
		newNode("Hook", "ai.toolHttpRequest", 1.1, `{"method":"POST","url":"https://example.com/{id}"}`),
		newNode("MCP", "ai.mcpClientTool", 1, `{}`),
		newNode("Flow", "ai.toolWorkflow", 2, `{"workflowId":{"value":"absent"}}`),
	).play(t)
	const perItem = "Agent:read Mail:write Hook:write MCP:write Flow:write Agent:read"
	expect(t, "calls", r.callers(), perItem+" "+perItem)
	expect(t, "tools", len(r.run.Site.Model.Tools), 4)
	first, second := r.calls[1].Call.Request.Body, r.calls[7].Call.Request.Body
	expect(t, "the second item's subject", second.Get("subject").Num(), 2)
	if to := first.Get("sendTo").Str(); !strings.HasSuffix(to, "@example.com") || to == second.Get("sendTo").Str() {
		t.Errorf("sent to %s and %s", to, second.Get("sendTo"))
	}
}

func TestOnlyPlainLookupsAmongCommunityToolsRead(t *testing.T) {
	for _, c := range []struct {
		shortType, operation string
		reads                bool
	}{
		{"braveSearchTool", "", true}, {"braveSearchTool", "news", true}, {"acmeWebSearchTool", "", true},
		{"crmTool", "getContact", true}, {"crmTool", "Search contacts", true},
		{"crmTool", "", false}, {"crmTool", "getOrMake", false}, {"crmTool", "findUpdate", false}, {"crmTool", "query", false},
		{"crmTool", "={{ $json.get }}", false}, {"openSearchTool", "", false}, {"exaTool", "createWebset", false},
	} {
		n := &workflow.Node{Type: "n8n-nodes-acme." + c.shortType, Parameters: value.Object(value.M("operation", value.String(c.operation)))}
		expect(t, c.shortType+" "+c.operation, len(agentWith(n).play(t).run.Site.Model.Tools) == 0, c.reads)
	}
}

func TestToolFailureGoesBackToTheModel(t *testing.T) {
	helper := newNode("Helper", "ai.agentTool", 2, `{}`)
	tr := agentWith(helper)
	tr.links = append(tr.links, workflow.Link{Type: "ai_tool", From: newNode("Mail", "gmailTool", 2.1, `{}`), To: helper})
	tr.refuse = "Mail"
	r := tr.play(t)
	expect(t, "calls", r.callers(), "Agent:read Mail:write Agent:read Agent:read Mail:write Agent:read")
	expect(t, "error", r.run.Err, nil)
}

func TestExecuteWorkflow(t *testing.T) {
	const inputs = `"workflowId":{"value":"sub"},"workflowInputs":{"value":{"to":"=p{{ $json.n }}"}}`
	r := trial{node: newNode("Run", "executeWorkflow", 1.2, `{`+inputs+`}`)}.play(t)
	expect(t, "a workflow that was not given", r.callers(), "Run:write")
	r = trial{node: newNode("Run", "executeWorkflow", 1.2, `{"mode":"each",`+inputs+`}`)}.play(t)
	expect(t, "for each item", r.callers(), "Run:write Run:write")

	start, mail := newNode("Called", "executeWorkflowTrigger", 1, `{}`), newNode("Mail", "gmail", 2, `{"sendTo":"={{ $json.to }}"}`)
	sub := workflow.New("sub", workflow.Settings{}, []*workflow.Node{start, mail}, []workflow.Link{{Type: workflow.Main, From: start, To: mail}})
	sub.ID = "sub"
	r = trial{node: newNode("Run", "executeWorkflow", 1.2, `{`+inputs+`}`), others: []*workflow.Workflow{sub}}.play(t)
	expect(t, "calls of the given workflow", len(r.calls), 2)
	expect(t, "mapped input", r.calls[1].Call.Request.Body.Get("sendTo").Str(), "p2")
	expect(t, "pairing", r.run.Output[0][1].Pairs[0].Item, 1)
}
