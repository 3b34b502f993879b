package store

import (
	"slices"
	"strings"

	"retryproof/internal/value"
)

// fieldPath splits a name in dot notation, such as "a.b[0]".
func fieldPath(name string) []string {
	return strings.Split(strings.NewReplacer("[", ".", "]", "", `"`, "", "'", "").Replace(name), ".")
}

// getField reads a name in dot notation. A key that is the whole name comes first.
func getField(v value.Value, name string) value.Value {
	if v.Has(name) {
		return v.Get(name)
	}
	for _, key := range fieldPath(name) {
		if index, ok := value.ArrayIndex(key); ok && v.IsArray() {
			v = v.At(index)
		} else {
			v = v.Get(key)
		}
	}
	return v
}

// maxMadeIndex keeps a name such as "a.999999999" from making a huge array.
const maxMadeIndex = 1 << 10

// setField sets a nested member, making arrays and objects on the way.
func setField(v value.Value, path []string, member value.Value) value.Value {
	if len(path) == 0 {
		return member
	}
	index, ok := value.ArrayIndex(path[0])
	if !ok || v.IsObject() || index > maxMadeIndex {
		return v.With(path[0], setField(v.Get(path[0]), path[1:], member))
	}
	elems := slices.Clone(v.Elems())
	for len(elems) <= index {
		elems = append(elems, value.Null)
	}
	elems[index] = setField(elems[index], path[1:], member)
	return value.Array(elems...)
}
