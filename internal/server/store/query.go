package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// The errors that callers tell apart.
var (
	ErrUnavailable = errors.New("the database is not usable")
	ErrNoSession   = errors.New("the session has ended")
	ErrNotFound    = errors.New("no such resource")
	ErrForeign     = errors.New("the resource belongs to another session")
)

// queryTimeout bounds a query or a transaction, with its wait for a connection.
const queryTimeout = 20 * time.Second

// querier runs statements on the pool or in a transaction.
type querier struct {
	ctx context.Context
	on  interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (s *Store) reader(ctx context.Context) querier { return querier{ctx, s.db} }

// bounded ignores a client that hangs up, since a cancelled query costs its connection.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (q querier) exec(query string, args ...any) error {
	ctx, cancel := bounded(q.ctx)
	defer cancel()
	_, err := q.on.ExecContext(ctx, query, args...)
	return unavailable(err)
}

// rows scans each row into the same targets, and then calls each.
func (q querier) rows(query string, args []any, each func(), targets ...any) error {
	ctx, cancel := bounded(q.ctx)
	defer cancel()
	rows, err := q.on.QueryContext(ctx, query, args...)
	if err != nil {
		return unavailable(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return unavailable(err)
		}
		each()
	}
	return unavailable(rows.Err())
}

// row scans the only row, or returns ErrNotFound.
func (q querier) row(query string, args []any, targets ...any) error {
	missing := ErrNotFound
	if err := q.rows(query, args, func() { missing = nil }, targets...); err != nil {
		return err
	}
	return missing
}

func (s *Store) transact(ctx context.Context, change func(*Tx) error) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	transaction, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = transaction.Rollback() }()
	tx := &Tx{Reader: Reader{querier: querier{ctx, transaction}}, store: s, transaction: transaction}
	if err := change(tx); err != nil {
		return err
	}
	if err := transaction.Commit(); err != nil {
		return unavailable(err)
	}
	for _, queue := range tx.queued {
		s.announce(queue)
	}
	return nil
}

func now() int64 { return time.Now().UnixMilli() }

// SharedValue returns the value that the first replica to ask proposed for a name.
func (s *Store) SharedValue(ctx context.Context, name, proposed string) (value string, err error) {
	err = s.reader(ctx).row(`INSERT INTO shared_values (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = shared_values.value RETURNING value`, []any{name, proposed}, &value)
	return value, err
}
