package gate

import (
	"context"
	"net/http"
	"strconv"

	"retryproof/internal/server/service"
)

// Note is what a request's log line says about its error.
type Note struct {
	Code string
	// Cause is set only for the database's errors, since others may quote a workflow.
	Cause error
}

type noteKey struct{}

// WithNote returns a context in which Report fills in the note.
func WithNote(ctx context.Context, note *Note) context.Context {
	return context.WithValue(ctx, noteKey{}, note)
}

// Report returns what to tell the user about an error, sets Retry-After if that applies, and notes the error for the log.
func Report(w http.ResponseWriter, r *http.Request, err error) *service.Error {
	e := service.Explain(err)
	if e.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(e.RetryAfterSeconds))
	}
	if note, ok := r.Context().Value(noteKey{}).(*Note); ok {
		if note.Code = e.Code; e.Code == "STORE_UNAVAILABLE" {
			note.Cause = err
		}
	}
	return e
}
