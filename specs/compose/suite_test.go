// Package compose_test specifies the calls that compose typed results: Then, All2, Hedge, single flight and their kind.
package compose_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestCompose(t *testing.T) { Suite(t, "Typed composition") }

var _ = CheckLeaks()

var errOther = errors.New("another failure")

// after returns a function that sleeps for d, and then returns v and err.
func after[T any](d time.Duration, v T, err error) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		if err := async.Sleep(ctx, d); err != nil {
			var none T
			return none, err
		}
		return v, err
	}
}

func double(_ context.Context, n int) (int, error) { return 2 * n, nil }

func panics(context.Context) (int, error) { panic(ErrBoom) }

// seconds returns a whole number of seconds below n, which the seed picks. Whole numbers make ties likely.
func seconds(ctx context.Context, n int) time.Duration {
	return time.Duration(async.Rand(ctx).IntN(n)) * time.Second
}

// cancelledAtAnyMoment explores body, with delays, under a ctx that ends within five seconds, between any two steps.
func cancelledAtAnyMoment(body func(context.Context)) {
	GinkgoHelper()
	asynctest.Explore(GinkgoT(), 200, func(ctx context.Context) error {
		subject := async.Spawn(ctx, func(ctx context.Context) error {
			body(ctx)
			return nil
		})
		Pause(ctx, seconds(ctx, 5))
		Turns(ctx, async.Rand(ctx).IntN(4))
		async.Sometimes(ctx, "cancelled before the end", subject.Cancel())
		return AwaitErr(ctx, subject)
	}, asynctest.MaxDelay(2*time.Second))
}

// tally counts the functions that are running.
type tally struct{ running, started int }

func counting[T any](t *tally, fn func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		t.started++
		t.running++
		defer func() {
			Turns(ctx, 2) // A clean-up that awaits shows whether the caller waits for it.
			t.running--
		}()
		return fn(ctx)
	}
}
