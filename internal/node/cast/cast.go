// Package cast converts and compares values as n8n's nodes do.
package cast

import (
	"math"
	"strings"

	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// To converts v to one of n8n's field types: "string", "number", "boolean",
// "array" or "object". Null, undefined and any other type pass unchanged.
func To(fieldType string, v value.Value) (converted value.Value, ok bool) {
	if v.Nullish() {
		return v, true
	}
	switch fieldType {
	case "string":
		return value.String(Text(v)), true
	case "number":
		n := v.ToNumber()
		return value.Number(n), !math.IsNaN(n)
	case "boolean":
		return toBoolean(v)
	case "array":
		return toArray(v)
	case "object":
		return toObject(v)
	}
	return v, true
}

// Text returns JSON for an object or array, and JavaScript's String for the rest.
func Text(v value.Value) string {
	if field.IsContainer(v) {
		return v.JSON()
	}
	return v.ToString()
}

func toBoolean(v value.Value) (value.Value, bool) {
	switch {
	case strings.EqualFold(v.Str(), "true"):
		return value.True, true
	case strings.EqualFold(v.Str(), "false"):
		return value.False, true
	case v.IsString() && strings.TrimSpace(v.Str()) == "":
		return v, false
	}
	n := v.ToNumber()
	return value.Bool(n == 1), n == 0 || n == 1
}

func toArray(v value.Value) (value.Value, bool) {
	if v.IsArray() {
		return v, true
	}
	parsed, err := value.Parse([]byte(v.ToString()))
	if err != nil {
		parsed, _ = value.Parse([]byte(strings.ReplaceAll(v.ToString(), "'", `"`)))
	}
	return parsed, parsed.IsArray()
}

func toObject(v value.Value) (value.Value, bool) {
	if v.IsObject() {
		return v, true
	}
	parsed, err := value.Parse([]byte(v.ToString()))
	if err != nil {
		return objectLiteral(v.ToString())
	}
	return parsed, parsed.IsObject() || parsed.Kind() == value.KindNull
}
