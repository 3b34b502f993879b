package world

import (
	"strconv"
	"strings"

	"retryproof/internal/value"
)

// Segments splits a path such as $.body.items[0].id into its keys and indexes.
// A key that holds a dot or a bracket is written ["like.this"].
func Segments(path string) (segments []value.Value, ok bool) {
	rest, ok := strings.CutPrefix(path, "$")
	for ok && rest != "" {
		switch {
		case strings.HasPrefix(rest, `["`):
			quoted, err := strconv.QuotedPrefix(rest[1:])
			key, _ := strconv.Unquote(quoted)
			segments = append(segments, value.String(key))
			rest, ok = strings.CutPrefix(rest[1+len(quoted):], "]")
			ok = ok && err == nil
		case rest[0] == '[':
			var digits string
			digits, rest, ok = strings.Cut(rest[1:], "]")
			index, isIndex := value.ArrayIndex(digits)
			segments, ok = append(segments, value.Int(index)), ok && isIndex
		default:
			end := strings.IndexAny(rest[1:]+".", ".[") + 1
			segments, ok = append(segments, value.String(rest[1:end])), rest[0] == '.' && end > 1
			rest = rest[end:]
		}
	}
	return segments, ok
}

// Lookup returns what a path names in the event's first item, or undefined.
func (e Event) Lookup(path string) value.Value {
	segments, ok := Segments(path)
	if !ok {
		return value.Undefined
	}
	v := e.Item
	if v.IsArray() {
		v = v.At(0)
	}
	for _, segment := range segments {
		if segment.IsNumber() {
			v = v.At(int(segment.Num()))
		} else {
			v = v.Get(segment.Str())
		}
	}
	return v
}

// Identity returns the event's business key: the values at the paths, with a
// digest standing for an object. It is empty if the event has none of them.
func (e Event) Identity(key []string) string {
	var parts []string
	for _, path := range key {
		switch v := e.Lookup(path); {
		case v.IsObject() || v.IsArray():
			parts = append(parts, v.Digest()[:12])
		case !v.Nullish():
			parts = append(parts, v.ToString())
		}
	}
	return strings.Join(parts, ":")
}
