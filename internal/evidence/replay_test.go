package evidence

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"retryproof/internal/scenario"
)

// traceOf makes a call of each letter. A capital letter is an effect.
func traceOf(letters string) *scenario.Trace {
	trace := &scenario.Trace{}
	for i, letter := range strings.Split(letters, "") {
		m := scenario.Moment{Kind: scenario.Called, Execution: 1, Node: strings.ToLower(letter), Text: letter}
		if letter != m.Node {
			m.Effects = []scenario.LedgerEntry{{EffectID: letter, Count: strings.Count(letters[:i+1], letter)}}
		}
		trace.Timeline, trace.Ledger = append(trace.Timeline, m), append(trace.Ledger, m.Effects...)
	}
	return trace
}

func TestAlign(t *testing.T) {
	for _, c := range []struct {
		before, after, rows string
		first, firstEffect  int
	}{
		{"", "", "", None, None},
		{"aRb", "aRb", "sss", None, None},
		{"aRb", "acRdb", "sasas", 1, None},
		{"aRaRb", "acRacb", "sassras", 1, 4},
		{"aRRE", "aRE", "ssrs", 2, 2},
		{"aRR", "aRr", "ssc", 2, 2},
		{"ab", "aRb", "sas", 1, 1},
		{"aRE", "REa", "rssa", 0, None},
	} {
		r := Align(traceOf(c.before), traceOf(c.after))
		rows := ""
		for _, row := range r.Rows {
			rows += string(row.Change[0])
		}
		if rows != c.rows || rowOf(r.Divergence) != c.first || rowOf(r.EffectDivergence) != c.firstEffect {
			t.Errorf("%+v: got %s, %+v and %+v", c, rows, r.Divergence, r.EffectDivergence)
		}
	}
}

func rowOf(d *Divergence) int {
	if d == nil {
		return None
	}
	return d.Row
}

func TestAlignKeepsBothTimelinesAndPairsTheMost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	trace := func() *scenario.Trace {
		letters := make([]byte, random.IntN(9))
		for i := range letters {
			letters[i] = "abcdAB"[random.IntN(6)]
		}
		return traceOf(string(letters))
	}
	for range 500 {
		r := Align(trace(), trace())
		var next Row
		for _, row := range r.Rows {
			if row.Before == next.Before {
				next.Before++
			}
			if row.After == next.After {
				next.After++
			}
		}
		before, after := steps(r.Before.Timeline), steps(r.After.Timeline)
		if next.Before != len(before) || next.After != len(after) || len(r.Rows) != len(before)+len(after)-commonLength(before, after) {
			t.Fatalf("%v and %v: got %v", before, after, r.Rows)
		}
		if (r.EffectDivergence == nil) != slices.Equal(r.Before.Ledger, r.After.Ledger) {
			t.Fatalf("%v and %v: got %+v", before, after, r.EffectDivergence)
		}
	}
}

func commonLength(a, b []step) int {
	switch {
	case len(a) == 0 || len(b) == 0:
		return 0
	case a[0] == b[0]:
		return 1 + commonLength(a[1:], b[1:])
	}
	return max(commonLength(a[1:], b), commonLength(a, b[1:]))
}
