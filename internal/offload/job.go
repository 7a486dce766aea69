package offload

import (
	"context"
	"fmt"
	"runtime/pprof"
	"sync/atomic"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// job is a body that runs off the loop.
type job struct {
	jobs    *jobs
	waiters sched.WaitList // where task is parked, unless the job is its whole body
	node    container.Node[*job]
	ticket  pool.Ticket
	watch   container.Node[scope.Watcher]
	state   sched.Goroutine
	use
}

// use is the part of a job that is cleared before the job is used again.
type use struct {
	task        *sched.Task // It answers for the job.
	isTask      bool        // The job is task's whole body.
	abandonable bool        // see Call.Abandonable
	scope       *scope.Scope
	body        sched.Body
	labels      context.Context // for the profile of a worker, which has inherited those of whichever task started it
	pool        *pool.Pool      // nil for a goroutine of its own

	caller    await.Caller // of a Call; nobody competes for the claim of a Launcher's job
	claimed   bool         // see claim
	abandoned error        // why the loop has stopped waiting for the worker, or nil

	execution Execution   // nil unless the loop supplies an Executor
	begun     atomic.Bool // see Job.SetBegun

	// These pass from the worker to the loop.
	err      error
	panicked bool
	reported bool // The panic has gone to the error handler.
}

// becomeBodyOf makes j the whole body of t, which is to start as s describes.
func (j *job) becomeBodyOf(t *sched.Task, s *sched.Spec) {
	j.task, j.isTask = t, true
	s.Body, s.Kind, s.Shield = j, sched.Job, j.state.Shield
}

// Accepted implements sched.JobBody.
func (j *job) Accepted() {
	j.scope = j.task.Scope()
	j.admit()
}

// admit makes j live and hands it to the executor. If j has been cancelled already, it finishes at once.
func (j *job) admit() {
	j.jobs.live.PushBack(&j.node)
	j.count(+1)
	if j.scope.Ended() {
		j.err = j.scope.Err()
		j.finish(j.err, false)
		return
	}
	j.scope.Watch(&j.watch)
	j.jobs.executor.submit(j)
}

// finish undoes admit, and tells whoever waits for j.
func (j *job) finish(err error, panicked bool) {
	j.jobs.live.Remove(&j.node)
	j.count(-1)
	j.scope.Unwatch(&j.watch)
	if j.isTask {
		j.task.Finish(err, panicked)
	} else {
		j.waiters.WakeAll()
		j.scope.Retire()
	}
}

func (j *job) isLive() bool { return j.node.Linked() }

func (j *job) count(delta int) {
	j.jobs.count += delta
	if !j.isTask {
		j.jobs.awaited += delta
	}
}

// abandon finishes an abandonable job whose scope has ended, without its worker, unless the job has finished.
func (j *job) abandon() {
	if j.isLive() {
		j.abandoned = j.scope.Err()
		j.finish(j.abandoned, false)
	}
}

func (j *job) reportPanic() {
	if j.panicked && !j.reported {
		j.reported = true
		j.jobs.loop.Report(j.err)
	}
}

// start hands j to a worker.
func (j *job) start() {
	if j.pool == nil {
		go j.Work()
	} else {
		j.pool.Submit(&j.ticket)
	}
}

// ScopeEnded spares a cancelled job the rest of its wait in the pool's queue, and the caller of an abandonable one all of its wait.
func (j *job) ScopeEnded() {
	switch {
	case j.abandonable:
		j.abandon()
	case j.pool != nil && j.pool.Withdraw(&j.ticket):
		j.drop()
	default:
		j.jobs.executor.cancelled(j)
	}
}

// drop ends a job that will never run.
func (j *job) drop() {
	j.err = j.scope.Err()
	j.jobs.executor.ended(j)
}

// Work runs on the worker, which must not touch j after it has told the executor.
//
// A body that returns does not end in the deferred call, which saves a frame. Waking a caller off the loop nearly fills a new
// goroutine's stack, and growing that doubles the time of the round trip.
//
//go:noinline
func (j *job) Work() {
	sched.SetGoroutine(&j.state)
	returned := false
	defer func() {
		if returned {
			return
		}
		j.err = errs.ErrGoexit // It is an error like any other, since the goroutine was the job's own.
		if value := recover(); value != nil {
			j.err, j.panicked = sched.NewPanicError(value), true
		}
		if j.abandonable { // The loop may never hear of this job's end.
			j.reportPanic()
		}
		sched.SetGoroutine(nil)
		j.jobs.executor.ended(j)
	}()
	j.err = j.Call(j.scope)
	returned = true
	sched.SetGoroutine(nil)
	j.jobs.executor.ended(j)
}

// Call implements sched.Body. A job that is cancelled before a worker gets to it never runs.
func (j *job) Call(ctx context.Context) error {
	if err := ctx.Err(); err != nil && !j.begun.Load() {
		return err
	}
	switch {
	case !j.claim():
		return ctx.Err()
	case j.isTask:
		j.task.EnterBody()
		defer j.task.LeaveBody()
	case j.pool != nil:
		pprof.SetGoroutineLabels(j.labels)
	}
	return j.body.Call(ctx)
}

// claim keeps a caller off the loop from leaving j, unless j is abandonable. It reports false if the caller has left already.
func (j *job) claim() bool {
	j.claimed = j.claimed || !j.isTask || j.abandonable || j.caller.Claim()
	return j.claimed
}

// Context implements sched.RunningJob.
func (j *job) Context() context.Context { return j.scope }

// Lend implements sched.RunningJob.
func (j *job) Lend() (reclaim func()) {
	if j.pool == nil {
		return func() {}
	}
	return j.pool.Lend()
}

// Run completes j on the loop.
func (j *job) Run() {
	switch {
	case j.jobs.loop.Phase() >= sched.PhaseSealed:
		j.reportLate()
	case j.abandonable && j.scope.Ended():
		j.abandon()
	default:
		j.reportPanic()
		j.finish(j.err, j.panicked)
	}
}

// reportLate reports the failure of a job that closing gave up on.
func (j *job) reportLate() {
	if j.err != nil && !j.reported && !j.abandonable && !sched.IsCancellation(j.scope, j.err) {
		j.jobs.loop.Report(fmt.Errorf("a job of task %s failed after its loop closed: %w", j.task.Label(), j.err))
	}
}
