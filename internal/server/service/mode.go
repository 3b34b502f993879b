package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"retryproof/internal/assist"
	"retryproof/internal/contract"
	"retryproof/internal/server/store"
)

// Modes returns the modes in which the server can make a KindAnalysis or a KindRepair.
func (s *Service) Modes(kind Kind) []string {
	return slices.DeleteFunc(assist.Modes(), func(mode string) bool {
		_, err := s.mode(kind, mode)
		return err != nil
	})
}

// mode returns the mode for a request, or why it cannot be had. Strangers spend
// the operator's model account only where the operator has made live the default.
func (s *Service) mode(kind Kind, asked string) (string, error) {
	configured, ready := s.Settings.AnalysisMode, s.Settings.Models.AnalystReady
	if kind == KindRepair {
		configured, ready = s.Settings.RepairMode, s.Settings.Models.RepairReady
	}
	switch mode := cmp.Or(asked, configured); {
	case !slices.Contains(assist.Modes(), mode):
		return "", Malformed("The mode must be rules, live or cached.", Details{"jsonPath": "$.mode"})
	case mode != contract.Live:
		return mode, nil
	case s.Settings.Production && configured != contract.Live:
		return "", &assist.UnavailableError{Reason: "this server does not offer the mode live"}
	default:
		return mode, ready()
	}
}

// spendLive takes one from a session's budget and from the whole store's, if the mode is live.
func spendLive(tx *store.Tx, mode, name string, perSession, acrossStore int) error {
	if mode != contract.Live {
		return nil
	}
	return tx.Spend(store.Budget{Name: name, Limit: perSession}, store.Budget{Name: name, Limit: acrossStore, Shared: "everyone"})
}

func (t *task) assistant() assist.Assistant {
	return assist.Assistant{Config: t.service.Settings.Models, Cache: answers{t.Session}, Progress: func(stage string) {
		t.update(func(p *Progress) { p.Stage = stage })
	}}
}

// answers keeps a session's live answers, which no other session sees and which end with it.
type answers struct{ session *Session }

func (a answers) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := a.session.read(ctx).Answer(key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

func (a answers) Put(ctx context.Context, key string, data []byte) error {
	return a.session.write(ctx, func(tx *store.Tx) error { return tx.PutAnswer(key, data) })
}
