package store_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"retryproof/internal/server/store"
	"retryproof/internal/server/store/storetest"
)

func options(url string) store.Options {
	return store.Options{URL: url, PoolSize: 4, Lease: time.Hour, Log: slog.New(slog.DiscardHandler)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a store with the sessions "a" and "b".
func open(t *testing.T, url string) *store.Store {
	s, err := store.Open(t.Context(), options(url))
	must(t, err)
	t.Cleanup(s.Close)
	for _, id := range []string{"a", "b"} {
		must(t, s.StartSession(t.Context(), id, time.Now().Add(time.Hour), store.Budget{Name: "sessions", Limit: 2, Shared: "client"}))
	}
	return s
}

func exec(t *testing.T, s *store.Store, statement string) {
	t.Helper()
	_, err := s.DB().Exec(statement)
	must(t, err)
}

func startJob(t *testing.T, s *store.Store, handle store.Handler) {
	stop, err := s.Work(map[string]int{"main": 2}, handle)
	must(t, err)
	t.Cleanup(stop)
	must(t, s.Write(t.Context(), "a", func(tx *store.Tx) error { return tx.Enqueue(store.Job{ID: "job", Kind: "thing", Queue: "main"}) }))
}

func TestReplicasMigrateAtOnce(t *testing.T) {
	url := storetest.Postgres(t)
	var replicas sync.WaitGroup
	for range 3 {
		replicas.Go(func() {
			if s, err := store.Open(t.Context(), options(url)); err != nil {
				t.Error(err)
			} else {
				s.Close()
			}
		})
	}
	replicas.Wait()
	if got := storetest.Rows(t, open(t, url).DB(), `SELECT version_id FROM goose_db_version ORDER BY id`); !slices.Equal(got, []string{"0", "1", "2"}) {
		t.Errorf("applied %v", got)
	}
}

func TestBadURLIsNotQuoted(t *testing.T) {
	_, err := store.Open(t.Context(), options("postgres://user:hunter2@127.0.0.1:port/name"))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestBudgetsHoldAndRenew(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := open(t, url)
		spend := func(session string) error {
			return s.Write(t.Context(), session, func(tx *store.Tx) error {
				return tx.Spend(store.Budget{Name: "calls", Limit: 5}, store.Budget{Name: "calls", Limit: 7, Shared: "everyone"})
			})
		}
		var granted [2]atomic.Int32
		var callers sync.WaitGroup
		for i := range 30 {
			callers.Go(func() {
				err := spend([]string{"a", "b"}[i%2])
				if spent, ok := errors.AsType[*store.SpentError](err); err == nil {
					granted[i%2].Add(1)
				} else if !ok || spent.RetryAfter <= 0 {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if a, b := granted[0].Load(), granted[1].Load(); a+b != 7 || max(a, b) > 5 {
			t.Errorf("granted %d and %d", a, b)
		}
		must(t, s.DeleteSession(t.Context(), "b"))
		if spend("a") == nil {
			t.Error("deleting a session renewed the shared budget")
		}
		exec(t, s, `UPDATE budgets SET resets_at = 1`)
		must(t, spend("a"))
	})
}

func TestAnswersBelongToTheirSession(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := open(t, url)
		must(t, s.Write(t.Context(), "a", func(tx *store.Tx) error { return tx.PutAnswer("input", []byte(`"kept"`)) }))
		if body, err := s.Read(t.Context(), "a").Answer("input"); string(body) != `"kept"` {
			t.Errorf("got %s, %v", body, err)
		}
		if _, err := s.Read(t.Context(), "b").Answer("input"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("another session got %v", err)
		}
	})
}

func TestAWorkerThatWasTakenOverCannotFinish(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := open(t, url)
		stalled, resumed := make(chan struct{}), make(chan struct{})
		stop, err := s.Work(map[string]int{"main": 2}, func(ctx context.Context, job store.Job, _ func([]byte)) (store.Outcome, error) {
			id := "second"
			if job.Attempts == 1 {
				id = "first"
				close(stalled)
				<-ctx.Done()
				close(resumed)
			} else {
				<-resumed
			}
			return store.Outcome{Resources: []store.Resource{{ID: id, Kind: "thing"}}}, nil
		})
		must(t, err)
		must(t, s.Write(t.Context(), "a", func(tx *store.Tx) error { return tx.Enqueue(store.Job{ID: "job", Kind: "thing", Queue: "main"}) }))
		<-stalled
		// A heartbeat may renew the lease before the rescue sees it.
		for ticket := storetest.Rows(t, s.DB(), `SELECT ticket FROM jobs`); slices.Equal(ticket, storetest.Rows(t, s.DB(), `SELECT ticket FROM jobs`)); {
			exec(t, s, `UPDATE jobs SET lease_until = 0`)
			must(t, s.Rescue(t.Context()))
		}
		_, err = s.Await(t.Context(), "a", "job", func(store.Job) error { return nil })
		must(t, err)
		exec(t, s, `UPDATE jobs SET lease_until = 0`)
		must(t, s.Rescue(t.Context()))
		stop()
		if got := storetest.Rows(t, s.DB(), `SELECT status, attempts, resources.id FROM jobs, resources`); !slices.Equal(got, []string{"succeeded 2 second"}) {
			t.Errorf("got %q", got)
		}
		if rows := storetest.Dump(t, s.DB())["river_job"]; rows != nil {
			t.Errorf("tickets are left: %q", rows)
		}
	})
}

func TestDeletingASessionStopsItsJob(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		s := open(t, url)
		started, stopped := make(chan struct{}), make(chan struct{})
		startJob(t, s, func(ctx context.Context, _ store.Job, _ func([]byte)) (store.Outcome, error) {
			close(started)
			<-ctx.Done()
			close(stopped)
			return store.Outcome{}, ctx.Err()
		})
		<-started
		must(t, s.DeleteSession(t.Context(), "a"))
		<-stopped
		if tables := storetest.Dump(t, s.DB()); tables["jobs"] != nil || tables["river_job"] != nil {
			t.Errorf("left: %q", tables)
		}
		if err := s.Write(t.Context(), "a", func(*store.Tx) error { return nil }); !errors.Is(err, store.ErrNoSession) {
			t.Errorf("a write after the deletion got %v", err)
		}
	})
}
