package propose

import (
	"slices"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/propose/shape"
	"retryproof/internal/value"
	"retryproof/internal/world"
)

const (
	personWords = "user users customer customers client clients contact contacts member members subscriber subscribers lead leads account accounts " +
		"patient patients student students employee employees person people"
	addressWords   = "email mail phone mobile chat sender from username tenant shop store company"
	amountWords    = "amount total price quantity currency"
	goodsWords     = "product sku variant plan"
	attributeWords = "status state type action topic date day"
	// workWords name the tables in which one party has many rows.
	workWords = "jobs tasks queue outbox log orders refunds returns payouts payments charges invoices transactions transfers requests"
	// greetingWords name what is meant to happen once for each party.
	greetingWords = "welcome welcomed greet greeted greeting onboard onboarding onboarded signup register registration trial"
)

// subject returns the word for what a field holds or identifies: "customer" for customer_id and for customer.id.
func subject(slot *shape.Slot) string {
	words := call.Words(slot.Name)
	if slot.Parent != nil {
		words = append(call.Words(slot.Parent.Label()), words...)
	}
	if last := len(words) - 1; last > 0 && (shape.IsID(words[last]) || shape.Among(words[last], "number address cents")) {
		words = words[:last]
	}
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// partsOf lists the things of which one entity plainly has several.
func partsOf(entity string) string {
	switch entity {
	case "order":
		return "refund return shipment"
	case "payment", "charge", "intent", "invoice", "transaction", "booking", "purchase":
		return "refund"
	case "subscription":
		return "invoice payment charge refund"
	case "ticket", "issue", "post":
		return "comment reply"
	}
	return ""
}

// finerID returns the id of a part of the slot's entity, if the workflow reads one in the item.
func finerID(slot *shape.Slot, item value.Value) (finer *shape.Slot) {
	if parts := partsOf(subject(slot)); parts != "" {
		slot.Source.Root.Walk(func(other *shape.Slot) {
			if finer == nil && shape.IsID(other.Name) && len(other.Readers) > 0 && !inList(other) && other.In(item).Truthy() && shape.Among(subject(other), parts) {
				finer = other
			}
		})
	}
	return finer
}

// shareCoarseKeys returns a second event that agrees with the first in each guard's or idempotency key
// that cannot tell events apart, so that the search sees it swallowed. With no such key it returns second.
func (d *drafter) shareCoarseKeys(first, second *probe, k key) *probe {
	if len(k.paths) == 0 || first.given != nil && len(first.given.events) > 1 {
		return second
	}
	for _, site := range d.analysis.Graph.Order {
		if !first.ran[site.Index] {
			continue
		}
		slots := d.analysis.IdempotencyKey(site)
		sent := len(slots) > 0
		if !sent && d.isGuarding(site) {
			slots = d.analysis.Uses(site)
		}
		if !d.tooCoarse(site, slots, first, k) {
			continue
		}
		p := second.plan
		for _, slot := range slots {
			p.demands, _ = p.demands.With(slot, shape.Is(slot.In(first.item)))
		}
		shared := d.follow(first, p, 2, first.stock)
		if shared != nil && shared.event.Identity(k.paths) != first.event.Identity(k.paths) && (sent || d.swallows(first, shared)) {
			second = shared
		}
	}
	return second
}

// shareCoarseCells returns rows in which two agree in a payment's idempotency key, if that holds only
// a party or an amount, and the table is one of jobs or transactions.
func (d *drafter) shareCoarseCells(rows map[string][]value.Value, p *probe) map[string][]value.Value {
	for _, site := range d.analysis.Graph.Order {
		slots := d.analysis.IdempotencyKey(site)
		if !p.ran[site.Index] || p.given != nil || site.Model.Harm != node.Money || len(slots) == 0 || d.oncePerParty(site, p) || readsClock(site.Node.Parameters.JSON()) ||
			slices.ContainsFunc(slots, func(slot *shape.Slot) bool {
				return slot.Source.Origin != shape.Row || !shape.Among(subject(slot), personWords+" "+addressWords+" "+amountWords+" "+goodsWords)
			}) {
			continue
		}
		for name, table := range rows {
			for _, slot := range slots {
				if len(table) > 1 && table[0].Has(slot.Name) && shape.Mentions(name, workWords) {
					table[1] = table[1].With(slot.Name, table[0].Get(slot.Name))
				}
			}
		}
	}
	return rows
}

// isGuarding reports whether a site recognises events by a guard's table or by static data, and not by business data.
func (d *drafter) isGuarding(site *engine.Site) bool {
	if site.Model.Kind != node.KindStore {
		return d.recognises[site.Index]
	}
	return d.recognises[site.Index] && slices.ContainsFunc(d.analysis.Graph.Order, func(s *engine.Site) bool {
		return d.roles[s.Index] == contract.Guard && s.Model.Table == site.Model.Table
	}) || site.Node.ShortType() == "removeDuplicates"
}

// tooCoarse reports whether the slots, which make a site's key, plainly do not identify an event.
// Where events have no id, a party or a date may be the best there is.
func (d *drafter) tooCoarse(site *engine.Site, slots []*shape.Slot, first *probe, k key) bool {
	pays := site.Model.Harm == node.Money
	for _, slot := range slots {
		v, word := slot.In(first.item), subject(slot)
		switch {
		case slot.Source != d.analysis.Source(first.trigger) || !v.IsString() && !v.IsNumber() || inList(slot) && !pays || slices.Contains(k.paths, slot.Path()):
			return false
		case shape.Among(word, amountWords), pays && shape.Among(word, goodsWords):
		case k.digest:
			return false
		case shape.Among(word, personWords+" "+addressWords):
			if d.oncePerParty(site, first) {
				return false
			}
		case !shape.Among(word, attributeWords) && finerID(slot, first.item) == nil:
			return false
		}
	}
	return len(slots) > 0
}

// oncePerParty reports whether the site, or a write after it, creates or greets a party.
func (d *drafter) oncePerParty(site *engine.Site, p *probe) bool {
	about := func(s *engine.Site) bool {
		if !p.ran[s.Index] || s != site && !d.program.Writes(s) {
			return false
		}
		parameters := s.Node.Parameters
		url := strings.TrimRight(parameters.Get("url").Str(), "/")
		made := parameters.Get("resource").Str() + " " + s.Model.Table
		if !strings.HasSuffix(url, "}}") {
			made += " " + url[strings.LastIndex(url, "/")+1:]
		}
		return shape.Mentions(made, personWords) || shape.Mentions(s.Name+" "+made+" "+parameters.Get("key").Str(), greetingWords)
	}
	return about(site) || site.Model.Kind != node.KindCall && d.analysis.Graph.Leads(site, about)
}

// swallows reports whether the second event, played after the first, misses an effect and is sent no
// other message instead. Otherwise the store holds the state of a conversation, a cache or a count.
func (d *drafter) swallows(first, second *probe) bool {
	defer d.program.Close()
	d.runLimit = d.program.NodeRuns() + 2*maxProbeRuns
	later := second.event
	later.Answers = second.answers
	setting, err := world.NewSetting(d.program, world.Setup{
		Trigger: first.trigger.Name, Events: []world.Event{first.event, later},
		Fixtures: world.Fixtures{Answers: first.answers, Rows: second.stock.tables()}, Env: d.analysis.Env, Vars: d.analysis.Vars,
	})
	if err != nil {
		return false
	}
	wrote := make([]bool, len(d.program.Sites))
	for _, write := range setting.Baseline(setting.Baseline(setting.Initial(), 0).After, 1).Writes() {
		if wrote[write.Site.Index] = true; !second.wrote[write.Site.Index] && write.Site.Model.Harm == node.Message {
			return false
		}
	}
	return slices.ContainsFunc(d.program.Sites, func(s *engine.Site) bool { return d.isEffect(s) && second.wrote[s.Index] && !wrote[s.Index] })
}
