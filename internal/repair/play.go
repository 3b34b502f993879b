package repair

import (
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// play holds the fault-free runs of one path. The clock that nodes see stands
// still in them, so that a source and its repair send the very same data.
type play struct {
	path    contract.Path
	setting *world.Setting
	// alone has each event on the initial stores, and following each later one after those before it.
	alone, following []*world.Baseline
	// copy is the first event again, after it has been handled.
	copy *world.Baseline
	// distant is a schedule's tick long after the first, when recurring work is due again. Other triggers have none.
	distant *world.Baseline
}

// distantMs outlasts a year.
const distantMs = 400 * 24 * 60 * 60 * 1000

func playAll(w *workflow.Workflow, c *contract.Contract, options engine.Options) ([]play, error) {
	options.StoppedClock = true
	program := engine.Compile(w, options)
	defer program.Close()
	var plays []play
	for _, path := range c.Paths {
		if _, err := world.FindTrigger(program, path.Trigger); err != nil || len(path.Events) == 0 {
			continue
		}
		setting, err := world.NewSetting(program, c.Setup(path))
		if err != nil {
			return nil, fmt.Errorf("the path from %q: %w", path.Trigger, err)
		}
		p := play{path: path, setting: setting}
		for event := range path.Events {
			p.alone = append(p.alone, setting.Baseline(setting.Initial(), event))
		}
		for last, event := p.alone[0], 1; event < len(path.Events); event++ {
			last = setting.Baseline(last.After, event)
			p.following = append(p.following, last)
		}
		p.copy = setting.Baseline(p.alone[0].After, 0)
		if setting.Sender.Ticks {
			p.distant = setting.PlayAlone(p.alone[0].After, world.Delivery{AtMs: world.Epoch.UnixMilli() + distantMs})
		}
		plays = append(plays, p)
	}
	return plays, nil
}

func (p play) runs() []*world.Baseline { return slices.Concat(p.alone, p.following) }

// compare refuses a patch under which a legitimate event has any other outcome.
func (p play) compare(patched play, added []string) error {
	after := patched.runs()
	for i, before := range p.runs() {
		if difference := differ(before, after[i], added); difference != "" {
			return refuse(ChangesEffects, "With no fault at all, an event from %q goes differently: %s.", p.path.Trigger, difference)
		}
	}
	if p.distant != nil {
		if difference := differ(p.distant, patched.distant, added); difference != "" {
			return refuse(ChangesEffects, "When work that recurs is due again, a tick of %q goes differently: %s.", p.path.Trigger, difference)
		}
	}
	return nil
}

func differ(before, after *world.Baseline, added []string) string {
	names, was := requestsByNode(before, nil)
	more, now := requestsByNode(after, added)
	for _, name := range append(names, more...) {
		switch {
		case len(was[name]) != len(now[name]):
			return fmt.Sprintf("%q makes %d calls, where it made %d", name, len(now[name]), len(was[name]))
		case !slices.EqualFunc(was[name], now[name], same):
			return fmt.Sprintf("%q sends other data, or sends it elsewhere", name)
		}
	}
	switch {
	case after.End.Halt != nil && before.End.Halt == nil:
		return "it cannot be simulated at " + after.End.Halt.Error()
	case after.End.Failed != nil && before.End.Failed == nil:
		return fmt.Sprintf("the execution fails at %q (%v)", after.End.Failed.Site.Name, after.End.Failed.Err)
	case after.End.Failed == nil && before.End.Failed != nil:
		return fmt.Sprintf("the failure at %q no longer shows", before.End.Failed.Site.Name)
	case statusOf(before) < 400 && statusOf(after) != statusOf(before):
		return fmt.Sprintf("the sender gets the status %d, where it got %d", statusOf(after), statusOf(before))
	}
	return ""
}

func statusOf(b *world.Baseline) int {
	if b.Response == nil {
		return 0
	}
	return b.Response.Status
}

// requestsByNode returns the nodes that call, in order, and what each sends but for its idempotency key.
func requestsByNode(b *world.Baseline, ignored []string) (names []string, requests map[string][]value.Value) {
	requests = map[string][]value.Value{}
	for _, called := range b.Calls {
		name := called.State.Site.Name
		if slices.Contains(ignored, name) {
			continue
		}
		if requests[name] == nil {
			names = append(names, name)
		}
		requests[name] = append(requests[name], keyless(called.State.Site.Node, called.State.Call.Request))
	}
	return names, requests
}

func keyless(n *workflow.Node, r node.Request) value.Value {
	switch place, ok := keyPlaceOf(n); {
	case !ok:
	case place.path != nil:
		r.Body = place.set(r.Body, value.Null)
	case place.inBody && r.Body.IsObject():
		r.Body = r.Body.Without(place.name)
	case !place.inBody:
		r.Headers = r.Headers.Or(value.EmptyObject).Without(strings.ToLower(place.name))
	}
	return value.Array(value.String(r.Method+" "+r.Host+" "+r.Path), r.Query, r.Headers, r.Body)
}
