package service

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"retryproof/internal/contract"
	"retryproof/internal/lab"
	"retryproof/internal/repair"
	"retryproof/internal/search"
	"retryproof/internal/server/store"
	"retryproof/internal/workflow"
)

// RecheckRequest asks for a repair to be judged again. Each id or hash that it gives must be the repair's.
type RecheckRequest struct {
	Binding
	AnalysisID string `json:"analysisId,omitempty"`
	// Approved approves the repair first.
	Approved bool `json:"approved,omitempty"`
}

// Recheck is a repair validated again, and its suite run on both workflows.
type Recheck struct {
	ID         string `json:"id"`
	RecheckID  string `json:"recheckId"`
	RepairID   string `json:"repairId"`
	AnalysisID string `json:"analysisId"`
	ArtifactID string `json:"artifactId"`
	Binding
	// Approved says that the repair was approved, so that the artifact can be downloaded.
	Approved bool `json:"approved"`
	// Receipt is the capsule's. Its canonical form (RFC 8785) has the ReceiptHash.
	Receipt json.RawMessage `json:"receipt"`
	// Result is the full search of the repaired workflow.
	search.Result
	// Before and After are the suite on the source and on the repaired workflow.
	Before Run `json:"before"`
	After  Run `json:"after"`
}

type recheckInput struct {
	Analysis *Analysis
	Repair   *Repair
}

// Recheck queues a job that validates a repair again and reruns its suite. For
// an approved repair, the job also releases the artifact.
func (s *Session) Recheck(ctx context.Context, repairID, key string, request RecheckRequest) (*Job, error) {
	job, err := s.submit(ctx, order{kind: KindRecheck, subjectID: repairID, key: key, request: request, prepare: func(tx *store.Tx) (any, error) {
		r, err := load[Repair](tx.Reader, KindRepair, repairID)
		if err != nil {
			return nil, err
		}
		a, err := load[Analysis](tx.Reader, KindAnalysis, r.AnalysisID)
		if err != nil {
			return nil, err
		}
		if err := request.check(a, r); err != nil {
			return nil, err
		}
		if request.Approved && !r.Approved {
			r.Approved, r.ApprovedAt = true, time.Now().UTC().Truncate(time.Second)
			err = tx.Put(r.resource())
		}
		return recheckInput{a, r}, err
	}})
	if err == nil && request.Approved {
		s.audit(ctx, "repair.approve", "repair", repairID)
	}
	return job, err
}

func (request RecheckRequest) check(a *Analysis, r *Repair) error {
	if a.PlanHash != r.PlanHash {
		return Refusal(http.StatusConflict, "STALE_PLAN_HASH", "The plan has changed since this repair was made. Ask for a new repair.", Details{"planHash": a.PlanHash})
	}
	for _, field := range [][3]string{
		{"analysisId", request.AnalysisID, r.AnalysisID},
		{"sourceHash", request.SourceHash, r.SourceHash},
		{"planHash", request.PlanHash, r.PlanHash},
		{"repairHash", request.RepairHash, r.RepairHash},
		{"repairedWorkflowHash", request.RepairedWorkflowHash, r.RepairedWorkflowHash},
		{"receiptHash", request.ReceiptHash, r.ReceiptHash},
	} {
		if name, given, actual := field[0], field[1], field[2]; given != "" && given != actual {
			return Refusal(http.StatusConflict, "BINDING_MISMATCH", "The "+name+" is not this repair's. Read the repair again.", Details{"jsonPath": "$." + name})
		}
	}
	return a.requireApproval()
}

func (t *task) recheck(ctx context.Context, input recheckInput) ([]store.Resource, error) {
	plan, r := input.Analysis.Plan, input.Repair
	w, l, err := t.open(ctx, r.WorkflowID)
	if err != nil {
		return nil, err
	}
	valid, err := l.Validate(ctx, w, plan, r.Candidate)
	if err != nil {
		return nil, refused(err)
	}
	valid.Choices = r.Choices
	capsule, err := l.SealRepair(w, plan, valid)
	if err != nil {
		return nil, err
	}
	if bindingOf(valid, capsule) != r.Binding {
		return nil, unprocessable("INVALID_PATCH", "The patch no longer gives the workflow and receipt that were reviewed. Ask for a new repair.", nil)
	}
	id := NewID("rc")
	recheck := Recheck{
		ID: id, RecheckID: id, RepairID: r.ID, AnalysisID: r.AnalysisID, ArtifactID: r.ArtifactID,
		Binding: r.Binding, Approved: r.Approved, Receipt: capsule.ReceiptJSON, Result: *valid.After,
	}
	if recheck.Before, recheck.After, err = r.Suite.rerun(ctx, l, w, plan, valid); err != nil {
		return nil, err
	}
	resources := []store.Resource{resource(KindRecheck, id, r.ID, recheck)}
	if r.Approved {
		resources = append(resources, artifactOf(r, capsule))
	}
	return resources, nil
}

// rerun runs the suite on the source and on the repaired workflow.
func (s Suite) rerun(ctx context.Context, l lab.Lab, w *workflow.Workflow, plan *contract.Contract, valid *repair.Repair) (before, after Run, err error) {
	if len(s.ScenarioIDs) == 0 && s.Seed == "" {
		// The validator has just run this suite.
		return Run{Result: *valid.Before, Scenarios: []ScenarioResult{}}, Run{Result: *valid.After, Scenarios: []ScenarioResult{}}, nil
	}
	if before, err = s.run(ctx, l, w, plan); err != nil {
		return before, after, err
	}
	// The repaired plan has the approved plan's invariants, so they run under that approval.
	repairedPlan := *valid.Contract
	repairedPlan.Approve(plan.Approval.At)
	after, err = s.run(ctx, l, valid.Workflow, &repairedPlan)
	return before, after, err
}

// Rechecked returns a recheck.
func (s *Session) Rechecked(ctx context.Context, id string) (*Recheck, error) {
	return load[Recheck](s.read(ctx), KindRecheck, id)
}
