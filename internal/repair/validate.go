package repair

import "context"

// Validate judges a candidate. Unless the context ends, its error is a *Refusal.
func Validate(_ context.Context, _ Subject, _ Candidate) (*Repair, error) {
	return nil, &Refusal{Code: Forbidden, Reason: "No patch is accepted yet."}
}
