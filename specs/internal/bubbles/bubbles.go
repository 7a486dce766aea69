// Package bubbles holds the helpers of the suites that run under asynctest.Goroutines. Like package harness, it is written
// to be imported with a dot.
package bubbles

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/internal/sim/bubble"
	"github.com/aio/aio/specs/internal/harness"
)

// WithGoroutines is asynctest.Goroutines for the running suite.
func WithGoroutines() asynctest.Option { return asynctest.Goroutines(harness.SuiteT()) }

// InBubbles returns the body of a spec that runs main in the default order, and then under some seeds.
func InBubbles(main func(context.Context)) func() {
	return func() {
		asynctest.Run(ginkgo.GinkgoT(), Infallible(main), WithGoroutines())
		asynctest.Explore(ginkgo.GinkgoT(), 20, Infallible(main), WithGoroutines())
	}
}

// Infallible turns a function that fails through Expect into the body of a task.
func Infallible(main func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		main(ctx)
		return nil
	}
}

// OffLoop calls fn on a goroutine, and waits for it.
func OffLoop(ctx context.Context, fn func()) {
	ginkgo.GinkgoHelper()
	harness.Must(async.ToGoroutine(ctx, func(context.Context) (struct{}, error) {
		fn()
		return struct{}{}, nil
	}))
}

// Beside calls fn on a goroutine, and returns a function that suspends the task until fn has returned.
func Beside(ctx context.Context, fn func()) (join func()) {
	t := async.Spawn(ctx, Infallible(func(ctx context.Context) { OffLoop(ctx, fn) }))
	return func() { harness.Must(t.Await(ctx)) }
}

// Machine is a host, and a ctx that names one of its incarnations and ends with that.
type Machine struct {
	*simnet.Host
	Ctx context.Context
}

// NewMachine adds a host.
func NewMachine(ctx context.Context, name string) Machine {
	return Machine{Host: simnet.NewHost(ctx, name)}.Boot(ctx)
}

// Boot returns m with a ctx that names its current incarnation.
func (m Machine) Boot(ctx context.Context) Machine {
	up := async.NewFuture[context.Context](ctx)
	m.Spawn(func(ctx context.Context) error {
		_ = up.SetResult(ctx)
		return harness.ErrOf(async.NewFuture[struct{}](ctx).Await(ctx))
	})
	m.Ctx = harness.Must(up.Await(ctx))
	return m
}

// LinkBoth sets both directions between two hosts.
func LinkBoth(a, b Machine, l simnet.Link) {
	a.SetLink(b.Host, l)
	b.SetLink(a.Host, l)
}

// UnderAiotest reports whether aiotest has built the suite, so that a seed orders goroutines too.
func UnderAiotest() bool { return bubble.Seeded() }
