package flow

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/internal/sched"
)

// window is the producer's side of a stage. A producer does not wait to deliver a result, and waits before it takes more
// input instead. Apart from left, the window belongs to the stage's loop.
type window[T any] struct {
	op    string
	loop  *sched.Loop
	out   *queue.Queue[T]
	input input

	promised     int         // how many results have been delivered or are being made
	asked, taken counter     // how many results the consumer has begun to wait for, and how many it has got
	left         atomic.Bool // The consumer will take nothing more.
}

// counter counts something that the consumer does. The consumer may be off the loop, so it sends the counter there to be run.
type counter struct {
	n       int // Only differences are compared, so it may wrap around.
	waiters sched.WaitList
	notify  func() // It may be nil.
}

// Run counts one more.
func (c *counter) Run() {
	c.n++
	c.waiters.WakeOne()
	if c.notify != nil {
		c.notify()
	}
}

func newWindow[T any](ctx context.Context, op string, capacity int) *window[T] {
	return &window[T]{op: op, loop: sched.Of(ctx), out: queue.New[T](ctx, capacity)}
}

// windowed is stage for a producer that limits itself with waitBelow.
func windowed[T any](op string, produce producer[T]) Stream[T] {
	return stage(op, queue.Unbounded, produce)
}

// promise counts a result that is being made.
func (w *window[T]) promise() { w.promised++ }

// fulfil passes on a result that has been promised. If the consumer has left, the result is dropped.
func (w *window[T]) fulfil(v T) { w.out.TryPut(v) }

// deliver passes on a result that has not been promised.
func (w *window[T]) deliver(v T) {
	w.promise()
	w.fulfil(v)
}

// ahead returns how many of the promised results are still to be taken.
func (w *window[T]) ahead() int { return w.promised - w.taken.n }

// wanted reports whether the consumer is waiting for a result that has not been promised.
func (w *window[T]) wanted() bool { return w.asked.n-w.promised > 0 }

// waitBelow waits until fewer than limit results are ahead, or ctx has ended. It counts as an await even if it need not
// wait, so that an input which never does lets other tasks and timers run.
func (w *window[T]) waitBelow(ctx context.Context, limit int) {
	f, err := sched.Begin(w.loop, w.op)
	for err == nil && w.ahead() >= limit {
		err = w.waitForTake(ctx, f)
	}
}

// waitForTake waits until the consumer takes a result. Each result wakes one waiter, in the order in which they came.
func (w *window[T]) waitForTake(ctx context.Context, f *sched.Fiber) error {
	return f.Park(ctx, &w.taken.waiters, w.op)
}
