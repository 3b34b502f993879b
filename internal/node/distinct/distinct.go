// Package distinct drops the repeats among a node's input items, for Remove Duplicates and Item Lists.
package distinct

import (
	"cmp"
	"slices"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

// Rule says which items are the same.
type Rule struct {
	// Compare is "allFields", "allFieldsExcept" or "selectedFields". Named lists the fields for the last two.
	Compare  string
	Named    []string
	Notation field.Notation
	// Trim removes the fields that are not compared.
	Trim bool
	// A field whose type differs between items is an error, unless AllowNull or AllowMixed excuses it.
	AllowNull, AllowMixed bool
}

// Apply sorts the items and drops each that equals the one before it, as n8n does.
// Objects have no order, so equal ones that are not neighbours both stay.
func (r Rule) Apply(input []item.Item) ([]item.Item, error) {
	if r.Compare != "allFields" && len(r.Named) == 0 {
		return nil, node.Failf("No fields are named for the comparison")
	}
	fields := r.fields(input)
	keys, sorted := make([][]value.Value, len(input)), make([]int, len(input))
	for i, in := range input {
		sorted[i] = i
		for _, name := range fields {
			keys[i] = append(keys[i], r.Notation.Get(in.JSON, name))
		}
	}
	if err := r.check(fields, keys); err != nil {
		return nil, err
	}
	slices.SortStableFunc(sorted, func(a, b int) int { return slices.CompareFunc(keys[a], keys[b], r.order) })
	sorted = slices.CompactFunc(sorted, func(a, b int) bool { return slices.EqualFunc(keys[a], keys[b], value.Equal) })
	slices.Sort(sorted)
	out := make([]item.Item, len(sorted))
	for place, i := range sorted {
		if out[place] = input[i]; r.Trim {
			picked, err := pick(input[i].JSON, fields)
			if err != nil {
				return nil, err
			}
			// n8n pairs a trimmed item with its place in the output.
			out[place] = item.From(place, picked)
		}
	}
	return out, nil
}

func (r Rule) fields(input []item.Item) []string {
	if r.Compare == "selectedFields" {
		return r.Named
	}
	if r.Compare == "allFieldsExcept" && r.Notation == field.Dotted {
		input = input[:min(1, len(input))]
	}
	var all value.Builder
	for _, in := range input {
		if r.Notation == field.Dotted {
			in.JSON = field.Flatten(in.JSON)
		}
		all.Assign(in.JSON)
	}
	return all.Value().Without(r.Named...).Keys()
}

// check fails unless every item has every field, with one JavaScript type.
func (r Rule) check(fields []string, keys [][]value.Value) error {
	for f, name := range fields {
		var seen value.Kind
		for _, key := range keys {
			switch kind := cast.TypeOf(key[f]); {
			case kind == value.KindUndefined:
				return node.Failf("Some items lack the field %q", name)
			case r.AllowMixed || (r.AllowNull && key[f].Nullish()):
			case seen != value.KindUndefined && seen != kind:
				return node.Failf("The field %q differs in type between items", name)
			default:
				seen = kind
			}
		}
	}
	return nil
}

func (r Rule) order(a, b value.Value) int {
	switch {
	case r.AllowMixed && a.Kind() != b.Kind():
		return cmp.Compare(a.Kind(), b.Kind())
	case value.Equal(a, b):
		return 0
	case cast.Less(a, b):
		return -1
	}
	return 1
}

func pick(object value.Value, fields []string) (value.Value, error) {
	picked := value.EmptyObject
	for _, name := range fields {
		notation := field.Notation(!object.Has(name))
		var err error
		if picked, err = notation.Set(picked, name, notation.Get(object, name)); err != nil {
			return picked, err
		}
	}
	return picked, nil
}
