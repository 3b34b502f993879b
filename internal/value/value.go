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
	// tag is the Kind, or tagTrue, or a number's bits plus tagZero. That keeps a Value
	// within four words, which is the most that the compiler holds in registers.
	tag uint64
	str string
	box *container
}

const (
	tagTrue = uint64(KindObject) + 1
	tagZero = tagTrue + 1
)

// Values that need no constructor.
var (
	Undefined   = Value{}
	Null        = Value{tag: uint64(KindNull)}
	True        = Value{tag: tagTrue}
	False       = Value{tag: uint64(KindBool)}
	EmptyObject = Value{tag: uint64(KindObject), box: &container{}}
	EmptyArray  = Value{tag: uint64(KindArray), box: &container{}}
)

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return True
	}
	return False
}

// Number returns a number.
func Number(n float64) Value {
	if math.IsNaN(n) {
		// Some NaNs have bits so high that they would wrap around.
		n = math.NaN()
	}
	return Value{tag: math.Float64bits(n) + tagZero}
}

// num returns a number, 1 for true, and otherwise 0.
func (v Value) num() float64 {
	switch {
	case v.tag >= tagZero:
		return math.Float64frombits(v.tag - tagZero)
	case v.tag == tagTrue:
		return 1
	}
	return 0
}

// Int returns a whole number.
func Int(n int) Value { return Number(float64(n)) }

// String returns a string.
func String(s string) Value { return Value{tag: uint64(KindString), str: s} }

// Array returns an array that takes ownership of elems.
func Array(elems ...Value) Value {
	return Value{tag: uint64(KindArray), box: &container{values: elems}}
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	switch {
	case v.tag >= tagZero:
		return KindNumber
	case v.tag == tagTrue:
		return KindBool
	}
	return Kind(v.tag)
}

// IsZero reports whether v is undefined. It serves the omitzero JSON tag.
func (v Value) IsZero() bool { return v.tag == uint64(KindUndefined) }

// Defined reports whether v is anything but undefined.
func (v Value) Defined() bool { return v.tag != uint64(KindUndefined) }

// Nullish reports whether v is null or undefined.
func (v Value) Nullish() bool { return v.tag <= uint64(KindNull) }

// IsBool reports whether v is a boolean.
func (v Value) IsBool() bool { return v.Kind() == KindBool }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.tag >= tagZero }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.tag == uint64(KindString) }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.tag == uint64(KindArray) }

// IsObject reports whether v is an object, which an array or null is not.
func (v Value) IsObject() bool { return v.tag == uint64(KindObject) }

// Str returns a string's text, and "" for any other kind.
func (v Value) Str() string { return v.str }

// StrOr returns a string's text, and fallback for any other kind.
func (v Value) StrOr(fallback string) string {
	if v.tag != uint64(KindString) {
		return fallback
	}
	return v.str
}

// Num returns a number, and 0 for any other kind.
func (v Value) Num() float64 {
	if v.Kind() != KindNumber {
		return 0
	}
	return v.num()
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
	if v.tag == uint64(KindUndefined) {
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
	if v.tag != uint64(KindArray) || i < 0 || i >= len(v.box.values) {
		return Undefined
	}
	return v.box.values[i]
}

// Elems returns an array's elements. The caller must not change the slice.
func (v Value) Elems() []Value {
	if v.tag != uint64(KindArray) {
		return nil
	}
	return v.box.values[:len(v.box.values):len(v.box.values)]
}

// Get follows object keys.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		if v.tag != uint64(KindObject) {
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
func (v Value) Has(key string) bool { return v.tag == uint64(KindObject) && v.box.find(key) >= 0 }

// Keys returns an object's keys in order. The caller must not change the slice.
func (v Value) Keys() []string {
	if v.tag != uint64(KindObject) {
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
	if v.tag == uint64(KindString) {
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
