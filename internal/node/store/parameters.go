package store

import (
	"strings"

	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// parameters reads the parameters of one input item. It keeps the first failure,
// so that an operation reads all that it needs and checks once.
type parameters struct {
	c    node.Context
	item int
	err  error
}

func parametersAt(c node.Context, item int) *parameters { return &parameters{c: c, item: item} }

func (p *parameters) get(path ...string) value.Value {
	if p.err != nil {
		return value.Undefined
	}
	v, err := p.c.Param(p.item, path...)
	p.err = err
	return v
}

// text reads a parameter, or the value of a resource locator, as a string.
func (p *parameters) text(path ...string) string { return text(located(p.get(path...))) }

// input returns the JSON of the item.
func (p *parameters) input() value.Value {
	if items := p.c.Input(0); p.item < len(items) {
		return items[p.item].JSON
	}
	return value.EmptyObject
}

// limit reads the usual pair of Return All and Limit. It returns 0 for all.
func (p *parameters) limit(allByDefault bool, defaultLimit int) int {
	if p.get("returnAll").Or(value.Bool(allByDefault)).Truthy() {
		return 0
	}
	return p.get("limit").IntOr(defaultLimit)
}

// mapped reads the cells that a resource mapper writes, which are the item's
// own fields if it maps automatically.
func (p *parameters) mapped() value.Value {
	if p.text("columns", "mappingMode") == "autoMapInputData" {
		return p.input()
	}
	return value.Assign(p.get("columns", "value"))
}

// fail records a failure of the node, unless there is one already.
func (p *parameters) fail(format string, args ...any) {
	if p.err == nil {
		p.err = node.Failf(format, args...)
	}
}

// pairs turns a list of entries into an object, each entry giving one member.
func pairs(entries value.Value, keyField, valueField string) value.Value {
	var b value.Builder
	for _, entry := range entries.Elems() {
		b.Set(text(entry.Get(keyField)), orBlank(entry, valueField))
	}
	return b.Value()
}

// orBlank returns a member, or the "" that an export leaves out. A member whose
// expression gave undefined stays undefined.
func orBlank(object value.Value, key string) value.Value {
	if !object.Has(key) {
		return value.String("")
	}
	return object.Get(key)
}

// located returns the value of a resource locator, and anything else as it is.
func located(v value.Value) value.Value {
	if v.Has("mode") || v.Has("__rl") {
		return v.Get("value")
	}
	return v
}

// text is a value as a store holds it in a text cell.
func text(v value.Value) string {
	if v.Nullish() {
		return ""
	}
	return cast.Text(v)
}

// texts returns the elements of an array, or the parts of a list with commas.
func texts(v value.Value) []string {
	list := field.Names(v.Str())
	for _, elem := range v.Elems() {
		list = append(list, text(elem))
	}
	return list
}

// isComputed reports whether a parameter, as exported, depends on the run.
func isComputed(v value.Value) bool {
	return node.IsExpression(v) && strings.Contains(v.Str(), "{{")
}

// keep returns the members of an object that wanted selects.
func keep(object value.Value, wanted func(key string, v value.Value) bool) value.Value {
	var b value.Builder
	for key, v := range object.Members() {
		if wanted(key, v) {
			b.Set(key, v)
		}
	}
	return b.Value()
}

// defined returns an object as JSON carries it, without its undefined members.
func defined(object value.Value) value.Value {
	return keep(object, func(_ string, v value.Value) bool { return v.Defined() })
}

// mapMembers returns an object with change applied to each member.
func mapMembers(object value.Value, change func(key string, v value.Value) value.Value) value.Value {
	var b value.Builder
	for key, v := range object.Members() {
		b.Set(key, change(key, v))
	}
	return b.Value()
}

// one returns an object of one member.
func one(key string, v value.Value) value.Value { return value.Object(value.M(key, v)) }
