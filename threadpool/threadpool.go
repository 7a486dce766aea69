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

	"github.com/aio/aio/internal/container/opaque"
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
	return run(ctx, &offload.Call{Op: "threadpool.ToThread", Pooled: true}, fn)
}

// ToGoroutine runs a call that waits (net/http, database/sql, files) on a goroutine of its own, and returns its result.
//
// Nothing limits how many run at once, so bound them with a lock.Semaphore or gather.Map.
//
// If ctx has ended, fn does not run and ToGoroutine returns ctx's error. If it ends later, so does fn's ctx, and
// ToGoroutine still waits for fn and returns what it returns.
func ToGoroutine[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return run(ctx, &offload.Call{Op: "threadpool.ToGoroutine"}, fn)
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
	return run(ctx, &offload.Call{Op: "threadpool.Abandonable", Abandonable: true}, fn)
}

// run runs fn as a job and waits for it, as c describes.
func run[T any](ctx context.Context, c *offload.Call, fn func(context.Context) (T, error)) (none T, err error) {
	l := sched.Of(ctx)
	f, err := sched.Begin(l, c.Op)
	switch {
	case err != nil:
		return none, err
	case l == nil:
		return none, errs.NoLoop(c.Op)
	case fn == nil:
		return none, errs.NilFunc(c.Op)
	}
	c.Func = fn
	b := &body[T]{fn: fn}
	ended, err := c.Run(ctx, l, f, b)
	if !ended {
		return none, err
	}
	return b.value, err
}

func launchedBy(l sched.Launcher) task.Option { return opaque.Value[task.Option](sched.LaunchedBy(l)) }

// body is a function that has a value, as a sched.Body.
type body[T any] struct {
	fn    func(context.Context) (T, error)
	value T
}

func (b *body[T]) Call(ctx context.Context) (err error) {
	b.value, err = b.fn(ctx)
	return err
}
