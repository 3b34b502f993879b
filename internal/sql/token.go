package sql

import (
	"slices"
	"strings"
)

type tokenKind uint8

const (
	tokenWord tokenKind = iota + 1
	// tokenName is a quoted identifier.
	tokenName
	tokenString
	tokenNumber
	tokenSymbol
)

// A token's text is without its quotes and escapes.
type token struct {
	kind tokenKind
	text string
	// start and end locate it in the source.
	start, end int
}

func (t token) is(text string) bool {
	return (t.kind == tokenWord || t.kind == tokenSymbol) && strings.EqualFold(t.text, text)
}

func (t token) isOneOf(words string) bool {
	for word := range strings.FieldsSeq(words) {
		if t.is(word) {
			return true
		}
	}
	return false
}

type tokens []token

func (list tokens) at(i int) token {
	if i < 0 || i >= len(list) {
		return token{}
	}
	return list[i]
}

// begins reports whether the words stand at i.
func (list tokens) begins(i int, words ...string) bool {
	for offset, word := range words {
		if !list.at(i + offset).is(word) {
			return false
		}
	}
	return true
}

// eachSays reports whether every statement has the word outside its brackets.
func (list tokens) eachSays(word string) bool {
	depth, lacking := 0, false
	for i, t := range list {
		switch {
		case t.is(";") && lacking:
			return false
		case t.is(";"):
			continue
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		}
		lacking = (lacking || i == 0 || list.at(i-1).is(";")) && (depth > 0 || !t.is(word))
	}
	return !lacking
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// tokenize splits any text, without its comments. It is rough: it serves to
// translate MySQL and to judge a text before it is parsed.
func (d Dialect) tokenize(text string) tokens {
	var list tokens
	for length := len(text); text != ""; {
		c, size := text[0], 1
		var t token
		switch {
		case c <= ' ':
		case strings.HasPrefix(text, "--") || c == '#' && d == MySQL:
			_, text, _ = strings.Cut(text, "\n")
			continue
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
			continue
		case c == '\'' || c == '"' || c == '`' && d == MySQL:
			t, size = d.quotedToken(text)
		case isWordByte(c):
			kind := tokenWord
			if isDigit(c) {
				kind = tokenNumber
			}
			for size < len(text) && (isWordByte(text[size]) || kind == tokenNumber && text[size] == '.') {
				size++
			}
			t = token{kind: kind, text: text[:size]}
		default:
			for _, symbol := range [...]string{"<=>", "->>", "->", "<=", ">=", "<>", "!=", "||", "&&", "::"} {
				if strings.HasPrefix(text, symbol) {
					size = len(symbol)
					break
				}
			}
			t = symbol(text[:size])
		}
		if t.kind != 0 {
			t.start, t.end = length-len(text), length-len(text)+size
			list = append(list, t)
		}
		text = text[size:]
	}
	return list
}

// quotedToken reads a string or name. One that never ends is a lone quote.
func (d Dialect) quotedToken(text string) (t token, size int) {
	quote, kind := text[0], tokenString
	if quote == '`' || quote == '"' && d == Postgres {
		kind = tokenName
	}
	var content []byte
	for i := 1; i < len(text); i++ {
		switch c, more := text[i], i+1 < len(text); {
		case c == '\\' && d == MySQL && kind == tokenString && more:
			i++
			if place := strings.IndexByte("nrt", text[i]); place >= 0 {
				content = append(content, "\n\r\t"[place])
			} else if text[i] == '%' || text[i] == '_' {
				content = append(content, '\\', text[i])
			} else {
				content = append(content, text[i])
			}
		case c != quote:
			content = append(content, c)
		case more && text[i+1] == quote:
			content = append(content, c)
			i++
		default:
			return token{kind: kind, text: string(content)}, i + 1
		}
	}
	return symbol(text[:1]), len(text)
}

// Survey judges a text without the parser. A part that is not known yet must
// stand in it as "$". It returns the most that the text may do, and the table
// that it writes, or else the first that it reads, if that can be seen.
func (d Dialect) Survey(text string) (effect Effect, tableName string) {
	if len(text) > maxQueryBytes {
		return Accumulates, ""
	}
	list := d.tokenize(text)
	lastConflict := len(list) - 1
	for lastConflict >= 0 && !list[lastConflict].isOneOf("conflict duplicate ignore") {
		lastConflict--
	}
	var written, read []string
	for i, t := range list {
		before, starts := list.at(i-1), i == 0 || list.at(i-1).is(";")
		switch {
		case t.is("update") && before.isOneOf("for key do on"), t.is("delete") && before.is("on"):
		case t.is("insert") && i < lastConflict:
			effect = max(effect, Settles)
		case t.isOneOf("insert merge"):
			effect = Accumulates
		case t.is("update"), t.is("truncate") && starts:
			effect, written = max(effect, Settles), append(written, d.tableAt(list, i+1))
		case t.is("into"):
			effect, written = max(effect, Settles), append(written, d.tableAt(list, i+1))
		case t.is("from") && before.is("delete"):
			written = append(written, d.tableAt(list, i+1))
		case t.is("delete"), starts && t.isOneOf("create alter drop"):
			effect = max(effect, Settles)
		case t.is("from") && !list.at(i-3).is("extract") && !before.is("distinct"):
			read = append(read, d.tableAt(list, i+1))
		case starts && !t.isOneOf("select with values table show begin start commit set ( ;"):
			effect = Accumulates
		case t.kind == tokenWord && list.at(i+1).is("(") && effect == Reads && !harmlessCall(list, i):
			effect = Accumulates
		}
	}
	if effect == Settles && mayAccumulate(list) {
		effect = Accumulates
	}
	if len(written) > 0 {
		return effect, written[0]
	}
	return effect, append(slices.DeleteFunc(read, func(name string) bool { return name == "" }), "")[0]
}

// mayAccumulate looks for a column that is named again in its own assignment,
// and for more inserts than conflict clauses.
func mayAccumulate(list tokens) bool {
	inserts, setting, depth := 0, false, 0
	var assigned token
	for i, t := range list {
		switch {
		case t.is("insert"):
			inserts++
		case t.isOneOf("conflict duplicate ignore"):
			inserts--
		case t.is("set"), list.begins(i-1, "key", "update"):
			setting, assigned, depth = true, list.at(i+1), 0
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case depth <= 0 && t.isOneOf("where returning ;"):
			setting = false
		case setting && depth == 0 && t.is(","):
			assigned = list.at(i + 1)
		case setting && t.kind != tokenString && strings.EqualFold(t.text, assigned.text) && !list.at(i+1).is("=") && !list.at(i-2).isOneOf("excluded values"):
			return true
		}
	}
	return inserts > 0
}

func harmlessCall(list tokens, i int) bool {
	t := list[i]
	return harmlessFunction(strings.ToLower(t.text)) || list.at(i-1).isOneOf(":: as with") || t.isOneOf(`select from where and or not in any all some
		exists as on join using values over filter by when then else case cast coalesce trim array row lateral union except intersect
		having limit offset distinct between like ilike group materialized interval`)
}

func (d Dialect) tableAt(list tokens, i int) string {
	for list.at(i).isOneOf("only table ignore") {
		i++
	}
	var parts []string
	for ; ; i += 2 {
		switch t := list.at(i); {
		case strings.Contains(t.text, "$") || t.kind != tokenWord && t.kind != tokenName:
			return ""
		case t.kind == tokenWord && d == Postgres:
			parts = append(parts, strings.ToLower(t.text))
		default:
			parts = append(parts, t.text)
		}
		if !list.at(i + 1).is(".") {
			return d.TableName(strings.Join(parts[:len(parts)-1], "."), parts[len(parts)-1])
		}
	}
}
