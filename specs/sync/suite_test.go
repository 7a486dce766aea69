// Package sync_test specifies how tasks are coordinated: groups, the owning combinators, locks, queues and channels.
package sync_test

import (
	"context"
	"errors"
	"flag"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/specs/internal/harness"
)

var seeds = flag.Int("seeds", 40, "how many seeds to explore for each spec that holds in any interleaving")

func TestSync(t *testing.T) { harness.Suite(t, "Coordination") }

var _ = harness.CheckLeaks()

// Always is a spec that holds in every legal interleaving. It runs in the default order, and then under many seeds.
func Always(text string, body func(context.Context)) {
	It(text, Offset(1), func() {
		harness.Sim(body)
		asynctest.Explore(GinkgoT(), *seeds, func(ctx context.Context) error {
			body(ctx)
			return nil
		})
	})
}

// InOrder is a spec that depends on the default order, and so runs unseeded only.
func InOrder(text string, body func(context.Context)) {
	It(text, Offset(1), func() { harness.Sim(body) })
}

// reportsOf runs body on virtual time and returns what the error handler was given, closing included.
func reportsOf(body func(context.Context)) []error {
	GinkgoHelper()
	var reports harness.Reports
	harness.Sim(body, async.WithErrorHandler(reports.Add))
	return reports.All()
}

var errA, errB, errC = errors.New("failure a"), errors.New("failure b"), errors.New("failure c")

type (
	proc   = func(context.Context) error
	intFn  = func(context.Context) (int, error)
	handle = *async.Task[struct{}]
)

// pause sleeps even under an ended ctx.
func pause(ctx context.Context, d time.Duration) {
	GinkgoHelper()
	Expect(async.Sleep(context.WithoutCancel(ctx), d)).To(Succeed())
}

// settle lets every other task run until it waits: virtual time moves only when nothing is ready.
func settle(ctx context.Context) { pause(ctx, 5*time.Millisecond) }

// parked starts fn and returns once it waits, so that successive calls queue in order under any seed.
func parked(ctx context.Context, fn proc) handle {
	GinkgoHelper()
	t := async.Spawn(ctx, fn)
	settle(ctx)
	Expect(t.IsDone()).To(BeFalse(), "the task should be waiting")
	return t
}

func outcome[T any](ctx context.Context, t async.Awaitable[T]) error {
	_, err := t.Await(context.WithoutCancel(ctx))
	return err
}

func finish(ctx context.Context, tasks ...handle) {
	GinkgoHelper()
	for _, t := range tasks {
		Expect(outcome(ctx, t)).To(Succeed())
	}
}

func forever(ctx context.Context) error { return outcomeUnder(ctx, async.NewFuture[int](ctx)) }

func outcomeUnder[T any](ctx context.Context, t async.Awaitable[T]) error {
	_, err := t.Await(ctx)
	return err
}

func failsAfter(d time.Duration, err error) proc {
	return func(ctx context.Context) error {
		if cancelled := async.Sleep(ctx, d); cancelled != nil {
			return cancelled
		}
		return err
	}
}

// cleansUp waits to be cancelled, takes a second over its clean-up, and joins err to the cancellation.
func cleansUp(err error) proc {
	return func(ctx context.Context) error {
		cancelled := forever(ctx)
		pause(ctx, time.Second)
		return errors.Join(cancelled, err)
	}
}

func giving(v int, fn proc) intFn {
	return func(ctx context.Context) (int, error) {
		if err := fn(ctx); err != nil {
			return 0, err
		}
		return v, nil
	}
}

func after(d time.Duration, v int) intFn { return giving(v, failsAfter(d, nil)) }

func ended(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

func stopwatch(ctx context.Context) func() time.Duration {
	start := async.Now(ctx)
	return func() time.Duration { return async.Now(ctx).Sub(start) }
}

// about allows for timers that a seed makes late.
func about(d time.Duration) types.GomegaMatcher {
	return And(BeNumerically(">=", d), BeNumerically("<", d+100*time.Millisecond))
}

// explain matches an error that starts with the call's name and goes on to the cure.
func explain(call, cure string) types.GomegaMatcher {
	return MatchError(And(HavePrefix(call+": "), ContainSubstring(cure)))
}

func elsewhere[T any](fn func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- fn() }()
	return result
}

// serving returns a real loop that runs on a goroutine of its own until the spec ends, and a ctx that names it.
func serving() (*async.Loop, context.Context) {
	GinkgoHelper()
	loop, ctx := idle()
	go func() { _ = loop.RunForever() }()
	Eventually(loop.IsRunning).Should(BeTrue())
	return loop, ctx
}

// idle is serving for a loop that nobody drives.
func idle() (*async.Loop, context.Context) {
	GinkgoHelper()
	var reports harness.Reports
	loop, err := async.NewLoop(async.WithErrorHandler(reports.Add), async.WithStallLimit(0),
		async.WithShutdownTimeout(5*time.Second))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		Expect(loop.Close()).To(Succeed())
		Expect(reports.All()).To(BeEmpty())
	})
	return loop, loop.Bind(context.Background())
}
