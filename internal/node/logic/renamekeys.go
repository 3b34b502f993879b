package logic

import (
	"slices"
	"sync"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/field"
	"retryproof/internal/script"
	"retryproof/internal/value"
)

func init() { register("renameKeys", 1, plain(mapItems(renameKeys))) }

var replaceInKeys = sync.OnceValue(func() *script.Template {
	return script.Compile(value.String(`={{ (() => { try {
		return $rename.keys.map(key => key.replace(new RegExp($rename.searchRegex, $rename.options?.caseInsensitive ? 'i' : ''), $rename.replaceRegex))
	} catch (e) { return null } })() }}`))
})

func renameKeys(p *parameters, in item.Item) (item.Item, error) {
	out := in
	var err error
	for _, entry := range p.list(blanks("currentKey", "newKey"), "keys", "key") {
		current, renamed := entry.Get("currentKey").ToString(), entry.Get("newKey").ToString()
		v := field.Dotted.Get(in.JSON, current)
		if current == "" || renamed == "" || current == renamed || !v.Defined() {
			continue
		}
		if out.JSON, err = field.Dotted.Set(out.JSON, renamed, v); err != nil {
			return out, err
		}
		out.JSON = field.Dotted.Unset(out.JSON, current)
	}
	for _, rule := range p.list(blanks("searchRegex", "replaceRegex"), "additionalOptions", "regexReplacement", "replacements") {
		if out.JSON, err = renameByPattern(p.context, out.JSON, rule, rule.Get("options", "depth").IntOr(-1)); err != nil {
			return out, err
		}
	}
	return out, nil
}

// renameByPattern renames the keys of v, and those down to depth levels below it. A negative depth is no limit.
func renameByPattern(c node.Context, v, rule value.Value, depth int) (value.Value, error) {
	if v.Len() == 0 {
		return v, nil
	}
	members := slices.Clone(field.Values(v))
	for i := 0; i < len(members) && depth != 0; i++ {
		var err error
		if members[i], err = renameByPattern(c, members[i], rule, depth-1); err != nil {
			return v, err
		}
	}
	if v.IsArray() {
		return value.Array(members...), nil
	}
	keys := make([]value.Value, v.Len())
	for i, key := range v.Keys() {
		keys[i] = value.String(key)
	}
	renamed, err := replaceInKeys().Eval(c.Scripts(), c.With("$rename", rule.With("keys", value.Array(keys...))), 0)
	if err == nil && !renamed.IsArray() {
		err = node.Failf("The regular expression is not valid")
	}
	// A renamed key moves to the end.
	var kept, moved value.Builder
	for i, key := range v.Keys() {
		if name := renamed.At(i).Str(); name == key {
			kept.Set(key, members[i])
		} else {
			moved.Set(name, members[i])
		}
	}
	kept.Assign(moved.Value())
	return kept.Value(), err
}
