package search

import (
	"fmt"
	"slices"

	"retryproof/internal/engine"
	"retryproof/internal/scenario"
	"retryproof/internal/table"
	"retryproof/internal/value"
)

// story reads a counterexample's timeline to find its cause.
type story struct {
	*stage
	timeline []scenario.Moment
	effect   *effect
	key      string
	event    int
}

type cause struct {
	rule Rule
	site *engine.Site
	text string
}

func because(rule Rule, site *engine.Site, format string, args ...any) cause {
	return cause{rule, site, fmt.Sprintf(format, args...)}
}

// performance returns the moment at which the key was performed for the nth time, or else the last.
func (s *story) performance(nth int) int {
	for i, m := range s.timeline {
		if slices.ContainsFunc(m.Effects, func(e scenario.LedgerEntry) bool {
			return e.EffectID == s.effect.ID && e.Key == s.key && e.Count == nth
		}) {
			return i
		}
	}
	return len(s.timeline) - 1
}

func (s *story) find(match func(m *scenario.Moment) bool) *scenario.Moment {
	for i := range s.timeline {
		if match(&s.timeline[i]) {
			return &s.timeline[i]
		}
	}
	return nil
}

// steps returns the notable moments, without the calls that have no part in the story.
func (s *story) steps() []string {
	var steps []string
	for _, m := range s.timeline {
		isCall := m.Kind == scenario.Called || m.Kind == scenario.Stored
		if m.Notable && (!isCall || m.Fault != "" || m.Node == s.effect.Node || (m.Kind == scenario.Stored && s.touchesShared(m.Happening.Operation))) {
			steps = append(steps, m.Text)
		}
	}
	return steps
}

// meeting is a store operation of one execution, and a row that another wrote.
type meeting struct {
	reader, writer *scenario.Moment
	// matches is set if the read matches the row. ordered is set if the write came first.
	matches, ordered bool
}

// meetings lists how one execution's reads bear on the others' writes to the same tables.
func (s *story) meetings(execution int) []meeting {
	var all []meeting
	for r := range s.timeline {
		reader := &s.timeline[r]
		if reader.Execution != execution || reader.Happening.Operation == nil {
			continue
		}
		for w := range s.timeline {
			writer := &s.timeline[w]
			if writer.Execution == execution || writer.Happening.Operation == nil {
				continue
			}
			if same, matches := overlap(reader.Happening.Operation.Reads, writer.Happening.Operation.Changes); same {
				all = append(all, meeting{reader, writer, matches, w < r})
			}
		}
	}
	return all
}

func overlap(reads []table.Read, changes []table.Change) (sameTable, matches bool) {
	for _, read := range reads {
		for _, change := range changes {
			if read.Table == change.Table {
				sameTable = true
				matches = matches || (change.After.Cells.Defined() && read.Match(change.After)) || (change.Before.Cells.Defined() && read.Match(change.Before))
			}
		}
	}
	return sameTable, matches
}

func guardName(m *scenario.Moment) string {
	if m.Before.State.Housekeeping {
		return "the workflow's static data"
	}
	return fmt.Sprintf("%q", m.Node)
}

func (s *story) explainRepeat() cause {
	second := &s.timeline[len(s.timeline)-1]
	first := &s.timeline[s.performance(1)]
	site, name := s.effect.site, s.effect.Node
	if again := s.find(func(m *scenario.Moment) bool { return m.Fault != "" && m.Execution == second.Execution }); again != nil && first.Execution == second.Execution {
		if run := s.retried(second); run != nil {
			return because(RetryOnFail, run, "%q has Retry On Fail turned on, so after an error it does everything again, even what went through.", run.Name)
		}
		return because(RepeatsWithinRun, again.Before.State.Site, "After an error at %q the workflow runs %q again, although it went through.", again.Node, name)
	}
	if a, b := first.Before.State.Call, second.Before.State.Call; a != nil && b != nil && a.IdempotencyKey != b.IdempotencyKey {
		return because(UnstableKey, site, "%q sends another idempotency key in each attempt, so the provider takes a retry for a new request.", name)
	}
	if why, ok := s.explainGuard(second); ok {
		return why
	}
	redelivery := s.find(func(m *scenario.Moment) bool { return m.Kind == scenario.Delivered && m.Execution == second.Execution })
	trigger := s.setting.Trigger
	if redelivery.Before.Retry && s.find(func(m *scenario.Moment) bool { return m.Fault != "" || m.Kind == scenario.Killed }) == nil {
		if s.find(func(m *scenario.Moment) bool { return m.Kind == scenario.TimedOut }) != nil {
			return because(AnswersTooLate, trigger, "The workflow typically answers later than %s waits, so even a good run is retried, and nothing recognises the retry.", s.setting.Sender.Name)
		}
		return because(AnswersWithError, trigger, "Even with no fault the workflow answers this event with an error, after %q has run, and nothing recognises the retry.", name)
	}
	return because(NoGuard, trigger, "Nothing between %q and %q recognises an event that has been handled before.", trigger.Name, name)
}

// retried returns the node whose Retry On Fail made a call again: the node itself, or one that uses it.
func (s *story) retried(m *scenario.Moment) *engine.Site {
	at := m.Before.State
	if at.Site.Node.RetryOnFail {
		return at.Site
	}
	for _, site := range s.program.Sites {
		if at.Site.Nested && site.Node.RetryOnFail && (site.Model.SubWorkflow != "" || len(site.Model.Tools) > 0) {
			return site
		}
	}
	return nil
}

// explainGuard says why a guard that the second execution consulted let it through.
func (s *story) explainGuard(second *scenario.Moment) (cause, bool) {
	name := s.effect.Node
	meetings := slices.DeleteFunc(s.meetings(second.Execution), func(m meeting) bool { return !m.ordered || m.reader == second || !s.guards(m.reader) })
	if len(meetings) > 0 && second.Before.Late {
		return because(GuardExpires, meetings[0].writer.Before.State.Site, "What %s records no longer counts when %s makes its last retry.", guardName(meetings[0].writer), s.setting.Sender.Name), true
	}
	for _, m := range slices.Backward(meetings) {
		if changes := m.writer.Happening.Operation.Changes; m.matches && !changes[0].After.Cells.Defined() {
			return because(ReleasedWhenUnsure, m.writer.Before.State.Site, "%q releases the claim although %q has gone through, so the next attempt does it again.", m.writer.Node, name), true
		}
	}
	if i := slices.IndexFunc(meetings, func(m meeting) bool { return m.matches }); i >= 0 {
		reader := meetings[i].reader
		return because(GuardIgnored, reader.Before.State.Site, "When it finds the earlier attempt's record, %s %s, and %q runs anyway.", guardName(reader), s.outputAfter(reader), name), true
	}
	reader := s.find(func(m *scenario.Moment) bool { return m.Execution == second.Execution && m != second && s.guards(m) })
	switch {
	case reader == nil:
		return cause{}, false
	case len(meetings) > 0:
		return because(UnstableKey, meetings[0].reader.Before.State.Site, "%s looks for another key than the one that %q recorded, so it never recognises a retry.", guardName(meetings[0].reader), meetings[0].writer.Node), true
	case s.find(func(m *scenario.Moment) bool { return m.Kind == scenario.Delivered && m.Execution == second.Execution }).Before.Calm:
		return because(RecordedTooLate, reader.Before.State.Site, "The record that %s checks is written only after %q, so an attempt that stops in between leaves none.", guardName(reader), name), true
	}
	return because(CheckThenAct, reader.Before.State.Site, "Checking %s and recording the event are separate steps, so two executions can both pass the check before either has recorded it.", guardName(reader)), true
}

// guards reports whether a call looks at something that could tell of an earlier attempt.
func (s *story) guards(m *scenario.Moment) bool {
	op := m.Happening.Operation
	if op == nil {
		return false
	}
	site := m.Before.State.Site
	if m.Kind == scenario.Called {
		return slices.Contains(s.lookups[site], s.book.EffectAt(s.effect.site))
	}
	// An ordinary effect that reads its table only to find the row to update guards nothing.
	return len(op.Reads) > 0 && s.touchesShared(op) && !s.isEffect(m.Before.State)
}

func (s *story) outputAfter(reader *scenario.Moment) string {
	const longest = 60
	ran := s.find(func(m *scenario.Moment) bool {
		return m.Kind == scenario.NodeRan && m.Execution == reader.Execution && m.Node == reader.Node
	})
	output := value.Undefined
	if ran != nil && len(ran.Ran.Output) > 0 && len(ran.Ran.Output[0]) > 0 {
		output = ran.Ran.Output[0][0].JSON
	}
	if text := output.JSON(); output.Defined() && len(text) <= longest && !reader.Before.State.Housekeeping {
		return "outputs " + text
	}
	return "does not stop the run"
}

func (s *story) explainLoss() cause {
	name, trigger := s.effect.Node, s.setting.Trigger
	own := func(m *scenario.Moment) bool { return m.Execution > 0 && m.Before.Event == s.event }
	ack := s.find(func(m *scenario.Moment) bool { return own(m) && m.Happening.Heard && m.Status < 400 })
	fault := s.find(func(m *scenario.Moment) bool { return m.Fault != "" || m.Kind == scenario.Killed })
	last := 0
	for _, m := range s.timeline {
		if own(&m) {
			last = max(last, m.Execution)
		}
	}
	if ack != nil {
		last = ack.Execution
	}
	for _, m := range s.meetings(last) {
		if m.ordered && m.matches && (fault == nil || fault.Execution != last) {
			return s.explainHeldBack(m, ack)
		}
	}
	switch {
	case fault == nil:
		return because(KeyTooCoarse, trigger, "What another execution has stored keeps this event from reaching %q.", name)
	case ack != nil && s.precedes(ack, fault):
		return because(AcknowledgedEarly, ack.Before.State.Site, "%q answers with a 2xx before %q has run, so %s never retries what fails afterwards.", ack.Node, name, s.setting.Sender.Name)
	case fault.Fault != "" && s.find(func(m *scenario.Moment) bool {
		return m.Kind == scenario.Ended && m.Execution == fault.Execution && (m.Before.State.Failed == nil || ack != nil)
	}) != nil:
		return because(ErrorSwallowed, fault.Before.State.Site, "When %q fails the workflow goes on as if all were well, so nothing tries %q again.", fault.Node, name)
	case s.setting.Sender.Ticks:
		return because(MarkedTooEarly, s.effect.site, "The row is marked before %q has run, so the next tick skips it.", name)
	}
	return because(AcknowledgedEarly, trigger, "%q takes the event as delivered before %q has run, so nothing retries what fails afterwards.", trigger.Name, name)
}

// explainHeldBack says why what one execution stored kept another from the effect.
func (s *story) explainHeldBack(m meeting, ack *scenario.Moment) cause {
	name, site := s.effect.Node, m.writer.Before.State.Site
	ended := s.find(func(other *scenario.Moment) bool {
		return other.Kind == scenario.Killed || (other.Kind == scenario.Ended && other.Execution == m.writer.Execution)
	})
	switch {
	case m.writer.Before.Event != m.reader.Before.Event && !s.setting.Sender.Ticks:
		return because(KeyTooCoarse, m.reader.Before.State.Site, "Two different events have the same key at %s, so the second is taken for a copy and %q never runs for it.", guardName(m.reader), name)
	case s.setting.Sender.Ticks:
		return because(MarkedTooEarly, site, "%s marks the work as handled even if %q has not gone through, so the next tick skips it.", guardName(m.writer), name)
	case ack != nil && ended != nil && s.precedes(m.reader, ended):
		return because(AcknowledgedWhilePending, ack.Before.State.Site, "%q answers a copy with a 2xx while the first attempt is still at work, so nothing is retried when that fails.", ack.Node)
	}
	return because(GuardBlocksRetry, site, "The event is recorded in %s although %q has not gone through, so the retry is taken for a copy.", guardName(m.writer), name)
}

func (s *story) precedes(a, b *scenario.Moment) bool {
	return s.find(func(m *scenario.Moment) bool { return m == a || m == b }) == a
}
