package assist

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"retryproof/internal/assist/codex"
	"retryproof/internal/assist/live"
	"retryproof/internal/assist/worker"
	"retryproof/internal/contract"
	"retryproof/internal/repair"
)

// Job is a repair to be made.
type Job struct {
	repair.Subject
	// Options steer the rules, when it is they that answer.
	Options repair.Options
	// ScriptsOff tells a worker what the Subject's Engine knows already.
	ScriptsOff bool
}

// Repair returns a validated repair, whose Candidate's Source says who wrote it.
// The notes say why that is not who was asked for, or that it is a replay.
func (a Assistant) Repair(ctx context.Context, mode string, job Job) (repaired *repair.Repair, notes []string, err error) {
	switch mode {
	case contract.Rules:
		return job.byRules(ctx)
	case contract.Live:
		wait := a.Config.Timeouts.Client
		ctx, cancel := context.WithTimeoutCause(ctx, wait, live.Unavailable("the live repair did not end within %s", wait))
		defer cancel()
		if repaired, notes, err = a.repairLive(ctx, job); err != nil {
			err = live.Failure(ctx, err)
		}
		return repaired, notes, err
	case contract.Cached:
		return a.repairCached(ctx, job)
	}
	return nil, nil, unknownMode(mode)
}

func (job Job) byRules(ctx context.Context, notes ...string) (*repair.Repair, []string, error) {
	repaired, err := repair.Propose(ctx, job.Subject, job.Options)
	return repaired, notes, err
}

// key leaves out who drafted the plan and when it was approved, so that a replayed draft finds its repair.
func (job Job) key() string {
	return cacheKey("repair", job.Workflow.Document, job.Contract.Value().Without("source", "approval"))
}

func (a Assistant) repairLive(ctx context.Context, job Job) (repaired *repair.Repair, notes []string, err error) {
	if err := a.Config.RepairReady(); err != nil {
		return nil, nil, err
	}
	if a.Config.WorkerURL != "" {
		repaired, err = a.askWorker(ctx, job)
	} else {
		repaired, err = a.Config.codex("medium", a.Config.Timeouts.LocalCodex).Repair(ctx, job.Subject, a.Progress)
	}
	if errors.Is(err, worker.ErrDown) {
		return job.byRules(ctx, fmt.Sprintf("This repair comes from the rules, not from a model, because %v.", err))
	} else if err != nil {
		return nil, nil, err
	}
	return repaired, a.remember(ctx, job.key(), repaired.Candidate.Source.Model, repaired.Candidate), nil
}

// askWorker trusts the worker no more than the model: it validates the candidate itself.
func (a Assistant) askWorker(ctx context.Context, job Job) (*repair.Repair, error) {
	before, err := codex.Broken(ctx, job.Subject)
	if err != nil {
		return nil, err
	}
	client := worker.Client{URL: a.Config.WorkerURL, Keys: a.Config.WorkerKeys, Timeout: a.Config.Timeouts.WorkerCall}
	offer, err := client.Repair(ctx, job.Subject, job.ScriptsOff, a.Progress)
	if refusal, ok := errors.AsType[*repair.Refusal](err); ok {
		refusal.Before = before
	}
	if err != nil {
		return nil, err
	}
	a.Progress.Report(live.Validating)
	offer.Candidate.Source.Mode = contract.Live
	repaired, err := repair.Validate(ctx, job.Subject, offer.Candidate)
	if err != nil {
		return nil, err
	}
	ours, err := json.Marshal(repaired.Regression)
	if theirs, _ := json.Marshal(offer.Regression); err != nil || !bytes.Equal(ours, theirs) {
		return nil, live.Unavailable("the worker's regression fixture is not the one that the search finds here; run the same version on both sides")
	}
	return repaired, nil
}

func (a Assistant) repairCached(ctx context.Context, job Job) (*repair.Repair, []string, error) {
	found, err := a.recall(ctx, job.key())
	if err != nil {
		return nil, nil, err
	}
	var candidate repair.Candidate
	if found == nil || json.Unmarshal(found.Answer, &candidate) != nil {
		return job.byRules(ctx, noteMissing)
	}
	candidate.PlanHash, candidate.Source = job.Contract.PlanHash(), found.source()
	a.Progress.Report(live.Validating)
	repaired, err := repair.Validate(ctx, job.Subject, candidate)
	if _, refused := errors.AsType[*repair.Refusal](err); refused {
		return job.byRules(ctx, noteStale)
	}
	return repaired, []string{noteReplayed}, err
}
