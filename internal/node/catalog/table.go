package catalog

import (
	_ "embed" // The tables are part of the program.
	"iter"
	"slices"
	"sort"
	"strings"
)

// A table is tab-separated text, sorted by its first column. It is searched in
// place, so that nothing is parsed but the rows of the types in use.
type table string

var (
	//go:embed data/operations.tsv
	operationsText string
	//go:embed data/shapes.tsv
	shapesText string
	//go:embed data/overrides.tsv
	overridesText string
	//go:embed data/samples.tsv
	samplesText string
	//go:embed data/verbs.tsv
	verbsText string
)

// rows iterates over the columns that follow key in its rows. The slice is reused.
func (t table) rows(key string) iter.Seq[[]string] {
	text := string(t)
	start := sort.Search(len(text), func(i int) bool {
		line := text[strings.LastIndexByte(text[:i], '\n')+1:]
		return line[:strings.IndexAny(line, "\t\n")] >= key
	})
	return func(yield func([]string) bool) {
		var columns []string
		for line := range strings.Lines(text[start:]) {
			first, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			if first != key {
				return
			}
			columns = slices.AppendSeq(columns[:0], strings.SplitSeq(rest, "\t"))
			if !yield(columns) {
				return
			}
		}
	}
}

// keys returns the first column of every row but the heading, repeats left out.
func (t table) keys() []string {
	var keys []string
	for line := range strings.Lines(string(t)) {
		if key, _, found := strings.Cut(line, "\t"); found {
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}

// selects reports whether a labelled table's list of names covers name.
func selects(list, name string) bool {
	if name == "" {
		name = "-"
	}
	for entry := range strings.SplitSeq(list, ",") {
		if entry == "*" || entry == name {
			return true
		}
	}
	return false
}
