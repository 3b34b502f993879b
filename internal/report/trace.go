package report

import (
	"fmt"
	"slices"

	"retryproof/internal/contract"
	"retryproof/internal/scenario"
)

// Trace writes what happened in one scenario: the timeline, the sender's answers and the ledger.
func (p *Page) Trace(t *scenario.Trace) {
	p.Gap()
	p.Line(Bold, "Timeline")
	for i, moment := range t.Timeline {
		style := Faint
		if slices.ContainsFunc(moment.Effects, func(e scenario.LedgerEntry) bool { return e.Count > 1 }) {
			style = Red
		} else if moment.Notable {
			style = Plain
		}
		p.Line(style, "%4d. %s", i+1, moment.Text)
	}
	var deliveries, halts []string
	for _, d := range t.Deliveries {
		if d.Status == nil {
			deliveries = append(deliveries, d.Event+" got no answer.")
		} else {
			deliveries = append(deliveries, fmt.Sprintf("%s was answered %d.", d.Event, *d.Status))
		}
	}
	for _, h := range t.Halts {
		halts = append(halts, h.Error()+".")
	}
	p.List("Deliveries", deliveries)
	p.List("Effects", performances(t.Ledger))
	p.List("Could not be simulated", halts)
}

func performances(ledger []scenario.LedgerEntry) []string {
	var order []scenario.LedgerEntry
	counts := map[[2]string]int{}
	for _, entry := range ledger {
		slot := [2]string{entry.EffectID, entry.Key}
		if counts[slot]++; counts[slot] == 1 {
			order = append(order, entry)
		}
	}
	if len(order) == 0 {
		return []string{"None was performed."}
	}
	lines := make([]string, len(order))
	for i, entry := range order {
		lines[i] = fmt.Sprintf("%q for %s: %s.", entry.Node, entry.Key, contract.Count(counts[[2]string{entry.EffectID, entry.Key}], "time"))
	}
	return lines
}
