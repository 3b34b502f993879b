package logic

import (
	"slices"
	"strconv"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

func init() { register("aggregate", 1, plain(wholeInput(aggregate))) }

// wholeInput returns the behaviour of a node that works on all items at once, with the first item's parameters.
func wholeInput(all func(p *parameters, input []item.Item) ([]item.Item, error)) run {
	return withInputs(1, func(p *parameters, inputs [][]item.Item) (node.Output, error) {
		out, err := all(p, inputs[0])
		if err != nil {
			return nil, err
		}
		return node.Output{out}, nil
	})
}

func aggregate(p *parameters, input []item.Item) ([]item.Item, error) {
	var out item.Item
	var err error
	if p.text("aggregateIndividualFields", "aggregate") == "aggregateIndividualFields" {
		out.Pairs = item.PairWithAll(len(input))
		out.JSON, err = aggregateFields(p, input)
	} else {
		out = aggregateItems(p, input)
	}
	if p.flag(false, "options", "includeBinaries") {
		out.Binary = gatherFiles(input, out.Pairs, p.flag(false, "options", "keepOnlyUnique"))
	}
	return []item.Item{out}, err
}

func aggregatedFields(p *parameters) []value.Value {
	blank := blanks("fieldToAggregate", "outputFieldName")
	if !p.context.Node().Parameters.Has("fieldsToAggregate") {
		return []value.Value{blank}
	}
	return p.list(blank, "fieldsToAggregate", "fieldToAggregate")
}

func aggregateFields(p *parameters, input []item.Item) (value.Value, error) {
	entries, notation := aggregatedFields(p), p.notation()
	if len(entries) == 0 {
		return value.Undefined, node.Failf("There are no fields to aggregate")
	}
	var lists value.Builder
	var used []string
	for _, entry := range entries {
		if !entry.Get("fieldToAggregate").IsString() {
			return value.Undefined, typeError("A field to aggregate must be named by text")
		}
		source := entry.Get("fieldToAggregate").Str()
		claimed, target := source, source
		if notation == field.Dotted {
			target = source[strings.LastIndexByte(source, '.')+1:]
		}
		if entry.Get("renameField").Truthy() {
			if claimed = entry.Get("outputFieldName").ToString(); claimed != "" {
				target = claimed
			}
		}
		if slices.Contains(used, claimed) {
			return value.Undefined, node.Failf("Two fields are aggregated into %q", claimed)
		}
		if used = append(used, claimed); source != "" {
			lists.Set(target, gatherValues(p, input, notation, source))
		}
	}
	return setAll(notation, value.EmptyObject, lists.Value())
}

func gatherValues(p *parameters, input []item.Item, notation field.Notation, name string) value.Value {
	keepMissing, mergeLists := p.flag(false, "options", "keepMissing"), p.flag(false, "options", "mergeLists")
	var values []value.Value
	for _, in := range input {
		v := notation.Get(in.JSON, name)
		if v.IsArray() && !keepMissing {
			v = value.Array(slices.DeleteFunc(slices.Clone(v.Elems()), func(elem value.Value) bool { return elem.Kind() == value.KindNull })...)
		}
		switch {
		case v.IsArray() && mergeLists:
			values = append(values, v.Elems()...)
		case keepMissing || !v.Nullish():
			values = append(values, v)
		}
	}
	return value.Array(values...)
}

func aggregateItems(p *parameters, input []item.Item) item.Item {
	var listed []string
	include := p.text("allFields", "include")
	switch include {
	case "specifiedFields":
		listed = p.names("fieldsToInclude")
	case "allFieldsExcept":
		listed = p.names("fieldsToExclude")
	}
	var objects []value.Value
	var pairs []item.Pair
	for i, in := range input {
		object := in.JSON
		if len(listed) > 0 {
			var b value.Builder
			for key, v := range object.Members() {
				if slices.Contains(listed, key) == (include == "specifiedFields") {
					b.Set(key, v)
				}
			}
			if object = b.Value(); object.Len() == 0 {
				continue
			}
		}
		objects, pairs = append(objects, object), append(pairs, item.Pair{Item: i})
	}
	name := p.get(value.String("data"), "destinationFieldName").ToString()
	return item.Item{JSON: value.Object(value.M(name, value.Array(objects...))), Pairs: pairs}
}

// gatherFiles numbers the names that clash. n8n takes files of one type and size for the same file.
func gatherFiles(input []item.Item, pairs []item.Pair, onlyUnique bool) value.Value {
	var b value.Builder
	seen, clashes := map[string]bool{}, map[string]int{}
	for _, pair := range pairs {
		for name, file := range input[pair.Item].Binary.Members() {
			looks := value.Array(file.Get("mimeType"), file.Get("fileType"), file.Get("fileSize"), file.Get("fileExtension")).JSON()
			if onlyUnique && seen[looks] {
				continue
			}
			seen[looks] = true
			free := name
			for b.Get(free).Defined() {
				clashes[name]++
				free = name + "_" + strconv.Itoa(clashes[name])
			}
			b.Set(free, file)
		}
	}
	if len(seen) == 0 {
		return value.Undefined
	}
	return b.Value()
}
