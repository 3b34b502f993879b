package propose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/engine"
	"retryproof/internal/node/call"
	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
	"retryproof/internal/world"
)

// key is what tells a trigger's events apart.
type key struct {
	paths []string
	// digest marks a key that is the whole payload.
	digest bool
}

const (
	eventWords  = "event idempotency request message msg delivery submission notification update dedupe dedup correlation execution"
	entityWords = "order payment transaction invoice booking appointment refund charge payout transfer withdrawal deposit ticket checkout job purchase reservation"
	// partyWords name who or where, which many events share.
	partyWords = "user customer client chat session conversation thread account contact member sender from to author owner channel team tenant org organization " +
		"workspace project company shop store lead patient employee student agent bot api secret access auth product sheet folder device location candidate"
	statusWords = "status state type event action topic stage"
)

func isWebhook(trigger *engine.Site) bool { return trigger.Model.Trigger.Sender == world.UnknownSender }

func isStatus(slot *shape.Slot) bool {
	words := call.Words(slot.Name)
	return len(words) > 0 && shape.Among(words[len(words)-1], statusWords) && slot.Name != "content-type"
}

func inList(slot *shape.Slot) bool {
	return slot.Parent != nil && (slot.Step != shape.Field || inList(slot.Parent))
}

func slotAt(source *shape.Source, path string) *shape.Slot {
	slot := source.Root
	segments, _ := world.Segments(path)
	for _, segment := range segments {
		if segment.IsNumber() {
			slot = slot.Child(shape.Element, "")
		} else {
			slot = slot.Child(shape.Field, segment.Str())
		}
	}
	return slot
}

// ownKey returns the paths of the sender's own event id.
func (d *drafter) ownKey(trigger *engine.Site) []string {
	if isWebhook(trigger) {
		return d.sender(trigger).Key
	} else if own := trigger.Model.Trigger.Key; own != "" {
		return []string{own}
	}
	return nil
}

// keyDemands asks for the sender's own event id, and against a field that only a misspelling reads.
func (d *drafter) keyDemands(trigger *engine.Site) (demands shape.Demands) {
	source := d.analysis.Source(trigger)
	if isWebhook(trigger) {
		for _, path := range d.ownKey(trigger) {
			demands, _ = demands.With(slotAt(source, path), shape.Goal{Test: shape.Exists})
		}
	}
	for _, slot := range d.guarded(source) {
		misspelt := slot.Parent != nil && shape.IsID(slot.Name) && !slot.Sample().Defined() && slices.ContainsFunc(slot.Parent.Children, func(other *shape.Slot) bool {
			return nearMiss(slot.Name, other.Name) && (demands.Needs(other) || len(other.Readers) > 0 && !slices.Contains(d.guarded(source), other))
		})
		if misspelt && !demands.Needs(slot) && len(slot.Readers) == 1 {
			demands, _ = demands.With(slot, shape.Goal{Test: shape.Exists, Not: true})
		}
	}
	return demands
}

// nearMiss reports whether two names differ by one slip: a letter left out, changed or swapped.
func nearMiss(a, b string) bool {
	if a == b || min(len(a), len(b)) < 6 {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return !strings.ContainsAny(a+b, "0123456789") && (swapped || len(a) <= 1 && len(b) <= 1)
}

// guarded returns the event's slots by which the workflow itself recognises an event.
func (d *drafter) guarded(source *shape.Source) []*shape.Slot {
	var slots []*shape.Slot
	for _, site := range d.analysis.Graph.Order {
		if d.recognises[site.Index] {
			slots = append(slots, d.analysis.Uses(site)...)
		}
		slots = append(slots, d.analysis.IdempotencyKey(site)...)
	}
	return slices.DeleteFunc(slots, func(slot *shape.Slot) bool { return slot.Source != source })
}

// key picks the key of an event. ran, if set, says which sites ran on it.
func (d *drafter) key(trigger *engine.Site, item value.Value, ran []bool) key {
	if d.sender(trigger).Ticks {
		return key{}
	}
	event := world.Event{Item: item}
	if own := d.ownKey(trigger); event.Identity(own) != "" {
		return key{paths: own}
	}
	source := d.analysis.Source(trigger)
	addFields(source.Root, firstOf(item), 3)
	guarded, statusLike := d.guarded(source), false
	source.Root.Walk(func(slot *shape.Slot) { statusLike = statusLike || isStatus(slot) && slot.In(firstOf(item)).IsString() })
	for i, slot := range guarded {
		guarded[i] = cmp.Or(finerID(slot, firstOf(item)), slot)
	}
	var best *shape.Slot
	bestRank := 0
	source.Root.Walk(func(slot *shape.Slot) {
		v := slot.In(firstOf(item))
		if !v.IsString() && !v.IsNumber() || !v.Truthy() || inList(slot) && !strings.HasPrefix(slot.Path(), "$.body[0]") || ran != nil && len(slot.Constants) > 0 {
			return
		}
		if rank := keyRank(slot, isWebhook(trigger), slices.Contains(guarded, slot), statusLike); rank > bestRank {
			best, bestRank = slot, rank
		}
	})
	if best != nil {
		return key{paths: []string{best.Path()}}
	}
	return digestKey(trigger, item)
}

// keepKey keeps the event's id in a plan whose way never reads it, so that a trigger's paths share one key.
func (d *drafter) keepKey(p plan, whole *probe) plan {
	if k := d.key(whole.trigger, whole.item, whole.ran); !k.digest {
		for _, path := range k.paths {
			if slot := slotAt(d.analysis.Source(whole.trigger), path); len(slot.Readers) > 0 && !slices.ContainsFunc(slot.Readers, func(site int) bool { return whole.ran[site] }) {
				p.demands, _ = p.demands.With(slot, shape.Goal{Test: shape.Exists})
			}
		}
	}
	return p
}

// addFields makes slots for the fields of an item that nothing reads.
func addFields(slot *shape.Slot, v value.Value, depth int) {
	for name, member := range v.Members() {
		if depth > 0 && (member.IsObject() || shape.IsID(name)) {
			addFields(slot.Child(shape.Field, name), member, depth-1)
		}
	}
}

// keyRank says how surely a field identifies the event. 0 is not at all.
func keyRank(slot *shape.Slot, webhook, guarded, statusLike bool) int {
	name := slot.Name
	bare := len(call.Words(name)) == 1
	if bare && slot.Parent.Parent != nil {
		name = slot.Parent.Label() + " " + name
	}
	switch {
	case !shape.IsID(slot.Name) && (!guarded || !shape.Mentions(slot.Name, "number reference ref") || !shape.Mentions(name, entityWords)):
		return 0
	case shape.Mentions(name, partyWords), perAttempt(slot), strings.HasPrefix(slot.Path(), "$.params") && !guarded:
		return 0
	case shape.Mentions(name, "event evt idempotency") && !shape.Mentions(name, "type calendar"):
		return 6
	case guarded:
		return 5
	case slot.Name == "key" || strings.HasSuffix(strings.ToLower(slot.Name), "key"):
		return 0
	case shape.Mentions(name, eventWords) && !shape.Mentions(name, "call"):
		return 4
	case bare && webhook && slot.Parent.Label() == "body":
		return 3
	case !statusLike && shape.Mentions(name, entityWords):
		return 2
	}
	return 0
}

func digestKey(trigger *engine.Site, item value.Value) key {
	if !isWebhook(trigger) {
		return key{paths: []string{"$"}, digest: true}
	}
	k := key{digest: true}
	for _, part := range []string{"body", "query", "params"} {
		if item.Get(part).Len() > 0 || item.Get(part).Str() != "" {
			k.paths = append(k.paths, "$."+part)
		}
	}
	if k.paths == nil && trigger.Node.Parameters.Get("httpMethod").StrOr("GET") == "GET" {
		k.paths = []string{"$.query"}
	} else if k.paths == nil {
		k.paths = []string{"$.body"}
	}
	return k
}

func (d *drafter) assumeKey(trigger *engine.Site, k key) {
	if k.digest {
		d.assume("digest_key:"+trigger.Name, fmt.Sprintf(
			"The events of %q carry no id, so a digest of the payload identifies each. Two real events with identical payloads count as one.", trigger.Name))
	}
}
