package await

import (
	"context"
	"github.com/aio/aio/internal/sched"
)

// CleanUp is the sched.Launcher of a task that does part of one of aio's own calls. Such a call must work under a Shield
// while the loop closes, when an ordinary task would start cancelled. So then the task is cancelled last, as a proxy task is.
type CleanUp struct{}

// Launch implements sched.Launcher.
func (CleanUp) Launch(ctx context.Context, t *sched.Task, s sched.Spec) {
	s.Kind = CleanUpKind(sched.Of(ctx))
	t.Start(ctx, &s)
}

// CleanUpKind returns the kind that CleanUp gives a task which starts on l now.
func CleanUpKind(l *sched.Loop) sched.Kind {
	if l.Phase() == sched.PhaseOpen {
		return sched.Ordinary
	}
	return sched.Proxy
}
