// Package propose drafts a contract from a workflow by rules: its effects, its
// business key, and events and fixtures that drive a run to every effect.
package propose

import (
	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/value"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// Options are what a draft may use beside the workflow.
type Options struct {
	Engine engine.Options
	// Events holds the user's own trigger items, or bare webhook bodies.
	Events []value.Value
	// Execution is a saved n8n execution, whose event and answers are used.
	Execution value.Value
	// UsePinned takes the event and answers from the workflow's pinned data.
	UsePinned bool
}

// Draft returns an unapproved contract. The same input gives the same draft.
func Draft(w *workflow.Workflow, o Options) *contract.Contract {
	c := contract.New(w.Name)
	program := compile(c, w, o.Engine)
	defer program.Close()
	Cover(c, program)
	for _, site := range program.Triggers() {
		trigger := site.Model.Trigger
		path := contract.Path{Trigger: site.Name, Sender: trigger.Sender, Key: []string{"$.body.id"}}
		for i, id := range []string{"evt_1", "evt_2"} {
			item := world.Expand(trigger.Sample, uint64(i)).WithIn([]string{"body", "id"}, value.String(id))
			path.Events = append(path.Events, world.Event{Item: item})
		}
		c.Paths = append(c.Paths, path)
	}
	return c
}
