package sql

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/wasilibs/go-pgquery/parser"

	"retryproof/internal/halt"
)

const (
	// maxQueryBytes is the longest text that is parsed.
	maxQueryBytes = 256 << 10
	// maxOperators is the most in one statement.
	maxOperators = 1500
	// maxCachedBytes bounds the texts whose plans a long-running server keeps.
	maxCachedBytes = 4 << 20
)

type cacheKey struct {
	dialect Dialect
	text    string
}

type cacheEntry struct {
	plan *plan
	err  error
}

var cache struct {
	sync.Mutex
	entries map[cacheKey]cacheEntry
	bytes   int
}

// planFor returns the plan of a text, and starts the parser only for one that
// is neither premapped nor seen before.
func (d Dialect) planFor(text string) (*plan, error) {
	if p := d.premappedPlan(text); p != nil {
		return p, nil
	}
	if len(text) > maxQueryBytes {
		return nil, halt.Unsupported("SQL of more than %d KiB is not modelled", maxQueryBytes>>10)
	}
	key := cacheKey{d, text}
	cache.Lock()
	entry, found := cache.entries[key]
	cache.Unlock()
	if found {
		return entry.plan, entry.err
	}
	entry.plan, entry.err = d.mapText(text)
	cache.Lock()
	defer cache.Unlock()
	if cache.entries == nil || cache.bytes > maxCachedBytes {
		cache.entries, cache.bytes = map[cacheKey]cacheEntry{}, 0
	}
	cache.entries[key] = entry
	cache.bytes += len(text)
	return entry.plan, entry.err
}

func (d Dialect) mapText(text string) (*plan, error) {
	p := &plan{}
	err := catch(func() {
		if d == MySQL {
			text = translateMySQL(text)
		}
		for _, raw := range d.parse(text).list("stmts") {
			p.Statements = append(p.Statements, d.lowerTop(raw.get("stmt"))...)
		}
	})
	return p, err
}

func (d Dialect) parse(text string) tree {
	if strings.ContainsRune(text, 0) {
		panic(refuse(codeBadValue, "the query holds a zero byte"))
	}
	if mayNestTooDeeply(text) {
		panic(unsupported("a statement with more than %d operators", maxOperators))
	}
	encoded, crashed, err := runParser(strings.ToValidUTF8(text, "\uFFFD"))
	var root any
	switch {
	case err != nil && d == MySQL:
		// What PostgreSQL's grammar refuses may still be good MySQL.
		panic(unsupported("this MySQL syntax (%v)", err))
	case err != nil:
		panic(refuse(codeSyntax, "%v", err))
	case crashed || json.Unmarshal([]byte(encoded), &root) != nil:
		panic(unsupported("a statement nested this deeply"))
	}
	return tree{root}
}

// mayNestTooDeeply bounds the depth of each statement's tree from above. The
// parser's stack never shrinks and is copied on every parse, so the deepest
// statement that a process has seen sets the cost of all later ones.
func mayNestTooDeeply(text string) bool {
	const parenthesisWeight = 4
	operators, depth, deepest := 0, 0, 0
	for _, t := range Postgres.tokenize(text) {
		switch {
		case t.is(";"):
			operators, depth, deepest = 0, 0, 0
		case t.is("("):
			depth++
			deepest = max(deepest, depth)
		case t.is(")"):
			depth = max(depth-1, 0)
		case t.kind == tokenSymbol && !t.is(",") && !t.is("."), t.isOneOf("union intersect except join not case is isnull notnull at collate in operator"):
			operators++
		}
		if operators+parenthesisWeight*deepest > maxOperators {
			return true
		}
	}
	return false
}

// runParser survives the parser's panics, which come when its stack runs out.
func runParser(text string) (encoded string, crashed bool, err error) {
	defer func() { crashed = recover() != nil }()
	encoded, err = parser.ParseToJSON(text)
	return encoded, false, err
}

// A tree is part of the parser's JSON output. Reading that, and not its
// protocol buffers, spares every start of the program their registration.
// Accessors give zero results for what is absent, as the parser omits defaults.
type tree struct{ node any }

func (t tree) get(keys ...string) tree {
	for _, key := range keys {
		fields, _ := t.node.(map[string]any)
		t = tree{fields[key]}
	}
	return t
}

func (t tree) has(keys ...string) bool { return t.get(keys...).node != nil }

func (t tree) flag(keys ...string) bool { return t.get(keys...).node == true }

func (t tree) text(keys ...string) string {
	text, _ := t.get(keys...).node.(string)
	return text
}

func (t tree) integer(keys ...string) int {
	number, _ := t.get(keys...).node.(float64)
	return int(number)
}

func (t tree) list(keys ...string) []tree {
	nodes, _ := t.get(keys...).node.([]any)
	trees := make([]tree, len(nodes))
	for i, node := range nodes {
		trees[i] = tree{node}
	}
	return trees
}

// names reads a list of identifiers. A star is the empty name.
func (t tree) names(keys ...string) []string {
	var names []string
	for _, name := range t.list(keys...) {
		names = append(names, name.text("String", "sval"))
	}
	return names
}

// lastName reads a qualified name without its qualifiers.
func (t tree) lastName(keys ...string) string {
	names := t.names(keys...)
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// unwrap splits a node, which is an object of one member, into its type and fields.
func (t tree) unwrap() (string, tree) {
	fields, _ := t.node.(map[string]any)
	for nodeType, body := range fields {
		return nodeType, tree{body}
	}
	return "", tree{}
}

// some reports whether found holds for any member of any object in the tree.
func (t tree) some(found func(key string, member tree) bool) bool {
	switch node := t.node.(type) {
	case map[string]any:
		for key, member := range node {
			if found(key, tree{member}) || (tree{member}).some(found) {
				return true
			}
		}
	case []any:
		for _, element := range node {
			if (tree{element}).some(found) {
				return true
			}
		}
	}
	return false
}
