package propose

import (
	"slices"
	"strings"

	"retryproof/internal/halt"
	"retryproof/internal/node"
	"retryproof/internal/propose/shape"
)

// amend returns a plan that may get past the obstacle, and whether the analysis sees a way.
func (d *drafter) amend(way passage, attempt int) (plan, bool) {
	p, site := way.from.successor(), way.site
	if choices := d.choiceCounts[site.Index]; choices > 1 && way.output >= 0 {
		return p.choosing(site, (way.output+attempt)%choices), true
	}
	if demands, ok := d.analysis.Retype(p.demands, site, way.message, attempt); ok {
		p.demands = demands
		return p, true
	}
	demands, promising := d.analysis.Suggest(p.demands, way.from, site, way.output, attempt)
	if attempt > 1 && attempt%2 == 1 || !promising || attempt > 0 && demands.Hash() == p.demands.Hash() {
		// What the analysis cannot see has its turn with the guesses, or every turn if there is nothing to guess at.
		others, turn := d.otherStarts(p, way, attempt), attempt/4
		if len(d.analysis.Steering(site, way.output)) == 0 {
			turn = attempt
		}
		if len(others) > 0 && (attempt%4 == 1 || turn == attempt) {
			return others[turn%len(others)], true
		}
		demands = d.analysis.Guess(demands, way.from, site, way.output, attempt)
	}
	if way.from.loops() && attempt%2 == 0 {
		p.later = &demands
	} else {
		p.demands = demands
	}
	return p, promising
}

// successor returns the probe's plan, with the claims that its run showed.
func (p *probe) successor() plan {
	next := p.plan
	next.claims = slices.Concat(next.claims, p.claimed)
	return next
}

func (p *probe) loops() bool { return p.halt != nil && p.halt.Kind == halt.Exhausted }

// otherStarts change what lies before the obstacle as a whole: the event's file,
// whether a lookup finds a row, or which answer a model gives.
func (d *drafter) otherStarts(p plan, way passage, attempt int) []plan {
	var others []plan
	written := way.site.Node.Parameters.JSON()
	if (strings.Contains(written, "binary") || strings.Contains(way.message, "no file")) && !d.sender(p.trigger).Ticks {
		for _, kind := range fileTypes() {
			other := p
			other.file = kind[0]
			others = append(others, other)
		}
	}
	for _, run := range slices.Backward(way.from.runs) {
		source, site := d.analysis.Source(run.Site), run.Site
		if source == nil || run.Index > 0 || !d.leadsTo(site, way.site) {
			continue
		}
		if source.Origin == shape.Row && !p.demands.Needs(source.Root) && site.Model.Access != node.Write {
			other := p
			other.demands, _ = p.demands.Overriding(source.Root, shape.Goal{Test: shape.Filled})
			others = append(others, other)
		}
		if choices := d.choiceCounts[site.Index]; choices > 1 && site.Model.Outputs <= 1 {
			others = append(others, p.choosing(site, (p.choices[site.Index]+1+attempt/4)%choices))
		}
	}
	return others
}
