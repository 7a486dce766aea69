package random_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// A failure is the error or the panic value of one step. Each time that a function returns it to the library, the library
// must hand it back once: to a caller, who may pass it on, or to the error handler.
type failure struct {
	step     int
	panicked atomic.Bool

	thrown, returned, reported atomic.Int32
	reportedAsPanic            atomic.Int32
	readLate                   atomic.Int32 // see caughtFromHandle
}

func (f *failure) Error() string { return fmt.Sprint("failure of step ", f.step) }

// leaves calls visit for each error at the ends of err's tree.
//
//nolint:errorlint // This walks the tree itself.
func leaves(err error, visit func(error)) {
	switch e := err.(type) {
	case nil:
	case interface{ Unwrap() []error }:
		for _, branch := range e.Unwrap() {
			leaves(branch, visit)
		}
	default:
		if inner := errors.Unwrap(err); inner != nil {
			leaves(inner, visit)
		} else {
			visit(err)
		}
	}
}

// failures calls visit for each failure in err, and reports whether there was one.
func failures(err error, visit func(*failure)) (found bool) {
	leaves(err, func(leaf error) {
		if f, ok := errors.AsType[*failure](leaf); ok {
			found = true
			visit(f)
		}
	})
	return found
}

func thrown(err error) error {
	failures(err, func(f *failure) { f.thrown.Add(1) })
	return err
}

func isCtxError(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// caught books an error that came from the library, and returns what the step passes on: a failure as it is, and
// otherwise only the end of its own ctx. So no program gives the handler cause to see anything but failures.
func (w *world) caught(ctx context.Context, err error) error {
	leaves(err, func(leaf error) {
		if _, ours := errors.AsType[*failure](leaf); !ours && !isCtxError(leaf) && !w.refused(leaf) {
			w.fault("unexpected error: %v", err)
		}
	})
	if err == nil || failures(err, func(f *failure) { f.returned.Add(1) }) {
		return err
	}
	return ctx.Err()
}

// caughtFromHandle is caught for a handle. Closing cannot know that a goroutine is still going to read one, so it may
// have reported the error already.
func (w *world) caughtFromHandle(ctx context.Context, s *step, err error) error {
	if s.at != inTask && w.closing.Load() {
		failures(err, func(f *failure) { f.readLate.Add(1) })
	}
	return w.caught(ctx, err)
}

func (w *world) refused(err error) bool { return errors.Is(err, async.ErrClosed) && w.closing.Load() }

// interrupted is caught for a call that may fail only because ctx has ended or, off the loop, because the loop has.
func (w *world) interrupted(ctx context.Context, s *step, err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, ctx.Err()) && (s.at == inTask || !w.refused(err)) {
		w.fault("step %d gave %q, while its ctx's error is %v", s.id, err, ctx.Err())
	}
	return ctx.Err()
}

// reported is the error handler.
func (w *world) reported(err error) {
	_, isPanic := err.(*async.PanicError) //nolint:errorlint // A wrapped one is the error of a task that passed it on.
	if !failures(err, func(f *failure) {
		if isPanic {
			f.reportedAsPanic.Add(1)
		} else {
			f.reported.Add(1)
		}
	}) {
		w.fault("the handler was given something that is no failure of the program: %v", err)
	}
}

// audit runs when the loop has closed and the program's goroutines have ended.
func (w *world) audit() {
	for _, b := range w.blocks {
		if ran, ended := b.ran.Load(), b.ended.Load(); ran > 1 || ended != ran || ran == 0 && b.due.Load() {
			w.fault("block %d was accepted: %t, ran %d times and ended %d times", b.id, b.due.Load(), ran, ended)
		}
	}
	if !w.audited {
		w.fault("the callback of a pending future did not run at close")
		return
	}
	w.drain()
	w.auditBroadcast()
	for _, s := range w.steps {
		if sent, received := s.sent.Load(), s.received.Load(); sent != received {
			w.fault("the item of step %d was sent %d times and received %d times", s.id, sent, received)
		}
		w.auditFailure(&s.failure)
	}
}

func (w *world) auditFailure(f *failure) {
	var panics int32
	if f.panicked.Load() {
		panics = 1 // which is reported, and may also be returned
	}
	owed, returned, reported := f.thrown.Load(), f.returned.Load(), f.reported.Load()
	if f.reportedAsPanic.Load() != panics || reported > owed || returned+reported < owed ||
		returned+reported > owed+panics+f.readLate.Load() {
		w.fault("the %v was given to the library %d times, returned %d times and reported %d times; of %d panics, %d were reported",
			f, owed, returned, reported, panics, f.reportedAsPanic.Load())
	}
}

// drain receives the items that nobody took.
func (w *world) drain() {
	close(w.channel)
	for item := range w.channel {
		item.received.Add(1)
	}
	w.drainQueue(w.queue)
	w.drainQueue(w.otherQueue)
}

func (w *world) drainQueue(q *queue.Queue[*step]) {
	q.Close()
	for {
		item, err := q.Get(context.Background())
		if err != nil {
			if !errors.Is(err, queue.ErrClosed) {
				w.fault("draining the queue: %v", err)
			}
			return
		}
		item.received.Add(1)
	}
}

// auditPermits runs on the loop, after the last task.
func (w *world) auditPermits() {
	free := 0
	for free <= w.capacity && w.semaphore.TryAcquire() {
		free++
	}
	if free != w.capacity {
		w.fault("%d permits are free at the end, of %d", free, w.capacity)
	}
	if !w.mutex.TryLock() {
		w.fault("the mutex is not free at the end")
	}
	if !w.rwMutex.TryLock() {
		w.fault("the RWMutex is not free at the end")
	}
	w.audited = true
}
