package web

import (
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/server/service"
	"retryproof/internal/server/store"
	"retryproof/internal/view"
)

// contractForm is the plan as its page edits it.
type contractForm struct {
	plan  *contract.Contract
	graph *view.Graph
	// declarable names the nodes that are declared, or that would have to be.
	declarable []string
	// values holds the text of each field: the plan's, or else what was sent and refused.
	values url.Values
}

func (d *desk) declared(name string) bool {
	return d.analysis != nil && slices.ContainsFunc(d.analysis.Plan.Declarations, func(declaration engine.Declaration) bool { return declaration.Node == name })
}

func (d *desk) contractForm() (*contractForm, error) {
	graph, err := d.draw()
	if err != nil {
		return nil, err
	}
	f := &contractForm{plan: d.analysis.Plan, graph: graph}
	add := func(name string) {
		if name != "" && !slices.Contains(f.declarable, name) {
			f.declarable = append(f.declarable, name)
		}
	}
	for _, declaration := range f.plan.Declarations {
		add(declaration.Node)
	}
	for _, n := range d.stored.Unsupported {
		add(n.Name)
	}
	for _, card := range graph.Marked(view.Unsupported) {
		add(card.Node.Name)
	}
	return f, f.fill()
}

func showContract(d *desk) error {
	return d.enter(contractStage, func() error {
		if d.analysis == nil {
			return showImport(d)
		}
		f, err := d.contractForm()
		if err != nil {
			return err
		}
		return d.show(contractPage(d, f, d.failure(contractStage)))
	})
}

func editContract(d *desk) error {
	if d.analysis == nil {
		return d.redirect(d.address(contractStage))
	}
	f, err := d.contractForm()
	if err != nil {
		return err
	}
	sent := d.r.PostForm
	if err := d.save(f, sent); err != nil {
		// What was typed into an older plan's form may belong to other fields of this one.
		if sent.Get("planHash") == d.analysis.PlanHash {
			f.keep(sent)
		}
		return d.askAgain(err, func(problem *service.Error) templ.Component { return contractPage(d, f, problem) })
	}
	if sent.Has("approve") {
		return searchFaults(d)
	}
	return d.redirect(d.address(contractStage) + "?saved")
}

func (d *desk) save(f *contractForm, sent url.Values) error {
	var edit service.PlanEdit
	if approve := sent.Has("approve"); approve {
		edit.Approved = &approve
	}
	// The service refuses a stale hash, so such a form is not even read.
	if sent.Get("planHash") == d.analysis.PlanHash {
		plan, err := f.read(sent)
		if err != nil {
			return err
		}
		edit.Plan = plan.Value()
	}
	saved, err := d.visitor.EditPlan(d.ctx, d.analysis.ID, sent.Get("planHash"), edit)
	if err == nil {
		d.analysis = saved
	}
	return err
}

func downloadContract(d *desk) error {
	if d.analysis == nil {
		return store.ErrNotFound
	}
	text, err := contract.Marshal(d.analysis.Plan)
	if err != nil {
		return err
	}
	return d.download("workflow.contract.yaml", "application/yaml", text)
}
