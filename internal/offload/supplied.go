package offload

import (
	"context"

	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
)

// Executor is supplied by a loop that decides by itself when a job starts, and when it hears of the job's end.
type Executor interface {
	// Plan returns how j is to be executed. It is called on the loop, and starts nothing.
	Plan(j Job) Execution
}

// Execution is one job in the hands of an Executor.
type Execution interface {
	// Submit sees to it that Job.Start is called. It is called on the loop.
	Submit()
	// Cancelled says that the job's context has ended, and that the job may be running. It is called on the loop.
	Cancelled()
	// Ended sees to it that the loop calls Job.Run, even if it has been sealed. Any goroutine may call it.
	Ended()
	// WaitFor is sched.RunningJob's method.
	WaitFor(s *sched.Signal, ctx, other context.Context)
}

// Job is a job as an Executor sees it. It is valid until Run is called.
type Job struct{ job *job }

// Task returns the task that answers for j.
func (j Job) Task() *sched.Task { return j.job.task }

// IsTask reports whether j is that task's whole body. If not, Run queues the task and ends the job's context.
func (j Job) IsTask() bool { return j.job.isTask }

// Context returns the ctx that j's body gets.
func (j Job) Context() context.Context { return j.job.scope }

// Pool returns the pool that the program has chosen for j, or nil. That is never the default pool, whose size depends on the
// machine.
func (j Job) Pool() *pool.Pool {
	if j.job.pool == j.job.jobs.defaultPool {
		return nil
	}
	return j.job.pool
}

// AvoidDefaultPool gives j a goroutine of its own, unless the program has chosen a pool for it.
func (j Job) AvoidDefaultPool() { j.job.pool = j.Pool() }

// SetBegun says whether j counts as running although its body has yet to be called. If so, a cancellation does not keep the
// body from being called, and the caller waits for it. Only Executor.Plan may pass true.
func (j Job) SetBegun(begun bool) { j.job.begun.Store(begun && j.job.claim()) }

// Start hands j to a worker, or ends it if it has been cancelled. Any goroutine may call it.
func (j Job) Start() {
	// An abandoned job that a delay has held until the loop closed must not begin in the middle of whatever runs next.
	outlived := j.job.abandonable && j.job.jobs.loop.Phase() >= sched.PhaseSealed
	if j.job.scope.Err() != nil && (outlived || !j.job.begun.Load()) {
		j.job.drop()
	} else {
		j.job.start()
	}
}

// Run completes j, on the loop.
func (j Job) Run() { j.job.Run() }

// WaitFor implements sched.RunningJob.
func (j *job) WaitFor(s *sched.Signal, ctx, other context.Context) {
	if j.execution != nil {
		j.execution.WaitFor(s, ctx, other)
	}
}

// suppliedExecutor is an Executor as an executor.
type suppliedExecutor struct{ Executor }

func (e suppliedExecutor) submit(j *job) {
	j.execution = e.Plan(Job{j})
	j.execution.Submit()
}

func (suppliedExecutor) cancelled(j *job) { j.execution.Cancelled() }

func (suppliedExecutor) ended(j *job) { j.execution.Ended() }
