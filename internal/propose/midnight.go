package propose

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"retryproof/internal/contract"
	"retryproof/internal/world"
)

// beforeMidnight moves the events to just before a midnight, if a late copy repeats more then because a key holds the date.
func (r *rehearsal) beforeMidnight(path contract.Path) (_ contract.Path, moved bool) {
	if r.setting.Sender.WindowMs == 0 || path.RetryAfterSeconds > 0 || !r.stopsACopy() {
		return path, false
	}
	for _, midnight := range r.midnights() {
		if changed := arrivingAt(path, midnight.Add(-3*time.Minute)); r.sharpenedBy(changed, world.Delivery{Late: true}) != nil {
			return changed, true
		}
	}
	return path, false
}

// stopsACopy reports whether a late copy leaves out any write of the first event, or has it replayed.
func (r *rehearsal) stopsACopy() bool {
	return r.repeats(world.Delivery{Late: true}) < len(slices.DeleteFunc(r.baselines[0].Writes(), func(w world.Write) bool { return !r.isEffect(w.Site) }))
}

// readsClock reports whether a node's type or parameters may ask for the time.
func readsClock(written string) bool {
	lower := strings.ToLower(written)
	return slices.ContainsFunc([]string{"now", "today", "date(", "datetime", "current_", "localtime"}, func(sign string) bool { return strings.Contains(lower, sign) })
}

var zoneName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)(?:/[A-Z][\w-]+)+`)
})

// midnights returns when the date in a key could change, in each zone that the run's nodes may
// mean: after the event's day, after a Sunday that ends a month, and after the year. Without a clock there are none.
func (r *rehearsal) midnights() (all []time.Time) {
	var written strings.Builder
	for _, run := range r.baselines[0].End.Runs() {
		if run.Index == 0 {
			written.WriteString(run.Site.Node.Type + run.Site.Node.Parameters.JSON())
		}
	}
	if !readsClock(written.String()) {
		return nil
	}
	zones := []*time.Location{r.setting.Trigger.Location(), time.UTC}
	for _, name := range slices.Compact(zoneName().FindAllString(written.String(), 3)) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	arrival := time.UnixMilli(r.setting.FirstArrivalMs(0))
	for kind := range 3 {
		for _, zone := range zones {
			year, month, day := arrival.In(zone).Date()
			all = append(all, [...]time.Time{
				time.Date(year, month, day+1, 0, 0, 0, 0, zone),
				time.Date(world.Epoch.Year(), time.June, 1, 0, 0, 0, 0, zone),
				time.Date(year+1, time.January, 1, 0, 0, 0, 0, zone),
			}[kind])
		}
	}
	return all
}

func arrivingAt(path contract.Path, at time.Time) contract.Path {
	path.Events = slices.Clone(path.Events)
	for i := range path.Events {
		path.Events[i].At = at.Add(time.Duration(5*i) * time.Second).UTC()
	}
	return path
}
