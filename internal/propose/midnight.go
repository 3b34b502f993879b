package propose

import (
	"slices"
	"strings"
	"time"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/world"
)

// beforeMidnight returns the path with its events moved to just before midnight, if a
// late copy gets past a guard or an idempotency key only then, because the key holds the date.
func (d *drafter) beforeMidnight(path contract.Path, p *probe) contract.Path {
	if p.given != nil || !slices.ContainsFunc(p.runs, func(run *engine.Run) bool { return d.remembers(run.Site) }) ||
		!slices.ContainsFunc(p.runs, func(run *engine.Run) bool { return readsDate(run.Site) }) {
		return path
	}
	window := time.Duration(d.sender(p.trigger).WindowMs) * time.Millisecond
	if window == 0 || path.RetryAfterSeconds > 0 {
		return path
	}
	usual, usualAgain := d.effectsOfLateCopy(path)
	if usualAgain >= usual {
		return path
	}
	for _, zone := range []*time.Location{p.trigger.Location(), time.UTC} {
		moved := path
		moved.Events = slices.Clone(path.Events)
		for i, event := range moved.Events {
			if event.At.IsZero() {
				event.At = world.Epoch
			}
			year, month, day := event.At.In(zone).Date()
			moved.Events[i].At = time.Date(year, month, day, 23, 57, 5*i, 0, zone).UTC()
		}
		if first, again := d.effectsOfLateCopy(moved); first == usual && again > usualAgain {
			return moved
		}
	}
	return path
}

// remembers reports whether a site can tell a copy from a new event.
func (d *drafter) remembers(site *engine.Site) bool {
	return d.recognises[site.Index] || d.roles[site.Index] == contract.Guard || len(d.analysis.IdempotencyKey(site)) > 0
}

func readsDate(site *engine.Site) bool {
	written := strings.ToLower(site.Node.Parameters.JSON())
	signs := []string{"$now", "$today", "new date(", "date.now", "datetime.", "now()", "current_date", "curdate(", "today("}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(written, sign) })
}

// effectsOfLateCopy counts the effects that add up in the first event's baseline, and in a late copy after it.
func (d *drafter) effectsOfLateCopy(path contract.Path) (first, again int) {
	defer d.program.Close()
	d.runLimit = d.program.NodeRuns() + 2*maxProbeRuns
	setup := d.contract.Setup(path)
	setup.Env, setup.Vars = d.analysis.Env, d.analysis.Vars
	setting, err := world.NewSetting(d.program, setup)
	if err != nil {
		return 0, 0
	}
	count := func(b *world.Baseline) int {
		return len(slices.DeleteFunc(b.Writes(), func(w world.Write) bool {
			return !d.isEffect(w.Site) || !slices.Contains([]world.WriteKind{world.Sent, world.Inserted, world.Accumulated}, w.Kind)
		}))
	}
	baseline := setting.Baseline(setting.Initial(), 0)
	return count(baseline), count(setting.LateCopy(baseline))
}
