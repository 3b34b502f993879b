package service

import (
	"cmp"
	"context"
	"net/http"

	"retryproof/internal/contract"
	"retryproof/internal/lab"
	"retryproof/internal/propose"
	"retryproof/internal/repair"
	"retryproof/internal/search"
	"retryproof/internal/server/store"
	"retryproof/internal/workflow"
)

// mode returns the mode for a request. Strangers spend the operator's model
// account only where the operator has made live the default.
func (s *Service) mode(asked, configured string) (string, error) {
	switch mode := cmp.Or(asked, configured); {
	case mode != contract.Rules && mode != contract.Live && mode != contract.Cached:
		return "", Malformed("The mode must be rules, live or cached.", Details{"jsonPath": "$.mode"})
	case mode == contract.Live && s.Settings.Production && configured != contract.Live:
		return "", modelUnavailable("This server does not offer live models.")
	default:
		return mode, nil
	}
}

func modelUnavailable(cause string) *Error {
	return Refusal(http.StatusServiceUnavailable, "MODEL_UNAVAILABLE", cause+" The mode rules needs no model.", nil).retryAfter(30)
}

// spendLive takes one from a session's budget and from the whole store's, if the mode is live.
func spendLive(tx *store.Tx, mode, name string, perSession, acrossStore int) error {
	if mode != contract.Live {
		return nil
	}
	return tx.Spend(store.Budget{Name: name, Limit: perSession}, store.Budget{Name: name, Limit: acrossStore, Shared: "everyone"})
}

// draft proposes a contract in a mode, and returns it with its advisory result.
func (t task) draft(ctx context.Context, l lab.Lab, w *workflow.Workflow, mode string) (*contract.Contract, *search.Result, error) {
	if mode == contract.Live {
		return nil, nil, modelUnavailable("No analyst is set up.")
	}
	return l.Propose(ctx, w, propose.Options{})
}

// findRepair proposes and validates a repair in a mode.
func (t task) findRepair(ctx context.Context, l lab.Lab, w *workflow.Workflow, input repairInput) (found *repair.Repair, notes []string, err error) {
	if input.Mode == contract.Live {
		return nil, nil, modelUnavailable("No repair model is set up.")
	}
	found, err = l.Repair(ctx, w, input.Analysis.Plan, input.Options)
	return found, nil, err
}
