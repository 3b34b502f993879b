package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/value"
)

// sortedKeys orders every object's keys as jsonb keeps them: shortest first.
func sortedKeys(v value.Value) value.Value {
	switch {
	case v.IsArray():
		return value.Array(mapped(v.Elems(), sortedKeys)...)
	case !v.IsObject():
		return v
	}
	keys := slices.Clone(v.Keys())
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return value.Object(mapped(keys, func(key string) value.Member { return value.M(key, sortedKeys(v.Get(key))) })...)
}

// jsonText writes JSON as jsonb does.
func jsonText(v value.Value) string {
	switch {
	case v.IsArray():
		return "[" + strings.Join(mapped(v.Elems(), jsonText), ", ") + "]"
	case v.IsObject():
		return "{" + strings.Join(mapped(v.Keys(), func(key string) string { return value.String(key).JSON() + ": " + jsonText(v.Get(key)) }), ", ") + "}"
	}
	return v.JSON()
}

// jsonIndex returns the place in an array that a step of a path names.
func jsonIndex(array value.Value, step string) (int, bool) {
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += array.Len()
	}
	return i, err == nil && i >= 0 && i < array.Len()
}

func jsonAt(v value.Value, path []datum) value.Value {
	for _, step := range path {
		if !v.IsArray() {
			v = v.Get(step.String())
		} else if i, ok := jsonIndex(v, step.String()); ok {
			v = v.At(i)
		} else {
			return value.Undefined
		}
	}
	return v
}

// jsonPart wraps what a path found, as JSON or as text.
func jsonPart(v value.Value, asText bool) datum {
	switch {
	case !v.Defined() || asText && v.Nullish():
		return datum{}
	case !asText:
		return jsonOf(v)
	case v.IsString():
		return textOf(v.Str())
	}
	return textOf(jsonText(v))
}

func jsonSet(v value.Value, path []datum, member value.Value, create bool) value.Value {
	if len(path) == 0 {
		return member
	}
	step, last := path[0].String(), len(path) == 1
	if v.IsObject() && (v.Has(step) || last && create) {
		return v.With(step, jsonSet(v.Get(step), path[1:], member, create))
	}
	if !v.IsArray() {
		return v
	}
	elements := slices.Clone(v.Elems())
	switch i, ok := jsonIndex(v, step); {
	case ok:
		elements[i] = jsonSet(elements[i], path[1:], member, create)
	case last && create:
		elements = slices.Insert(elements, min(max(i, 0), len(elements)), member)
	}
	return value.Array(elements...)
}

func jsonContains(whole, part value.Value) bool {
	switch {
	case whole.IsObject() && part.IsObject():
		return !slices.ContainsFunc(part.Keys(), func(key string) bool {
			return whole.Get(key).Kind() != part.Get(key).Kind() || !jsonContains(whole.Get(key), part.Get(key))
		})
	case whole.IsArray() && !part.IsObject():
		return !slices.ContainsFunc(jsonElements(part), func(wanted value.Value) bool {
			return !slices.ContainsFunc(whole.Elems(), func(have value.Value) bool { return have.Kind() == wanted.Kind() && jsonContains(have, wanted) })
		})
	}
	return value.Equal(whole, part)
}

func jsonElements(v value.Value) []value.Value {
	if v.IsArray() {
		return v.Elems()
	}
	return []value.Value{v}
}

func jsonConcat(a, b value.Value) value.Value {
	if a.IsObject() && b.IsObject() {
		return sortedKeys(value.Assign(a, b))
	}
	return value.Array(slices.Concat(jsonElements(a), jsonElements(b))...)
}

func jsonHas(v value.Value, key string) bool {
	return v.Has(key) || slices.ContainsFunc(jsonElements(v), func(element value.Value) bool { return element.IsString() && element.Str() == key })
}

func buildObject(arguments []datum) value.Value {
	if len(arguments)%2 != 0 {
		panic(refuse(codeBadValue, "an object needs an even number of arguments"))
	}
	var object value.Builder
	for i := 0; i < len(arguments); i += 2 {
		if arguments[i].null() {
			panic(refuse(codeBadValue, "an object's key cannot be null"))
		}
		object.Set(arguments[i].String(), arguments[i+1].json())
	}
	return object.Value()
}

// mySQLPath reads a path such as $.a.b[0].
func mySQLPath(path string) []datum {
	if !strings.HasPrefix(path, "$") || strings.Contains(path, "*") {
		panic(unsupported("the JSON path %q", path))
	}
	return mapped(strings.FieldsFunc(path[1:], func(r rune) bool { return strings.ContainsRune(`.[]"`, r) }), literalOf)
}
