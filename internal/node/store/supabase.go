package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.Base+"supabase", buildSupabase) }

var supabase = service{host: "supabase", durationMs: 150, refusable: true}

func buildSupabase(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	name := ""
	if !isComputed(n.Parameters.Get("tableId")) && !isComputed(n.Parameters.Get("schema")) {
		name = supabaseName(n.Parameters.Get)
	}
	switch n.Parameters.Get("operation").StrOr("create") {
	case "create":
		return model(node.Write, name, asWhole(supabaseCreate, func(c node.Context, err error) item.Item {
			failed := node.ErrorItem(0, err)
			failed.Pairs = item.PairWithAll(len(c.Input(0)))
			return failed
		})), nil
	case "get", "getAll":
		return model(node.Read, name, eachItem(supabaseGet)), nil
	case "update", "delete":
		return model(node.IdempotentWrite, name, eachItem(supabaseChange)), nil
	}
	return node.BuildFallback(w, n)
}

func supabaseName(get func(...string) value.Value) string {
	name := strings.TrimPrefix(text(located(get("tableId"))), "=")
	if schema := strings.TrimPrefix(text(get("schema")), "="); get("useCustomSchema").Truthy() && schema != "" && schema != "public" {
		name = schema + "." + name
	}
	return "supabase:" + name
}

func supabaseTable(p *parameters) records {
	chooser := parametersAt(p.c, 0)
	r := supabase.at(p, supabaseName(chooser.get))
	p.err = cmp.Or(p.err, chooser.err)
	// Supabase gives a new table these two columns.
	r.view = func(row table.Row) value.Value {
		return value.Assign(value.Object(value.M("id", value.Int(row.Number)), value.M("created_at", longAgo)), row.Cells)
	}
	return r
}

func supabaseRow(p *parameters) value.Value {
	if p.text("dataToSend") == "autoMapInputData" {
		return p.input().Without(texts(p.get("inputsToIgnore"))...)
	}
	return defined(pairs(p.get("fieldsUi", "fieldValues"), "fieldId", "fieldValue"))
}

// supabaseCreate inserts all items in one statement.
func supabaseCreate(c node.Context) (node.Output, error) {
	p := parametersAt(c, 0)
	r, stamp := supabaseTable(p), one("created_at", timestamp(c.Now()))
	r.items = indexes(len(c.Input(0)))
	rows := make([]value.Value, len(r.items))
	for i := range rows {
		each := parametersAt(c, i)
		rows[i] = supabaseRow(each)
		if err := cmp.Or(p.err, each.err); err != nil {
			return nil, err
		}
	}
	result, err := r.do(request{operation: "insert", access: node.Write, body: bodyOf(rows), store: func(tx *table.Tx) (result node.StoreResult, _ error) {
		for _, cells := range rows {
			if conflicts(tx, r, cells) {
				return result, &node.Error{Name: "NodeApiError", Message: "A row with this unique key exists", HTTPCode: "409"}
			}
			result.Rows = append(result.Rows, tx.Insert(r.table, value.Assign(stamp, cells)))
		}
		return result, nil
	}})
	items, _ := r.output(result.Rows, nil)
	for i := range items {
		items[i].Pairs = item.PairWith(i)
	}
	return node.Output{items}, err
}

// conflicts reports whether a new row repeats a key that the contract declares unique.
func conflicts(tx *table.Tx, r records, cells value.Value) bool {
	schema := tx.Schema(r.table)
	return schema != nil && slices.ContainsFunc(schema.Unique, func(columns []string) bool {
		filters := make([]filter, len(columns))
		for i, column := range columns {
			if filters[i] = equals(column, cells.Get(column)); cells.Get(column).Nullish() {
				return false
			}
		}
		return len(r.scan(tx, allOf(filters...))) > 0
	})
}

// restQuery is a PostgREST query.
type restQuery struct {
	filter filter
	keys   []sortKey
	limit  int
	// source is the filter as written, and opaque is set if it cannot be evaluated.
	source value.Value
	opaque bool
}

func supabaseQuery(p *parameters) restQuery {
	operation, q := p.text("operation"), restQuery{filter: everything}
	if kind := p.text("filterType"); operation != "get" && kind == "none" {
		return q
	} else if operation != "get" && kind == "string" {
		source := p.text("filterString")
		for i, parameter := range slices.Backward(p.get("filterStringParameters", "values").Elems()) {
			source = strings.ReplaceAll(source, "$"+strconv.Itoa(i+1), `"`+text(parameter.Get("value"))+`"`)
		}
		return parseRestQuery(source)
	}
	q.source = p.get("filters", "conditions")
	if q.source.Len() == 0 && operation != "getAll" {
		p.fail("This operation needs a condition")
	}
	var filters []filter
	for _, condition := range q.source.Elems() {
		f, ok := restCondition(text(condition.Get("keyName")), condition.Get("condition").StrOr("eq"), orBlank(condition, "keyValue"))
		filters, q.opaque = append(filters, f), q.opaque || !ok
	}
	q.filter = combined(operation == "get" || p.text("matchType") == "allFilters", filters)
	return q
}

func supabaseGet(p *parameters) ([]item.Item, error) {
	r, q := supabaseTable(p), supabaseQuery(p)
	if p.text("operation") == "getAll" {
		q.limit = cmp.Or(q.limit, p.limit(false, 50))
		q.keys = append(q.keys, restOrder(p.text("orderBy"))...)
	}
	if p.err != nil {
		return nil, p.err
	}
	if q.opaque {
		return r.opaque(q.source, q.limit, unchanged)
	}
	rows, err := r.find(q.filter)
	return r.output(first(r.sorted(rows, q.keys), q.limit), err)
}

func supabaseChange(p *parameters) ([]item.Item, error) {
	r, q, changes := supabaseTable(p), supabaseQuery(p), supabaseRow(p)
	switch {
	case p.err != nil:
		return nil, p.err
	case q.opaque:
		return nil, halt.Unsupported("the Supabase filter %s is not modelled", q.source.JSON())
	case p.text("operation") == "delete":
		return r.written(r.remove(q.filter))
	}
	return r.written(r.update(q.filter, changes))
}
