package store

import (
	"context"
	"database/sql"

	"github.com/aio/aio/async"
)

// One task commits every write. Those that arrive during a commit share the next one, and so share its wait for the disk.
const maxBatch = 256

type pendingWrite struct {
	apply func(context.Context, *sql.Tx) error
	// The commit's error is a value here. As the future's error, it would be reported as unread if the caller had left.
	committed *async.Future[error]
}

// write calls apply in a transaction, on a job's goroutine, and returns its result after the commit. An error from apply
// fails the whole batch, so apply returns any outcome that it expects as a result.
func write[T any](ctx context.Context, s *Store, apply func(context.Context, *sql.Tx) (T, error)) (T, error) {
	var result T
	w := pendingWrite{committed: async.NewFuture[error](ctx)}
	w.apply = func(ctx context.Context, tx *sql.Tx) (err error) {
		result, err = apply(ctx, tx)
		return err
	}
	return async.Timeout(ctx, CallTimeout, func(ctx context.Context) (zero T, _ error) {
		if err := s.writes.Put(ctx, w); err != nil {
			return zero, err
		}
		commitErr, err := w.committed.Await(ctx)
		if err != nil {
			return zero, err
		}
		return result, commitErr
	})
}

// exec is write for one statement. It returns the number of rows that changed.
func (s *Store) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return write(ctx, s, func(ctx context.Context, tx *sql.Tx) (int64, error) { return execIn(ctx, tx, statement, args...) })
}

func execIn(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// commitBatches is the writer's task.
func (s *Store) commitBatches(ctx context.Context) error {
	defer s.writes.Close()
	for first, err := range s.writes.All(ctx) {
		if err != nil {
			return err
		}
		batch := []pendingWrite{first}
		for s.writes.Len() > 0 && len(batch) < maxBatch {
			next, _ := s.writes.TryGet()
			batch = append(batch, next)
		}
		err := do(ctx, func(ctx context.Context) error { return commit(ctx, s.db, batch) })
		for _, w := range batch {
			_ = w.committed.SetResult(err)
		}
	}
	return nil
}

func commit(ctx context.Context, db *sql.DB, batch []pendingWrite) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After a commit this does nothing.
	for _, w := range batch {
		if err := w.apply(ctx, tx); err != nil {
			return err
		}
	}
	return tx.Commit()
}
