package future

import (
	"context"
	"errors"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

type seal = sched.FutureSeal

// Future is a result that is set once, by SetResult, SetError or Cancel. Setting it runs nothing: those who wait for it
// are queued, in the order in which they came. If its loop closes first, it fails with async.ErrClosed.
type Future[T any] struct {
	seal
	value T
}

// New returns a pending future on ctx's loop. The end of ctx does nothing to it. If ctx has no loop, or a closed one,
// the future has already failed with async.ErrNoLoop or async.ErrClosed.
func New[T any](ctx context.Context) *Future[T] {
	f := new(Future[T])
	f.result().Init(ctx, "future.New")
	return f
}

func (f *Future[T]) result() *sched.Result { return sched.FutureResult(&f.seal) }

// SetResult gives f its value. If f is done, it returns ErrAlreadyDone and changes nothing.
func (f *Future[T]) SetResult(v T) error {
	if !f.result().Claim() {
		return alreadyDone("future.Future.SetResult")
	}
	f.value = v
	f.result().Succeed()
	return nil
}

// SetError makes f fail with err, which must not be nil. If f is done, it returns ErrAlreadyDone and changes nothing.
func (f *Future[T]) SetError(err error) error {
	if err == nil {
		return errors.New("future.Future.SetError: the error is nil; call SetResult for a success")
	}
	if !f.result().Fail("a future", err) {
		return alreadyDone("future.Future.SetError")
	}
	return nil
}

func alreadyDone(op string) error {
	return errs.Misuse(op, ErrAlreadyDone, "a future is set once, so make a new one for another result")
}

// Cancel settles f with context.Canceled, and reports false if f is done.
func (f *Future[T]) Cancel() bool { return f.result().Cancel() }

// Await waits until f is done and returns its result. If ctx ends first, Await returns ctx's error and leaves f as it
// is. If f is done, Await returns its result even under an ended ctx.
func (f *Future[T]) Await(ctx context.Context) (T, error) {
	if err := await.Result(ctx, "future.Future.Await", f.result()); err != nil {
		var none T
		return none, err
	}
	return f.Result()
}

// Result returns f's result, or ErrPending if f is not done.
func (f *Future[T]) Result() (T, error) { return sched.Outcome(f.result(), &f.value) }

// OnDone has the loop call fn with f's result, as a plain callback, once there is one. remove reports whether it kept
// fn from being called. If the loop has closed, OnDone calls fn itself. It panics if fn is nil.
//
// Closing the loop settles f and so calls fn. Until then, or until remove is called, the loop keeps f in memory.
func (f *Future[T]) OnDone(fn func(T, error)) (remove func() bool) {
	if fn == nil {
		panic(errs.NilFunc("future.Future.OnDone"))
	}
	return sched.OnDone(f.result(), func() { fn(f.Result()) })
}

// IsDone reports whether f has its result.
func (f *Future[T]) IsDone() bool { return f.result().IsDone() }

// Done returns a channel that is closed once f is done. It is for goroutines: a task awaits instead.
func (f *Future[T]) Done() <-chan struct{} { return f.result().Done() }

// Err returns f's error, or nil if f is not done.
func (f *Future[T]) Err() error { return f.result().Err() }

// Cancelled reports whether Cancel settled f.
func (f *Future[T]) Cancelled() bool { return f.result().Cancelled() }

// Ignore says that nobody will read f's error, so that it does not go to the error handler. It may come before or after f
// is done, and cancels nothing.
func (f *Future[T]) Ignore() { f.result().Ignore() }

// String describes f in one line: its state, and the start of its value or its error, as in "future (done: 42)". It does not
// count as reading the error.
func (f *Future[T]) String() string {
	if !f.IsDone() {
		return "future (pending)"
	}
	return "future (" + sched.Summary(f.result(), &f.value) + ")"
}
