package offload

import (
	"context"

	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
)

// Launcher starts a task whose whole body is a job.
type Launcher struct {
	Op   string     // the call that starts it
	Pool *pool.Pool // nil for a goroutine of its own
}

// Launch implements sched.Launcher.
func (o Launcher) Launch(ctx context.Context, t *sched.Task, s sched.Spec) {
	l := sched.Of(ctx)
	s.Op, s.Kind = o.Op, sched.Job
	if l != nil && s.Origin != 0 { // Otherwise StartOn names the mistake.
		if err := checkOpen(o.Pool, o.Op); err != nil {
			t.Refuse(l, &s, err)
			return
		}
		jobsOf.Of(l).newJob(false, s.Body, o.Pool, sched.ShieldOf(l.Caller())).becomeBodyOf(t, &s)
	}
	t.StartOn(ctx, l, &s)
}
