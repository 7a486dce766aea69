package store

import (
	"context"
	"database/sql"
)

// Subscriber is where events go, and at most how many attempts it gets in a second.
type Subscriber struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Rate int    `json:"rate"`
}

// Subscribers returns them all, in the order of their names.
func (s *Store) Subscribers(ctx context.Context) ([]Subscriber, error) {
	fields := func(sub *Subscriber) []any { return []any{&sub.Name, &sub.URL, &sub.Rate} }
	return selectAll(ctx, s, fields, `SELECT name, url, rate FROM subscribers ORDER BY name`)
}

// Subscribe adds a subscriber, or changes the one of that name, which keeps its pending deliveries.
func (s *Store) Subscribe(ctx context.Context, sub Subscriber) error {
	_, err := s.exec(ctx, `INSERT INTO subscribers VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET url = $2, rate = $3`,
		sub.Name, sub.URL, sub.Rate)
	return err
}

// Unsubscribe removes a subscriber and its pending deliveries, or returns ErrNotFound.
func (s *Store) Unsubscribe(ctx context.Context, name string) error {
	// A long backlog would take more than CallTimeout in one statement.
	err := s.deleteInChunks(ctx, `DELETE FROM deliveries WHERE subscriber = $1
		AND event IN (SELECT event FROM deliveries WHERE subscriber = $1 AND NOT delivered LIMIT $2)`, name)
	if err != nil {
		return err
	}
	deleted, err := write(ctx, s, func(ctx context.Context, tx *sql.Tx) (int64, error) {
		if _, err := tx.ExecContext(ctx, `DELETE FROM deliveries WHERE subscriber = $1 AND NOT delivered`, name); err != nil {
			return 0, err
		}
		return execIn(ctx, tx, `DELETE FROM subscribers WHERE name = $1`, name)
	})
	if err == nil && deleted == 0 {
		return ErrNotFound
	}
	return err
}
