package core_test

import (
	"context"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl/sim"
)

// These repeat a race until each order has had its chance.
var _ = Describe("A cancellation from another goroutine", func() {
	It("may meet the return of a task that has children", inReal(func(ctx context.Context) {
		for round := range 2000 {
			var cancelled <-chan bool
			var t *async.Task[struct{}]
			t = async.Spawn(ctx, func(ctx context.Context) error {
				for range 4 {
					async.Spawn(ctx, idle)
				}
				started := make(chan struct{})
				cancelled = aside(func() bool { close(started); return t.Cancel() })
				for spins := 0; len(cancelled) == 0 && spins < round*8; spins++ {
				}
				return nil
			})
			Expect(join(ctx, t)).To(Succeed())
			within(cancelled)
		}
	}))

	It("reaches the tasks of a stopped simulation before Close moves its clock", func() {
		for round := range 300 {
			l, err := async.NewLoop(async.WithLoop(sim.New()), async.WithStallLimit(0))
			Expect(err).NotTo(HaveOccurred())
			ctx := l.Bind(background)
			std, cancel := context.WithCancel(ctx)
			for range 20 {
				async.Spawn(ctx, func(context.Context) error { return parked(std) })
			}
			Expect(l.RunOnce()).To(Succeed())
			cancel()
			for range round % 4 {
				runtime.Gosched()
			}
			Expect(l.Close()).To(Succeed())
			Expect(elapsed(ctx)).To(BeZero())
		}
	})
})
