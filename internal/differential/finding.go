package differential

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/value"
)

// stretch widens a finding's delays, so that its order holds on a busy machine.
const stretch = 4

// FromFinding makes a case of a finding's scenario and the simulator's trace of
// it. It fails if the scenario needs something that the lab cannot give.
func FromFinding(name string, export, scenario, trace value.Value) (Case, error) {
	c := Case{Dir: name, Simulated: trace}
	if err := json.Unmarshal(scenario.AppendJSON(nil), &c.Scenario); err != nil {
		return c, err
	}
	nodes := map[string]value.Value{}
	for _, n := range export.Get("nodes").Elems() {
		nodes[n.Get("name").Str()] = n
	}
	trigger := scenario.Get("trigger").Str()
	if err := playable(nodes, trigger, trace); err != nil {
		return c, err
	}
	c.Workflow = forReplay(export, scenario, trace)
	c.Scenario.completeDeliveries(trigger, nodes[trigger].Get("parameters"), trace)
	c.Scenario.Provider = rulesByNode(c.Scenario.Provider, nodes, trace)
	return c, c.Scenario.seed(scenario.Get("rows"), trace)
}

func shortType(n value.Value) string { return strings.TrimPrefix(n.Get("type").Str(), node.Base) }

func playable(nodes map[string]value.Value, trigger string, trace value.Value) error {
	if shortType(nodes[trigger]) != "webhook" {
		return errors.New("its trigger is no Webhook")
	}
	for _, request := range trace.Get("providerRequests").Elems() {
		if name := request.Get("node").Str(); shortType(nodes[name]) != "httpRequest" {
			return fmt.Errorf("the mock cannot answer %q", name)
		}
	}
	for _, moment := range trace.Get("timeline").Elems() {
		name := moment.Get("node").Str()
		switch kind := shortType(nodes[name]); {
		case kind == "wait" && slices.Contains([]string{"webhook", "form"}, nodes[name].Get("parameters", "resume").Str()):
			return fmt.Errorf("%q waits for a request", name)
		case moment.Get("kind").Str() != "store":
		case moment.Has("fault"):
			return fmt.Errorf("no rule can put a fault into the store of %q", name)
		case !slices.Contains([]string{"postgres", "redis", "removeDuplicates", "webhook", "code", "function"}, kind) && !strings.Contains(moment.Get("target").Str(), "static"):
			return fmt.Errorf("the lab has no store for %q", name)
		}
	}
	return nil
}

// forReplay switches off other triggers, shortens waits, and writes $env and
// $vars into the workflow, as all workflows share one n8n.
func forReplay(export, scenario, trace value.Value) value.Value {
	variables := regexp.MustCompile(`\$(env|vars)\b`)
	literal := func(name string) string {
		return `JSON.parse(decodeURIComponent("` + url.PathEscape(scenario.Get(name[1:]).Or(value.EmptyObject).JSON()) + `"))`
	}
	var nodes []value.Value
	for _, n := range export.Get("nodes").Elems() {
		parameters := n.Get("parameters").Or(value.EmptyObject).MapStrings(func(text string) string { return variables.ReplaceAllStringFunc(text, literal) })
		switch kind := shortType(n); {
		case strings.HasSuffix(kind, "Trigger") || kind == "cron" || kind == "interval":
			n = n.With("disabled", value.True)
		case unused(n, trace):
			n, parameters = n.With("type", value.String(node.Base+"noOp")).With("typeVersion", value.Int(1)), value.EmptyObject
		case kind == "wait":
			parameters = value.MustParse(`{"amount": 0.1, "unit": "seconds"}`)
		}
		nodes = append(nodes, n.With("parameters", parameters))
	}
	return export.With("nodes", value.Array(nodes...))
}

// unused reports whether a node is off the scenario's path, where it could only
// keep n8n from publishing the workflow. As a No-op it still shows if n8n goes there.
func unused(n, trace value.Value) bool {
	return len(runsOf(n.Get("name").Str(), trace)) == 0 &&
		!slices.Contains([]string{"webhook", "respondToWebhook", "httpRequest", "merge", "wait", "postgres", "redis", "stickyNote"}, shortType(n)) &&
		!strings.Contains(trace.Get("executions").JSON(), `"lastNode":`+n.Get("name").JSON())
}

// completeDeliveries adds what the timed fields have no place for.
func (s *Scenario) completeDeliveries(trigger string, parameters, trace value.Value) {
	for _, moment := range trace.Get("timeline").Elems() {
		i := moment.Get("execution").IntOr(0) - 1
		if moment.Get("kind").Str() != "deliver" || i >= len(s.Deliveries) {
			continue
		}
		d := &s.Deliveries[i]
		d.Trigger, d.Params, d.DelayMs = trigger, moment.Get("data", "params"), d.DelayMs*stretch
		d.Files = trace.Get("executions").At(i).Get("nodes").At(0).Get("binary").At(0).At(0)
		if methods := parameters.Get("httpMethod"); parameters.Get("multipleMethods").Truthy() && (methods.Len() == 0 || strings.Contains(methods.JSON(), "POST")) {
			d.Method = "POST"
		}
		d.Method = moment.Get("data", "httpMethod").StrOr(d.Method)
	}
}

// rulesByNode ties each timed rule to a node's nth request, because a path may
// hold a time or a random id. A crash waits for the request that it prevented, if there is one.
func rulesByNode(timed []Rule, nodes map[string]value.Value, trace value.Value) (rules []Rule) {
	byPath, byNode := map[[2]string]int{}, map[string]int{}
	for _, request := range trace.Get("providerRequests").Elems() {
		name, target := request.Get("node").Str(), [2]string{request.Get("host").Str(), request.Get("path").Str()}
		byPath[target]++
		byNode[name]++
		rule := Rule{Node: name, Nth: []int{byNode[name]}, Body: request.Get("response", "body"), File: downloaded(name, trace)}
		for _, r := range timed {
			if [2]string{r.Host, r.Path} == target && slices.Contains(r.Nth, byPath[target]) {
				rule.Do, rule.DelayMs, rule.Body = r.Do, r.DelayMs*stretch, r.Body.Or(rule.Body)
			}
		}
		rules = append(rules, rule)
	}
	executions := trace.Get("executions")
	last := executions.At(executions.Len() - 1)
	if name := last.Get("error", "lastNode").Str(); last.Get("status").Str() == "crashed" && shortType(nodes[name]) == "httpRequest" {
		for i := range rules {
			if rules[i].Do == "crash" {
				rules[i].Do = "ok"
			}
		}
		rules = append(rules, Rule{Node: name, Nth: []int{byNode[name] + 1}, Do: "crash_before_effect"})
	}
	return rules
}

// downloaded returns the file that the simulator took a node's answer to be, if any.
func downloaded(name string, trace value.Value) (file value.Value) {
	for _, run := range runsOf(name, trace) {
		for _, last := range run.Get("binary").At(0).At(0).Members() {
			file = last
		}
	}
	return file
}

func runsOf(name string, trace value.Value) (runs []value.Value) {
	for _, execution := range trace.Get("executions").Elems() {
		for _, run := range execution.Get("nodes").Elems() {
			if run.Get("node").Str() == name {
				runs = append(runs, run)
			}
		}
	}
	return runs
}
