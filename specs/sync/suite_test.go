// Package sync_test specifies how tasks are coordinated: groups, the owning combinators, locks, queues and channels.
package sync_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestSync(t *testing.T) { Suite(t, "Coordination") }

var _ = CheckLeaks()

var errA, errB, errC = errors.New("failure a"), errors.New("failure b"), errors.New("failure c")

type (
	intFn  = func(context.Context) (int, error)
	handle = *async.Task[struct{}]
)

func failsAfter(d time.Duration, err error) Proc {
	return func(ctx context.Context) error {
		if cancelled := async.Sleep(ctx, d); cancelled != nil {
			return cancelled
		}
		return err
	}
}

// cleansUp waits to be cancelled, takes a second over its clean-up, and joins err to the cancellation.
func cleansUp(err error) Proc {
	return func(ctx context.Context) error {
		cancelled := Forever(ctx)
		Pause(ctx, time.Second)
		return errors.Join(cancelled, err)
	}
}

func giving(v int, fn Proc) intFn {
	return func(ctx context.Context) (int, error) {
		if err := fn(ctx); err != nil {
			return 0, err
		}
		return v, nil
	}
}

func returnsAfter(d time.Duration, v int) intFn { return giving(v, failsAfter(d, nil)) }
