// Package store keeps sessions, their resources, budgets and jobs, in PostgreSQL
// or in an embedded SQLite. Only this file knows which.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // The embedded store's driver.
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	schemaVersion = 2
	// riverVersion is the version of River's tables that migration 1 makes.
	riverVersion = 8
	// format is the version of the JSON in resources and jobs.
	format = 1
)

// Options say where a Store is.
type Options struct {
	// URL names a PostgreSQL database. If it is empty, the store is in this process's memory.
	URL      string
	PoolSize int
	// Lease is how long a worker may be silent before its job is taken over.
	Lease time.Duration
	Log   *slog.Logger
}

// Store is the database. Goroutines may share one, and replicas one database.
type Store struct {
	options Options
	db      *sql.DB
	driver  riverdriver.Driver[*sql.Tx]
	client  *river.Client[*sql.Tx]
	// announce tells this process's workers of a job that has been committed.
	announce func(queue string)
	// release frees what the database needs beside db.
	release func()

	mutex sync.Mutex
	// waiting holds a channel for each caller of Await, by job.
	waiting map[string][]chan struct{}
}

// Open connects and brings the schema up to date.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{options: options, waiting: map[string][]chan struct{}{}}
	open := s.openPostgres
	if options.URL == "" {
		open = s.openEmbedded
	}
	if err := open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the connections, and with them the embedded store's data.
func (s *Store) Close() {
	if s.db != nil {
		_ = s.db.Close()
		s.release()
	}
}

// DB returns the pool, for tests that look at every row.
func (s *Store) DB() *sql.DB { return s.db }

func (s *Store) openPostgres(ctx context.Context) error {
	config, err := pgxpool.ParseConfig(s.options.URL)
	if err != nil {
		// The parser's message quotes the URL.
		return errors.New("DATABASE_URL is not a PostgreSQL URL such as postgres://user:password@host:5432/name")
	}
	if config.MaxConns = 1; config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	s.db, s.release, s.announce = stdlib.OpenDB(*config.ConnConfig), listener.Close, func(string) {}
	s.driver = riverdatabasesql.NewWithPgxListener(s.db, listener)
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	return s.migrate(ctx, goose.DialectPostgres, s.options.PoolSize, goose.WithSessionLocker(locker))
}

func (s *Store) openEmbedded(ctx context.Context) error {
	name := "file:/" + rand.Text() + "?vfs=memdb&_pragma=foreign_keys(1)&_pragma=secure_delete(1)&_pragma=busy_timeout(5000)&_txlock=immediate"
	// A memory database lasts as long as any connection to it, and a pool may replace its own.
	keeper, err := sql.Open("sqlite", name)
	if err != nil {
		return err
	}
	if s.db, err = sql.Open("sqlite", name); err != nil {
		return err
	}
	local := localDriver{riversqlite.New(s.db), make(chan string, 64)}
	s.driver, s.announce, s.release = local, local.announce, func() { _ = keeper.Close() }
	if err := keeper.PingContext(ctx); err != nil {
		return err
	}
	return s.migrate(ctx, goose.DialectSQLite3, 1)
}

// migrate caps the pool only afterwards, as goose holds one connection while River's migrator takes another.
func (s *Store) migrate(ctx context.Context, dialect goose.Dialect, poolSize int, options ...goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	options = append(options, goose.WithGoMigrations(goose.NewGoMigration(1, &goose.GoFunc{RunDB: s.migrateRiver}, nil)))
	provider, err := goose.NewProvider(dialect, s.db, files, options...)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("preparing the database: %w", err)
	}
	s.db.SetMaxOpenConns(poolSize)
	s.db.SetMaxIdleConns(poolSize)
	return s.Ready(ctx)
}

func (s *Store) migrateRiver(ctx context.Context, _ *sql.DB) error {
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverVersion})
	}
	return err
}

// Ready reports why the database does not answer, or its schema is not the one that this build knows.
func (s *Store) Ready(ctx context.Context) error {
	var version int
	if err := s.reader(ctx).row(`SELECT coalesce(max(version_id), 0) FROM goose_db_version`, nil, &version); err != nil {
		return err
	}
	if version != schemaVersion {
		return fmt.Errorf("%w: its schema has version %d, and this build needs %d", ErrUnavailable, version, schemaVersion)
	}
	return nil
}

// localDriver wakes workers through a channel. River's own SQLite listener
// polls, which would delay every job by up to 50 ms.
type localDriver struct {
	*riversqlite.Driver
	queues chan string
}

func (d localDriver) announce(queue string) {
	select {
	case d.queues <- queue:
	default:
	}
}

// SupportsListenNotify keeps River from writing notifications that nobody would read.
func (localDriver) SupportsListenNotify() bool { return false }

func (d localDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return localListener{d.Driver.GetListener(params), d.queues}
}

type localListener struct {
	riverdriver.Listener
	queues chan string
}

func (l localListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l.queues:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue":%q}`, queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
