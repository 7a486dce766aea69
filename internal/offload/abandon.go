package offload

import (
	"context"

	"github.com/aio/aio/internal/sched"
)

// RunAbandonable is Run on a goroutine, except that it stops waiting when ctx ends. It then returns ctx's error and reports
// true, and body may still be running. Nothing answers for that job any more, so closing does not wait for it.
func RunAbandonable(ctx context.Context, f *sched.Fiber, op string, body sched.Body) (abandoned bool, err error) {
	js := jobsOf.Of(f.Loop())
	j := new(job).init(js) // A spare job would be used again while its worker still runs.
	j.task, j.scope, j.body, j.abandonable = f.Task(), js.loop.Tree().Open(ctx), body, true
	j.state.Shield = sched.ShieldOf(f)
	js.awaited++
	j.admit()
	err = f.Park(j.scope, &j.caller, op)
	j.release()
	js.awaited--
	j.scope.Retire()
	if err != nil {
		return true, err
	}
	return false, j.err
}
