package logic

import (
	"slices"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/value"
)

func init() { register("summarize", 1.1, plain(wholeInput(summarize))) }

// summary is the work of Summarize, or of the same operation in Item Lists.
type summary struct {
	input     []item.Item
	entries   []value.Value
	notation  field.Notation
	skipEmpty bool
	// textKeys turns the values by which items are split into text.
	textKeys bool
	// itemLists is the version of Item Lists, or 0 for Summarize.
	itemLists float64
}

// group is the items that share a value.
type group struct {
	key     value.Value
	members []item.Pair
}

func summarize(p *parameters, input []item.Item) ([]item.Item, error) {
	n := p.context.Node()
	s := summary{
		input: input, notation: p.notation(), skipEmpty: p.flag(false, "options", "skipEmptySplitFields"), textKeys: n.Version == 1,
		entries: p.list(blanks("field", "customSeparator"), "fieldsToSummarize", "values"),
	}
	mustExist := n.Version == 1 && !p.flag(false, "options", "continueIfFieldNotFound")
	if n.ShortType() == "itemLists" {
		s.itemLists, s.textKeys, mustExist = n.Version, true, n.Version < 2.1
	}
	named := false
	for _, entry := range s.entries {
		name := entry.Get("field").ToString()
		if name != "" && mustExist && !anyHas(input, s.notation, name) {
			return nil, node.Failf("No item has the field %q", name)
		}
		named = named || name != ""
	}
	if !named {
		return nil, node.Failf("There is no field to summarize")
	}
	splitBy, all := field.Names(p.text("", "fieldsToSplitBy")), item.PairWithAll(len(input))
	if p.text("separateItems", "options", "outputFormat") == "singleItem" {
		return []item.Item{{JSON: s.nested(all, splitBy), Pairs: all}}, nil
	}
	return s.rows(all, splitBy), nil
}

func (s summary) nested(members []item.Pair, splitBy []string) value.Value {
	if len(splitBy) == 0 {
		return s.totals(members)
	}
	var b value.Builder
	for _, g := range s.split(members, splitBy[0]) {
		b.Set(g.key.ToString(), s.nested(g.members, splitBy[1:]))
	}
	return b.Value()
}

func (s summary) rows(members []item.Pair, splitBy []string) []item.Item {
	if len(splitBy) == 0 {
		return []item.Item{{JSON: s.totals(members), Pairs: members}}
	}
	var out []item.Item
	for _, g := range s.split(members, splitBy[0]) {
		label := value.Object(value.M(s.plainName(splitBy[0]), g.key))
		for _, row := range s.rows(g.members, splitBy[1:]) {
			if s.itemLists > 0 {
				row.JSON = value.Assign(label, row.JSON)
			} else {
				row.JSON = value.Assign(row.JSON, label)
			}
			out = append(out, row)
		}
	}
	return out
}

func (s summary) split(members []item.Pair, name string) []group {
	var groups []group
	var places value.Builder
	for _, member := range members {
		key := s.notation.Get(s.input[member.Item].JSON, name)
		if field.IsContainer(key) || (s.itemLists > 0 && key.Kind() == value.KindNull) || (s.textKeys && s.itemLists == 0) {
			key = value.String(cast.Text(key))
		}
		if s.skipEmpty && !key.IsNumber() && !key.Truthy() {
			continue
		}
		identity := key.String()
		if s.itemLists > 0 {
			identity = key.ToString()
			key = value.String(identity)
		} else {
			identity = ":" + identity
		}
		if !places.Get(identity).Defined() {
			places.Set(identity, value.Int(len(groups)))
			groups = append(groups, group{key: key})
		}
		g := &groups[places.Get(identity).IntOr(0)]
		g.members = append(g.members, member)
	}
	// Item Lists keeps its groups in an object, where whole numbers come first.
	ordered := make([]group, 0, len(groups))
	for _, place := range places.Value().Members() {
		ordered = append(ordered, groups[place.IntOr(0)])
	}
	return ordered
}

// plainName makes a path fit for use as a key.
func (s summary) plainName(name string) string {
	if s.itemLists == 1 {
		return name
	}
	return strings.Map(func(r rune) rune {
		switch r {
		case '[', ']', '"':
			return -1
		case ' ', '.':
			return '_'
		}
		return r
	}, name)
}

func (s summary) totals(members []item.Pair) value.Value {
	var totals, renamed value.Builder
	for _, entry := range s.entries {
		name, aggregation := entry.Get("field").ToString(), entry.Get("aggregation").StrOr("count")
		values := make([]value.Value, len(members))
		for i, member := range members {
			values[i] = s.notation.Get(s.input[member.Item].JSON, name)
		}
		key, into := totalPrefix(aggregation)+name, &totals
		if s.itemLists > 0 && s.plainName(key) != key {
			into = &renamed // Item Lists renames a key by moving it to the end
		}
		into.Set(s.plainName(key), s.total(aggregation, entry, values))
	}
	totals.Assign(renamed.Value())
	return totals.Value()
}

func totalPrefix(aggregation string) string {
	switch aggregation {
	case "append":
		return "appended_"
	case "concatenate":
		return "concatenated_"
	case "countUnique":
		return "unique_count_"
	}
	return aggregation + "_"
}

func (s summary) total(aggregation string, entry value.Value, values []value.Value) value.Value {
	counts, extreme := strings.HasPrefix(aggregation, "count"), aggregation == "min" || aggregation == "max"
	numericExtreme := extreme && s.itemLists > 0 && s.itemLists < 3
	switch {
	case aggregation == "sum" || aggregation == "average" || numericExtreme:
		values = slices.DeleteFunc(values, func(v value.Value) bool { return !v.IsNumber() })
	case extreme || !entry.Get("includeEmpty").Truthy() || (counts && s.itemLists > 0):
		values = slices.DeleteFunc(values, field.Blank)
	}
	switch aggregation {
	case "append":
		return value.Array(values...)
	case "concatenate":
		return concatenate(entry, values)
	case "sum":
		return value.Number(sum(values))
	case "average":
		return value.Number(sum(values) / float64(len(values)))
	case "min", "max":
		return extremeOf(values, aggregation == "max")
	case "countUnique":
		return value.Int(countUnique(values))
	}
	return value.Int(len(values))
}

func concatenate(entry value.Value, values []value.Value) value.Value {
	separator := entry.Get("separateBy").StrOr(",")
	if separator == "other" {
		separator = entry.Get("customSeparator").ToString()
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = cast.Text(v)
	}
	return value.String(strings.Join(texts, separator))
}

func sum(values []value.Value) (total float64) {
	for _, v := range values {
		total += v.Num()
	}
	return total
}

func extremeOf(values []value.Value, largest bool) value.Value {
	best := value.Null
	for i, v := range values {
		if i == 0 || (largest && cast.Less(best, v)) || (!largest && cast.Less(v, best)) {
			best = v
		}
	}
	return best
}

// countUnique counts as a JavaScript Set does, to which every object is different.
func countUnique(values []value.Value) int {
	objects, seen := 0, map[string]bool{}
	for _, v := range values {
		if field.IsContainer(v) {
			objects++
		} else {
			seen[v.String()] = true
		}
	}
	return objects + len(seen)
}
