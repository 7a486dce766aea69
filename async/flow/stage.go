package flow

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// A stage is a task that produces items, and a queue that takes them to the consumer. The consumer's side uses only calls
// that any goroutine may make, and opens no scope, so nothing that happens in the task can cancel the consumer.

// stage returns a stream of what produce puts in a queue of the given capacity, and then of its error.
func stage[T any](op string, capacity int, produce func(context.Context, *queue.Queue[T]) error) Stream[T] {
	return func(ctx context.Context) iter.Seq2[T, error] {
		return func(yield func(T, error) bool) {
			loop := sched.Of(ctx)
			if err := begin(ctx, loop, op); err != nil {
				yieldError(yield, err)
				return
			}
			if loop == nil {
				yieldError(yield, errs.NoLoop(op))
				return
			}
			r := start(ctx, op, capacity, produce)
			defer r.abandon(ctx)
			for {
				v, err := r.out.Get(ctx)
				if err != nil {
					err = r.finish(ctx, err)
					if err != nil {
						yieldError(yield, err)
					}
					return
				}
				if !yield(v, nil) {
					return
				}
			}
		}
	}
}

// begin starts an awaiting call, and returns the reason why that cannot go on, if there is one.
func begin(ctx context.Context, loop *sched.Loop, op string) error {
	if ctx == nil {
		return errs.NilContext(op)
	}
	if _, err := loop.Begin(op); err != nil {
		return err
	}
	return ctx.Err()
}

// run is a stage that has been started.
type run[T any] struct {
	out *queue.Queue[T]
	// The task's value is the producer's whole error, which is for the consumer. The task's own error is what goes to the
	// error handler if the consumer leaves or the loop closes first. It lacks the panics, which the handler has had already.
	task     *async.Task[error]
	finished bool // The task's error has been taken for the consumer.
}

func start[T any](ctx context.Context, op string, capacity int, produce func(context.Context, *queue.Queue[T]) error) *run[T] {
	out := queue.New[T](ctx, capacity)
	task := async.Go(ctx, func(ctx context.Context) (whole, unreported error) {
		defer out.Close()
		// A producer that answers a cancellation with nil must not make a part of the stream pass for the whole.
		whole = cmp.Or(produce(ctx, out), ctx.Err())
		return whole, withoutPanics(whole)
	}, async.Named(op))
	if task.IsDone() {
		out.Close() // A closing loop may have refused the task.
	}
	return &run[T]{out: out, task: task}
}

func (r *run[T]) cancel() {
	r.task.Cancel()
	r.out.Close() // This reaches an emit that is shielded from the cancellation.
}

// join waits for the task, and returns the producer's error.
func (r *run[T]) join(ctx context.Context) error {
	whole, err := r.task.Await(context.WithoutCancel(ctx))
	return cmp.Or(whole, err) // There is only err if the task has panicked, or has never run.
}

// finish returns the stream's last error, if it has one, given the error of the consumer's Get.
func (r *run[T]) finish(ctx context.Context, getErr error) error {
	r.finished = true
	if errors.Is(getErr, queue.ErrClosed) {
		return r.join(ctx)
	}
	r.cancel()
	err := r.join(ctx)
	if err == nil || r.task.Cancelled() && !hasPanic(err) {
		return getErr
	}
	return err
}

// abandon stops a stage whose consumer has left early, and reports the real error that the consumer will not see. It
// leaves that error unread, so that it is reported once even if the loop is closing.
func (r *run[T]) abandon(ctx context.Context) {
	if r.finished {
		return
	}
	r.cancel()
	// This can fail only once the loop has closed, which has then reported the error.
	_ = async.Select(context.WithoutCancel(ctx), async.DoneCase(r.task, func() error {
		sched.ResultOf(r.task).ReportUnread()
		return nil
	}))
}

func hasPanic(err error) bool {
	_, found := errors.AsType[*async.PanicError](err)
	return found
}

// withoutPanics removes the panics from an error that groups have joined. The handler was given each when it happened.
//
//nolint:errorlint // This walks the tree itself, one level at a time.
func withoutPanics(err error) error {
	if !hasPanic(err) {
		return err
	}
	switch e := err.(type) {
	case *async.PanicError:
		return nil
	case interface{ Unwrap() []error }:
		branches := slices.Clone(e.Unwrap())
		for i, branch := range branches {
			branches[i] = withoutPanics(branch)
		}
		return errors.Join(branches...)
	}
	return err
}

// each calls fn with every item of in, until in or fn fails or ctx ends.
func each[T any](ctx context.Context, in Stream[T], fn func(T) error) error {
	for v, err := range in(ctx) {
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		// After a cancellation the next item is in's error. Leaving now would send a real one to the handler instead.
		if err := fn(v); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}
