package propose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/propose/shape"
	"retryproof/internal/propose/symbolic"
	"retryproof/internal/value"
)

// cover lists every write on a path, as a guard or as an effect with both invariants.
func cover(c *contract.Contract, program *engine.Program, roles []contract.Role) {
	for _, site := range program.Reachable(program.Triggers()...) {
		if program.Writes(site) {
			c.AddEffect(site.Name, cmp.Or(site.Model.Harm, node.Record), roles[site.Index])
		}
	}
}

// assignRoles finds the guards, and the nodes that recognise an event seen
// before. In doubt a write is an effect, since nothing is checked of a guard.
func assignRoles(program *engine.Program, graph *symbolic.Graph) (roles []contract.Role, recognises []bool) {
	roles, recognises = make([]contract.Role, len(program.Sites)), make([]bool, len(program.Sites))
	bookkeeping := make([]bool, len(program.Sites))
	for _, site := range graph.Order {
		bookkeeping[site.Index] = program.Writes(site) && isBookkeeping(site)
	}
	certain := func(s *engine.Site) bool { return program.Writes(s) && !bookkeeping[s.Index] }
	for _, site := range graph.Order {
		recognises[site.Index] = strings.Contains(site.Node.Parameters.Get("jsCode").Str(), "getWorkflowStaticData")
	}
	for _, write := range graph.Order {
		if write.Model.Kind != node.KindStore || !program.Writes(write) {
			continue
		}
		for _, reader := range graph.Order {
			if !decides(reader, write) || reader != write && !graph.Leads(reader, func(s *engine.Site) bool { return s == write }) {
				continue
			}
			recognises[reader.Index] = recognises[reader.Index] || inserts(write) && (reader != write || bookkeeping[write.Index])
			if bookkeeping[write.Index] && graph.Leads(reader, certain) {
				roles[write.Index] = contract.Guard
			}
		}
		if write.Node.ShortType() == "removeDuplicates" || strings.HasSuffix(write.Model.Table, ":(tables)") {
			roles[write.Index] = contract.Guard
		}
	}
	return roles, recognises
}

// inserts reports whether a store write can add a row.
func inserts(site *engine.Site) bool {
	operation := site.Node.Parameters.Get("operation").Str()
	if query := site.Node.Parameters.Get("query").Str(); query != "" {
		return strings.Contains(strings.ToLower(query), "insert")
	}
	return operation != "update" && !strings.HasPrefix(operation, "delete")
}

// decides reports whether what a node finds in the table that write changes can decide what follows it.
func decides(reader, write *engine.Site) bool {
	if reader.Model.Kind != node.KindStore || reader.Model.Table != write.Model.Table || reader.Model.Table == "" && reader != write {
		return false
	}
	p := reader.Node.Parameters
	query := strings.ToLower(p.Get("query").Str())
	return !reader.Model.Access.Writes() || shape.Among(p.Get("operation").Str(), "incr pop removeItemsSeenInPreviousExecutions") ||
		p.Get("options", "skipOnConflict").Truthy() || strings.Contains(query, "returning") || strings.Contains(query, "conflict") || strings.Contains(query, "ignore") ||
		reader.Node.ShortType() == "dataTable" && p.Get("operation").Str() == "update" ||
		shape.Mentions(reader.Model.Table, claimWords)
}

const (
	claimWords       = "claim claims seen processed dedupe dedup deduplication idempotency lock locks handled"
	bookkeepingWords = "id key hash status state stage at time timestamp date processed sent done seen count attempts tries " +
		"row number notified reminded posted published completed flag expires until"
)

// isBookkeeping reports whether a store write is a claim, mark, release or counter, and not business data.
func isBookkeeping(site *engine.Site) bool {
	p := site.Node.Parameters
	switch {
	case site.Model.Kind != node.KindStore:
		return false
	case site.Node.ShortType() == "redis":
		return !shape.Among(p.Get("operation").Str(), "push publish")
	case shape.Mentions(site.Model.Table, claimWords):
		return true
	case strings.HasPrefix(strings.ToLower(strings.TrimLeft(p.Get("query").Str(), "= \n")), "delete") || strings.HasPrefix(p.Get("operation").Str(), "delete"):
		return true
	}
	columns := writtenColumns(p)
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column string) bool {
		words := call.Words(column)
		return len(words) == 0 || !shape.Among(words[len(words)-1], bookkeepingWords)
	})
}

var (
	insertedColumns = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)\binsert\s+(?:ignore\s+)?into\s+[^\s(]+\s*\(([^)]*)\)`)
	})
	updatedColumns = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?is)\bset\s(.*?)(?:\bwhere\b|\breturning\b|$)`) })
	assignedColumn = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+)["` + "`" + `]?\s*=`) })
)

// writtenColumns returns the columns that a node's parameters set, less those by which it finds the row.
func writtenColumns(p value.Value) []string {
	var columns []string
	matching := p.Get("columns", "matchingColumns").Elems()
	if p.Get("columns", "mappingMode").Str() != "autoMapInputData" {
		for name := range p.Get("columns", "value").Members() {
			if !slices.ContainsFunc(matching, func(v value.Value) bool { return v.Str() == name }) || p.Get("operation").Str() != "update" {
				columns = append(columns, name)
			}
		}
	}
	for _, field := range slices.Concat(p.Get("fieldsUi", "fieldValues").Elems(), p.Get("propertiesUi", "propertyValues").Elems()) {
		name, _, _ := strings.Cut(cmp.Or(field.Get("fieldId").Str(), field.Get("key").Str()), "|")
		columns = append(columns, name)
	}
	query := p.Get("query").Str()
	for _, insert := range insertedColumns().FindAllStringSubmatch(query, -1) {
		columns = append(columns, strings.Split(insert[1], ",")...)
	}
	for _, update := range updatedColumns().FindAllStringSubmatch(query, -1) {
		for _, assignment := range assignedColumn().FindAllStringSubmatch(update[1], -1) {
			columns = append(columns, assignment[1])
		}
	}
	return columns
}
