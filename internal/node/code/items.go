package code

import (
	"slices"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/value"
)

func isItemKey(key string) bool {
	return key == "json" || key == "binary" || key == "pairedItem" || key == "error" || key == "index"
}

// checkItemKeys refuses a list in which an item's own keys stand beside data.
func checkItemKeys(list []value.Value) error {
	if !slices.ContainsFunc(list, func(v value.Value) bool { return slices.ContainsFunc(v.Keys(), isItemKey) }) {
		return nil
	}
	for _, v := range list {
		for _, key := range v.Keys() {
			if !isItemKey(key) {
				return node.Failf("The code returns %q beside json, binary, pairedItem, error or index; put the data under json", key)
			}
		}
	}
	return nil
}

// normalize makes items of an object or a list of objects, each of which is
// either an item or bare data.
func normalize(returned value.Value) ([]item.Item, error) {
	list := returned.Elems()
	switch {
	case returned.IsObject() && returned.Get("json").Truthy():
		list = []value.Value{returned}
	case returned.IsObject():
		return []item.Item{{JSON: returned}}, nil
	case !returned.IsArray():
		return nil, node.Failf("The code must return an object or an array of objects, not %s", returned.Kind())
	}
	items := make([]item.Item, len(list))
	for i, v := range list {
		wrapped := v.Has("json")
		if wrapped != list[0].Has("json") || (!wrapped && v.Has("binary") != list[0].Has("binary")) {
			return nil, node.Failf("The code returns some items with a json or binary key and some without")
		}
		json := v.Without("binary")
		if wrapped {
			json = v.Get("json")
		}
		var err error
		if items[i], err = newItem(json, v.Get("binary")); err != nil {
			return nil, err
		}
		if wrapped {
			items[i].Pairs = pairs(v.Get("pairedItem"))
			items[i].Error = v.Get("error")
		}
	}
	return items, nil
}

func newItem(json, binary value.Value) (item.Item, error) {
	switch {
	case !json.IsObject():
		return item.Item{}, node.Failf("The code returns an item whose json is %s, not an object", json.Kind())
	case binary.Defined() && !binary.IsObject():
		return item.Item{}, node.Failf("The code returns an item whose binary is %s, not an object", binary.Kind())
	}
	return item.Item{JSON: json, Binary: binary}, nil
}

// pairs reads a pairedItem: an index, {item, input}, or a list of those.
func pairs(paired value.Value) []item.Pair {
	list := paired.Elems()
	if !paired.IsArray() {
		list = []value.Value{paired}
	}
	var found []item.Pair
	for _, v := range list {
		if index := v.Get("item").Or(v).IntOr(-1); index >= 0 {
			found = append(found, item.Pair{Item: index, Input: max(v.Get("input").IntOr(0), 0), Bare: v.IsNumber()})
		}
	}
	return found
}
