package repair

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"retryproof/internal/contract"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// entrance is a trigger, with all the contract's paths that start there.
type entrance struct {
	node   *workflow.Node
	sender world.Sender
	plays  []play
}

func entrances(w *workflow.Workflow, plays []play) []*entrance {
	var all []*entrance
	for _, p := range plays {
		n := w.Node(p.setting.Trigger.Name)
		i := slices.IndexFunc(all, func(e *entrance) bool { return e.node == n })
		if i < 0 {
			i, all = len(all), append(all, &entrance{node: n, sender: p.setting.Sender})
		}
		all[i].plays = append(all[i].plays, p)
	}
	return all
}

func (e *entrance) leadsTo(n *workflow.Node) bool { return slices.Contains(e.node.Downstream(), n) }

// keyPaths joins the keys of the trigger's paths. A finer key never drops an event.
func (e *entrance) keyPaths() []string {
	var paths []string
	for _, p := range e.plays {
		for _, path := range p.path.Key {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// hasPlainID reports whether the key is short text, as a provider wants it, and no digest.
func (e *entrance) hasPlainID() bool {
	return len(e.keyPaths()) > 0 && !slices.ContainsFunc(e.plays, func(p play) bool {
		return slices.ContainsFunc(e.keyPaths(), func(path string) bool {
			found := p.path.Events[0].Lookup(path)
			return found.IsObject() || found.IsArray()
		})
	})
}

// key returns the expression for an event's key, where item is the expression
// for the trigger's item. An event that lacks its id must not pass for a copy of
// another such, so fallback stands in for it: by default the whole payload.
func (e *entrance) key(item, fallback string) string {
	paths := e.keyPaths()
	if e.sender.Ticks && len(paths) == 0 {
		return e.timeSlot()
	}
	if fallback == "" {
		if fallback = "JSON.stringify(" + e.payload(item) + ")"; e.node.Type == webhookType {
			fallback = "JSON.stringify([" + item + ".body, " + item + ".query, " + item + ".params])"
		}
	}
	reads := make([]string, len(paths))
	for i, path := range paths {
		if reads[i] = item + access(path); path == "$" {
			reads[i] = e.payload(item)
		}
	}
	switch {
	case len(reads) == 0:
		return fallback
	case !e.hasPlainID():
		return "JSON.stringify([" + strings.Join(reads, ", ") + "])"
	case len(reads) == 1:
		return "String(" + reads[0] + " || " + fallback + ")"
	}
	return "(" + strings.Join(reads, " || ") + " ? JSON.stringify([" + strings.Join(reads, ", ") + "]) : " + fallback + ")"
}

// payload leaves out of the trigger's item the fields that n8n fills in anew for
// each delivery, such as the time at which a form was submitted.
func (e *entrance) payload(item string) string {
	first, again := e.plays[0].alone[0].End.Runs(), e.plays[0].copy.End.Runs()
	if len(first) == 0 || len(again) == 0 {
		return item
	}
	was, now, blanks := slices.Concat(first[0].Output...), slices.Concat(again[0].Output...), ""
	for i := range min(1, len(was), len(now)) {
		for name, field := range was[i].JSON.Members() {
			if !same(field, now[i].JSON.Get(name)) {
				blanks += ", " + quote(name) + ": null"
			}
		}
	}
	if blanks == "" {
		return item
	}
	return "{ ..." + item + blanks + " }"
}

// timeSlot is the minute in which a tick falls, or the second if ticks may come faster.
func (e *entrance) timeSlot() string {
	fast := e.node.ShortType() == "interval" && e.node.Parameters.Get("unit").StrOr("seconds") == "seconds"
	for _, rule := range slices.Concat(e.node.Parameters.Get("rule", "interval").Elems(), e.node.Parameters.Get("triggerTimes", "item").Elems()) {
		cron := strings.Fields(strings.TrimPrefix(rule.Get("expression").Or(rule.Get("cronExpression")).Str(), "="))
		fast = fast || rule.Get("field").Str() == "seconds" || (len(cron) > 5 && strings.Trim(cron[0], "0123456789") != "")
	}
	if fast {
		return "new Date().toISOString().slice(0, 19)"
	}
	return "new Date().toISOString().slice(0, 16)"
}

var identifierPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

// access turns a contract's path into JavaScript that never throws.
func access(path string) string {
	segments, _ := world.Segments(path)
	var text strings.Builder
	for i, segment := range segments {
		dot, bracket := "?.", "?.["
		if i == 0 {
			dot, bracket = ".", "["
		}
		switch {
		case segment.IsNumber():
			text.WriteString(bracket + segment.JSON() + "]")
		case identifierPattern().MatchString(segment.Str()):
			text.WriteString(dot + segment.Str())
		default:
			text.WriteString(bracket + quote(segment.Str()) + "]")
		}
	}
	return text.String()
}

// eventKey returns the expression for the key of whichever event has led to a node.
func (d *drafter) eventKey(n *workflow.Node, fallback string) string {
	key := ""
	for _, e := range slices.Backward(d.entrances) {
		own := e.key(output(e.node.Name)+".first().json", fallback)
		switch {
		case !e.leadsTo(n):
		case key == "":
			key = own
		default:
			key = "(" + output(e.node.Name) + ".isExecuted ? " + own + " : " + key + ")"
		}
	}
	return cmp.Or(key, "$execution.id")
}

// scope keeps one guard's keys apart from those of every other, in this
// workflow or another. It is written out, so later edits do not change it.
func (d *drafter) scope(name string) string {
	const readable, distinct = 32, 8
	words := strings.Map(func(r rune) rune {
		if r >= 0x80 {
			return -1
		}
		return r
	}, contract.EffectID("node "+name, func(string) bool { return false }))
	words = strings.Trim(strings.TrimPrefix(words, "node"), "_")
	digest := value.Array(value.String(d.Workflow.ID), value.String(d.Workflow.Name), value.String(d.Workflow.Hash), value.String(name)).Digest()
	return cmp.Or(words[:min(len(words), readable)], "node") + "-" + digest[:distinct]
}
