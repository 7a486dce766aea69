package await

import (
	"context"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// CancelRace tells a task which came first: the end of its ctx, or the result of a future that it waits for. Another goroutine
// may end a foreign ctx and then settle the future, and the loop may hear of the two in either order. So whoever settles the
// future looks at ctx first.
//
// The methods accept a nil CancelRace, which stands for a wait in which the loop hears of both in their order.
type CancelRace struct {
	listener  sched.Listener
	listeners *sched.Listeners
}

func canRace(ctx context.Context, r *sched.Result) bool { return r.Bare() && scope.EndsUnseen(ctx) }

// WatchCancelRace is called before a task parks on r under ctx. The caller goes on to call Stop.
func WatchCancelRace(ctx context.Context, r *sched.Result) *CancelRace {
	if !canRace(ctx, r) {
		return nil
	}
	c := &CancelRace{listener: sched.Listener{Context: ctx}}
	c.listeners = r.Listen(&c.listener)
	return c
}

// CancelledFirst reports whether ctx had ended before the future was settled.
func (c *CancelRace) CancelledFirst() bool { return c != nil && c.listener.CancelledFirst() }

// Stop undoes WatchCancelRace.
func (c *CancelRace) Stop() {
	if c != nil {
		c.listeners.Remove(&c.listener)
	}
}
