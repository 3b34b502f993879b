package store_test

import (
	"fmt"
	"strings"
	"testing"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	_ "retryproof/internal/node/call"
	_ "retryproof/internal/node/store"
	"retryproof/internal/script"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

func init() {
	node.Register("test.start", func(*workflow.Workflow, *workflow.Node) (node.Model, error) {
		return node.Model{Kind: node.KindTrigger, Trigger: &node.Trigger{Sender: "app"}, Run: node.PassThrough}, nil
	})
}

// step is one node, and what it must output, as a JSON array that names only
// the fields that matter.
type step struct {
	shortType  string
	version    float64
	parameters string
	output     string
}

// scene is a workflow whose nodes each get the event's items, in order.
type scene struct {
	*world.Setting
	steps []step
}

func newScene(t *testing.T, items string, rows map[string]string, steps ...step) scene {
	t.Helper()
	nodes := []*workflow.Node{{Name: "start", Type: "test.start", Parameters: value.EmptyObject, OnError: workflow.StopWorkflow}}
	var links []workflow.Link
	for i, s := range steps {
		n := &workflow.Node{
			Name: fmt.Sprint(i), Type: node.Base + s.shortType, Version: s.version, Parameters: value.MustParse(s.parameters),
			Position: [2]float64{100, float64(i)}, OnError: workflow.ContinueRegular,
		}
		nodes, links = append(nodes, n), append(links, workflow.Link{Type: workflow.Main, From: nodes[0], To: n})
	}
	scripts := script.NewRuntime(script.Options{Off: true})
	program := engine.Compile(workflow.New("test", workflow.Settings{ExecutionOrder: "v1"}, nodes, links), engine.Options{Scripts: scripts})
	t.Cleanup(program.Close)
	t.Cleanup(scripts.Close)
	setup := world.Setup{Events: []world.Event{{Item: value.MustParse(items)}}}
	setup.Rows = map[string][]value.Value{}
	for name, list := range rows {
		setup.Rows[name] = value.MustParse(list).Elems()
	}
	setting, err := world.NewSetting(program, setup)
	if err != nil {
		t.Fatal(err)
	}
	return scene{setting, steps}
}

// play runs the event once and checks every step's output.
func (s scene) play(t *testing.T) *world.Baseline {
	t.Helper()
	b := s.Baseline(s.Initial(), 0)
	for i, each := range s.steps {
		if got := output(t, b, i); each.output != "" && !covers(got, value.MustParse(each.output)) {
			t.Errorf("step %d, %s:\n got %s\nwant %s", i, each.parameters, got, each.output)
		}
	}
	return b
}

func output(t *testing.T, b *world.Baseline, step int) value.Value {
	t.Helper()
	for _, run := range b.End.Runs() {
		if run.Site.Name == fmt.Sprint(step) {
			var list []value.Value
			for _, items := range run.Output[:min(1, len(run.Output))] {
				for _, each := range items {
					list = append(list, each.JSON)
				}
			}
			return value.Array(list...)
		}
	}
	t.Fatalf("step %d did not run: %v", step, b.End.Halt)
	return value.Undefined
}

// covers reports whether got has all that want has. "*" is any value, and "-" none.
func covers(got, want value.Value) bool {
	switch {
	case want.Str() == "*", want.Str() == "-":
		return got.Defined() == (want.Str() == "*")
	case want.IsObject():
		for key, member := range want.Members() {
			if !covers(got.Get(key), member) {
				return false
			}
		}
		return got.IsObject()
	case want.IsArray():
		for i, elem := range want.Elems() {
			if !covers(got.At(i), elem) {
				return false
			}
		}
		return got.IsArray() && got.Len() == want.Len()
	}
	return value.Equal(got, want)
}

func accesses(b *world.Baseline) string {
	var list []string
	for _, called := range b.Calls {
		list = append(list, string(called.State.Call.Access))
	}
	return strings.Join(list, " ")
}

func sheet(version float64, rest, output string) step {
	return step{"googleSheets", version, `{"documentId": {"mode": "list", "value": ""}, "sheetName": {"mode": "name", "value": "Orders"}, ` + rest + `}`, output}
}

func mapper(match, values string) string {
	return `"columns": {"mappingMode": "defineBelow", "matchingColumns": ["` + match + `"], "value": ` + values + `, "schema": [{"id": "key"}, {"id": "status"}]}`
}

func TestSheetsRows(t *testing.T) {
	newScene(t, `{"key": "7"}`, map[string]string{"sheets:Orders": `[{"key": "a", "status": "new"}, {"key": "b", "status": "new"}]`},
		sheet(4.7, `"operation": "append", `+mapper("", `{"key": "={{ $json.key }}"}`), `[{"key": "7", "status": "-"}]`),
		sheet(4.7, `"filtersUI": {"values": [{"lookupColumn": "key", "lookupValue": "7"}, {"lookupColumn": "status"}]}`, `[{"row_number": 4, "key": 7, "status": ""}]`),
		sheet(4.4, `"filtersUI": {"values": [{"lookupColumn": "status", "lookupValue": "new"}]}`, `[{"key": "a"}]`),
		sheet(4.2, `"filtersUI": {"values": [{"lookupColumn": "key", "lookupValue": "b"}, {"lookupColumn": "key", "lookupValue": "a"}]}`, `[{"key": "b"}, {"key": "a"}]`),
		sheet(4.7, `"filtersUI": {"values": [{"lookupColumn": "status", "lookupValue": "={{ $json.missing }}"}]}`, `[]`),
		sheet(4.7, `"operation": "update", `+mapper("key", `{"key": "none", "status": "x"}`), `[]`),
		sheet(4.7, `"operation": "update", `+mapper("row_number", `{"row_number": 3, "status": "done"}`), `[{"row_number": 3}]`),
		sheet(4.7, `"operation": "appendOrUpdate", `+mapper("key", `{"key": "7", "status": "TRUE"}`), `[{"status": "TRUE"}]`),
		sheet(4.7, `"operation": "appendOrUpdate", `+mapper("key", `{"status": "x"}`), `[{"error": "*"}]`),
		sheet(4.7, `"operation": "delete"`, `[{"success": true}]`),
		sheet(4.7, `"options": {}`, `[{"row_number": 2, "key": "b", "status": "done"}, {"row_number": 3, "status": true}]`),
		step{"googleSheets", 2, `{"sheetId": "", "range": "Orders!A:B", "operation": "lookup", "lookupColumn": "key", "lookupValue": "b"}`, `[{"key": "b", "row_number": "-"}]`},
		sheet(4.7, `"operation": "clear", "clear": "specificRows", "startIndex": 2`, `[{"key": "7"}]`),
		sheet(4.7, `"options": {}`, `[{"row_number": 3}]`),
		sheet(4.7, `"operation": "clear"`, ``),
		sheet(4.7, `"options": {}`, `[]`),
	).play(t)
}

func TestAppendOrUpdateReadsOnceThenWrites(t *testing.T) {
	b := newScene(t, `[{"key": "a"}, {"key": "a"}]`, nil,
		sheet(4.7, `"operation": "appendOrUpdate", `+mapper("key", `{"key": "={{ $json.key }}"}`), ``)).play(t)
	if got := accesses(b); got != "read idempotent_write" {
		t.Errorf("calls: %s", got)
	}
	if rows := b.After.Stores.Table("sheets:Orders").Rows(); len(rows) != 2 {
		t.Errorf("neither item finds the other's row, yet the sheet holds %v", rows)
	}
}

func TestUnconfiguredUpdateIsAnAssumption(t *testing.T) {
	b := newScene(t, `{"key": "a"}`, nil, sheet(4.7, `"operation": "update"`, `[{"key": "a"}]`)).play(t)
	if op := b.Calls[0].Operation; len(op.Assumptions) != 1 || len(op.Changes) != 0 {
		t.Errorf("assumed %v and changed %v", op.Assumptions, op.Changes)
	}
}

func TestTableNames(t *testing.T) {
	const first, second = "1AbcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQ", "2AbcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQ"
	at := func(document, sheet string) string {
		locator := func(text string) string {
			parts := append(strings.Split(text, "|"), "")
			return fmt.Sprintf(`{"mode": %q, "value": %q, "cachedResultName": %q}`, parts[0], parts[1], parts[2])
		}
		return `{"documentId": ` + locator(document) + `, "sheetName": ` + locator(sheet) + `}`
	}
	for _, test := range []struct {
		a, b string
		same bool
	}{
		{at("list|"+first+"|Shop", "list|gid=0|Orders"), at("url|https://docs.google.com/spreadsheets/d/"+first+"/edit", "name|Orders"), true},
		{at("list|"+first, "list|12|Orders"), at("id|"+first, "url|https://docs.google.com/spreadsheets/d/x/edit#gid=12"), true},
		{at("list|"+first, "list|12|Old name"), at("list|"+first, "list|12|New name"), true},
		{at("list|", "name|Orders"), at("id|YOUR_ID", "id|=Orders"), true},
		{at("id|YOUR_ID", "name|Orders"), at("id|PASTE_HERE", "name|Orders"), true},
		{at("id|={{ $json.document }}", "name|Orders"), at("id|"+first, "list|12|Orders"), true},
		{at("id|"+first, "name|Orders"), at("id|"+second, "name|Orders"), false},
		{at("id|YOUR_ID", "list|gid=0|Orders"), at("id|YOUR_ID", "list|gid=0|Log"), false},
		{at("id|ORDERS_ID", "name|Sheet1"), at("id|LOG_ID", "list|gid=0|Sheet1"), false},
		{at("list|A|Shop", "name|Log"), at("list|B|Staff", "name|Log"), false},
	} {
		b := newScene(t, `{"document": "`+first+`"}`, nil, step{"googleSheets", 4.7, test.a, ""}, step{"googleSheets", 4.7, test.b, ""}).play(t)
		if x, y := b.Calls[0].Operation.Reads[0].Table, b.Calls[1].Operation.Reads[0].Table; (x == y) != test.same {
			t.Errorf("%s is %q\n%s is %q", test.a, x, test.b, y)
		}
	}
}

func air(version float64, rest, output string) step {
	return step{"airtable", version, `{"base": {"mode": "id", "value": "B"}, "table": {"mode": "id", "value": "T"}, ` + rest + `}`, output}
}

func TestAirtable(t *testing.T) {
	newScene(t, `{"key": "b"}`, map[string]string{"airtable:B/T": `[{"id": "recA", "fields": {"key": "a"}}]`},
		air(2.1, `"operation": "create", `+mapper("", `{"key": "={{ $json.key }}", "status": ""}`), `[{"id": "*", "fields": {"key": "b", "status": "-"}}]`),
		air(2.1, `"operation": "search", "filterByFormula": "={key} = '{{ $json.key }}'"`, `[{"key": "b"}]`),
		air(2.1, `"operation": "update", `+mapper("id", `{"id": "recA", "status": "done"}`), `[{"fields": {"key": "a", "status": "done"}}]`),
		air(2.1, `"operation": "update", `+mapper("key", `{"key": "none"}`), `[{"error": {"message": "*"}}]`),
		air(2.1, `"operation": "upsert", `+mapper("key", `{"key": "b", "status": "new"}`), ``),
		air(2.2, `"operation": "search", "sort": {"property": [{"field": "key", "direction": "desc"}]}`, `[{"fields": {"status": "new"}}, {"id": "recA"}]`),
		air(2.1, `"operation": "deleteRecord", "id": "recA"`, `[{"deleted": true}]`),
		air(2.1, `"id": "recA"`, `[{"error": "*"}]`),
	).play(t)
}

func TestUnknownFilterIsAPlainLookup(t *testing.T) {
	b := newScene(t, `{}`, nil,
		air(2.1, `"operation": "search", "filterByFormula": "WORKDAY({a}, 1)"`, `[{"id": "*"}, {"id": "*"}]`),
		air(2.1, `"operation": "search", "options": {"view": {"mode": "id", "value": "viwPending"}}`, ``),
		step{"supabase", 1, `{"operation": "getAll", "filterType": "string", "filterString": "body=fts.cat"}`, ``},
		page("getAll", `"filterType": "manual", "filters": {"conditions": [{"key": "Total|formula", "condition": "equals"}]}`, ``),
	).play(t)
	for _, called := range b.Calls {
		if call := called.State.Call; call.Store != nil || call.Access != node.Read {
			t.Errorf("%v is not a plain read", call.Request)
		}
	}
}

func TestSupabase(t *testing.T) {
	on := func(rest, output string) step { return step{"supabase", 1, `{"tableId": "t", ` + rest + `}`, output} }
	newScene(t, `{"n": 2, "meta": {"k": "x"}}`, map[string]string{"supabase:t": `[{"n": 1, "done": false}]`},
		on(`"dataToSend": "autoMapInputData"`, `[{"id": 2, "n": 2, "created_at": "*"}]`),
		on(`"operation": "get", "filters": {"conditions": [{"keyName": "n", "keyValue": "2"}]}`, `[{"id": 2}]`),
		on(`"operation": "getAll", "filterType": "string", "filterString": "or=(meta->>k.eq.x,n.lt.2)&order=n.desc"`, `[{"n": 2}, {"n": 1}]`),
		on(`"operation": "update", "filters": {"conditions": [{"keyName": "done", "condition": "is", "keyValue": "false"}]},
			"fieldsUi": {"fieldValues": [{"fieldId": "done", "fieldValue": "true"}]}`, `[{"n": 1}]`),
		on(`"operation": "delete", "filterType": "string", "filterString": "done=eq.true"`, `[{"n": 1}]`),
		on(`"operation": "getAll"`, `[{"n": 2}]`),
	).play(t)
}

func page(operation, rest, output string) step {
	return step{"notion", 2.2, `{"resource": "databasePage", "operation": "` + operation + `", "databaseId": {"mode": "id", "value": "D"}, ` + rest + `}`, output}
}

func TestNotion(t *testing.T) {
	const id = `"pageId": {"mode": "url", "value": "https://www.notion.so/Order-00000000000040008000000000000001"}`
	pending := `"filterType": "manual", "filters": {"conditions": [{"key": "Is Done?|checkbox", "condition": "equals"}]}`
	newScene(t, `{}`, nil,
		page("create", `"title": "Order", "propertiesUi": {"propertyValues": [{"key": "OrderID|rich_text", "textContent": "7"}]}`, `[{"name": "Order", "property_order_id": "7"}]`),
		page("getAll", pending, `[{"name": "Order", "database": "-"}]`),
		page("update", id+`, "propertiesUi": {"propertyValues": [{"key": "Is Done?|checkbox", "checkboxValue": true}]}`, `[{"name": "Order", "property_is_done": true}]`),
		page("getAll", pending, `[]`),
		page("getAll", `"simple": false, "filterType": "json", "filterJson": "{\"property\": \"OrderID\", \"rich_text\": {\"equals\": \"7\"}}"`,
			`[{"properties": {"OrderID": {"rich_text": [{"plain_text": "7"}]}}}]`),
		step{"notion", 2.2, `{"operation": "archive", ` + id + `}`, ``},
		page("getAll", `"returnAll": true`, `[]`),
	).play(t)
}

func TestCRMSearchFindsWhatWasCreated(t *testing.T) {
	search := func(email, output string) step {
		return step{"xero", 1, `{"resource": "contact", "operation": "getAll", "options": {"where": "=EmailAddress=\"{{ $json.` + email + ` }}\""}}`, output}
	}
	create := step{"xero", 1, `{"resource": "contact", "name": "Ann", "additionalFields": {"emailAddress": "={{ $json.own }}"}}`, ``}
	b := newScene(t, `{"own": "joann@example.com", "other": "ann@example.com"}`, nil,
		search("own", `[]`), create, search("own", `[{"ContactID": "*", "Name": "Ann"}]`), search("other", `[]`)).play(t)
	if made, found := output(t, b, 1).At(0).Get("ContactID"), output(t, b, 2).At(0).Get("ContactID"); !value.Equal(made, found) {
		t.Errorf("created %s but found %s", made, found)
	}
	if len(b.Calls[2].Operation.Assumptions) != 1 {
		t.Error("finding a created record is a guess, and must be listed as one")
	}
	if alone := newScene(t, `{"own": "a"}`, nil, create).play(t); alone.Calls[0].State.Call.Store != nil {
		t.Error("a create that nothing searches for must stay a plain call")
	}
}

func TestCRMSearchDoesNotTakeAnIDForADate(t *testing.T) {
	create := step{"xero", 1, `{"resource": "contact", "name": "={{ $json.own }}"}`, ``}
	search := step{"xero", 1, `{"resource": "contact", "operation": "getAll", "options": {"where": "=Name=\"{{ $json.other }}\""}}`, `[]`}
	newScene(t, `{"own": "order-1001", "other": "order-1002"}`, nil, create, search).play(t)
}

func TestRedisKeysExpire(t *testing.T) {
	s := newScene(t, `{}`, nil,
		step{"redis", 1, `{"operation": "incr", "key": "brief", "expire": true, "ttl": 1}`, `[{"brief": 1}]`},
		step{"redis", 1, `{"operation": "incr", "key": "lasting", "expire": true, "ttl": 864000}`, `[{"lasting": 1}]`})
	later := s.Baseline(s.play(t).After, 0)
	if brief, lasting := output(t, later, 0).JSON(), output(t, later, 1).JSON(); brief != `[{"brief":1}]` || lasting != `[{"lasting":2}]` {
		t.Errorf("a later delivery counted %s and %s", brief, lasting)
	}
}

func TestMakingSureOfATableIsNoEffect(t *testing.T) {
	b := newScene(t, `{}`, nil,
		step{"dataTable", 1.1, `{"resource": "table", "operation": "create", "tableName": "t", "options": {"createIfNotExists": true}}`, `[{"name": "t"}]`},
		step{"dataTable", 1.1, `{"resource": "table"}`, `[{"name": "t"}]`}).play(t)
	if writes := b.Writes(); len(writes) != 0 {
		t.Errorf("performed %v", writes)
	}
}

func TestAtomicity(t *testing.T) {
	b := newScene(t, `{"key": "a"}`, nil,
		step{"removeDuplicates", 2, `{"operation": "removeItemsSeenInPreviousExecutions", "dedupeValue": "={{ $json.key }}"}`, `[{"key": "a"}]`},
		step{"dataTable", 1.1, `{"operation": "upsert", "dataTableId": "t", "filters": {"conditions": [{"keyName": "key", "keyValue": "a"}]}, ` +
			mapper("", `{"key": "a"}`) + `}`, `[{"id": 1, "key": "a", "status": null}]`}).play(t)
	if got := accesses(b); got != "read idempotent_write idempotent_write" {
		t.Errorf("calls: %s", got)
	}
}

// A row seeded from what a read wants must be found by that read.
func TestWantedRowsAreFound(t *testing.T) {
	condition := func(format string, operators ...string) (list []string) {
		for _, operator := range operators {
			list = append(list, fmt.Sprintf(format, operator))
		}
		return list
	}
	reads := []step{
		sheet(4.7, `"filtersUI": {"values": [{"lookupColumn": "key", "lookupValue": "a"}]}`, ""),
		air(2.1, `"id": "recA"`, ""), page("get", `"pageId": "abc"`, ""),
	}
	for _, c := range condition(`{"keyName": "n", "keyValue": "5", "condition": %q}`, "eq", "neq", "gt", "gte", "lt", "lte", "like", "ilike") {
		filters := `"filters": {"conditions": [` + c + `]}}`
		reads = append(reads, step{"dataTable", 1.1, `{"operation": "get", ` + filters, ""}, step{"supabase", 1, `{"operation": "getAll", ` + filters, ""})
	}
	for _, c := range append(
		condition(`{"key": "Due|date", "date": "2026-05-01", "condition": %q}`, "equals", "before", "on_or_after", "past_week", "is_empty", "is_not_empty"),
		condition(`{"key": "Tags|multi_select", "multiSelectValue": "a", "condition": %q}`, "contains", "does_not_contain")...) {
		reads = append(reads, page("getAll", `"filterType": "manual", "filters": {"conditions": [`+c+`]}`, ""))
	}
	for _, read := range reads {
		want := newScene(t, `{}`, nil, read).play(t).Calls[0].State.Call.Wants[0]
		read.output = `[{"error": "-"}]`
		b := newScene(t, `{}`, map[string]string{want.Table: "[" + want.Cells.JSON() + "]"}, read).play(t)
		if runs := b.End.Runs(); !t.Failed() && runs[1].Output[0][0].Lineage.Row != want.Table+"#1" {
			t.Errorf("%s: the item does not stand for its row", read.parameters)
		}
	}
}
