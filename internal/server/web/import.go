package web

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/a-h/templ"

	"retryproof/examples"
	"retryproof/internal/server/service"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
)

// mostListed is how many earlier imports the first page lists.
const mostListed = 12

func showHome(v *visit) error {
	earlier, err := v.earlier()
	if err != nil {
		return err
	}
	return v.show(homePage(v, earlier, nil))
}

// earlier returns the session's latest workflows, the newest first.
func (v *visit) earlier() (workflows []*service.Workflow, err error) {
	if v.visitor == nil {
		return nil, nil
	}
	contents, err := v.visitor.Contents(v.r.Context())
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Backward(contents.Resources) {
		if entry.Kind == service.KindWorkflow && len(workflows) < mostListed {
			w, err := v.visitor.Workflow(v.r.Context(), entry.ID)
			if err != nil {
				return nil, err
			}
			workflows = append(workflows, w)
		}
	}
	return workflows, nil
}

func importWorkflow(v *visit) error {
	export, origin, err := v.export()
	if err == nil && v.visitor == nil {
		// A first upload has no session, and so no token. The origin check has shown that it comes from our page.
		v.visitor, err = v.gate.Start(v.w, v.r)
	}
	if err == nil {
		var stored *service.Workflow
		if stored, err = v.visitor.Import(v.r.Context(), export); err == nil {
			// The fragment tells the page's script which original belongs to this workflow.
			return v.redirect("/workflows/" + stored.ID + "#" + origin)
		}
	}
	earlier, _ := v.earlier() // The problem matters more than the list.
	return v.askAgain(err, func(problem *service.Error) templ.Component { return homePage(v, earlier, problem) })
}

// export returns what the form carries, and whether it is the demo or the user's own.
func (v *visit) export() (export []byte, origin string, err error) {
	if v.r.PostFormValue("demo") != "" {
		return []byte(examples.RefundWorkflow), "demo", nil
	}
	if file, _, err := v.r.FormFile("file"); err == nil {
		defer file.Close()
		export, err = io.ReadAll(file)
		return export, "imported", err
	}
	if text := v.r.PostFormValue("text"); strings.TrimSpace(text) != "" {
		return []byte(text), "imported", nil
	}
	return nil, "", service.Malformed("There is nothing to import yet. Choose a file, or paste its text.", nil)
}

func deleteData(v *visit) error {
	if v.visitor != nil {
		if err := v.gate.End(v.w, v.r, v.visitor); err != nil {
			return err
		}
	}
	return v.redirect("/?deleted")
}

func showImport(d *desk) error {
	graph, err := d.draw()
	if err != nil {
		return err
	}
	return d.show(importPage(d, graph))
}

// demoHash recognises the bundled workflow, which comes with its own event.
var demoHash = sync.OnceValue(func() string {
	demo, err := workflow.Import([]byte(examples.RefundWorkflow), workflow.Options{})
	if err != nil {
		panic(err)
	}
	return demo[0].Hash
})

func draftContract(d *desk) error {
	request := service.AnalysisRequest{Mode: d.r.PostFormValue("mode")}
	if d.stored.SourceHash == demoHash() {
		request.Events = []value.Value{value.MustParse(examples.RefundEvent)}
	}
	job, err := d.visitor.Analyse(d.ctx, d.stored.ID, "", request)
	return d.proceed(contractStage, job, err)
}
