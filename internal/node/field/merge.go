package field

import (
	"strings"

	"retryproof/internal/value"
)

// Merger joins objects, later ones winning. The zero Merger is lodash's merge.
type Merger struct {
	// Shallow replaces nested objects and arrays instead of joining them.
	Shallow bool
	// KeepFilled stops null, undefined and "" from replacing a value.
	KeepFilled bool
}

// Merge joins the objects. It ignores what is no object.
func (m Merger) Merge(objects ...value.Value) value.Value {
	var b value.Builder
	for _, object := range objects {
		for key, incoming := range object.Members() {
			b.Set(key, m.join(b.Get(key), incoming))
		}
	}
	return b.Value()
}

func (m Merger) join(present, incoming value.Value) value.Value {
	switch {
	case m.KeepFilled && present.Defined() && Blank(incoming):
		return present
	case m.Shallow:
		return incoming
	case present.IsObject() && incoming.IsObject():
		return m.Merge(present, incoming)
	case present.IsArray() && IsContainer(incoming):
		return m.joinElements(present, incoming)
	}
	return incoming.Or(present)
}

func (m Merger) joinElements(present, incoming value.Value) value.Value {
	elems := make([]value.Value, max(present.Len(), len(incoming.Elems())))
	copy(elems, present.Elems())
	for key, member := range Spread(incoming).Members() {
		if i, isIndex := value.ArrayIndex(key); isIndex && i < len(elems) {
			elems[i] = m.join(elems[i], member)
		}
	}
	return value.Array(elems...)
}

// Blank reports whether v is null, undefined or "".
func Blank(v value.Value) bool { return v.Nullish() || (v.IsString() && v.Str() == "") }

// Flatten returns the leaves of an object by dotted path. Empty containers have none.
func Flatten(object value.Value) value.Value {
	var b value.Builder
	var walk func(path []string, v value.Value)
	walk = func(path []string, v value.Value) {
		if !IsContainer(v) {
			b.Set(strings.Join(path, "."), v)
			return
		}
		for key, member := range Spread(v).Members() {
			walk(append(path, key), member)
		}
	}
	walk(nil, object)
	return b.Value()
}
