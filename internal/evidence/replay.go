package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"retryproof/internal/engine"
	"retryproof/internal/scenario"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// None stands for a moment that one side of a Row does not have.
const None = -1

// Replay is the Black Box Replay: one schedule played before and after a repair, side by side.
type Replay struct {
	Before *scenario.Trace `json:"-"`
	After  *scenario.Trace `json:"-"`
	// Divergence is the first row that differs at all. It is nil if none does.
	Divergence *Divergence `json:"divergence"`
	// EffectDivergence is the row at which the two ledgers part. It is nil if they are the same.
	EffectDivergence *Divergence `json:"effectDivergence"`
	// Rows holds every moment of both timelines once, in their order.
	Rows []Row `json:"rows"`
}

// Change says how the two sides of a Row compare.
type Change string

// The changes.
const (
	Same Change = "same"
	// Changed is the same step with another outcome or other data.
	Changed Change = "changed"
	Removed Change = "removed"
	Added   Change = "added"
)

// Row is one line of the aligned timelines.
type Row struct {
	Change Change `json:"change"`
	// Before and After are places in the two timelines, or None.
	Before int `json:"before"`
	After  int `json:"after"`
}

// Divergence is a point at which the traces differ.
type Divergence struct {
	// Row is a place in Replay.Rows.
	Row       int    `json:"row"`
	Execution int    `json:"execution,omitempty"`
	Node      string `json:"node,omitempty"`
	// Text says what differs, in a sentence or two.
	Text string `json:"text"`
}

// Play plays one scenario on a workflow and on its patched form, and aligns the traces.
func Play(s *scenario.Scenario, source, patched *workflow.Workflow, e engine.Options) (*Replay, error) {
	before, err := play(s, source, e)
	if err != nil {
		return nil, err
	}
	after, err := play(s, patched, e)
	if err != nil {
		return nil, err
	}
	return Align(before, after), nil
}

func play(s *scenario.Scenario, w *workflow.Workflow, e engine.Options) (*scenario.Trace, error) {
	program, err := s.Compile(w, e)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	return s.Play(program)
}

// Align pairs as many moments of two traces as their order allows. It reads
// only what a trace keeps as JSON, so stored traces align like fresh ones.
func Align(before, after *scenario.Trace) *Replay {
	r := &Replay{Before: before, After: after, Rows: []Row{}}
	var next Row
	addUnpaired := func(until Row) {
		for ; next.Before < until.Before; next.Before++ {
			r.Rows = append(r.Rows, Row{Removed, next.Before, None})
		}
		for ; next.After < until.After; next.After++ {
			r.Rows = append(r.Rows, Row{Added, None, next.After})
		}
	}
	for _, pair := range longestInOrder(pairs(before.Timeline, after.Timeline)) {
		addUnpaired(pair)
		if pair.Change = Changed; r.same(pair) {
			pair.Change = Same
		}
		r.Rows, next = append(r.Rows, pair), Row{Before: pair.Before + 1, After: pair.After + 1}
	}
	addUnpaired(Row{Before: len(before.Timeline), After: len(after.Timeline)})
	r.Divergence, r.EffectDivergence = r.firstDifference(), r.firstEffectDifference()
	return r
}

// Moments returns the two sides of a row. A side that has no moment is nil.
func (r *Replay) Moments(row Row) (before, after *scenario.Moment) {
	if row.Before != None {
		before = &r.Before.Timeline[row.Before]
	}
	if row.After != None {
		after = &r.After.Timeline[row.After]
	}
	return before, after
}

// step names a moment in a way that survives a patch: the nth of its kind at one node of one execution.
type step struct {
	kind           scenario.MomentKind
	node           string
	execution, nth int
}

func steps(timeline []scenario.Moment) []step {
	named, seen := make([]step, len(timeline)), map[step]int{}
	for i, m := range timeline {
		s := step{kind: m.Kind, execution: m.Execution}
		// An answer or an end is the same step, whichever node brings it about.
		if m.Kind != scenario.Answered && m.Kind != scenario.Ended && m.Kind != scenario.TimedOut {
			s.node = m.Node
		}
		seen[s]++
		s.nth = seen[s]
		named[i] = s
	}
	return named
}

// pairs lists the steps that both timelines have, in the order of the first.
func pairs(before, after []scenario.Moment) []Row {
	places := map[step]int{}
	for i, s := range steps(after) {
		places[s] = i
	}
	var found []Row
	for i, s := range steps(before) {
		if place, shared := places[s]; shared {
			found = append(found, Row{Before: i, After: place})
		}
	}
	return found
}

// longestInOrder keeps the most pairs that do not cross. No step occurs twice,
// so the longest common subsequence is a longest increasing one.
func longestInOrder(pairs []Row) []Row {
	// ends[n] is the pair with the least After that ends a run of n+1.
	var ends []int
	previous := make([]int, len(pairs))
	for i, pair := range pairs {
		n, _ := slices.BinarySearchFunc(ends, pair.After, func(end, after int) int { return cmp.Compare(pairs[end].After, after) })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		ends = slices.Replace(ends, n, min(n+1, len(ends)), i)
	}
	kept := make([]Row, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		if kept[n] = pairs[ends[n]]; n > 0 {
			ends[n-1] = previous[ends[n]]
		}
	}
	return kept
}

func (r *Replay) same(row Row) bool {
	before, after := r.Moments(row)
	if before.Text != after.Text || before.Target != after.Target || !value.Equal(before.Data, after.Data) || !slices.Equal(before.Effects, after.Effects) {
		return false
	}
	return before.Kind != scenario.NodeRan || slices.EqualFunc(output(r.Before, before), output(r.After, after), func(a, b []value.Value) bool {
		return slices.EqualFunc(a, b, value.Equal)
	})
}

// output leaves out empty outputs at the end, such as an error output that a patch has added.
func output(t *scenario.Trace, m *scenario.Moment) [][]value.Value {
	lists := t.Executions[m.Execution-1].Nodes[m.Run].Output
	for len(lists) > 0 && len(lists[len(lists)-1]) == 0 {
		lists = lists[:len(lists)-1]
	}
	return lists
}

func (r *Replay) firstDifference() *Divergence {
	return r.divergence(slices.IndexFunc(r.Rows, func(row Row) bool { return row.Change != Same }))
}

// firstEffectDifference finds the first row with an entry past the ledgers' common start.
func (r *Replay) firstEffectDifference() *Divergence {
	a, b, common := r.Before.Ledger, r.After.Ledger, 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	var entries [2]int
	return r.divergence(slices.IndexFunc(r.Rows, func(row Row) bool {
		before, after := r.Moments(row)
		for side, m := range []*scenario.Moment{before, after} {
			if m != nil {
				entries[side] += len(m.Effects)
			}
		}
		return max(entries[0], entries[1]) > common
	}))
}

func (r *Replay) divergence(row int) *Divergence {
	if row < 0 {
		return nil
	}
	before, after := r.Moments(r.Rows[row])
	m := cmp.Or(before, after)
	d := &Divergence{Row: row, Execution: m.Execution, Node: m.Node}
	switch {
	case after == nil:
		d.Text = "Only before the repair: " + before.Text
	case before == nil:
		d.Text = "Only after the repair: " + after.Text
	case before.Text == after.Text:
		d.Text = "With other data after the repair: " + after.Text
	default:
		d.Text = fmt.Sprintf("Before the repair: %s After it: %s", before.Text, after.Text)
	}
	return d
}
