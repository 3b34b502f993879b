package propose

import (
	"maps"
	"slices"
	"strings"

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
	try := func(changed contract.Path, deliveries ...world.Delivery) {
		if other := r.sharpenedBy(changed, deliveries...); other != nil {
			path, r = changed, other
		}
	}
	var copied world.Delivery
	if changed, ok := r.withPlenty(path); ok {
		try(changed, copied, copied)
	}
	if changed, ok := r.onOneRow(path); ok {
		try(changed, world.Delivery{Event: 1}, copied)
	}
	path, _ = r.beforeMidnight(path)
	return path
}

// keepsState reports whether what a site does in one execution can change what another finds.
func (d *drafter) keepsState(site *engine.Site) bool {
	return d.recognises[site.Index] || len(d.analysis.IdempotencyKey(site)) > 0 ||
		d.program.Writes(site) && (site.Model.Kind == node.KindStore || site.Model.Access == node.IdempotentWrite)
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
		if !r.setting.HasTally(write.Site) {
			continue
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
