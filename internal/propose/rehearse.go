package propose

import (
	"slices"

	"retryproof/internal/contract"
	"retryproof/internal/world"
)

// rehearsal plays a drafted path as the search will, to see what its data lets the search show.
type rehearsal struct {
	*drafter
	setting   *world.Setting
	baselines []*world.Baseline
}

// rehearse returns nil if the path cannot be played.
func (d *drafter) rehearse(path contract.Path) *rehearsal {
	defer d.program.Close()
	// Two baselines, twice if there are tallies.
	d.runLimit = d.program.NodeRuns() + 4*maxProbeRuns
	setup := d.contract.Setup(path)
	setup.Env, setup.Vars = setup.Env.Or(d.analysis.Env), setup.Vars.Or(d.analysis.Vars)
	setting, baselines, err := world.PlayBaselines(d.program, setup)
	if err != nil || len(baselines) == 0 {
		return nil
	}
	return &rehearsal{d, setting, baselines}
}

// takesWayOf reports whether each event makes the same calls as in the other rehearsal.
func (r *rehearsal) takesWayOf(other *rehearsal) bool {
	return r != nil && slices.EqualFunc(r.baselines, other.baselines, func(a, b *world.Baseline) bool {
		return (a.End.Failed == nil) == (b.End.Failed == nil) && slices.EqualFunc(a.Calls, b.Calls, func(x, y world.Called) bool {
			return x.State.Site == y.State.Site && len(x.Operation.Writes) == len(y.Operation.Writes)
		})
	})
}

// sharpenedBy returns the rehearsal of a changed path, if its events take the same way and the deliveries repeat more.
func (r *rehearsal) sharpenedBy(changed contract.Path, deliveries ...world.Delivery) *rehearsal {
	if other := r.rehearse(changed); other.takesWayOf(r) && other.repeats(deliveries...) > r.repeats(deliveries...) {
		return other
	}
	return nil
}

// repeats plays further deliveries after the first event's baseline, and counts the writes that repeat one of its effects.
func (r *rehearsal) repeats(deliveries ...world.Delivery) (count int) {
	defer r.program.Close()
	r.runLimit = r.program.NodeRuns() + len(deliveries)*maxProbeRuns
	var effects []world.Effect
	for _, site := range r.analysis.Graph.Order {
		if r.isEffect(site) {
			effects = append(effects, world.Effect{Node: site.Name})
		}
	}
	book, ledger := r.setting.NewBook(effects), world.Ledger{}
	enter := func(b *world.Baseline) (again int) {
		for _, write := range b.Writes() {
			if slot := book.SlotOf(&write); slot >= 0 && write.Event == 0 {
				entry, counted := book.Next(ledger, slot, &write)
				if ledger.Put(slot, entry); counted && entry.Count > 1 {
					again++
				}
			}
		}
		return again
	}
	last := r.baselines[0]
	enter(last)
	for _, delivery := range deliveries {
		last = r.setting.PlayAlone(last.After, delivery)
		count += enter(last)
	}
	return count
}
