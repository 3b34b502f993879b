package propose

import (
	"slices"

	"retryproof/internal/engine"
	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// given is the user's own data for one trigger.
type given struct {
	events []value.Value
	// outputs holds the JSON of nodes' items, by name.
	outputs map[string][]value.Value
}

func (g *given) output(name string) []value.Value {
	if g == nil {
		return nil
	}
	return g.outputs[name]
}

// givenFor returns what the options supply for a trigger, or nil.
func (d *drafter) givenFor(trigger *engine.Site, o Options) *given {
	g := &given{outputs: map[string][]value.Value{}}
	if o.UsePinned {
		for name, items := range d.program.Workflow().Pinned {
			g.outputs[name] = withoutSecrets(value.Array(items...)).Elems()
		}
	}
	for name, runs := range runData(o.Execution).Members() {
		for _, items := range runs.At(0).Get("data", "main").Elems() {
			for _, item := range items.Elems() {
				g.outputs[name] = append(slices.Clip(g.outputs[name]), withoutSecrets(item.Get("json")))
			}
		}
	}
	for _, event := range o.Events {
		if d.triggerFor(event) == trigger {
			g.events = append(g.events, asItem(trigger, withoutSecrets(event)))
		}
	}
	if items := g.outputs[trigger.Name]; len(items) > 0 && !d.sender(trigger).Ticks {
		g.events = append(g.events, items[0])
	}
	if len(g.events) == 0 && len(g.outputs) == 0 {
		return nil
	}
	return g
}

// runData finds the node runs in an execution as n8n's API, its database or its editor gives it.
func runData(execution value.Value) value.Value {
	execution = firstOf(execution)
	return execution.Get("data", "resultData", "runData").Or(execution.Get("resultData", "runData")).Or(execution.Get("runData"))
}

// triggerFor returns the trigger that reads the most of an event.
func (d *drafter) triggerFor(event value.Value) *engine.Site {
	var best *engine.Site
	most := -1
	for _, trigger := range d.program.Triggers() {
		count, item := 0, firstOf(asItem(trigger, event))
		d.analysis.Source(trigger).Root.Walk(func(slot *shape.Slot) {
			if len(slot.Readers) > 0 && len(slot.Children) == 0 && slot.In(item).Defined() {
				count++
			}
		})
		if count > most && !d.sender(trigger).Ticks {
			best, most = trigger, count
		}
	}
	return best
}

// asItem completes a Webhook's item, of which the user may have given only the body.
func asItem(trigger *engine.Site, event value.Value) value.Value {
	if one := firstOf(event); event.Len() == 1 && (one.Has("json") || one.Has("headers") && one.Has("body")) {
		event = one.Get("json").Or(one)
	}
	if !isWebhook(trigger) {
		return event
	}
	sample := trigger.Model.Trigger.Sample
	if event.Has("headers") && (event.Has("body") || event.Has("query")) ||
		event.Len() > 0 && event.IsObject() && !slices.ContainsFunc(event.Keys(), func(key string) bool { return !sample.Has(key) }) {
		return value.Assign(sample, event)
	}
	return sample.With("body", event)
}

// withoutSecrets keeps real credentials out of a file that goes into git.
func withoutSecrets(v value.Value) value.Value {
	switch {
	case v.IsArray():
		elems := make([]value.Value, v.Len())
		for i, elem := range v.Elems() {
			elems[i] = withoutSecrets(elem)
		}
		return value.Array(elems...)
	case v.IsObject():
		var object value.Builder
		for name, member := range v.Members() {
			if member.IsString() && (shape.Mentions(name, "authorization cookie password secret") || len(workflow.FindSecrets(value.Object(value.M(name, member)))) > 0) {
				member = value.String("stand-in")
			}
			object.Set(name, withoutSecrets(member))
		}
		return object.Value()
	case v.IsString() && len(workflow.FindSecrets(v)) > 0:
		return value.String("stand-in")
	}
	return v
}

// answerFrom returns the answer that a node would have turned into the items.
func (d *drafter) answerFrom(site *engine.Site, items []value.Value, usual value.Value) value.Value {
	options := site.Node.Parameters.Get("options", "response", "response")
	switch {
	case options.Get("fullResponse").Truthy():
		return items[0].Get("body").Or(items[0].Get("data")).Or(usual)
	case options.Get("responseFormat").Str() == "text":
		return items[0].Get(options.Get("outputPropertyName").StrOr("data")).Or(usual)
	case len(items) == 1 && !usual.IsArray():
		return items[0]
	}
	return value.Array(items...)
}
