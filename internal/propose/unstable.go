package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"retryproof/internal/contract"
	"retryproof/internal/propose/shape"
)

// perAttempt reports whether a slot is a header that senders make anew for each attempt, or a piece of one.
func perAttempt(slot *shape.Slot) bool {
	name, isHeader := strings.CutPrefix(slot.Path(), "$.headers.")
	return isHeader && shape.Mentions(name, "signature sig hmac timestamp time date attempt attempts retry nonce trace traceparent ray transmission")
}

// assumeStable lists what must be true of the sender for the workflow's own keys to be the same in each
// attempt. A drafted event has every field that is read, and is delivered unchanged each time.
func (d *drafter) assumeStable(p *probe) {
	for _, slot := range d.guarded(d.analysis.Source(p.trigger)) {
		at := p.trigger.Name + ":" + slot.Path()
		switch {
		case !slices.ContainsFunc(slot.Readers, p.Ran):
		case perAttempt(slot):
			d.assume("stable_header:"+at, fmt.Sprintf("Every attempt at an event of %q has the same %s, from which the workflow makes a key. "+
				"Most senders, Stripe and Slack among them, make such a header anew for each attempt, and the key then stops no repeat. Use the event's id.", p.trigger.Name, slot.Path()))
		case slot.In(p.item).Truthy() && !slices.Contains(d.ownKey(p.trigger), slot.Path()) && d.fallsBack(slot):
			d.assume("always_sent:"+at, fmt.Sprintf("Every event of %q has %s. Without it the workflow makes a key that differs in each attempt, and stops no repeat.", p.trigger.Name, slot.Path()))
		}
	}
}

func (d *drafter) assume(id, text string) {
	if !slices.ContainsFunc(d.contract.Assumptions, func(a contract.Assumption) bool { return a.ID == id }) {
		d.contract.Assumptions = append(d.contract.Assumptions, contract.Assumption{ID: id, Text: text})
	}
}

// freshFallback matches a name, and after it an alternative that differs in each execution.
var freshFallback = sync.OnceValue(func() *regexp.Regexp {
	const fresh = `(?:\$execution\.id|\$now|Date\.now|new Date\(\)|DateTime\.now|Math\.random|(?i:uuid\w*\())`
	return regexp.MustCompile(`(?:[\w-]+['"\])\s]*(?:\|\||\?\?|\?\s)|\$if(?:Empty)?\([^,;]*,)[^;,]*?` + fresh)
})

// fallsBack reports whether a node that reads the slot puts a fresh value in its place when it is missing.
func (d *drafter) fallsBack(slot *shape.Slot) bool {
	return slices.ContainsFunc(slot.Readers, func(site int) bool { return slices.Contains(d.replaceable(site), slot.Name) })
}

// replaceable returns the fields for which a site has a fresh fallback. The pattern is slow, so it runs once a site.
func (d *drafter) replaceable(site int) []string {
	fields, known := d.fallbacks[site]
	if !known {
		d.program.Sites[site].Node.Parameters.MapStrings(func(text string) string {
			for _, found := range freshFallback().FindAllString(text, -1) {
				fields = append(fields, names(found)...)
			}
			return text
		})
		if d.fallbacks == nil {
			d.fallbacks = map[int][]string{}
		}
		d.fallbacks[site] = fields
	}
	return fields
}

// names returns the field names in a piece of JavaScript, less that of the execution's id.
func names(source string) []string {
	return strings.FieldsFunc(strings.TrimSuffix(source, "$execution.id"), func(r rune) bool { return strings.ContainsRune(" \t\n.,'\"[]()|?:", r) })
}
