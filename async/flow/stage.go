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
//
// Invariants:
//   - Once its ctx has ended, a producer never waits for its consumer, which may be a goroutine that is closing the loop.
//   - Once its ctx has ended, a consumer yields all that the producer still delivers, and only then the error.

// producer is the work of a stage's task.
type producer[T any] func(context.Context, *window[T]) error

// stage returns a stream of what produce delivers through a queue of the given capacity, and then of its error.
func stage[T any](op string, capacity int, produce producer[T]) Stream[T] {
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
			r := &run[T]{window: newWindow[T](ctx, op, capacity), getCtx: ctx}
			r.start(r.input.open(ctx), produce)
			defer r.input.close()
			defer r.abandon(ctx)
			for {
				v, err := r.next()
				if err != nil {
					if err = r.finish(ctx, err); err != nil {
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
	_, err := sched.BeginLive(ctx, loop, op)
	return err
}

// run is the consumer's side of a stage that has been started.
type run[T any] struct {
	*window[T]
	// The task's value is the producer's whole error, which is for the consumer. The task's own error is what goes to the
	// error handler if the consumer leaves or the loop closes first. It lacks the panics, which the handler has had already.
	task     *async.Task[error]
	getCtx   context.Context // the range's ctx until that ends, and then one that never does
	ctxErr   error           // the error of the range's ctx, once next has seen it
	finished bool            // The task's error has been taken for the consumer.
}

func (r *run[T]) start(ctx context.Context, produce producer[T]) {
	r.task = async.Go(ctx, func(ctx context.Context) (whole, unreported error) {
		defer r.out.Close()
		// A producer that answers a cancellation with nil must not make a part of the stream pass for the whole.
		whole = cmp.Or(produce(ctx, r.window), ctx.Err())
		return whole, withoutPanics(whole)
	}, async.Named(r.op))
	if r.task.IsDone() {
		r.out.Close() // A closing loop may have refused the task.
	}
}

// next returns the next item, also after ctx has ended, until the producer has returned and its items have been taken.
func (r *run[T]) next() (T, error) {
	r.loop.Send(&r.asked)
	v, err := r.out.Get(r.getCtx)
	if err != nil && errs.Same(err, r.getCtx.Err()) {
		r.getCtx, r.ctxErr = context.WithoutCancel(r.getCtx), err
		r.task.Cancel()
		v, err = r.out.Get(r.getCtx)
	}
	if err == nil {
		r.loop.Send(&r.taken)
	}
	return v, err
}

// leave tells the producer that nothing more will be taken.
func (r *run[T]) leave() {
	r.left.Store(true)
	r.task.Cancel()
	r.out.Close() // This reaches an emit that is shielded from the cancellation.
}

// finish waits for the task, and returns the stream's last error if it has one. nextErr is the error of next.
func (r *run[T]) finish(ctx context.Context, nextErr error) error {
	r.finished = true
	cutShort := r.ctxErr
	if !errors.Is(nextErr, queue.ErrClosed) {
		cutShort = cmp.Or(cutShort, nextErr)
		r.leave()
	}
	whole, err := r.task.Await(context.WithoutCancel(ctx))
	err = cmp.Or(whole, err) // There is only err if the task has panicked, or has never run.
	if cutShort != nil && (err == nil || r.task.Cancelled() && !hasPanic(err)) {
		return cutShort
	}
	return err
}

// abandon stops a stage whose consumer has left early, and reports the real error that the consumer will not see. It
// leaves that error unread, so that it is reported once even if the loop is closing.
func (r *run[T]) abandon(ctx context.Context) {
	if r.finished {
		return
	}
	r.leave()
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
