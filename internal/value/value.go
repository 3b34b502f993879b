// Package value is immutable JSON that behaves as it does in JavaScript:
// numbers are doubles, objects keep JavaScript's key order, and a missing
// property is undefined rather than null.
package value

import (
	"iter"
	"math"
)

// Kind is the JSON type of a Value.
type Kind uint8

// The kinds. The zero Value is undefined.
const (
	KindUndefined Kind = iota
	KindNull
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

// String returns the name that JSON Schema uses for the kind.
func (k Kind) String() string {
	return [...]string{"undefined", "null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is one immutable JSON value. It is cheap to copy and safe to share
// between goroutines. Accessors never panic: on the wrong kind they return a
// zero result, so that lookups chain as they do with JavaScript's "?.".
type Value struct {
	kind Kind
	num  float64
	str  string
	box  *container
}

// Values that need no constructor.
var (
	Undefined   = Value{}
	Null        = Value{kind: KindNull}
	True        = Value{kind: KindBool, num: 1}
	False       = Value{kind: KindBool}
	EmptyObject = Value{kind: KindObject, box: &container{}}
	EmptyArray  = Value{kind: KindArray, box: &container{}}
)

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return True
	}
	return False
}

// Number returns a number.
func Number(n float64) Value { return Value{kind: KindNumber, num: n} }

// Int returns a whole number.
func Int(n int) Value { return Number(float64(n)) }

// String returns a string.
func String(s string) Value { return Value{kind: KindString, str: s} }

// Array returns an array that takes ownership of elems.
func Array(elems ...Value) Value { return Value{kind: KindArray, box: &container{values: elems}} }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsZero reports whether v is undefined. It serves the omitzero JSON tag.
func (v Value) IsZero() bool { return v.kind == KindUndefined }

// Defined reports whether v is anything but undefined.
func (v Value) Defined() bool { return v.kind != KindUndefined }

// Nullish reports whether v is null or undefined.
func (v Value) Nullish() bool { return v.kind <= KindNull }

// IsBool reports whether v is a boolean.
func (v Value) IsBool() bool { return v.kind == KindBool }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.kind == KindNumber }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.kind == KindString }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.kind == KindArray }

// IsObject reports whether v is an object, which an array or null is not.
func (v Value) IsObject() bool { return v.kind == KindObject }

// Str returns a string's text, and "" for any other kind.
func (v Value) Str() string { return v.str }

// StrOr returns a string's text, and fallback for any other kind.
func (v Value) StrOr(fallback string) string {
	if v.kind != KindString {
		return fallback
	}
	return v.str
}

// Num returns a number, and 0 for any other kind.
func (v Value) Num() float64 {
	if v.kind != KindNumber {
		return 0
	}
	return v.num
}

// IntOr converts v as JavaScript's Number does and truncates it. It returns
// fallback for null, undefined and whatever is no finite number.
func (v Value) IntOr(fallback int) int {
	n := v.ToNumber()
	if v.Nullish() || math.IsNaN(n) || math.Abs(n) > 1<<53 {
		return fallback
	}
	return int(n)
}

// Or returns fallback if v is undefined, as for a parameter left at its default.
func (v Value) Or(fallback Value) Value {
	if v.kind == KindUndefined {
		return fallback
	}
	return v
}

// Len returns the number of an array's elements or an object's members.
func (v Value) Len() int {
	if v.box == nil {
		return 0
	}
	return len(v.box.values)
}

// At returns an array's element.
func (v Value) At(i int) Value {
	if v.kind != KindArray || i < 0 || i >= len(v.box.values) {
		return Undefined
	}
	return v.box.values[i]
}

// Elems returns an array's elements. The caller must not change the slice.
func (v Value) Elems() []Value {
	if v.kind != KindArray {
		return nil
	}
	return v.box.values[:len(v.box.values):len(v.box.values)]
}

// Get follows object keys.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		if v.kind != KindObject {
			return Undefined
		}
		i := v.box.find(key)
		if i < 0 {
			return Undefined
		}
		v = v.box.values[i]
	}
	return v
}

// Has reports whether an object has the key, even with an undefined value.
func (v Value) Has(key string) bool { return v.kind == KindObject && v.box.find(key) >= 0 }

// Keys returns an object's keys in order. The caller must not change the slice.
func (v Value) Keys() []string {
	if v.kind != KindObject {
		return nil
	}
	return v.box.keys[:len(v.box.keys):len(v.box.keys)]
}

// Members iterates over an object in key order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, key := range v.Keys() {
			if !yield(key, v.box.values[i]) {
				return
			}
		}
	}
}

// MapStrings returns v with change applied to every string in it, keys aside.
// Parts that do not change are shared.
func (v Value) MapStrings(change func(string) string) Value {
	if v.kind == KindString {
		return String(change(v.str))
	}
	var changed []Value
	for i := range v.Len() {
		before := v.box.values[i]
		after := before.MapStrings(change)
		if changed == nil && (after.box != before.box || after.str != before.str) {
			changed = append([]Value(nil), v.box.values...)
		}
		if changed != nil {
			changed[i] = after
		}
	}
	if changed == nil {
		return v
	}
	return v.Refilled(changed)
}
