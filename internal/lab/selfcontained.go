package lab

import (
	"retryproof/internal/engine"
	"retryproof/internal/scenario"
	"retryproof/internal/workflow"
	"retryproof/internal/world"
)

// SelfContained reports whether a workflow starts by hand and only computes.
func (l Lab) SelfContained(w *workflow.Workflow) bool {
	e := l.Engine()
	defer e.Scripts.Close()
	return plainStart(w, e) != nil
}

// plainStart returns the scenario of a self-contained workflow, which is one empty item, or else nil.
func plainStart(w *workflow.Workflow, e engine.Options) *scenario.Scenario {
	program := engine.Compile(w, e)
	defer program.Close()
	start := program.SelfContainedStart()
	if start == nil {
		return nil
	}
	return &scenario.Scenario{Setup: world.Setup{Trigger: start.Name, Events: make([]world.Event, 1)}}
}
