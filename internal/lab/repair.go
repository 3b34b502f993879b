package lab

import (
	"context"

	"retryproof/internal/contract"
	"retryproof/internal/repair"
	"retryproof/internal/workflow"
)

// Repair finds a repair by the rules, under an approved contract. If there is
// none, or nothing to repair, the error is a *repair.Refusal.
func (l Lab) Repair(ctx context.Context, w *workflow.Workflow, c *contract.Contract, options repair.Options) (*repair.Repair, error) {
	subject := l.subject(w, c)
	defer subject.Engine.Scripts.Close()
	return repair.Propose(ctx, subject, options)
}

// Validate judges a candidate, whoever wrote it. If it is refused, the error is a *repair.Refusal.
func (l Lab) Validate(ctx context.Context, w *workflow.Workflow, c *contract.Contract, candidate repair.Candidate) (*repair.Repair, error) {
	subject := l.subject(w, c)
	defer subject.Engine.Scripts.Close()
	return repair.Validate(ctx, subject, candidate)
}

func (l Lab) subject(w *workflow.Workflow, c *contract.Contract) repair.Subject {
	return repair.Subject{Workflow: w, Contract: c, Engine: l.Engine(), Progress: l.Progress}
}
