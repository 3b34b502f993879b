package server

import (
	"net/http"

	"retryproof/internal/server/gate"
	"retryproof/internal/server/web"
)

// mountPages adds the workbench. Its requests have passed the host and origin
// checks, and its responses carry the security headers.
func mountPages(mux *http.ServeMux, g *gate.Gate) { web.Mount(mux, g) }
