package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/aio/aio/async"
)

// Event is a JSON text and its id.
type Event struct{ ID, Body string }

// Outcome says what Add did.
type Outcome int

// These are the outcomes of Add.
const (
	Added    Outcome = iota + 1
	Repeated         // The same event was there already.
	Conflict         // An event with the same id and another body was there already.
)

// Add stores e, and in the same transaction a pending delivery for each subscriber, unless e's id is taken.
func (s *Store) Add(ctx context.Context, e Event) (Outcome, error) {
	now := async.Now(ctx).UnixMilli()
	return write(ctx, s, func(ctx context.Context, tx *sql.Tx) (Outcome, error) {
		added, err := execIn(ctx, tx, `INSERT INTO events VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, e.ID, e.Body, now)
		if err != nil {
			return 0, err
		}
		if added == 1 {
			_, err = tx.ExecContext(ctx,
				`INSERT INTO deliveries (event, subscriber, due) SELECT $1, name, $2 FROM subscribers`, e.ID, now)
			return Added, err
		}
		var stored string
		err = tx.QueryRowContext(ctx, `SELECT body FROM events WHERE id = $1`, e.ID).Scan(&stored)
		if stored != e.Body {
			return Conflict, err
		}
		return Repeated, err
	})
}

// Prune removes the events that were received before cutoff and have no pending delivery.
func (s *Store) Prune(ctx context.Context, cutoff time.Time) error {
	return s.deleteInChunks(ctx, `DELETE FROM events WHERE id IN (
		SELECT id FROM events WHERE received < $1
		AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = id AND NOT delivered) LIMIT $2)`, cutoff.UnixMilli())
}

// deleteInChunks repeats a DELETE whose parameters are arg and a limit, so that other writes need not wait for all of it.
func (s *Store) deleteInChunks(ctx context.Context, statement string, arg any) error {
	const chunk = 1000
	for {
		deleted, err := s.exec(ctx, statement, arg, chunk)
		if err != nil || deleted < chunk {
			return err
		}
	}
}

// Status is how far the delivery of an event to one subscriber has come.
type Status struct {
	Subscriber string `json:"subscriber"`
	Delivered  bool   `json:"delivered"`
	Attempts   int    `json:"attempts"`
	LastError  string `json:"last_error,omitempty"`
}

// Statuses returns the deliveries of an event, or ErrNotFound.
func (s *Store) Statuses(ctx context.Context, event string) ([]Status, error) {
	ids, err := selectAll(ctx, s, func(id *string) []any { return []any{id} }, `SELECT id FROM events WHERE id = $1`, event)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, ErrNotFound
	}
	fields := func(d *Status) []any { return []any{&d.Subscriber, &d.Delivered, &d.Attempts, &d.LastError} }
	return selectAll(ctx, s, fields,
		`SELECT subscriber, delivered, attempts, last_error FROM deliveries WHERE event = $1 ORDER BY subscriber`, event)
}

// Pending is an event that a subscriber has yet to accept.
type Pending struct {
	Event
	Attempts int
}

// Due returns a subscriber's pending deliveries whose time has come, the longest due first. It returns at most limit, and
// their bodies have at most maxBytes together.
func (s *Store) Due(ctx context.Context, subscriber string, limit, maxBytes int) ([]Pending, error) {
	fields := func(p *Pending) []any { return []any{&p.ID, &p.Body, &p.Attempts} }
	// Neither database reads a body to find its length.
	return selectAll(ctx, s, fields, `WITH
		page AS (SELECT event, attempts, due FROM deliveries
			WHERE subscriber = $1 AND NOT delivered AND due <= $2 ORDER BY due LIMIT $3),
		lengths AS MATERIALIZED (SELECT event, attempts, due, octet_length(body) AS length FROM page JOIN events ON id = event),
		totals AS (SELECT event, attempts, sum(length) OVER (ORDER BY due, event) AS total FROM lengths)
		SELECT event, (SELECT body FROM events WHERE id = event), attempts FROM totals WHERE total <= $4 ORDER BY total`,
		subscriber, async.Now(ctx).UnixMilli(), limit, maxBytes)
}

// Record stores the status of a delivery. One that is still pending falls due again at retryAt.
func (s *Store) Record(ctx context.Context, event string, status Status, retryAt time.Time) error {
	_, err := s.exec(ctx,
		`UPDATE deliveries SET delivered = $1, attempts = $2, last_error = $3, due = $4 WHERE event = $5 AND subscriber = $6`,
		status.Delivered, status.Attempts, status.LastError, retryAt.UnixMilli(), event, status.Subscriber)
	return err
}
