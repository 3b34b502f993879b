package search

import (
	"fmt"
	"slices"
	"time"

	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/world"
)

// counterexample is a schedule that breaks an invariant at one slot.
type counterexample struct {
	end  *state
	slot int
	// event is the one that lost its effect.
	event int
}

func (x *explorer) breaks(i *invariant, c counterexample) {
	i.broken, x.failing = &c, x.failing || i.accepted == ""
	x.closed++
}

// record enters writes into the ledger, and judges at_most_once_effect.
func (x *explorer) record(s *state, writes []world.Write, execution int) {
	if len(writes) > 0 {
		s.ledger = slices.Clone(s.ledger)
	}
	for i := range writes {
		slot := x.book.SlotOf(&writes[i])
		if slot < 0 {
			x.noteUncovered(writes[i].Site)
			continue
		}
		e := x.effects[x.book.Slots[slot].Effect]
		if !e.reached {
			e.reached = true
			x.closed++
		}
		entry, counted := x.book.Next(s.ledger, slot, &writes[i])
		if counted && x.judged(e) && entry.Count > x.maximum(slot) {
			if slices.Contains(s.informed, informed{execution, slot}) {
				e.once.undecided = "A later copy repeats it unless the lookup before it finds the first one, and that lookup's answer is a fixed fixture."
				continue
			}
			x.breaks(e.once, counterexample{end: s, slot: slot})
		}
		s.ledger.Put(slot, entry)
	}
}

// judgeLosses judges no_lost_effect at a state where nothing runs and no retry is owed.
func (x *explorer) judgeLosses(s *state) {
	for _, n := range x.needs {
		loss, progress := x.effects[n.effect].loss, s.world.Events[n.event]
		if loss == nil || progress.Attempts == 0 || n.met(s.ledger) {
			continue
		}
		if !x.owes(s, n) {
			x.noteRisk(s, n)
		} else if loss.open() && !x.isDoneLater(s, n) {
			x.breaks(loss, counterexample{s, n.slot, n.event})
		}
	}
}

// owes reports whether the workflow can be blamed if the need is not met by now.
func (x *explorer) owes(s *state, n need) bool {
	events, sender := s.world.Events, x.setting.Sender
	if marked := x.isMarked(s, n.marker); marked || n.onlyIfMarked {
		return marked
	}
	if x.book.Slots[n.slot].Event < 0 && sender.Ticks {
		// The next tick is a row's retry.
		return len(x.events) > 1 && events[len(events)-1].Calm && !slices.ContainsFunc(events, func(p world.Progress) bool { return p.Failed })
	}
	if progress := events[n.event]; progress.Acknowledged {
		return !x.path.SilentLossOnly || !progress.Failed
	}
	return sender.RetriesErrors && !s.uncertain
}

// isMarked goes by the row that was changed, since a write by position can hit another item's.
func (x *explorer) isMarked(s *state, m marker) bool {
	for slot, entry := range s.ledger {
		if m.row != "" && x.book.Slots[slot].Effect == m.effect && entry.Changed(m.row) {
			return true
		}
	}
	return false
}

// noteKeyLife notes a provider that may forget an idempotency key while the sender still retries.
func (st *stage) noteKeyLife(at *engine.State) {
	call, sender := at.Call, st.setting.Sender
	if hours := call.KeyTerms.KeptHours; call.IdempotencyKey != "" && call.KeySupport == node.KeyHonoured && hours > 0 && sender.WindowMs > hours*time.Hour.Milliseconds() {
		st.risks = appendNew(st.risks, fmt.Sprintf("%s promises to keep an idempotency key for %d hours, and %s retries for longer. "+
			"A copy that comes later than that can repeat %q; a durable claim would stop it.", call.Request.Host, hours, sender.Name, at.Site.Name))
	}
}

const strandedRisk = "After a tick has failed, a row can stay claimed and unfinished, and later ticks pass over it. " +
	"Watch for failed executions in n8n, and finish or release such rows."

func (x *explorer) noteRisk(s *state, n need) {
	switch progress, last := s.world.Events[n.event], s.world.Events[len(s.world.Events)-1]; {
	case x.book.Slots[n.slot].Event < 0 && x.setting.Sender.Ticks:
		if !n.onlyIfMarked && len(x.events) > 1 && last.Calm && !last.Failed && s.faults == 1 && !slices.Contains(x.risks, strandedRisk) && !x.isDoneLater(s, n) {
			x.risks = append(x.risks, strandedRisk)
		}
	case !progress.Acknowledged && x.setting.Sender.RetriesErrors:
		x.risks = appendNew(x.risks, "After an unknown outcome or a crash, an event can stay unacknowledged and unfinished, because its guard holds every retry back. "+
			"Look at the provider to see whether the effect happened, then mark the claim as done or delete it.")
	default:
		x.risks = appendNew(x.risks, "Nothing delivers an event again after its execution has failed, so the effects that were still to come are missing. "+
			"Watch for failed executions in n8n, and finish them by hand.")
	}
}
