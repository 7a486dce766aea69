package offload

import (
	"cmp"
	"context"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
)

// Call is an awaiting call that runs a job, as ToThread does.
type Call struct {
	Op   string
	Pool *pool.Pool // nil for a goroutine of its own
	// Func is the user's function, which names the job of a caller off the loop. A call that only the loop's own tasks make needs none.
	Func any
	// Abandonable says that the caller stops waiting when ctx ends. The job then runs on, and closing does not wait for it.
	Abandonable bool
}

// Run runs body as a job of l, and returns its error. f is the caller's fiber, and the caller may be anywhere. If Run reports that
// the caller has left the job, err says why, and body may still be running.
func (c *Call) Run(ctx context.Context, l *sched.Loop, f *sched.Fiber, body sched.Body) (left bool, err error) {
	if err := checkOpen(c.Pool, c.Op); err != nil {
		return true, err
	}
	js, onLoop := jobsOf.Of(l), f.Loop() == l
	j := js.newJob(onLoop)
	j.body, j.pool, j.abandonable, j.state.Shield = body, c.Pool, c.Abandonable, sched.ShieldOf(f)
	if ctx, err = j.caller.Join(ctx, f, l, &j.waiters, c.Op); err != nil {
		return true, err
	}
	// A task of l need not watch ctx, since j does so on the same loop. If ctx has ended already, the task still yields.
	switch {
	case !onLoop:
		err = j.waitOffLoop(ctx, f, c)
	case j.admitFor(ctx, f.Task()):
		f.ParkUntilWoken(&j.waiters, c.Op)
	default:
		f.Reschedule(c.Op)
	}
	j.caller.Leave()
	if err != nil {
		return true, err
	}
	if j.abandoned != nil {
		return true, j.abandoned
	}
	err = j.err
	if onLoop {
		js.keepSpare(j)
	}
	return false, err
}

// admitFor admits j with its caller's task t to answer for it, and reports whether j is live. That takes a third less time than
// a task of j's own.
func (j *job) admitFor(ctx context.Context, t *sched.Task) bool {
	j.task, j.scope = t, j.jobs.loop.Tree().Open(ctx)
	if j.pool != nil {
		j.labels = t.Profiled(ctx)
	}
	j.admit()
	return j.node.Linked()
}

// waitOffLoop has a new task answer for j, in place of a caller off the loop. Unlike a proxy task, that one takes no step, so the
// loop need not be running. An error says why the caller has left j, which it can do while the loop is held up.
func (j *job) waitOffLoop(ctx context.Context, f *sched.Fiber, c *Call) error {
	j.task, j.isTask = new(sched.Task), true
	spec := sched.Spec{Op: c.Op, Body: j, Origin: callsite.Address(c.Func), Kind: sched.Job, Joined: true, Shield: j.state.Shield}
	if !j.task.StartOn(ctx, j.jobs.loop, &spec) {
		return j.task.Result().Err()
	}
	interrupted := j.caller.Wait(ctx, f, &j.waiters, c.Op) != nil
	if j.abandonable && (interrupted || j.abandoned != nil) || j.caller.Claim() {
		return cmp.Or(ctx.Err(), errs.Closed(c.Op))
	}
	return j.caller.Wait(context.Background(), f, &j.waiters, c.Op)
}
