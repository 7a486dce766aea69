package offload

import (
	"context"
	"fmt"
	"runtime/pprof"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// job is a body that runs off the loop.
type job struct {
	jobs   *jobs
	caller sched.WaitList // where task is parked, unless the job is its whole body
	node   container.Node[*job]
	ticket pool.Ticket
	watch  container.Node[scope.Watcher]
	state  sched.Goroutine
	use
}

// use is the part of a job that is cleared before the job is used again.
type use struct {
	task        *sched.Task
	isTask      bool // The job is task's whole body.
	abandonable bool // task may stop waiting, and then nothing answers for the job; see RunAbandonable
	scope       *scope.Scope
	body        sched.Body
	labels      context.Context // for the profile of a worker, which has inherited those of whichever task started it
	pool        *pool.Pool      // nil for a goroutine of its own

	execution Execution   // nil unless the loop supplies an Executor
	begun     atomic.Bool // see Job.SetBegun

	// These pass from the worker to the loop.
	err      error
	panicked bool
	reported bool // The panic has gone to the error handler.
}

func (j *job) init(js *jobs) *job {
	j.jobs = js
	j.node.Value, j.ticket.Value, j.watch.Value, j.state.Job = j, j, j, j
	return j
}

// Accepted implements sched.JobBody.
func (j *job) Accepted() {
	j.scope = j.task.Scope()
	if !j.admit() {
		j.Run()
	}
}

// admit hands j to the executor and reports true, unless j has been cancelled already.
func (j *job) admit() bool {
	j.jobs.live.PushBack(&j.node)
	j.jobs.count++
	if j.scope.Ended() {
		j.err = j.scope.Err()
		return false
	}
	j.scope.Watch(&j.watch)
	j.jobs.executor.submit(j)
	return true
}

// release undoes admit.
func (j *job) release() {
	j.jobs.live.Remove(&j.node)
	j.jobs.count--
	j.scope.Unwatch(&j.watch)
	if !j.abandonable { // That one may still be running.
		j.reportPanic()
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

// ScopeEnded spares a cancelled job the rest of its wait in the pool's queue.
func (j *job) ScopeEnded() {
	if j.pool != nil && j.pool.Withdraw(&j.ticket) {
		j.drop()
	} else if !j.abandonable {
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
//go:noinline
func (j *job) Work() {
	sched.SetGoroutine(&j.state)
	returned := false
	defer func() {
		if !returned {
			j.err = errs.ErrGoexit // It is an error like any other, since the goroutine was the job's own.
			if value := recover(); value != nil {
				j.err, j.panicked = sched.NewPanicError(value), true
			}
		}
		if j.abandonable { // The loop may never hear of this job's end.
			j.reportPanic()
		}
		sched.SetGoroutine(nil)
		j.jobs.executor.ended(j)
	}()
	j.err = j.Call(j.scope)
	returned = true
}

// Call implements sched.Body. A job that is cancelled before a worker gets to it never runs.
func (j *job) Call(ctx context.Context) error {
	if err := ctx.Err(); err != nil && !j.begun.Load() {
		return err
	}
	switch {
	case j.isTask:
		j.task.EnterBody()
		defer j.task.LeaveBody()
	case j.pool != nil:
		pprof.SetGoroutineLabels(j.labels)
	}
	return j.body.Call(ctx)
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
	case j.isTask:
		j.release()
		j.task.Finish(j.err, j.panicked)
	default:
		j.caller.WakeAll()
	}
}

// reportLate reports the failure of a job that closing gave up on.
func (j *job) reportLate() {
	if j.err != nil && !j.reported && !j.abandonable && !sched.IsCancellation(j.scope, j.err) {
		j.jobs.loop.Report(fmt.Errorf("a job of task %s failed after its loop closed: %w", j.task.Label(), j.err))
	}
}
