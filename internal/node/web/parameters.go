package web

import (
	"encoding/base64"
	"slices"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

// parameters reads a node's parameters for one item. It keeps the first
// failure, after which everything is undefined.
type parameters struct {
	c    node.Context
	item int
	err  error
}

func (p *parameters) get(path ...string) (v value.Value) {
	if p.err == nil && p.has(path...) {
		// Most parameters are left out, and the copy keeps their paths off the heap.
		v, p.err = p.c.Param(p.item, slices.Clone(path)...)
	}
	return v
}

// has tells a parameter left at its default from an expression that gives undefined.
func (p *parameters) has(path ...string) bool { return p.c.Node().Parameters.Get(path...).Defined() }

func (p *parameters) text(usual string, path ...string) string { return p.get(path...).StrOr(usual) }

func (p *parameters) fail(format string, args ...any) {
	if p.err == nil {
		p.err = node.Failf(format, args...)
	}
}

// parse reads text as JSON.parse does, which first makes a string of anything else.
func (p *parameters) parse(text value.Value, label string) value.Value {
	parsed, err := value.Parse([]byte(text.ToString()))
	if err != nil {
		p.fail("%s does not hold valid JSON", label)
	}
	return parsed
}

// objectOrParse passes on what an expression gave as an object, and parses anything else.
func (p *parameters) objectOrParse(v value.Value, label string) value.Value {
	if v.IsObject() || v.IsArray() {
		return v
	}
	return p.parse(v, label)
}

// pairs returns the entries of a list of names and values, with their defaults.
func (p *parameters) pairs(path ...string) []value.Value {
	written := p.c.Node().Parameters.Get(path...)
	entries := make([]value.Value, 0, written.Len())
	for i, entry := range p.get(path...).Elems() {
		for _, key := range [...]string{"name", "value"} {
			if !written.At(i).Has(key) {
				entry = entry.With(key, value.String(""))
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

func (p *parameters) file(in item.Item, name string) value.Value {
	file := in.Binary.Get(name)
	if !file.Defined() {
		p.fail("The item has no file in the binary field %q", name)
	}
	return file
}

func (p *parameters) fileText(in item.Item, name string) value.Value {
	// Node.js too decodes what it can of bad base64.
	content, _ := base64.StdEncoding.DecodeString(p.file(in, name).Get("data").Str())
	return value.String(strings.ToValidUTF8(string(content), "\uFFFD"))
}
