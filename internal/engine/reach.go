package engine

import (
	"slices"

	"retryproof/internal/node"
	"retryproof/internal/workflow"
)

// The senders of the triggers that n8n itself sets off.
const (
	senderWorkflow = "workflow"
	senderError    = "error"
)

// Triggers returns the workflow's enabled triggers. An Error Trigger is among
// them only if it is the only kind, since otherwise failures lead to it.
func (p *Program) Triggers() []*Site {
	var triggers, onError []*Site
	for _, s := range p.main.sites {
		switch {
		case s.Model.Trigger == nil:
		case s.Model.Trigger.Sender == senderError:
			onError = append(onError, s)
		default:
			triggers = append(triggers, s)
		}
	}
	if len(triggers) == 0 {
		return onError
	}
	return triggers
}

// Reachable returns every site that may run after one of the triggers has
// fired, in the order of Sites: what connections lead to, tools, sub-workflows
// and the error workflow.
func (p *Program) Reachable(triggers ...*Site) []*Site {
	var found []*Site
	seen := make([]bool, len(p.Sites))
	add := func(s *Site) {
		if s != nil && !seen[s.Index] {
			seen[s.Index], found = true, append(found, s)
		}
	}
	for _, trigger := range triggers {
		add(trigger)
		add(p.errorTrigger())
	}
	for i := 0; i < len(found); i++ {
		s := found[i]
		for _, link := range s.children {
			add(s.flow.sites[link.To.Index])
		}
		for _, tool := range s.Model.Tools {
			add(s.flow.sites[tool.Node.Index])
		}
		if sub := p.follow(s.Model.SubWorkflow); sub != nil {
			add(sub.trigger(senderWorkflow))
		}
		if s.flow.legacy && s.inputs > 1 {
			// The legacy order runs whatever feeds a node's other inputs.
			for n := range s.ancestors() {
				if other := s.flow.sites[n.Index]; other.Model.Trigger == nil {
					add(other)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b *Site) int { return a.Index - b.Index })
	return found
}

// Writes reports whether the site may change anything by itself. A node that
// runs a followed workflow does not: that workflow's nodes do.
func (p *Program) Writes(s *Site) bool {
	return s.Model.Access.Writes() && p.follow(s.Model.SubWorkflow) == nil
}

// errorTrigger returns where a failed execution goes on, or nil.
func (p *Program) errorTrigger() *Site {
	if id := p.main.workflow.Settings.ErrorWorkflow; id != "" {
		if f := p.follow(id); f != nil {
			return f.trigger(senderError)
		}
	}
	return p.main.trigger(senderError)
}

func (f *flow) trigger(sender string) *Site {
	for _, s := range f.sites {
		if s.Model.Kind == node.KindTrigger && s.Model.Trigger != nil && s.Model.Trigger.Sender == sender {
			return s
		}
	}
	return nil
}

// ancestors maps each node that leads to the site to its nearest output that does.
func (s *Site) ancestors() map[*workflow.Node]int {
	if s.upstream == nil {
		s.upstream = map[*workflow.Node]int{}
		for todo := []*workflow.Node{s.Node}; len(todo) > 0; todo = todo[1:] {
			for _, link := range todo[0].In {
				if _, seen := s.upstream[link.From]; !seen && link.Type == workflow.Main {
					s.upstream[link.From], todo = link.Output, append(todo, link.From)
				}
			}
		}
	}
	return s.upstream
}
