package propose

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/table"
	"retryproof/internal/value"
	"retryproof/internal/world"
)

// Drafted data can reach every effect and still hide a repeat by chance. Each step
// here changes one such chance, and keeps the change only if a copy then repeats more.

// sharpen returns the path with data that lets the search see what a copy can do.
func (d *drafter) sharpen(path contract.Path, p *probe) contract.Path {
	if p.given != nil || !slices.ContainsFunc(p.runs, func(run *engine.Run) bool { return d.keepsState(run.Site) }) {
		return path
	}
	r := d.rehearse(path)
	if r == nil {
		return path
	}
	try := func(changed contract.Path, deliveries ...world.Delivery) bool {
		other := d.rehearse(changed)
		better := other.takesWayOf(r) && other.repeats(deliveries...) > r.repeats(deliveries...)
		if better {
			path, r = changed, other
		}
		return better
	}
	copied, late := world.Delivery{}, world.Delivery{Late: true}
	if changed, ok := r.withPlenty(path); ok {
		try(changed, copied, copied)
	}
	if changed, ok := r.onOneRow(path); ok {
		try(changed, world.Delivery{Event: 1}, copied)
	}
	if r.setting.Sender.WindowMs == 0 || path.RetryAfterSeconds > 0 || !r.stopsACopy() {
		return path
	}
	for _, midnight := range midnights(p, r.setting.ArrivalMs(new(r.setting.Initial()), copied)) {
		if try(arrivingAt(path, midnight.Add(-3*time.Minute)), late) {
			break
		}
	}
	return path
}

// keepsState reports whether what a site does in one execution can change what another finds.
func (d *drafter) keepsState(site *engine.Site) bool {
	return d.recognises[site.Index] || len(d.analysis.IdempotencyKey(site)) > 0 ||
		d.program.Writes(site) && (site.Model.Kind == node.KindStore || site.Model.Access == node.IdempotentWrite)
}

// stopsACopy reports whether a late copy leaves out any write of the first event, or has it replayed.
func (r *rehearsal) stopsACopy() bool {
	return r.repeats(world.Delivery{Late: true}) < len(slices.DeleteFunc(r.baselines[0].Writes(), func(w world.Write) bool { return !r.isEffect(w.Site) }))
}

// plenty is how many times a drafted stock or balance covers what one event takes of it.
const plenty = 20

// replenished returns more of each number that a write lowers.
func replenished(before, after value.Value) value.Value {
	var more value.Builder
	for name, was := range before.Members() {
		if now := after.Get(name); world.IsNumeric(was) && world.IsNumeric(now) && now.ToNumber() < was.ToNumber() {
			more.Set(name, value.Number(was.ToNumber()+plenty*(was.ToNumber()-now.ToNumber())))
		}
	}
	return more.Value()
}

// withPlenty raises the stock or balance that the first event lowers, which a copy might find used up.
func (r *rehearsal) withPlenty(path contract.Path) (_ contract.Path, changed bool) {
	path.Rows, path.Answers = maps.Clone(path.Rows), maps.Clone(path.Answers)
	first := r.baselines[0]
	for _, write := range first.Writes() {
		c := write.Change
		if more := replenished(c.Before.Cells, c.After.Cells); more.Len() > 0 && isDrafted(path, c) {
			rows := slices.Clone(path.Rows[c.Table])
			rows[c.Before.Number-1] = value.Assign(rows[c.Before.Number-1], more)
			path.Rows[c.Table], changed = rows, true
		}
		for _, read := range first.Calls {
			name := read.State.Site.Name
			if !slices.Contains(r.setting.Tallies, world.Tally{Read: name, Write: write.Site.Name}) {
				continue
			}
			if more := replenished(read.Fields(), c.After.Cells); more.Len() > 0 {
				if path.Answers == nil {
					path.Answers = map[string]world.Answer{}
				}
				path.Answers[name], changed = world.Answer{Body: world.WithFields(r.setting.Fixture(0, read.State), more)}, true
			}
		}
	}
	return path, changed
}

func isDrafted(path contract.Path, c table.Change) bool {
	return c.Before.Seed != "" && c.Before.Number <= len(path.Rows[c.Table])
}

// onOneRow makes the second event address the row in which the first leaves its id.
// A row that remembers only the last event forgets the first then.
func (r *rehearsal) onOneRow(path contract.Path) (contract.Path, bool) {
	first := path.Events[0]
	id := first.Identity(path.Key)
	for _, write := range r.baselines[0].Writes() {
		if c := write.Change; id != "" && isDrafted(path, c) && strings.Contains(c.After.Cells.JSON(), id) && !strings.Contains(c.Before.Cells.JSON(), id) {
			path.Events = slices.Clone(path.Events)
			path.Events[1].Item = agreeing(path.Events[1].Item, first.Item, c.Before.Cells)
			return path, path.Events[1].Identity(path.Key) != id
		}
	}
	return path, false
}

// agreeing returns second with each value of first that a row's cells hold.
func agreeing(second, first, cells value.Value) value.Value {
	if second.IsObject() {
		for key, member := range second.Members() {
			second = second.With(key, agreeing(member, first.Get(key), cells))
		}
		return second
	}
	for _, cell := range cells.Members() {
		if (first.IsString() || first.IsNumber()) && cell.ToString() == first.ToString() {
			return first
		}
	}
	return second
}

var zoneName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)(?:/[A-Z][\w-]+)+`)
})

// midnights returns when the date in a key could change, in each zone that the probe's nodes may
// mean: after the event's day, after a Sunday that ends a month, and after the year. Without a clock there are none.
func midnights(p *probe, arrivalMs int64) (all []time.Time) {
	var written strings.Builder
	for _, run := range p.runs {
		if run.Index == 0 {
			written.WriteString(run.Site.Node.Type + run.Site.Node.Parameters.JSON())
		}
	}
	lower := strings.ToLower(written.String())
	if !slices.ContainsFunc([]string{"now", "today", "date(", "datetime", "current_", "localtime"}, func(sign string) bool { return strings.Contains(lower, sign) }) {
		return nil
	}
	zones := []*time.Location{p.trigger.Location(), time.UTC}
	for _, name := range slices.Compact(zoneName().FindAllString(written.String(), 3)) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	for kind := range 3 {
		for _, zone := range zones {
			year, month, day := time.UnixMilli(arrivalMs).In(zone).Date()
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
