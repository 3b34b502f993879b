package repair

import "context"

// Propose returns the best repair that the rules find. Unless the context ends, its error is a *Refusal.
func Propose(_ context.Context, _ Subject, _ Options) (*Repair, error) {
	return nil, &Refusal{Code: NoCandidate, Reason: "No rule applies yet."}
}
