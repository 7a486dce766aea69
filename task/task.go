// Package task starts functions as tasks, alone or in groups.
//
// [Go] and [Spawn] start a task, and return a [Task] to await. One task of a loop runs at a time, and it gives way only where it
// awaits, so tasks share data without locks. Tasks start, and resume, in the order in which they became ready.
//
// # Cancellation
//
// A task is cancelled through its ctx: by the end of the ctx that it was started on, by [Task.Cancel], or by the closing of its
// loop. Its function always runs, even if it is cancelled first, and the task is done when that returns. A task that then
// returns only its ctx's error or cause was cancelled, and has not failed.
//
// # Groups
//
// [WithGroup] returns only when every task of its [Group] has, and the first failure cancels the others. Prefer it to Go, since
// no task outlives it and no error is left to be read.
//
// # Failures
//
// A task's error goes to whoever awaits it. If nobody reads it, and nobody has called [Task.Ignore], it goes to the loop's
// error handler. A panic becomes the task's error, as a *future.PanicError, and goes to the handler at once. A task that calls
// runtime.Goexit, as t.Fatal does, closes the loop and then ends the goroutine that ran it.
//
// # Go 1.27
//
// A program that is built with Go 1.27 or later also has the generic methods Task.Then and Group.Go:
//
//	saved, err := g.Go(load).Then(ctx, parse).Then(ctx, save).Await(ctx)
//
// With Go 1.26, async.Then and [GoIn] do the same.
package task

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

type seal = sched.TaskSeal

// Task is the handle of a function that runs on a loop. It is a future.Awaitable, and any goroutine may use it.
type Task[T any] struct {
	seal
	fn    func(context.Context) (T, error)
	value T
}

// Option configures a task.
type Option struct{ optionBox }

type optionBox = opaque.Box[sched.Option]

// Named gives a task a name for error reports, snapshots, execution traces and CPU profiles.
func Named(name string) Option { return opaque.Value[Option](sched.Named(name)) }

// Go queues fn as a new task on ctx's loop, and returns its handle. It does not switch tasks, and any goroutine may
// call it.
//
// fn's ctx ends when ctx does, on Cancel, when the loop closes, or when fn returns. If ctx is a task's own, the new task
// outlives that task's return. If ctx has no loop or a closed one, or fn is nil, the handle has already failed.
//
// A context.WithValue of a task's ctx counts as the task's own. Only tasks live on: a context.WithCancel of that ctx, and a
// Timeout, a group or any other call that somebody is making on it, end when the task returns, as they would under an http.Request.
//
// Err, Done and context.Cause of fn's ctx agree on every goroutine, and the first cause stays. That of closing is async.ErrClosed.
// When a standard context above it ends, the next await fails, but a standard context below it may hear of that a moment later.
func Go[T any](ctx context.Context, fn func(context.Context) (T, error), opts ...Option) *Task[T] {
	t := &Task[T]{fn: fn}
	merge(opts).Start(ctx, t.task(), &sched.Spec{Op: "task.Go", Body: (*body[T])(t), Origin: callsite.Address(fn)})
	return t
}

// Spawn is Go for a function that has no value.
func Spawn(ctx context.Context, fn func(context.Context) error, opts ...Option) *Task[struct{}] {
	t := new(Task[struct{}])
	merge(opts).Start(ctx, t.task(), &sched.Spec{Op: "task.Spawn", Body: sched.Proc(fn), Origin: callsite.Address(fn)})
	return t
}

func merge(opts []Option) (o sched.Option) {
	for _, more := range opts {
		o = o.Merge(*opaque.Open(&more))
	}
	return o
}

// merged returns one option that has all of opts, and more.
func merged(opts []Option, more sched.Option) Option {
	return opaque.Value[Option](merge(opts).Merge(more))
}

// body is a Task as the scheduler calls it.
type body[T any] Task[T]

func (b *body[T]) Call(ctx context.Context) (err error) {
	fn := b.fn
	b.fn = nil // A handle must not keep what fn refers to.
	b.value, err = fn(ctx)
	return err
}

func (t *Task[T]) task() *sched.Task { return sched.TaskOf(&t.seal) }

func (t *Task[T]) result() *sched.Result { return t.task().Result() }

// Await waits until t is done and returns what its function returned. If ctx ends first, Await returns ctx's error and
// t runs on. If t is done, Await returns its result even under an ended ctx.
func (t *Task[T]) Await(ctx context.Context) (T, error) {
	if err := await.Result(ctx, "task.Task.Await", t.result()); err != nil {
		var none T
		return none, err
	}
	return t.Result()
}

// Result returns what t's function returned, or future.ErrPending if t is not done.
func (t *Task[T]) Result() (T, error) { return sched.Outcome(t.result(), &t.value) }

// OnDone has the loop call fn with t's result, as a plain callback, once there is one. remove reports whether it kept
// fn from being called. If the loop has closed, OnDone calls fn itself. It panics if fn is nil.
func (t *Task[T]) OnDone(fn func(T, error)) (remove func() bool) {
	if fn == nil {
		panic(errs.NilFunc("task.Task.OnDone"))
	}
	return sched.OnDone(t.result(), func() { fn(t.Result()) })
}

// IsDone reports whether t's function has returned.
func (t *Task[T]) IsDone() bool { return t.result().IsDone() }

// Done returns a channel that is closed once t is done. It is for goroutines: a task awaits instead.
func (t *Task[T]) Done() <-chan struct{} { return t.result().Done() }

// Err returns t's error, or nil if t is not done.
func (t *Task[T]) Err() error { return t.result().Err() }

// Cancel ends t's ctx, and reports false if t is done. It does not wait for t to notice.
func (t *Task[T]) Cancel() bool { return t.task().Cancel() }

// Cancelled reports whether t is done because its ctx ended: it returned that ctx's error or cause, wrapped or not, and
// no other error with it.
func (t *Task[T]) Cancelled() bool { return t.result().Cancelled() }

// Name returns the name that Named gave t, or "".
func (t *Task[T]) Name() string { return t.task().Name() }

// State returns how far t has got.
func (t *Task[T]) State() State { return states[t.task().State()] }

// Ignore says that nobody will read t's error, so that it does not go to the error handler. A panic still does, and the
// failure of a group's member still fails the group. Ignore may come before or after t is done, and cancels nothing.
func (t *Task[T]) Ignore() { t.result().Ignore() }

// String describes t in one line: its name or else its function's, its state, and the start of its value or its error, as
// in "task load (done: 42)". It does not count as reading the error.
func (t *Task[T]) String() string {
	state := t.State()
	text := state.String()
	if state == Done {
		text = sched.Summary(t.result(), &t.value)
	}
	return fmt.Sprintf("task %s (%s)", errs.Printable(t.task().Title()), text)
}
