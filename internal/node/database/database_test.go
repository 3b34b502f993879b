package database_test

import (
	"fmt"
	"strings"
	"testing"

	"retryproof/internal/engine"
	"retryproof/internal/halt"
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/sql"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

func newNode(nodeType string, version float64, parameters string) *workflow.Node {
	return &workflow.Node{Name: nodeType, Type: node.Base + nodeType, Version: version, Parameters: value.MustParse(parameters), OnError: workflow.StopWorkflow}
}

// play gives the node two items, with a row for the second already in the table t.
func play(t *testing.T, n *workflow.Node) *world.Baseline {
	t.Helper()
	return playOn(t, n, `[{"key": "a", "n": 1}, {"key": "b", "n": 2}]`)
}

func playOn(t *testing.T, n *workflow.Node, items string) *world.Baseline {
	t.Helper()
	trigger := newNode("manualTrigger", 1, `{}`)
	w := workflow.New("test", workflow.Settings{ExecutionOrder: "v1"}, []*workflow.Node{trigger, n}, []workflow.Link{{Type: workflow.Main, From: trigger, To: n}})
	runtime := script.NewRuntime(script.Options{Off: true})
	t.Cleanup(runtime.Close)
	setup := world.Setup{Events: []world.Event{{Item: value.MustParse(items)}}}
	setup.Rows = map[string][]value.Value{tableOf(n): {value.MustParse(`{"key": "b", "n": 0}`)}}
	setting, err := world.NewSetting(engine.Compile(w, engine.Options{Scripts: runtime}), setup)
	if err != nil {
		t.Fatal(err)
	}
	return setting.Baseline(setting.Initial(), 0)
}

func tableOf(n *workflow.Node) string { return strings.ToLower(n.ShortType()) + ":t" }

// outcome writes the last node's items, each with its pairs, or its error.
func outcome(b *world.Baseline) string {
	last := b.End.Last
	if last.Err != nil {
		return last.Err.Error()
	}
	var items []string
	for _, out := range last.Output[0] {
		text := out.JSON.JSON()
		for _, pair := range out.Pairs {
			text += fmt.Sprint("<", pair.Item)
		}
		items = append(items, text)
	}
	return strings.Join(items, " ")
}

func TestNodes(t *testing.T) {
	const untouched, added = `[{"key":"b","n":0}]`, `[{"key":"b","n":0},{"key":"a","n":1}]`
	for _, c := range []struct {
		name, nodeType      string
		version             float64
		parameters          string
		output, rows, calls string
	}{
		{
			"an undeclared table takes a key from the columns' names", "postgres", 2.7,
			`{"table": "t", "columns": {"mappingMode": "autoMapInputData"}, "options": {"skipOnConflict": true}}`,
			`{"id":2,"key":"a","n":1}<0`, added, "idempotent_write",
		},
		{
			"a guard without a constraint is a read and a write", "postgres", 2.7,
			`{"operation": "executeQuery", "query": "INSERT INTO t (key, n) SELECT $1, $2 WHERE NOT EXISTS (SELECT FROM t WHERE key = $1)", "options": {"queryReplacement": "={{ $json.key }},{{ $json.n }}"}}`,
			`{"success":true}<0<1`, `[{"key":"b","n":0},{"key":"a","n":"1"}]`, "read write",
		},
		{
			"update looks for every row before it writes one", "postgres", 2.7,
			`{"operation": "update", "table": "t", "columns": {"mappingMode": "autoMapInputData", "matchingColumns": ["key"]}}`,
			"No row matches the one to update", untouched, "read",
		},
		{
			"a counter accumulates", "postgres", 2.4,
			`{"operation": "executeQuery", "query": "UPDATE t SET n = n + {{ $json.n }} RETURNING n", "options": {"queryBatching": "independently"}}`,
			`{"n":1}<0 {"n":3}<1`, `[{"key":"b","n":3}]`, "write write",
		},
		{
			"a vector search is a lookup", "postgres", 2.7,
			`{"operation": "executeQuery", "query": "SELECT title FROM t ORDER BY embedding <-> '[1]'"}`,
			`{"title":"sample title"}<0 {"title":"sample title"}<1`, untouched, "read read",
		},
		{
			"MySQL inserts all items in one statement", "mySql", 2.4,
			`{"table": {"__rl": true, "value": "t"}, "options": {"skipOnConflict": true}}`,
			`{"success":true}<0`, added, "idempotent_write",
		},
		{
			"MySQL commits each item's upsert", "mySql", 2.4,
			`{"operation": "upsert", "table": "t", "columnToMatchOn": "key"}`,
			`{"success":true}<0<1`, `[{"key":"b","n":2},{"key":"a","n":1}]`, "idempotent_write idempotent_write",
		},
		{
			"MySQL's select outputs a success before 2.2", "mySql", 2.1,
			`{"operation": "select", "table": "t", "where": {"values": [{"column": "key", "value": "z"}]}}`,
			`{"success":true}<0<1`, untouched, "read read",
		},
		{
			"MySQL fills in parameters", "mySql", 2.5,
			`{"operation": "executeQuery", "query": "SELECT $1:name, $2 AS number, '$3' AS text FROM t WHERE t.key = $3", "options": {"queryReplacement": "=n,{{ $json.n }},{{ $json.key }}"}}`,
			`{"n":0,"number":2,"text":"$3"}<1`, untouched, "read read",
		},
		{
			"MySQL deletes in one transaction", "mySql", 2.5,
			`{"operation": "deleteTable", "table": "t", "deleteCommand": "delete", "where": {"values": [{"column": "key", "value": "={{ $json.key }}"}]}, "options": {"queryBatching": "transaction"}}`,
			`{"success":true}<0 {"success":true}<1`, `[]`, "idempotent_write",
		},
		{
			"MySQL 1 reports the rows that it wrote", "mySql", 1,
			`{"table": "t", "columns": "key, n", "options": {"ignore": true}}`,
			`{"fieldCount":0,"affectedRows":1,"insertId":2,"info":"","serverStatus":2,"warningStatus":0}<0`, added, "idempotent_write",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := newNode(c.nodeType, c.version, c.parameters)
			b := play(t, n)
			var calls []string
			for _, called := range b.Calls {
				calls = append(calls, string(called.State.Call.Access))
			}
			got := [...]string{outcome(b), sql.Dump(b.After.Stores.Table(tableOf(n))).JSON(), strings.Join(calls, " ")}
			if want := [...]string{c.output, c.rows, c.calls}; got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		})
	}
}

func TestExpressionsSeeEmptyStringsReplaced(t *testing.T) {
	n := newNode("postgres", 2.7, `{"operation": "executeQuery", "query": "SELECT '{{ $json.key }}' AS key", "options": {"replaceEmptyStrings": true}}`)
	if got, want := outcome(playOn(t, n, `[{"key": ""}, {"key": "b"}]`)), `{"key":"null"}<0 {"key":"b"}<1`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASelectedItemKeepsItsRow(t *testing.T) {
	b := play(t, newNode("postgres", 2.7, `{"operation": "select", "table": "t", "where": {"values": [{"column": "key", "value": "={{ $json.key }}"}]}}`))
	if out := b.End.Last.Output[0]; len(out) != 1 || out[0].Lineage.Row != "postgres:t#1" {
		t.Errorf("output %v", out)
	}
	if wants := b.Calls[0].State.Call.Wants; len(wants) != 2 || wants[0].Table != "postgres:t" || wants[0].Cells.JSON() != `{"key":"a"}` {
		t.Errorf("wants %v", wants)
	}
}

func TestModelsAreJudgedFromParameters(t *testing.T) {
	for parameters, want := range map[string]string{
		`{"schema": {"value": "public"}, "table": {"value": "t"}}`:                      "write postgres:t",
		`{"operation": "upsert", "schema": "crm", "table": "t"}`:                        "idempotent_write postgres:crm.t",
		`{"operation": "select", "table": "={{ $json.name }}"}`:                         "read ",
		`{"operation": "executeQuery", "query": "SELECT * FROM t WHERE a = '{{ 1 }}'"}`: "read postgres:t",
		`{"operation": "executeQuery", "query": "={{ $json.query }}"}`:                  "write ",
	} {
		model, err := node.Build(nil, newNode("postgres", 2.7, parameters))
		if got := string(model.Access) + " " + model.Table; got != want || err != nil {
			t.Errorf("%s: %q, %v; want %q", parameters, got, err, want)
		}
	}
	for _, n := range []*workflow.Node{newNode("postgres", 3, `{}`), newNode("mySql", 1, `{"operation": "upsert"}`)} {
		if model, err := node.Build(nil, n); halt.As(err) == nil || !model.Access.Writes() {
			t.Errorf("%s %v: access %q, %v", n.Type, n.Version, model.Access, err)
		}
	}
}
