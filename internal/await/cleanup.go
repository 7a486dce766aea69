package await

import (
	"context"

	"github.com/aio/aio/internal/sched"
)

// CleanUp is the sched.Launcher of a task that does part of one of aio's own calls. Such a call must work under a Shield
// while the loop closes. So closing spares the task as it does the Shield's jobs, and one that starts later is cancelled last, as
// a proxy task is.
type CleanUp struct{}

// Launch implements sched.Launcher.
func (CleanUp) Launch(ctx context.Context, t *sched.Task, s sched.Spec) {
	l := sched.Of(ctx)
	s.Kind, s.Shield = cleanUpKind(l), sched.ShieldOf(l.Caller())
	t.Start(ctx, &s)
}

// cleanUpKind returns the kind that CleanUp gives a task which starts on l now.
func cleanUpKind(l *sched.Loop) sched.Kind {
	if l.Phase() == sched.PhaseOpen {
		return sched.Ordinary
	}
	return sched.Proxy
}
