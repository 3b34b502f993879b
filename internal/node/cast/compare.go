package cast

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// Identical is JavaScript's ===. Each evaluation of an expression makes its
// own objects, so no two of those are identical.
func Identical(a, b value.Value) bool {
	return !field.IsContainer(a) && !IsNaN(a) && value.Equal(a, b)
}

// TypeOf is JavaScript's typeof, to which null and arrays are objects.
func TypeOf(v value.Value) value.Kind {
	if v.IsArray() || v.Kind() == value.KindNull {
		return value.KindObject
	}
	return v.Kind()
}

// IsNaN reports whether v is the number NaN.
func IsNaN(v value.Value) bool { return math.IsNaN(v.Num()) }

// Order compares as JavaScript's < and > do. ordered is false where both are
// false whatever the order, as with NaN.
func Order(a, b value.Value) (order int, ordered bool) {
	if (a.IsString() || field.IsContainer(a)) && (b.IsString() || field.IsContainer(b)) {
		return slices.Compare(utf16.Encode([]rune(a.ToString())), utf16.Encode([]rune(b.ToString()))), true
	}
	x, y := a.ToNumber(), b.ToNumber()
	return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
}

// Less is JavaScript's <.
func Less(a, b value.Value) bool {
	order, ordered := Order(a, b)
	return ordered && order < 0
}

// Alike is n8n's fuzzy comparison, under which 1 and "1" are the same.
func Alike(a, b value.Value) bool {
	if a.Kind() == b.Kind() || (field.IsContainer(a) && field.IsContainer(b)) {
		return value.Equal(a, b)
	}
	return (vacant(a) && vacant(b)) || standsFor(a, b) || standsFor(b, a)
}

func vacant(v value.Value) bool { return field.Blank(v) || (v.IsArray() && v.Len() == 0) }

// standsFor reports whether written is another way to write v.
func standsFor(written, v value.Value) bool {
	switch {
	case v.IsBool() && written.IsNumber():
		return written.Num() == v.ToNumber()
	case !written.IsString():
		return false
	case v.IsBool():
		return strings.EqualFold(written.Str(), v.ToString()) || written.Str() == value.Number(v.ToNumber()).ToString()
	case v.IsNumber():
		return written.Str() == v.ToString()
	case field.IsContainer(v):
		parsed, err := value.Parse([]byte(written.Str()))
		return err == nil && value.Equal(parsed, v)
	}
	return false
}
