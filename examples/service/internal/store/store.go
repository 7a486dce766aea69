// Package store keeps events, subscribers and deliveries in SQLite or PostgreSQL.
//
// Its calls are for tasks. Package database/sql blocks, so each call runs as a job while its task is suspended. A write that
// returns nil has been committed. A write that fails or is cancelled may have been committed all the same, so every write is
// safe to repeat.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // This registers the driver "pgx".
	_ "modernc.org/sqlite"             // This registers the driver "sqlite", which needs no cgo.

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/timeout"
)

// CallTimeout is how long the database has to answer a read or a write.
const CallTimeout = 5 * time.Second

const formatVersion = 1

// Both databases understand these statements. Times are Unix milliseconds.
const schema = `
CREATE TABLE subscribers (name TEXT PRIMARY KEY, url TEXT NOT NULL, rate INTEGER NOT NULL);
CREATE TABLE events (id TEXT PRIMARY KEY, body TEXT NOT NULL, received BIGINT NOT NULL);
CREATE INDEX events_by_age ON events (received);
CREATE TABLE deliveries (
	event      TEXT NOT NULL REFERENCES events ON DELETE CASCADE,
	subscriber TEXT NOT NULL,
	due        BIGINT NOT NULL,
	delivered  BOOLEAN NOT NULL DEFAULT FALSE,
	attempts   INTEGER NOT NULL DEFAULT 0,
	last_error TEXT NOT NULL DEFAULT '',
	PRIMARY KEY (event, subscriber)
);
CREATE INDEX deliveries_pending ON deliveries (subscriber, due) WHERE NOT delivered;`

// ErrNotFound says that there is no such event or subscriber.
var ErrNotFound = errors.New("not found")

// A Source opens a pool of connections to a database. It may block.
type Source func() (*sql.DB, error)

// SQLite is the database in the file at path, which other users cannot read. Each commit is synced to the disk.
func SQLite(path string) Source {
	const settings = "?_pragma=busy_timeout(2000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=foreign_keys(on)"
	return func() (*sql.DB, error) {
		if err := makePrivate(path); err != nil {
			return nil, err
		}
		return pool("sqlite", "file:"+url.PathEscape(path)+settings, 1)()
	}
}

// PostgreSQL is the database that a connection string names.
func PostgreSQL(dsn string) Source { return pool("pgx", dsn, 8) }

func pool(driver, dsn string, connections int) Source {
	return func() (*sql.DB, error) {
		db, err := sql.Open(driver, dsn)
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		return db, nil
	}
}

// Store is an open database.
type Store struct {
	db     *sql.DB
	writes *queue.Queue[pendingWrite]
	writer *async.Task[struct{}]
}

// Open connects to a database, and creates its tables if it is new. The end of ctx does nothing to the Store.
func Open(ctx context.Context, source Source) (*Store, error) {
	db, err := async.ToGoroutine(ctx, func(context.Context) (*sql.DB, error) { return source() })
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, writes: queue.New[pendingWrite](ctx, maxBatch)}
	// The writer is detached, since requests and deliveries still write while the service drains.
	s.writer = async.Spawn(context.WithoutCancel(ctx), s.commitBatches, async.Named("store writer"))
	_, err = write(ctx, s, prepare)
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// prepare creates the tables in a new database, and returns the format version after checking it.
func prepare(ctx context.Context, tx *sql.Tx) (version int, err error) {
	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS webhooks_format (version INTEGER NOT NULL)`); err != nil {
		return 0, err
	}
	err = tx.QueryRowContext(ctx, `SELECT version FROM webhooks_format`).Scan(&version)
	if errors.Is(err, sql.ErrNoRows) {
		_, err = tx.ExecContext(ctx, schema+fmt.Sprintf(`INSERT INTO webhooks_format VALUES (%d)`, formatVersion))
		return formatVersion, err
	}
	if err == nil && version != formatVersion {
		err = fmt.Errorf("it has format version %d, and this program knows only version %d", version, formatVersion)
	}
	return version, err
}

// Close commits the writes that are waiting and disconnects, even if ctx has ended.
func (s *Store) Close(ctx context.Context) error {
	s.writes.Close()
	return async.Shield(ctx, func(ctx context.Context) error {
		_, writerErr := s.writer.Await(ctx)
		return errors.Join(writerErr, async.DoInGoroutine(ctx, func(context.Context) error { return s.db.Close() }))
	})
}

// do runs fn as a job, within CallTimeout.
func do(ctx context.Context, fn func(context.Context) error) error {
	return timeout.Do(ctx, CallTimeout, func(ctx context.Context) error {
		// Fault is always false in production. In a test, a seed makes some calls fail before they act, and some after.
		if async.Fault(ctx, "the database refuses a call", 0.01) {
			return errors.New("simulated refusal")
		}
		err := async.DoInGoroutine(ctx, fn)
		if err == nil && async.Fault(ctx, "the database's answer is lost", 0.01) {
			return errors.New("simulated loss of the answer")
		}
		return err
	})
}

// call is do for a function that has a value.
func call[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	var result, none T
	err := do(ctx, func(ctx context.Context) (err error) {
		result, err = fn(ctx)
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// selectAll returns the rows of a query. fields returns where the columns of one row go.
func selectAll[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return call(ctx, func(ctx context.Context) ([]T, error) {
		rows, err := s.db.QueryContext(ctx, query, args...)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		all := []T{}
		for rows.Next() {
			var row T
			if err := rows.Scan(fields(&row)...); err != nil {
				return nil, err
			}
			all = append(all, row)
		}
		return all, rows.Err()
	})
}
