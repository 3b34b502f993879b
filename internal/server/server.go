// Package server offers the whole loop over HTTP: the JSON API and the workbench's pages.
package server

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"retryproof/internal/server/api"
	"retryproof/internal/server/config"
	"retryproof/internal/server/gate"
	"retryproof/internal/server/service"
	"retryproof/internal/server/store"
)

// drainTime is how long open requests may go on after a stop. With the workers'
// grace it stays under the 30 seconds that platforms allow.
const drainTime = 15 * time.Second

// Server is one replica. It is an http.Handler, and its workers run until Close.
type Server struct {
	store       *store.Store
	gate        *gate.Gate
	mux         *http.ServeMux
	log         *slog.Logger
	metrics     *metrics.Set
	stopWorkers func()
}

// Open connects to the store, migrates it and starts the workers.
func Open(ctx context.Context, settings config.Settings, log *slog.Logger) (*Server, error) {
	db, err := store.Open(ctx, store.Options{URL: settings.DatabaseURL, PoolSize: settings.PoolSize, Lease: settings.JobLease, Log: log})
	if err != nil {
		return nil, err
	}
	s := &Server{store: db, mux: http.NewServeMux(), log: log, metrics: metrics.NewSet()}
	secret := settings.SigningSecret
	if secret == "" {
		// Outside production, replicas and restarts agree on a secret through the store.
		secret, err = db.SharedValue(ctx, "signing secret", rand.Text()+rand.Text())
	}
	var uses *service.Service
	if err == nil {
		uses, s.stopWorkers, err = service.Start(settings, db, log, s.metrics)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	s.gate = gate.New(uses, secret)
	api.Mount(s.mux, s.gate)
	mountPages(s.mux, s.gate)
	s.mux.HandleFunc("GET /metrics", s.serveMetrics)
	return s, nil
}

// Close stops the workers and closes the store.
func (s *Server) Close() {
	s.stopWorkers()
	s.store.Close()
}

// Serve answers requests until the context ends, and then lets the open ones finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		WriteTimeout: s.gate.Service.LongestWait() + time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.log.Info("stopping")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(draining) != nil {
		return server.Close()
	}
	return nil
}

// serveMetrics needs the token if one is set, and production has no metrics without one.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	settings := s.gate.Service.Settings
	presented := subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+settings.MetricsToken)) == 1
	if settings.MetricsToken == "" && settings.Production || settings.MetricsToken != "" && !presented {
		api.WriteError(w, r, store.ErrNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	s.metrics.WritePrometheus(w)
	if _, open, err := s.store.Read(r.Context(), "").OpenJobs(); err == nil {
		metrics.WriteGaugeUint64(w, "retryproof_open_jobs", uint64(open))
	}
	metrics.WriteProcessMetrics(w)
}
