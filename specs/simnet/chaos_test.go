package simnet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// trio is three hosts that listen on port 80, and take half a second to end after a crash.
type trio struct {
	hosts   []*simnet.Host
	boots   int
	running map[*simnet.Host]context.Context
}

func newTrio(ctx context.Context) *trio {
	t := &trio{running: map[*simnet.Host]context.Context{}}
	for i := range 3 {
		t.hosts = append(t.hosts, simnet.NewHost(ctx, fmt.Sprint("n", i+1)))
	}
	return t
}

func (t *trio) boot(h *simnet.Host) {
	Expect(t.running).NotTo(HaveKey(h), "the host is booted beside its old tasks")
	t.boots++
	h.Spawn(func(ctx context.Context) error {
		t.running[h] = ctx
		defer delete(t.running, h)
		_, err := stream.Listen(ctx, "tcp", ":80")
		if err == nil {
			err = Forever(ctx)
		}
		return errors.Join(err, async.Sleep(context.WithoutCancel(ctx), 500*ms))
	})
}

// connected reports whether each host that is up has, within 10 ms, an answer from every other, be it a refusal.
func (t *trio) connected(ctx context.Context) bool {
	return timeout.Do(ctx, 10*ms, func(ctx context.Context) error {
		for _, h := range t.hosts {
			for i := range t.hosts {
				if on := t.running[h]; on != nil {
					_, _ = stream.Dial(context.WithoutCancel(on), "tcp", fmt.Sprintf("n%d:80", i+1))
				}
			}
		}
		return ctx.Err()
	}) == nil
}

var _ = Describe("Chaos", func() {
	asyncspec.It("only boots the hosts and waits, without a seed", func(ctx context.Context) {
		t, elapsed := newTrio(ctx), Stopwatch(ctx)
		Expect(simnet.Chaos(ctx, time.Minute, time.Second, t.boot, t.hosts...)).To(Succeed())
		Expect(t.boots).To(Equal(3))
		Expect(elapsed()).To(Equal(time.Minute))
	})

	It("boots a crashed host once its tasks have ended, and returns with all up and connected", func() {
		asynctest.Explore(GinkgoT(), 60, func(ctx context.Context) error {
			t, elapsed := newTrio(ctx), Stopwatch(ctx)
			async.Spawn(ctx, func(ctx context.Context) error {
				for async.Sleep(ctx, 100*ms) == nil {
					async.Sometimes(ctx, "a host is booted again", t.boots > 3)
				}
				return nil
			})
			Expect(simnet.Chaos(ctx, 3*time.Second, 200*ms, t.boot, t.hosts...)).To(Succeed())
			Expect(elapsed()).To(BeNumerically("~", 3300*ms, 300*ms))
			Pause(ctx, ms)
			Expect(t.running).To(HaveLen(3))
			Expect(t.connected(ctx)).To(BeTrue())
			return nil
		})
	})

	It("leaves the network healed and no host paused if its ctx ends", InEverySeed(func(ctx context.Context) {
		t := newTrio(ctx)
		Expect(timeout.Do(ctx, 3*time.Second, func(ctx context.Context) error {
			return simnet.Chaos(ctx, time.Hour, 200*ms, t.boot, t.hosts...)
		})).To(MatchError(context.DeadlineExceeded))
		Expect(t.connected(ctx)).To(BeTrue())
	}))

	It("leaves a longer pause that the test has begun", InEverySeed(func(ctx context.Context) {
		h, elapsed := simnet.NewHost(ctx, "h"), Stopwatch(ctx)
		Expect(simnet.Chaos(ctx, 2*time.Second, 200*ms, func(h *simnet.Host) { h.Pause(time.Hour) }, h)).To(Succeed())
		ExpectSuccess(ctx, h.Spawn(Noop))
		Expect(elapsed()).To(BeNumerically(">=", time.Hour))
	}))

	It("leaves a shorter pause that the test has begun", func() {
		asynctest.Explore(GinkgoT(), 60, func(ctx context.Context) error {
			h, elapsed := simnet.NewHost(ctx, "h"), Stopwatch(ctx)
			Expect(simnet.Chaos(ctx, time.Second, time.Second, func(h *simnet.Host) { h.Pause(1100 * ms) }, h)).To(Succeed())
			ExpectSuccess(ctx, h.Spawn(Noop))
			Expect(elapsed()).To(BeNumerically("~", 1600*ms, 500*ms))
			return nil
		})
	})

	It("gives each boot random numbers of its own, whatever the others draw", func() {
		firstDraws := func(more int) (draws []uint64) {
			Seeded(1, func(ctx context.Context) {
				Expect(simnet.Chaos(ctx, 3*time.Second, 200*ms, func(h *simnet.Host) {
					h.Spawn(func(ctx context.Context) error {
						draws = append(draws, async.Rand(ctx).Uint64())
						async.Rand(ctx).Perm(more)
						return nil
					})
				}, newTrio(ctx).hosts...)).To(Succeed())
			})
			return slices.Sorted(slices.Values(draws))
		}
		draws := firstDraws(0)
		Expect(len(draws)).To(BeNumerically(">", 3))
		Expect(slices.Compact(firstDraws(9))).To(Equal(draws))
	})

	asyncspec.It("names a mistake, and boots nothing then", func(ctx context.Context) {
		t, s := newTrio(ctx), time.Second
		h := t.hosts[0]
		Expect(simnet.Chaos(ctx, -1, s, t.boot, h)).To(ExplainCure("simnet.Chaos", "length"))
		Expect(simnet.Chaos(ctx, s, 0, t.boot, h)).To(ExplainCure("simnet.Chaos", "interval"))
		Expect(simnet.Chaos(ctx, s, s, nil, h)).To(ExplainCure("simnet.Chaos", "nil"))
		Expect(simnet.Chaos(ctx, s, s, t.boot)).To(ExplainCure("simnet.Chaos", "no hosts"))
		Expect(simnet.Chaos(ctx, s, s, t.boot, h, h)).To(ExplainCure("simnet.Chaos", "each host once"))
		Expect(simnet.Chaos(Ended(ctx), s, s, t.boot, h)).To(MatchError(context.Canceled))
		Expect(<-OnGoroutine(func() error { return simnet.Chaos(ctx, s, s, t.boot, h) })).To(MatchError(async.ErrOffLoop))
		Expect(AwaitErr(ctx, h.Spawn(func(ctx context.Context) error { return simnet.Chaos(ctx, s, s, t.boot, h) }))).
			To(ExplainCure("simnet.Chaos", "main task"))
		Expect(t.boots).To(BeZero())
	})
})

var _ = It("Chaos boots no host once its ctx has ended, even one that is ready in the same turn", InEverySeed(func(ctx context.Context) {
	chaosCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	boot := func(h *simnet.Host) {
		Expect(chaosCtx.Err()).NotTo(HaveOccurred())
		// This cancels just after Chaos has been woken to boot the host, and before it has run.
		h.Spawn(Forever).OnDone(func(struct{}, error) { async.RunningLoop(ctx).CallSoon(cancel) })
	}
	_ = simnet.Chaos(chaosCtx, time.Minute, time.Second, boot, simnet.NewHost(ctx, "a"))
}))
