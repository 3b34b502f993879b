// Package live holds what every boundary to a live model shares: its two kinds
// of failure, secrets that do not print, and the strict reading of answers.
package live

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
)

// UnavailableError says that a live dependency is not set up, cannot be reached
// or cannot be trusted. The server answers it with 503.
type UnavailableError struct {
	// Reason never quotes what the other side sent.
	Reason string
}

func (e *UnavailableError) Error() string { return e.Reason }

// Unavailable returns an *UnavailableError.
func Unavailable(format string, args ...any) error {
	return &UnavailableError{fmt.Sprintf(format, args...)}
}

// RejectedError says that a model answered, and that nothing of the answer is used.
type RejectedError struct {
	// Reason never quotes the answer, which a planted instruction may have written.
	Reason string
}

func (e *RejectedError) Error() string { return "the model's answer is rejected: " + e.Reason }

// Rejected returns a *RejectedError.
func Rejected(format string, args ...any) error { return &RejectedError{fmt.Sprintf(format, args...)} }

// Failure returns why the context ended, if it has, and otherwise err. Each
// deadline carries its own *UnavailableError as its cause, so the innermost that ran out is named.
func Failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Secret is a string that no format, log or JSON shows. Convert it to use it.
type Secret string

const hidden = "[hidden]"

// Format hides the secret from package fmt.
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, hidden) }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// LogValue hides the secret from package slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(hidden) }

// Progress is told each Stage as it begins. It may be nil.
type Progress func(stage string)

// The stages. They are fixed words, so that no model writes what a user takes for the product's own.
const (
	Searching  = "searching"
	Asking     = "asking the model"
	Grounding  = "checking the answer"
	Validating = "validating the patch"
	Revising   = "asking for a revision"
)

// Report tells of a stage.
func (p Progress) Report(stage string) {
	if p != nil {
		p(stage)
	}
}

// Send sends a request and follows no redirect, which could lead its credentials elsewhere.
func Send(request *http.Request) (*http.Response, error) {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}
