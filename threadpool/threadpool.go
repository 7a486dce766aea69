// Package threadpool runs functions off the loop, where they may compute or block without stopping its tasks.
//
// Such a function is a job. It runs beside the loop's tasks, so it must not touch what they share: pass values in, and return
// values out.
//
// # Which call to use
//
// [ToThread] is for computing, and runs as many jobs at once as there are cores. [ToGoroutine] is for a call that waits, such
// as a query, and has no limit. [Abandonable] is for such a call if it ignores its ctx. [Submit] returns a handle instead of
// waiting, and can use a [Pool] of the program's own.
//
// # Cancellation
//
// A job that is cancelled while it is still queued never runs. One that is running sees its ctx end, and its caller waits for
// it, except in Abandonable. Closing the loop cancels its jobs, except those of an async.Shield that still runs, and waits for
// all that have not been abandoned.
package threadpool

import (
	"context"
	"fmt"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/task"
)

// Pool runs a limited number of jobs at once, in the order in which they came. It holds no goroutine while it is idle,
// and several loops may share it. A job that awaits a handle or a queue lends its place to the next job meanwhile, so
// jobs that need each other cannot jam the pool. It gets the next place that falls free or, if none has for a second, an
// extra one.
type Pool struct{ poolBox }

type poolBox = opaque.Box[pool.Pool]

// New returns a pool that runs at most workers jobs at once. It panics if workers is less than 1.
func New(workers int) *Pool {
	if workers < 1 {
		panic(fmt.Errorf("threadpool.New: a pool of %d workers would run nothing; pass 1 or more", workers))
	}
	return opaque.Wrap[Pool](pool.New(workers))
}

// Close makes p refuse new jobs, with async.ErrClosed. Those that it has accepted still run; Close does not wait for them.
func (p *Pool) Close() { opaque.Open(p).Close() }

// Submit queues fn on p, or on the loop's pool if p is nil, and returns its handle. fn's ctx ends as a task's does.
func Submit[T any](ctx context.Context, p *Pool, fn func(context.Context) (T, error)) *task.Task[T] {
	workers := opaque.Open(p)
	if l := sched.Of(ctx); p == nil && l != nil {
		workers = offload.Pool(l)
	}
	return task.Go(ctx, fn, launchedBy(offload.Launcher{Op: "threadpool.Submit", Pool: workers}))
}

// ToThread runs CPU work on the loop's pool, which has GOMAXPROCS workers by default, and returns its result.
//
// If ctx ends while fn is queued, fn never runs and ToThread returns ctx's error. If fn is running, its ctx ends, and
// ToThread still waits for it and returns what it returns.
func ToThread[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return run(ctx, "threadpool.ToThread", true, fn)
}

// ToGoroutine runs a call that waits (net/http, database/sql, files) on a goroutine of its own, and returns its result.
//
// Nothing limits how many run at once, so bound them with a lock.Semaphore or gather.Map.
//
// If ctx has ended, fn does not run and ToGoroutine returns ctx's error. If it ends later, so does fn's ctx, and
// ToGoroutine still waits for fn and returns what it returns.
func ToGoroutine[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return run(ctx, "threadpool.ToGoroutine", false, fn)
}

// Abandonable is [ToGoroutine] for a call that ignores its ctx, such as one of a client that takes none.
//
// If ctx has ended, fn does not run. If it ends later, Abandonable returns its error at once. fn then runs on, its value or
// error is dropped, and closing the loop does not wait for it. A panic is still reported.
//
// So fn must not write to anything that its caller goes on to use, and should free what it opens by itself. Nothing limits the
// number of abandoned calls, so give the client a timeout of its own too. Under asynctest.Goroutines, a call that can never
// return fails the run as a leak.
func Abandonable[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	const op = "threadpool.Abandonable"
	var value T
	l, f, err := begin(ctx, op, fn == nil)
	if err != nil {
		return value, err
	}
	err = await.ByProxy(ctx, l, f, op, func(ctx context.Context, f *sched.Fiber) error {
		c := &call[T]{fn: fn}
		await.Pause(f) // A caller off the loop may leave at any time, even while the loop is held up.
		abandoned, err := offload.RunAbandonable(ctx, f, op, c)
		if await.Resume(f) && !abandoned {
			value = c.value
		}
		return err
	})
	return value, err
}

// begin starts an awaiting call, and returns ctx's loop and the caller's fiber.
func begin(ctx context.Context, op string, nilFunc bool) (*sched.Loop, *sched.Fiber, error) {
	l := sched.Of(ctx)
	f, err := sched.Begin(l, op)
	switch {
	case err != nil:
	case l == nil:
		err = errs.NoLoop(op)
	case nilFunc:
		err = errs.NilFunc(op)
	}
	return l, f, err
}

func run[T any](ctx context.Context, op string, pooled bool, fn func(context.Context) (T, error)) (T, error) {
	l, f, err := begin(ctx, op, fn == nil)
	if err != nil {
		var none T
		return none, err
	}
	var workers *pool.Pool
	if pooled {
		workers = offload.Pool(l)
	}
	if f.Loop() != l {
		return submitAndWait(ctx, f, l, offload.Launcher{Op: op, Pool: workers}, fn)
	}
	c := &call[T]{fn: fn}
	err = offload.Run(ctx, f, op, workers, c)
	return c.value, err
}

// submitAndWait serves a caller off the loop, who has no task there to answer for the job. So the job is a task, as Submit's is. A
// proxy task would not do, since its steps need a loop that runs.
func submitAndWait[T any](
	ctx context.Context, f *sched.Fiber, l *sched.Loop, launcher offload.Launcher, fn func(context.Context) (T, error),
) (T, error) {
	c := &await.OwnedCall[T]{Fn: fn}
	spec := &sched.Spec{Body: c, Origin: callsite.Address(fn)}
	if err := launcher.Prepare(l, c.Task(), spec); err != nil {
		return c.Value, err
	}
	return await.RunOwned(ctx, f, l, &c.Owned, spec, &c.Value)
}

func launchedBy(l sched.Launcher) task.Option { return opaque.Value[task.Option](sched.LaunchedBy(l)) }

type call[T any] struct {
	fn    func(context.Context) (T, error)
	value T
}

func (c *call[T]) Call(ctx context.Context) (err error) {
	c.value, err = c.fn(ctx)
	return err
}
