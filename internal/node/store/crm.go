package store

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/catalog"
	"retryproof/internal/node/field"
	"retryproof/internal/table"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// crmTypes lists the apps in which a workflow looks a record up before it
// creates one. Their operations, classes and answers come from the catalog.
var crmTypes = []string{
	"activeCampaign", "affinity", "agileCrm", "copper", "freshdesk", "freshworksCrm", "googleContacts", "helpScout",
	"highLevel", "hubspot", "intercom", "invoiceNinja", "jira", "keap", "mautic", "microsoftDynamicsCrm", "odoo",
	"pipedrive", "quickbooks", "salesforce", "salesmate", "stripe", "wooCommerce", "xero", "zendesk", "zohoCrm",
}

func init() {
	for _, shortType := range crmTypes {
		node.Register(node.Base+shortType, buildCRM)
	}
}

// role is a node's part in looking up and creating.
type role uint8

const (
	noRole role = iota
	searches
	creates
)

// crm is a node that searches for, or creates, one kind of an app's records.
type crm struct {
	service
	op       catalog.Operation
	role     role
	resource string
	criteria []criterion
	// anyTerm is set if one matching term is enough.
	anyTerm bool
	sample  value.Value
}

// criterion is a parameter that puts values of the run into a search.
type criterion struct {
	path []string
	// around is the text before, between and after its expressions.
	around []string
}

var (
	expressionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{.*?\}\}`) })
	fromPattern       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bfrom\s+(\w+)`) })
	// notCriteria are parameters that say how much to return, or in which account.
	notCriteria = []string{"limit", "returnAll", "properties", "fields", "organizationId", "locationId"}
)

func describeCRM(n *workflow.Node) crm {
	op, known := catalog.Lookup(n)
	d := crm{service: service{host: n.ShortType(), durationMs: op.DurationMs, refusable: true}, op: op, resource: op.Resource}
	switch {
	case !known || n.Disabled:
	case op.Name == "create" || op.Name == "upsert":
		// A provider's idempotency key is the catalog's to model.
		if op.Key == nil || !n.Parameters.Get(op.Key...).Truthy() {
			d.role = creates
		}
	case op.Access == node.Read && slices.Contains([]string{"getAll", "search", "searchByDomain", "lookup", "query"}, op.Name):
		if d.criteria = criteriaOf(n.Parameters, nil); len(d.criteria) > 0 {
			d.role = searches
		}
		if from := fromPattern().FindStringSubmatch(n.Parameters.Get("query").Str()); op.Resource == "search" && from != nil {
			d.resource = strings.ToLower(from[1])
		}
		d.anyTerm = strings.Contains(strings.ToUpper(n.Parameters.JSON()), " OR ") || n.Parameters.Get("filterGroupsUi", "filterGroupsValues").Len() > 1
	}
	return d
}

func criteriaOf(v value.Value, path []string) []criterion {
	if isComputed(v) {
		return []criterion{{slices.Clone(path), expressionPattern().Split(v.Str()[1:], -1)}}
	}
	var found []criterion
	for key, member := range field.Spread(v).Members() {
		if !slices.Contains(notCriteria, key) {
			found = append(found, criteriaOf(member, append(path, key))...)
		}
	}
	return found
}

// part is a role that some node plays on a table.
type part struct {
	table string
	role  role
}

var playedParts survey[map[part]bool]

func partsOf(w *workflow.Workflow) map[part]bool {
	parts := map[part]bool{}
	for _, n := range w.Nodes {
		if slices.Contains(crmTypes, strings.TrimPrefix(n.Type, node.Base)) {
			d := describeCRM(n)
			parts[part{d.table(), d.role}] = true
		}
	}
	return parts
}

// buildCRM makes a store of a resource only where the workflow both searches
// for it and creates it. Everything else stays a plain call.
func buildCRM(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	d, parts := describeCRM(n), playedParts.of(w, partsOf)
	if d.role == noRole || !parts[part{d.table(), searches}] || !parts[part{d.table(), creates}] {
		return node.BuildFallback(w, n)
	}
	if d.sample = d.op.Sample(); d.sample.IsArray() {
		d.sample = d.sample.At(0)
	}
	run := d.search
	if d.role == creates {
		run = d.create
	}
	m := model(d.op.Access, d.table(), eachItem(run))
	m.Harm = d.op.Harm
	return m, nil
}

func (d crm) table() string { return d.host + ":" + d.resource }

// terms returns the values that a search's expressions gave. Whatever the app's
// query language, they are what tells one event's search from another's. Dates
// are left out, as they bound a range.
func (d crm) terms(parameters value.Value) []string {
	var terms []string
	for _, c := range d.criteria {
		v := parameters
		for _, key := range c.path {
			v = field.Spread(v).Get(key)
		}
		rest := strings.TrimSuffix(strings.TrimPrefix(text(v), c.around[0]), c.around[len(c.around)-1])
		for i := 1; i < len(c.around); i++ {
			term := rest
			if i < len(c.around)-1 {
				term, rest, _ = strings.Cut(rest, c.around[i])
			}
			if term = strings.TrimSpace(term); term != "" && !isDate(term) {
				terms = append(terms, term)
			}
		}
	}
	return terms
}

// isDate is stricter than JavaScript, which reads an id such as "order-1002" as a year.
func isDate(term string) bool {
	_, parses := parseTime(term)
	return parses && strings.ContainsAny(term[:1], "0123456789") && len(term) >= len("1/1/2026")
}

// mentions reports whether a text holds a term as a whole word or phrase.
func mentions(whole, term string) bool {
	whole, term = strings.ToLower(whole), strings.ToLower(term)
	isWord := func(i int) bool {
		return i >= 0 && i < len(whole) && (whole[i] >= '0' && whole[i] <= '9' || whole[i] >= 'a' && whole[i] <= 'z')
	}
	at := strings.Index(whole, term)
	return at >= 0 && !isWord(at-1) && !isWord(at+len(term))
}

func (d crm) search(p *parameters) ([]item.Item, error) {
	var filters []filter
	for i, term := range d.terms(p.get()) {
		filters = append(filters, filter{want: one("term"+strconv.Itoa(i+1), value.String(term)), match: func(cells value.Value) bool {
			return slices.ContainsFunc(field.Values(cells), func(cell value.Value) bool { return mentions(text(cell), term) })
		}})
	}
	r, f, limit := d.at(p, d.table()), combined(!d.anyTerm, filters), p.limit(false, 0)
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.rows(request{operation: d.op.Resource + "/" + d.op.Name, access: node.Read, wants: &f}, func(tx *table.Tx) []table.Row {
		rows := r.scan(tx, f)
		if slices.ContainsFunc(rows, func(row table.Row) bool { return row.Seed == "" }) {
			tx.Assume(table.Assumption{
				ID:   "search:" + r.table,
				Text: "A search in " + d.host + " at once finds the " + d.resource + " that was created with the value searched for.",
			})
		}
		return rows
	})
	return d.items(r, first(rows, limit)), err
}

func (d crm) create(p *parameters) ([]item.Item, error) {
	r, parameters := d.at(p, d.table()), p.get()
	if p.err != nil {
		return nil, p.err
	}
	cells := field.Flatten(parameters.Without("resource", "operation", "authentication"))
	var target []filter
	for _, name := range d.op.Target {
		if v := cells.Get(name); !blank(v) {
			target = append(target, equals(name, v))
		}
	}
	if len(target) == 0 {
		target = []filter{{match: func(other value.Value) bool { return value.Equal(other, cells) }}}
	}
	rows, err := r.rows(request{operation: d.op.Resource + "/" + d.op.Name, access: d.op.Access, body: parameters}, func(tx *table.Tx) []table.Row {
		if d.op.Access == node.IdempotentWrite {
			return r.put(tx, allOf(target...), cells, value.Undefined)[:1]
		}
		return []table.Row{tx.Insert(r.table, cells)}
	})
	return d.items(r, r.owned(rows)), err
}

// items returns rows in the shape of the catalog's answer, with their own ids
// and with the values written wherever a field has the same name.
func (d crm) items(r records, rows []table.Row) []item.Item {
	items := make([]item.Item, len(rows))
	for i, row := range rows {
		id := strconv.FormatUint(rowID(r.table, row), 10)
		written := map[string]value.Value{}
		for path, v := range row.Cells.Members() {
			written[plainName(path[strings.LastIndexByte(path, '.')+1:])] = v
		}
		json := overlay(d.sample.MapStrings(func(s string) string { return strings.ReplaceAll(s, node.Unique, id) }), written)
		json = mapMembers(json, func(name string, v value.Value) value.Value {
			if name = plainName(name); name != "id" && name != "vid" && name != plainName(d.resource)+"id" {
				return v
			} else if v.IsNumber() {
				return numeric(value.String(id))
			}
			return value.String(id)
		})
		if row.Seed != "" {
			json = field.Merger{}.Merge(json, row.Cells)
		}
		items[i] = item.From(r.item, json)
		items[i].Row = row.Seed
	}
	return items
}

func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func overlay(shape value.Value, written map[string]value.Value) value.Value {
	return mapMembers(shape, func(name string, v value.Value) value.Value {
		switch {
		case v.IsObject():
			return overlay(v, written)
		case v.IsArray():
			return v
		}
		return written[plainName(name)].Or(v)
	})
}
