package repair

import (
	"maps"
	"slices"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/script"
	"retryproof/internal/sql"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// The node types that a repair knows by name.
const (
	stickyNoteType = node.Base + "stickyNote"
	respondType    = node.Base + "respondToWebhook"
	webhookType    = node.Base + "webhook"
	requestType    = node.Base + "httpRequest"
	postgresType   = node.Base + "postgres"
	stopType       = node.Base + "stopAndError"
	dataTableType  = node.Base + "dataTable"
)

// AllowedTypes returns the node types that a patch may add. None of them runs
// code or calls a host, and the two stores are confined to the repair's tables.
func AllowedTypes() []string {
	types := []string{postgresType, dataTableType, respondType, stickyNoteType}
	for _, name := range []string{"if", "switch", "filter", "merge", "set", "sort", "splitOut", "noOp", "stopAndError"} {
		types = append(types, node.Base+name)
	}
	return types
}

var (
	addedFields = []string{"id", "name", "type", "typeVersion", "position", "parameters", "executeOnce", "alwaysOutputData", "onError", "notes", "notesInFlow"}
	// outsideWords name a host, or a way to a secret that no workflow text shows.
	outsideWords = []string{"://", "$env", "$vars", "$secrets", "$credentials"}
	// answerFields are the parameters by which a Webhook says when and how it answers.
	answerFields = []string{"responseMode", "responseData"}
)

func checkAdded(object value.Value) (reason string) {
	kind, parameters := object.Get("type").Str(), object.Get("parameters")
	switch {
	case !slices.Contains(AllowedTypes(), kind):
		return "has a type that a repair may not add"
	case slices.ContainsFunc(object.Keys(), func(key string) bool { return !slices.Contains(addedFields, key) }):
		return "carries credentials, or another field that a new node may not have"
	case containsAny(object, outsideWords...):
		return "names a host, or reads variables that may hold secrets"
	case kind == stickyNoteType:
		return ""
	case script.Compile(parameters).NeedsSandbox(), parameters.Get("type").StrOr("simple") != "simple", parameters.Get("mode").Str() == "combineBySql":
		return "runs code: its expressions may only read, compare and join values"
	case kind == respondType && !slices.Contains([]string{"json", "text", "noData"}, parameters.Get("respondWith").Str()):
		return "may answer only with JSON, text or nothing"
	case kind == postgresType:
		return checkQuery(parameters)
	case kind == dataTableType:
		return checkDataTable(parameters)
	}
	return ""
}

func checkQuery(parameters value.Value) (reason string) {
	query := parameters.Get("query").Str()
	if parameters.Get("operation").Str() != "executeQuery" || strings.HasPrefix(query, "=") || strings.Contains(query, "{{") {
		return "must execute a fixed query, with its values as query parameters"
	}
	if err := sql.Confine(query, TablePrefix, false); err != nil {
		return "has a query that is refused: " + err.Error()
	}
	return ""
}

func checkDataTable(parameters value.Value) (reason string) {
	resource, operation := parameters.Get("resource").StrOr("row"), parameters.Get("operation").Str()
	name, locator := parameters.Get("tableName").Str(), parameters.Get("dataTableId")
	switch {
	case resource == "table" && operation == "create":
	case resource == "row" && locator.Get("mode").Str() == "name" && !strings.HasPrefix(operation, "="):
		name = locator.Get("value").Str()
	default:
		return "may only create a table, or work on the rows of one that it names"
	}
	if !strings.HasPrefix(name, TablePrefix) {
		return "uses a table whose name does not begin with " + TablePrefix
	}
	return ""
}

// checkChanged allows an existing node's parameters to change in three ways
// only: its idempotency key, when a Webhook answers, and which node an
// expression reads, if it now reads a new one.
func (v *validator) checkChanged(was, now *workflow.Node, added []string) (reason string) {
	if now.OnError != was.OnError && !v.performs(was) {
		return "changes the error mode"
	}
	if (now.RetryOnFail != was.RetryOnFail || now.MaxTries != was.MaxTries || now.WaitBetweenTriesMs != was.WaitBetweenTriesMs) && !v.performs(was) {
		return "changes the retries"
	}
	before, after := was.Parameters, now.Parameters
	if was.Type == webhookType {
		before, after = before.Without(answerFields...), after.Without(answerFields...)
		if strings.HasPrefix(now.Parameters.Get("responseData").Str()+now.Parameters.Get("responseMode").Str(), "=") {
			return "puts an expression into the answer"
		}
	}
	if place, ok := keyPlaceOf(was); ok && v.performs(was) {
		if key := place.get(after); key.Defined() && !same(key, place.get(before)) {
			if containsAny(key, outsideWords...) || script.Compile(key).NeedsSandbox() {
				return "puts code, a host or a variable into the idempotency key"
			}
			before = place.set(before, key)
		}
	}
	if !sameButForReferences(before, after, added) {
		return "changes the parameters"
	}
	return ""
}

// performs reports whether the node is one of the contract's effects, or makes the calls of one.
func (v *validator) performs(n *workflow.Node) bool {
	return slices.ContainsFunc(v.Contract.Effects, func(e contract.Effect) bool {
		return e.Node == n.Name || slices.Contains(v.performers(e), n)
	})
}

// performers returns the nodes on the main connections by which an effect comes
// about: its own, the agent whose tool it is, or those that call its workflow.
func (v *validator) performers(e contract.Effect) []*workflow.Node {
	if n := v.Workflow.Node(e.Node); n != nil {
		return users(n)
	}
	var callers []*workflow.Node
	if len(v.plays) == 0 {
		return nil
	}
	program := v.plays[0].setting.Program
	for _, site := range program.Sites[:len(v.Workflow.Nodes)] {
		if target := program.Site(e.Node); target != nil && site.Model.SubWorkflow != "" && site.Model.SubWorkflow == target.Workflow().ID {
			callers = append(callers, users(site.Node)...)
		}
	}
	return callers
}

// users returns the node itself or, for a sub-node, the nodes that it is attached to in the end.
func users(n *workflow.Node) []*workflow.Node {
	var roots []*workflow.Node
	for seen, i := []*workflow.Node{n}, 0; i < len(seen); i++ {
		attached := false
		for _, link := range seen[i].Out {
			if attached = attached || link.Type != workflow.Main; link.Type != workflow.Main && !slices.Contains(seen, link.To) {
				seen = append(seen, link.To)
			}
		}
		if !attached {
			roots = append(roots, seen[i])
		}
	}
	return roots
}

// extendContract returns the same plan with the manifest's tables, guards and assumptions.
func (v *validator) extendContract(m Manifest, patched *workflow.Workflow) (*contract.Contract, error) {
	c := *v.Contract
	c.Approval, c.SQL, c.Effects, c.Assumptions = nil, slices.Clone(c.SQL), slices.Clone(c.Effects), slices.Clone(c.Assumptions)
	for _, text := range m.SQL {
		if err := sql.Confine(text, TablePrefix, true); err != nil {
			return nil, refuse(Forbidden, "The manifest's SQL is refused: %v.", err)
		}
		if !slices.Contains(c.SQL, text) {
			c.SQL = append(c.SQL, text)
		}
	}
	for _, assumption := range m.Assumptions {
		if assumption.Denied || !strings.HasPrefix(assumption.ID, "unique:postgres:"+TablePrefix) {
			return nil, refuse(Forbidden, "The manifest adds the assumption %q. A repair may assume only that a key of its own tables is unique.", assumption.ID)
		}
		c.Assumptions = append(c.Assumptions, assumption)
	}
	c.Paths = withDataTables(c.Paths, patched, m.Added)
	guards := v.writers(patched, m.Added)
	if !sameNames(guards, m.Guards) {
		return nil, refuse(WrongManifest, "The manifest's guards must be exactly the new nodes that write: %q.", guards)
	}
	for _, name := range guards {
		c.AddEffect(name, node.Record, contract.Guard)
	}
	return &c, nil
}

// withDataTables lets the data tables that new nodes make sure of exist from the
// start, as set-up SQL does for PostgreSQL. Otherwise all events would meet in creating them.
func withDataTables(paths []contract.Path, patched *workflow.Workflow, added []string) []contract.Path {
	const tableList = "datatable:(tables)"
	paths = slices.Clone(paths)
	for _, name := range added {
		n := patched.Node(name)
		if n.Type != dataTableType || !n.Parameters.Get("options", "createIfNotExists").Truthy() {
			continue
		}
		row := fields("id", n.Parameters.Get("tableName"), "name", n.Parameters.Get("tableName"))
		for i := range paths {
			if listed := paths[i].Rows[tableList]; !slices.ContainsFunc(listed, func(other value.Value) bool { return same(other, row) }) {
				rows := map[string][]value.Value{}
				maps.Copy(rows, paths[i].Rows)
				rows[tableList], paths[i].Rows = append(slices.Clip(listed), row), rows
			}
		}
	}
	return paths
}

func (v *validator) writers(w *workflow.Workflow, among []string) []string {
	program := engine.Compile(w, v.Engine)
	defer program.Close()
	return slices.DeleteFunc(slices.Clone(among), func(name string) bool { return !program.Writes(program.Site(name)) })
}

func containsAny(v value.Value, words ...string) (found bool) {
	v.MapStrings(func(text string) string {
		found = found || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
		return text
	})
	return found
}

func holdsStandIn(v value.Value) bool { return containsAny(v, "REDACTED_SECRET_") }
