package offload

import (
	"context"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
)

// Call is an awaiting call that runs a job, as ToThread does.
type Call struct {
	Op     string
	Pooled bool // The job runs on the loop's pool, and not on a goroutine of its own.
	// Func is the user's function, which names the job of a caller off the loop. A call that only the loop's own tasks make needs none.
	Func any
	// Abandonable says that the caller stops waiting when ctx ends. The job then runs on, and closing does not wait for it.
	Abandonable bool
}

// Run runs body as a job of l, and returns its error. f is the caller's fiber, and the caller may be anywhere. If ended is false, err
// says why the job has no outcome, and body may still be running.
func (c *Call) Run(ctx context.Context, l *sched.Loop, f *sched.Fiber, body sched.Body) (ended bool, err error) {
	js, onLoop := jobsOf.Of(l), f.Loop() == l
	var workers *pool.Pool
	if c.Pooled {
		workers = js.pool
	}
	if err := checkOpen(workers, c.Op); err != nil {
		return false, err
	}
	j := js.newJob(onLoop, body, workers, sched.ShieldOf(f))
	j.abandonable = c.Abandonable
	ctx = j.caller.Link(ctx, f)
	switch {
	case !onLoop:
		// This caller has no task on l to answer for j. A proxy task would not do, since its steps need a loop that runs.
		t, spec := new(sched.Task), sched.Spec{Op: c.Op, Origin: callsite.Address(c.Func)}
		j.becomeBodyOf(t, &spec)
		err = j.caller.RunTask(ctx, f, l, t, &spec)
	case !j.admitFor(ctx, f.Task()): // ctx has ended, and the call is still a yield.
		f.Reschedule(c.Op)
	case !j.abandonable:
		f.ParkUntilWoken(&j.waiters, c.Op)
	case f.Park(j.scope, &j.waiters, c.Op) != nil:
		j.abandon()
	}
	j.caller.Unlink()
	switch {
	case err != nil:
		return false, err
	case j.abandoned != nil:
		return false, j.abandoned
	}
	err = j.err
	if onLoop {
		js.keepSpare(j)
	}
	return true, err
}

// admitFor admits j, for which its caller's task t answers, and reports whether j is live. Without a task of its own, a job's
// round trip takes a third less time.
func (j *job) admitFor(ctx context.Context, t *sched.Task) bool {
	j.task, j.scope = t, j.jobs.loop.Tree().Open(ctx)
	if j.pool != nil {
		j.labels = t.Profiled(ctx)
	}
	j.admit()
	return j.isLive()
}
