package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.Base+"airtable", buildAirtable) }

var (
	airtableService = service{host: "airtable", durationMs: 400, refusable: true}
	airtables       = &family{
		prefix: "airtable:", shortType: "airtable",
		locators: func(n *workflow.Node, get func(...string) value.Value) (base, table value.Value) {
			if n.ShortType() == "airtableTrigger" {
				return get("baseId"), get("tableId")
			}
			return get("base").Or(get("application")), get("table")
		},
		id: func(given string, isBase bool) string {
			if isBase {
				return between(given, "airtable.com/")
			}
			if strings.Contains(given, "/tbl") {
				return "tbl" + between(given, "/tbl")
			}
			return given
		},
		isReal: func(id string) bool { return len(id) == 17 && strings.HasPrefix(id, "app") },
	}
)

// airtable is one Airtable node.
type airtable struct {
	namer
	version  float64
	standIns value.Value
}

func buildAirtable(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	if n.Parameters.Get("resource").StrOr("record") != "record" {
		return node.BuildFallback(w, n)
	}
	a := airtable{airtables.namer(w, n), n.Version, standIns(n.Parameters)}
	access, run := node.IdempotentWrite, a.update
	name := n.Parameters.Get("operation").StrOr("get")
	switch name {
	case "get", "read":
		access, run = node.Read, a.get
	case "search", "list":
		access, run = node.Read, a.search
	case "create", "append":
		access, run = node.Write, a.create
	case "upsert":
		run = a.upsert
	case "deleteRecord", "delete":
		run = a.delete
	case "update":
	default:
		return node.BuildFallback(w, n)
	}
	if n.Version >= 2 && name != "get" && name != "deleteRecord" {
		run = withErrorObject(run)
	}
	return model(access, a.static(), eachItem(run)), nil
}

// withErrorObject gives a node that is set to go on the error item of version 2.
func withErrorObject(run operation) operation {
	return func(p *parameters) ([]item.Item, error) {
		items, err := run(p)
		if err == nil || !node.Continues(p.c, err) {
			return items, err
		}
		message := one("message", value.String(err.Error()))
		return single(p, message.With("error", message), nil)
	}
}

func (a airtable) at(p *parameters) records {
	// The first item chooses the table for all.
	chooser := parametersAt(p.c, 0)
	name := a.name(chooser)
	p.err = cmp.Or(p.err, chooser.err)
	r := airtableService.at(p, name)
	r.standIns = a.standIns
	r.view = func(row table.Row) value.Value {
		own := value.Object(value.M("id", value.String(fmt.Sprintf("rec%014d", rowID(name, row)))), value.M("createdTime", longAgo))
		// An initial row may be given in the API's shape, with its cells under "fields".
		return value.Assign(own, row.Cells.Get("fields"), row.Cells.Without("fields"))
	}
	return r
}

// nested is a record as the API gives it, with empty cells left out.
func nested(cells value.Value) value.Value {
	fields := keep(cells.Without("id", "createdTime"), func(_ string, v value.Value) bool { return !blank(v) && (!v.IsBool() || v.Truthy()) })
	return value.Object(value.M("id", cells.Get("id")), value.M("createdTime", cells.Get("createdTime")), value.M("fields", fields))
}

// found is a record as a read outputs it.
func (a airtable) found(cells value.Value) value.Value {
	record := nested(cells)
	if a.version < 2 || a.version >= 2.2 {
		return record
	}
	return value.Assign(record.Without("fields"), record.Get("fields"))
}

func (a airtable) get(p *parameters) ([]item.Item, error) {
	r, id := a.at(p), value.String(p.text("id"))
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.findOne(equals("id", id))
	return r.shaped(rows, a.found), err
}

func (a airtable) search(p *parameters) ([]item.Item, error) {
	if a.version < 2.1 && p.item > 0 {
		return nil, nil
	}
	r, options, limit := a.at(p), p.get("options").Or(p.get("additionalOptions")), p.limit(true, 100)
	formula := text(p.get("filterByFormula").Or(options.Get("filterByFormula")))
	var keys []sortKey
	for _, key := range p.get("sort").Or(options.Get("sort")).Get("property").Elems() {
		keys = append(keys, sortKey{text(key.Get("field")), key.Get("direction").Str() == "desc"})
	}
	if p.err != nil {
		return nil, p.err
	}
	shape := a.found
	if columns := texts(options.Get("fields")); len(columns) > 0 {
		columns = append(columns, "id", "createdTime")
		shape = func(cells value.Value) value.Value {
			return a.found(keep(cells, func(column string, _ value.Value) bool { return slices.Contains(columns, column) }))
		}
	}
	// A view has a filter of its own, which the export does not show.
	view := text(options.Get("view", "cachedResultName").Or(located(options.Get("view"))))
	f, ok := parseFormula(formula, p.c.Now())
	if !ok || view != "" && view != "Grid view" {
		return r.opaque(value.Object(value.M("formula", value.String(formula)), value.M("view", value.String(view))), limit, shape)
	}
	rows, err := r.find(f)
	return r.shaped(first(r.sorted(rows, keys), limit), shape), err
}

// fields reads what the node writes for one item.
func (a airtable) fields(p *parameters) value.Value {
	ignored := texts(p.get("options", "ignoreFields"))
	if a.version >= 2 {
		return defined(p.mapped().Without(ignored...))
	}
	if p.get("addAllFields").Or(p.get("updateAllFields")).Or(value.True).Truthy() {
		return p.input().Without(append(ignored, "id")...)
	}
	columns := texts(p.get("fields"))
	return keep(p.input(), func(column string, _ value.Value) bool { return slices.Contains(columns, column) })
}

func (a airtable) create(p *parameters) ([]item.Item, error) {
	r, fields := a.at(p), a.fields(p)
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.insert(created(p), fields.Without("id"))
	return r.shaped(rows, nested), err
}

func created(p *parameters) value.Value { return one("createdTime", timestamp(p.c.Now())) }

// matching returns the filter of an update or upsert, and the id if that is what it matches on.
func (a airtable) matching(p *parameters, fields value.Value) (f filter, id value.Value) {
	if a.version < 2 {
		return f, value.String(p.text("id"))
	}
	columns := texts(p.get("columns", "matchingColumns"))
	if slices.Contains(columns, "id") {
		return f, value.String(text(fields.Get("id")))
	}
	var filters []filter
	for _, column := range columns {
		filters = append(filters, equals(column, fields.Get(column)))
	}
	return allOf(filters...), value.Undefined
}

// update finds its records in one request, unless it has their id, and writes in another.
func (a airtable) update(p *parameters) ([]item.Item, error) {
	r, fields, all := a.at(p), a.fields(p), p.get("options", "updateAllMatches").Truthy()
	f, id := a.matching(p, fields)
	if p.err != nil {
		return nil, p.err
	}
	if id.Defined() {
		rows, err := r.updateByID("id", id, fields.Without("id"))
		return r.shaped(r.owned(rows), nested), err
	}
	rows, err := r.find(f)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, node.Failf("No record has the values to match on")
	}
	if !all {
		rows = rows[:1]
	}
	ids := make([]filter, len(rows))
	for i, row := range rows {
		ids[i] = equals("id", r.cells(row).Get("id"))
	}
	byID := anyOf(ids...)
	byID.want = f.want
	rows, err = r.update(byID, fields.Without("id"))
	return r.shaped(r.owned(rows), nested), err
}

// upsert is one request: Airtable itself finds or creates the record.
func (a airtable) upsert(p *parameters) ([]item.Item, error) {
	r, fields := a.at(p), a.fields(p)
	f, id := a.matching(p, fields)
	switch {
	case p.err != nil:
		return nil, p.err
	case id.Defined() && blank(id):
		return a.create(p)
	case id.Defined():
		return a.update(p)
	case f.want.Len() == 0:
		// With nothing to match on, there is no telling which record is meant.
		return a.create(p)
	}
	rows, err := r.upsert("upsert", f, fields.Without("id"), created(p))
	return r.shaped(r.owned(rows), nested), err
}

func (a airtable) delete(p *parameters) ([]item.Item, error) {
	r, id := a.at(p), value.String(p.text("id"))
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.remove(equals("id", id))
	if err == nil && len(rows) == 0 {
		err = errNotFound
	}
	return single(p, value.Object(value.M("deleted", value.True), value.M("id", id)), err)
}
