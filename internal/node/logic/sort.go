package logic

import (
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"retryproof/internal/item"
	"retryproof/internal/node"
	"retryproof/internal/node/cast"
	"retryproof/internal/node/field"
	"retryproof/internal/script"
	"retryproof/internal/value"
)

func init() { register("sort", 1, plain(wholeInput(sortItems))) }

func sortItems(p *parameters, input []item.Item) ([]item.Item, error) {
	switch p.text("simple", "type") {
	case "simple":
		return sortByFields(p, input)
	case "random":
		out := slices.Clone(input)
		randomness(p.context).Shuffle(len(out), func(i, j int) { out[i], out[j] = out[j], out[i] })
		return out, nil
	}
	return sortByCode(p, input)
}

// randomness differs between attempts, and is the same when one is replayed.
func randomness(c node.Context) *rand.Rand { return rand.New(rand.NewPCG(c.Seed(), 0)) }

func anyHas(input []item.Item, notation field.Notation, name string) bool {
	return slices.ContainsFunc(input, func(in item.Item) bool { return notation.Get(in.JSON, name).Defined() })
}

func sortByFields(p *parameters, input []item.Item) ([]item.Item, error) {
	entries, notation := p.list(blanks("fieldName"), "sortFieldsUi", "sortField"), p.notation()
	if len(entries) == 0 {
		return nil, node.Failf("There is no field to sort by")
	}
	columns := make([][]value.Value, len(entries))
	for i, entry := range entries {
		name := entry.Get("fieldName").ToString()
		if !anyHas(input, notation, name) {
			return nil, node.Failf("No item has the field %q", name)
		}
		for _, in := range input {
			v := notation.Get(in.JSON, name)
			if v.IsString() {
				v = value.String(strings.ToLower(v.Str()))
			}
			columns[i] = append(columns[i], v)
		}
	}
	order := sortedIndexes(len(input), func(a, b int) bool {
		for i, column := range columns {
			if !value.Equal(column[a], column[b]) {
				return sortsBefore(column[a], column[b]) == (entries[i].Get("order").StrOr("ascending") == "ascending")
			}
		}
		return false
	})
	out := make([]item.Item, len(input))
	for i, index := range order {
		out[i] = input[index]
	}
	return out, nil
}

// sortsBefore is lodash's lt: two strings compare as text, and anything else as numbers.
func sortsBefore(a, b value.Value) bool {
	if a.IsString() && b.IsString() {
		return cast.Less(a, b)
	}
	return a.ToNumber() < b.ToNumber()
}

// sortedIndexes sorts stably. Missing values and mixed types have no consistent
// order, so the result depends on the method: below 64 items it is V8's, which
// finds the leading run and inserts the rest by bisection.
func sortedIndexes(count int, less func(a, b int) bool) []int {
	order := make([]int, count)
	for i := range order {
		order[i] = i
	}
	if count < 2 || count >= 64 {
		sort.SliceStable(order, func(i, j int) bool { return less(order[i], order[j]) })
		return order
	}
	descending, sorted := less(1, 0), 2
	for sorted < count && less(sorted, sorted-1) == descending {
		sorted++
	}
	if descending {
		slices.Reverse(order[:sorted])
	}
	for next := sorted; next < count; next++ {
		at := sort.Search(next, func(i int) bool { return less(next, order[i]) })
		copy(order[at+1:next+1], order[at:next])
		order[at] = next
	}
	return order
}

// sortByCode runs the user's comparison of two items, a and b, in the sandbox.
func sortByCode(p *parameters, input []item.Item) ([]item.Item, error) {
	code := p.text("return a.json.myField < b.json.myField ? -1 : a.json.myField > b.json.myField ? 1 : 0", "code")
	if !strings.Contains(code, "return") {
		return nil, node.Failf("The code to sort by returns nothing")
	}
	result, err := p.context.Scripts().RunCode(p.context, script.Code{
		Mode:   script.AllItems,
		Source: "return $input.all().map((item, index) => ({ ...item, index })).sort((a, b) => { " + code + "\n}).map(item => item.index)",
	})
	if err != nil {
		return nil, err
	}
	sorted := result.Returns[0]
	var out []item.Item
	for _, index := range sorted.Value.Elems() {
		out = append(out, input[min(max(index.IntOr(0), 0), len(input)-1)])
	}
	return out, sorted.Err
}
