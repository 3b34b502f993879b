package propose

import (
	"fmt"
	"slices"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/propose/shape"
	"retryproof/internal/workflow"
)

// Doubt says why a contract's events cannot show whether the workflow's own keys are
// sound, as after an edit that they were not drafted for. It returns "" if they can.
func Doubt(w *workflow.Workflow, c *contract.Contract, options engine.Options) string {
	options.Declarations = c.Declarations
	d := newDrafter(w, options)
	defer d.program.Close()
	d.contract = c
	var rehearsals []*rehearsal
	for _, path := range c.Paths {
		r := d.rehearse(path)
		if r == nil {
			continue
		}
		if _, repeats := r.beforeMidnight(path); repeats {
			return fmt.Sprintf("A key holds the date, so a copy of an event of %q repeats an effect after midnight. Propose the contract again to see the schedule.", path.Trigger)
		}
		rehearsals = append(rehearsals, r)
	}
	for _, trigger := range d.program.Triggers() {
		own := slices.DeleteFunc(slices.Clone(rehearsals), func(r *rehearsal) bool { return r.setting.Trigger != trigger })
		for _, slot := range d.guarded(d.analysis.Source(trigger)) {
			if len(own) > 0 && isPlainField(slot) && !slices.ContainsFunc(own, func(r *rehearsal) bool { return r.shows(slot) }) {
				return fmt.Sprintf("The workflow makes a key from %s, which no event of %q in the contract has. Add it to an event, or propose the contract again.", slot.Path(), trigger.Name)
			}
		}
	}
	return ""
}

// isPlainField reports whether a slot is a field that an ordinary event would have, and no piece of a text.
func isPlainField(slot *shape.Slot) bool {
	return slot.Parent == nil || (slot.Step == shape.Field || slot.Step == shape.Element) && !shape.Unusual(slot) && isPlainField(slot.Parent)
}

// shows reports whether an event has a field, or a node such as Crypto adds it to the event's item.
func (r *rehearsal) shows(slot *shape.Slot) bool {
	for _, baseline := range r.baselines {
		if slices.ContainsFunc(baseline.End.Runs(), func(run *engine.Run) bool { return slot.In(firstJSON(run.Output)).Defined() }) {
			return true
		}
	}
	return false
}
