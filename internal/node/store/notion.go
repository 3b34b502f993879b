package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/table"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

func init() { node.Register(node.Base+"notion", buildNotion) }

// notionTable holds the pages of all databases, because a node finds a page by
// its id alone. A page's cells are named as the node's simplified output names
// them, and the cell "database" says where it is.
const notionTable = "notion:pages"

var (
	notionService = service{host: "notion", durationMs: 700, refusable: true}
	databases     = &family{
		shortType: "notion",
		locators: func(_ *workflow.Node, get func(...string) value.Value) (_, database value.Value) {
			return value.Undefined, get("dataSourceId").Or(get("databaseId"))
		},
		id: func(given string, _ bool) string { return notionID(given) },
	}
)

// notionID returns the 32 digits of an id or a URL, and any other text as it is.
func notionID(given string) string {
	path, _, _ := strings.Cut(strings.ReplaceAll(given, "-", ""), "?")
	if len(path) >= 32 && strings.Trim(path[len(path)-32:], "0123456789abcdef") == "" {
		return path[len(path)-32:]
	}
	return given
}

// pageProperty is a column of a database, as in the key "Due date|date".
type pageProperty struct{ name, kind string }

func propertyOf(key value.Value) pageProperty {
	if i := strings.LastIndexByte(key.Str(), '|'); i >= 0 {
		return pageProperty{key.Str()[:i], key.Str()[i+1:]}
	}
	return pageProperty{name: key.Str()}
}

func (p pageProperty) cell() string {
	switch p.kind {
	case "title":
		return "name"
	case "created_time", "last_edited_time":
		return p.kind
	}
	return p.simplified()
}

// simplified returns the property's name in snake case, with a prefix.
func (p pageProperty) simplified() string {
	name, letters := []rune("property"), []rune(p.name)
	isWord := func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	for i, r := range letters {
		if !isWord(r) {
			continue
		}
		if i == 0 || !isWord(letters[i-1]) || unicode.IsUpper(r) && (!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			name = append(name, '_')
		}
		name = append(name, unicode.ToLower(r))
	}
	return string(name)
}

// notion is one Notion node.
type notion struct {
	namer
	version float64
	// properties are all that the workflow's nodes name.
	properties []pageProperty
}

var namedProperties survey[[]pageProperty]

func propertiesOf(w *workflow.Workflow) []pageProperty {
	var properties []pageProperty
	listed := map[pageProperty]bool{}
	for _, n := range w.Nodes {
		for _, entry := range slices.Concat(n.Parameters.Get("propertiesUi", "propertyValues").Elems(), n.Parameters.Get("filters", "conditions").Elems()) {
			if property := propertyOf(entry.Get("key")); property.kind != "" && !listed[property] {
				listed[property], properties = true, append(properties, property)
			}
		}
	}
	return properties
}

func buildNotion(w *workflow.Workflow, n *workflow.Node) (node.Model, error) {
	d := notion{databases.namer(w, n), n.Version, namedProperties.of(w, propertiesOf)}
	switch n.Parameters.Get("resource").StrOr("page") + "/" + n.Parameters.Get("operation").StrOr("create") {
	case "databasePage/create":
		return model(node.Write, notionTable, eachItem(d.create)), nil
	case "databasePage/get":
		return model(node.Read, notionTable, eachItem(d.get)), nil
	case "databasePage/getAll":
		return model(node.Read, notionTable, eachItem(d.query)), nil
	case "databasePage/update", "page/archive":
		return model(node.IdempotentWrite, notionTable, eachItem(d.update)), nil
	}
	return node.BuildFallback(w, n)
}

func (notion) at(p *parameters) records {
	r := notionService.at(p, notionTable)
	r.view = func(row table.Row) value.Value {
		id := text(row.Cells.Get("id"))
		if id == "" {
			id = fmt.Sprintf("00000000-0000-4000-8000-%012d", row.Number)
		}
		return value.Assign(value.Object(
			value.M("id", value.String(id)), value.M("name", value.String("")),
			value.M("url", value.String("https://www.notion.so/"+notionID(id))),
			value.M("created_time", longAgo), value.M("last_edited_time", row.Cells.Get("created_time").Or(longAgo)),
		), row.Cells)
	}
	return r
}

// shape returns how the node outputs a page.
func (d notion) shape(p *parameters) func(cells value.Value) value.Value {
	simple := p.get("simple").Or(value.True).Truthy()
	return func(cells value.Value) value.Value {
		var properties value.Builder
		for _, property := range d.properties {
			switch v := cells.Get(property.cell()); {
			case !v.Defined():
			case !simple:
				properties.Set(property.name, value.Object(value.M("type", value.String(property.kind)), value.M(property.kind, property.full(v))))
			case d.version < 2:
				properties.Set(property.name, v)
			default:
				properties.Set(property.simplified(), v)
			}
		}
		if simple {
			return value.Assign(cells.Without("database", "archived", "created_time", "last_edited_time"), properties.Value())
		}
		page := keep(cells, func(name string, _ value.Value) bool {
			return name != "database" && !strings.HasPrefix(name, "property_")
		})
		return field.Merger{}.Merge(page, value.Object(value.M("object", value.String("page")), value.M("properties", properties.Value())))
	}
}

// full returns a cell as the API gives it.
func (p pageProperty) full(v value.Value) value.Value {
	switch p.kind {
	case "title", "rich_text":
		if blank(v) {
			return value.EmptyArray
		}
		return value.Array(value.Object(value.M("type", value.String("text")), value.M("text", one("content", v)), value.M("plain_text", v)))
	case "select", "status":
		if blank(v) {
			return value.Null
		}
		return one("name", v)
	case "multi_select", "relation", "people":
		key := "id"
		if p.kind == "multi_select" {
			key = "name"
		}
		var list []value.Value
		for _, elem := range v.Elems() {
			list = append(list, one(key, elem))
		}
		return value.Array(list...)
	}
	return v
}

// valueFields names the parameter that holds each kind of value, where it is
// not the kind followed by "Value".
var valueFields = map[string][]string{
	"title": {"title", "titleValue"}, "rich_text": {"textContent"}, "date": {"date", "dateStart"},
	"phone_number": {"phoneValue", "phoneNumberValue"}, "multi_select": {"multiSelectValue"},
	"created_time": {"createdTimeValue"}, "last_edited_time": {"lastEditedTime", "lastEditedTimeValue"},
}

// given returns the value in a property's entry or condition. Version 3 shares
// one parameter among several kinds.
func (p pageProperty) given(entry value.Value) value.Value {
	v := entry.Get(p.kind + "Value")
	for _, name := range []string{"optionValue", "richTextValue", "dateValue"} {
		v = v.Or(entry.Get(name))
	}
	for _, name := range valueFields[p.kind] {
		v = v.Or(entry.Get(name))
	}
	switch p.kind {
	case "checkbox":
		return value.Bool(v.Truthy())
	case "number":
		return numeric(v.Or(value.Int(0)))
	}
	return v.Or(value.String(""))
}

// cells reads the properties that the node writes.
func (notion) cells(p *parameters) value.Value {
	var b value.Builder
	if title := p.text("title"); title != "" {
		b.Set("name", value.String(title))
	}
	for _, entry := range p.get("propertiesUi", "propertyValues").Elems() {
		property := propertyOf(entry.Get("key"))
		v := property.given(entry)
		switch property.kind {
		case "rich_text":
			joined := text(v)
			for _, part := range entry.Get("text", "text").Elems() {
				joined += text(part.Get("text"))
			}
			v = value.String(joined)
		case "multi_select", "relation", "people":
			var list []value.Value
			for _, name := range field.Names(strings.Join(texts(v), ",")) {
				list = append(list, value.String(name))
			}
			v = value.Array(list...)
		case "files":
			var list []value.Value
			for _, file := range entry.Get("fileUrls", "fileUrl").Elems() {
				list = append(list, orBlank(file, "url").Or(value.Null))
			}
			v = value.Array(list...)
		case "date":
			v = dateCell(v, entry.Get("dateEnd").Or(value.Null))
		}
		b.Set(property.cell(), v)
	}
	return b.Value()
}

func dateCell(start, end value.Value) value.Value {
	if blank(start) {
		return value.Null
	}
	return value.Object(value.M("start", start), value.M("end", end), value.M("time_zone", value.Null))
}

func (d notion) create(p *parameters) ([]item.Item, error) {
	r, cells, shape := d.at(p), value.Assign(one("database", value.String(d.name(p))), d.cells(p)), d.shape(p)
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.insert(one("created_time", timestamp(p.c.Now())), cells)
	return r.shaped(rows, shape), err
}

func page(p *parameters) filter {
	given := p.text("pageId")
	if given == "" {
		p.fail("The node has no page id")
	}
	id := notionID(given)
	return where("id", value.String(given), func(cell value.Value) bool { return notionID(text(cell)) == id })
}

func (d notion) get(p *parameters) ([]item.Item, error) {
	r, f, shape := d.at(p), page(p), d.shape(p)
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.findOne(f)
	return r.shaped(rows, shape), err
}

// update takes a page that the table does not hold to exist, as updateByID does.
func (d notion) update(p *parameters) ([]item.Item, error) {
	r, f, changes, shape := d.at(p), page(p), d.cells(p), d.shape(p)
	if p.text("operation") == "archive" {
		changes = one("archived", value.True)
	}
	if p.err != nil {
		return nil, p.err
	}
	rows, err := r.upsert("update", f, changes, f.want)
	return r.shaped(r.owned(rows), shape), err
}

func (d notion) query(p *parameters) ([]item.Item, error) {
	r, shape, limit := d.at(p), d.shape(p), p.limit(false, 50)
	database := equals("database", value.String(d.name(p)))
	f, source, ok := notionFilter(p)
	var keys []sortKey
	for _, key := range p.get("options", "sort", "sortValue").Elems() {
		property := propertyOf(key.Get("key"))
		keys = append(keys, sortKey{pageProperty{property.name, cmp.Or(property.kind, property.name)}.cell(), key.Get("direction").Str() == "descending"})
	}
	if p.err != nil {
		return nil, p.err
	}
	r.standIns = one("name", value.String("stored page"))
	if !ok {
		return r.opaque(source, limit, shape)
	}
	rows, err := r.find(allOf(database, where("archived", value.Undefined, func(cell value.Value) bool { return !cell.Truthy() }), f))
	return r.shaped(first(r.sorted(rows, keys), limit), shape), err
}
