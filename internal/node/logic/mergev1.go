package logic

import (
	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

func mergeModeV1(name string) mergeMode {
	switch name {
	case "append":
		return appendInputs
	case "mergeByIndex":
		return mergeByIndex
	case "multiplex":
		return multiplex
	case "keepKeyMatches", "mergeByKey", "removeKeyMatches":
		return func(p *parameters, inputs [][]item.Item) (node.Output, error) {
			return mergeByKey(p, name, inputs), nil
		}
	case "passThrough":
		return passOneInput
	case "wait":
		return func(_ *parameters, inputs [][]item.Item) (node.Output, error) {
			return node.Output{{{JSON: value.EmptyObject, Pairs: pairsOf(inputs[0]...)}}}, nil
		}
	}
	return mergeNothing
}

func passOneInput(p *parameters, inputs [][]item.Item) (node.Output, error) {
	if p.text("input1", "output") == "input1" {
		return node.Output{inputs[0]}, nil
	}
	return node.Output{inputs[1]}, nil
}

func mergeByIndex(p *parameters, inputs [][]item.Item) (node.Output, error) {
	join := p.text("left", "join")
	return node.Output{zip(field.Merger{Shallow: true}, inputs[0], inputs[1], join != "inner", join == "outer")}, nil
}

func multiplex(_ *parameters, inputs [][]item.Item) (node.Output, error) {
	return crossJoin(inputs[0], inputs[1], func(a, b item.Item) item.Item {
		return item.Item{JSON: value.Assign(a.JSON, b.JSON), Pairs: pairsOf(a, b)}
	})
}

// mergeByKey compares keys as text. Of several items of the second input with one key, the last counts.
func mergeByKey(p *parameters, mode string, inputs [][]item.Item) node.Output {
	firstName := p.get(value.String(""), "propertyName1").ToString()
	secondName := p.get(value.String(""), "propertyName2").ToString()
	overwrite := p.text("always", "overwrite")
	byKey := map[string]value.Value{}
	for _, in := range inputs[1] {
		if key := field.Dotted.Get(in.JSON, secondName); key.Truthy() {
			byKey[key.ToString()] = in.JSON
		}
	}
	var out []item.Item
	for _, in := range inputs[0] {
		key := field.Dotted.Get(in.JSON, firstName)
		usable := key.IsString() || key.IsNumber() || key.Kind() == value.KindNull
		other, matched := byKey[key.ToString()]
		switch {
		case mode == "mergeByKey" && usable:
			in.JSON = fillIn(in.JSON, other.Without(secondName), overwrite)
		case mode == "mergeByKey" || (usable && matched) != (mode == "keepKeyMatches"):
			continue
		}
		out = append(out, in)
	}
	return node.Output{out}
}

func fillIn(object, other value.Value, overwrite string) value.Value {
	var b value.Builder
	b.Assign(object)
	for key, v := range other.Members() {
		if overwrite == "always" || (overwrite == "undefined" && !object.Has(key)) || (overwrite == "blank" && field.Blank(object.Get(key))) {
			b.Set(key, v)
		}
	}
	return b.Value()
}
