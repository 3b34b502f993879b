// Package secret finds and redacts secrets that were typed into JSON. A string
// is suspect by the name that it is given (names.go, text.go) or by a vendor's
// token shape (tokens.go), unless it is a placeholder (values.go).
package secret

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/value"
)

const (
	// standInPrefix and a number replace a secret. A digest would let a weak password be guessed.
	standInPrefix = "REDACTED_SECRET_"
	// mostPaths bounds the size of a refusal.
	mostPaths = 1000
	// longestKey is the longest key that a path shows.
	longestKey = 128
	hiddenKey  = `["(hidden key)"]`
)

// Scanner collects the secrets of one or more values. The zero Scanner is ready.
type Scanner struct {
	places []*place
	// standIns maps each secret to its stand-in. Scan fills it; number assigns them.
	standIns map[string]string
	order    []string
	// taken holds the stand-ins that the input has from an earlier redaction.
	taken map[string]bool
	// copies replaces the secrets that are distinctive enough to be sought everywhere.
	copies *strings.Replacer
}

// place is one step of a JSON path.
type place struct {
	parent *place
	key    string
	// index is an array index, or -1 for a key.
	index int
}

// span is the position of a secret in a string.
type span struct{ start, end int }

// Scan looks for secrets in v, whose own JSON path is root.
func (s *Scanner) Scan(v value.Value, root string) {
	s.copies = nil
	s.scan(v, "", &place{key: root})
}

// Found reports whether Scan found anything.
func (s *Scanner) Found() bool { return len(s.places) > 0 }

func (s *Scanner) scan(v value.Value, name string, at *place) {
	for i, elem := range v.Elems() {
		s.scanMember(elem, name, place{parent: at, index: i})
	}
	for key, member := range v.Members() {
		s.scanString(key, "", place{at, key, -1})
		s.scanMember(member, nameOf(v, key, name), place{at, key, -1})
	}
	if v.IsString() {
		s.scanString(v.Str(), name, *at)
	}
}

// scanMember spares scalars the allocation of a place.
func (s *Scanner) scanMember(v value.Value, name string, at place) {
	if v.Len() > 0 {
		s.scan(v, name, new(at))
	} else {
		s.scanString(v.Str(), name, at)
	}
}

func (s *Scanner) scanString(text, name string, at place) {
	if len(text) < shortestSecret {
		return
	}
	s.noteStandIns(text)
	spans := find(text, name)
	if len(spans) == 0 {
		return
	}
	if s.standIns == nil {
		s.standIns = map[string]string{}
	}
	if len(s.places) < mostPaths {
		s.places = append(s.places, new(at))
	}
	for _, found := range spans {
		secret := text[found.start:found.end]
		if _, known := s.standIns[secret]; !known {
			s.standIns[secret], s.order = "", append(s.order, secret)
		}
	}
}

func (s *Scanner) noteStandIns(text string) {
	for {
		var found bool
		if _, text, found = strings.Cut(text, standInPrefix); !found {
			return
		}
		if s.taken == nil {
			s.taken = map[string]bool{}
		}
		s.taken[standInPrefix+text[:skip(text, 0, isDigit)]] = true
	}
}

// number gives the secrets their stand-ins, in order of appearance.
func (s *Scanner) number() {
	if s.copies != nil {
		return
	}
	count := 0
	for _, secret := range s.order {
		for free := false; !free; free = !s.taken[s.standIns[secret]] {
			count++
			s.standIns[secret] = standInPrefix + strconv.Itoa(count)
		}
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }
	for _, secret := range slices.SortedFunc(maps.Keys(s.standIns), longestFirst) {
		if isDistinctive(secret) {
			pairs = append(pairs, secret, s.standIns[secret])
		}
	}
	s.copies = strings.NewReplacer(pairs...)
}

// Paths returns the JSON paths of the first thousand strings and keys that hold a secret.
func (s *Scanner) Paths() []string {
	var paths []string
	for _, at := range s.places {
		s.number()
		paths = append(paths, string(s.appendPath(nil, at)))
	}
	return slices.Compact(paths)
}

func (s *Scanner) appendPath(path []byte, at *place) []byte {
	if at.parent == nil {
		return append(path, at.key...)
	}
	path = s.appendPath(path, at.parent)
	switch {
	case at.index >= 0:
		return append(path, "["+strconv.Itoa(at.index)+"]"...)
	case len(at.key) > longestKey || s.standIns[at.key] != "" || s.redactString(at.key, "") != at.key:
		return append(path, hiddenKey...)
	default:
		return append(path, PathStep(at.key)...)
	}
}

// PathStep returns the step of a JSON path that leads to a key, safe to print in a terminal.
func PathStep(key string) string {
	if key != "" && !isDigit(key[0]) && skip(key, 0, isWordByte) == len(key) {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}

// Redact returns a scanned value with stand-ins for its secrets, and how many
// strings changed. Copies of a secret change too, wherever they are, so that
// none is left behind and comparisons come out as before.
func (s *Scanner) Redact(v value.Value) (redacted value.Value, changed int) {
	s.number()
	redacted = s.redact(v, "", &changed)
	return redacted, changed
}

func (s *Scanner) redact(v value.Value, name string, changed *int) value.Value {
	change := func(text, name string) string {
		redacted := s.redactString(text, name)
		if redacted != text {
			*changed++
		}
		return redacted
	}
	switch v.Kind() {
	case value.KindString:
		return value.String(change(v.Str(), name))
	case value.KindArray:
		elems := make([]value.Value, v.Len())
		for i, elem := range v.Elems() {
			elems[i] = s.redact(elem, name, changed)
		}
		return value.Array(elems...)
	case value.KindObject:
		var b value.Builder
		for key, member := range v.Members() {
			b.Set(change(key, ""), s.redact(member, nameOf(v, key, name), changed))
		}
		return b.Value()
	default:
		return v
	}
}

func (s *Scanner) redactString(text, name string) string {
	var out strings.Builder
	done := 0
	for _, found := range find(text, name) {
		out.WriteString(s.copies.Replace(text[done:found.start]))
		out.WriteString(s.standIns[text[found.start:found.end]])
		done = found.end
	}
	return out.String() + s.copies.Replace(text[done:])
}

// find returns the secrets in a string that goes by name, in order and without overlap.
func find(text, name string) []span {
	if len(text) < shortestSecret {
		return nil
	}
	spans := findTokens(findInText(findNamed(text, classify(name)), text), text)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
