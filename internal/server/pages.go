package server

import (
	"net/http"

	"retryproof/internal/server/api"
	"retryproof/internal/server/gate"
)

// mountPages adds the workbench. Its requests have passed the host and origin
// checks, and its responses carry the security headers.
func mountPages(mux *http.ServeMux, _ *gate.Gate) {
	mux.Handle("GET /{$}", http.RedirectHandler(api.Prefix+"/openapi.json", http.StatusFound))
}
