package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/timeout"
)

// Grace gives Serve's handlers d to finish before they are cancelled, when its ctx ends or accepting fails. Serve accepts
// no more meanwhile. The handlers' ctx then has the values of Serve's, but not its deadline. A crash of the simulated host,
// or the loop's Close, gives no grace.
func Grace(d time.Duration) ServeOption {
	if d < 0 {
		return ServeOption{err: fmt.Errorf("stream.Grace: the time is %v; pass 0 or more", d)}
	}
	return ServeOption{grace: &d}
}

// runWithGrace is run with the handlers in a group that the end of ctx does not reach. A crash and the loop's Close do,
// since they cancel each task.
func (s *server) runWithGrace(ctx context.Context, _ *await.Group) error {
	var reason error
	err := await.WithGroup(scope.WithoutCancel(ctx), opServe, func(detached context.Context, handlers *await.Group) error {
		defer handlers.Cancel()
		reason = await.Scope(ctx, opServe, func(ctx context.Context) error { return s.run(ctx, handlers) })
		if reason == nil {
			reason = s.awaitHandlers(ctx)
		}
		_ = timeout.Do(detached, s.grace, s.awaitHandlers) // Those that are left are cancelled.
		return nil
	})
	if err != nil {
		return err
	}
	return reason
}

func (s *server) awaitHandlers(ctx context.Context) error {
	if s.acceptor.Open() == 0 {
		return nil
	}
	return sched.Of(ctx).Running().Park(ctx, &s.idle, opServe)
}
