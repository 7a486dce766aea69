package core_test

import (
	"context"
	"math"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

var _ = Describe("A turn", func() {
	for name, build := range map[string]func(...async.Option) *Rig{"real": NewRig, "simulated": NewSimRig} {
		It("of a "+name+" loop runs what was ready, then the due timers, and nothing that they add", func() {
			r, j := build(), journal{}
			now := async.Now(r.Ctx)
			r.CallAt(now, j.callback("timer"))
			r.CallAt(now.Add(-time.Second), j.callback("older timer"))
			r.CallSoon(func() { j.add("callback"); r.CallSoon(j.callback("added")) })
			async.Spawn(r.Ctx, func(ctx context.Context) error {
				j.add("task")
				async.Spawn(ctx, j.task("child"))
				return nil
			})
			Expect(r.RunOnce()).To(Succeed())
			Expect(j).To(HaveExactElements("callback", "task", "older timer", "timer"))
			Expect(r.RunOnce()).To(Succeed())
			Expect(j[4:]).To(HaveExactElements("added", "child"))
		})

		It("of a "+name+" loop runs equal deadlines in the order of their creation", func() {
			r, got, want := build(), journal{}, journal{}
			deadline := async.Now(r.Ctx).Add(time.Millisecond)
			for i := range 50 {
				want.add(strconv.Itoa(i))
				r.CallAt(deadline, got.callback(want[i]))
			}
			Expect(r.RunUntilComplete(taskAfter(r.Ctx, 2*time.Millisecond, 0, nil))).To(Succeed())
			Expect(got).To(Equal(want))
		})
	}

	It("leaves the child of its last task to the next turn", func() {
		r, j := NewRig(), journal{}
		async.Spawn(r.Ctx, func(ctx context.Context) error { async.Spawn(ctx, j.task("child")); return nil })
		Expect(r.RunOnce()).To(Succeed())
		Expect(j).To(BeEmpty())
	})

	asyncspec.It("does not wait while a task is ready", func(ctx context.Context) {
		taskAfter(ctx, time.Hour, 0, nil)
		Turns(ctx, 1000)
		Expect(elapsed(ctx)).To(BeZero())
	})

	DescribeTable("never ends a short sleep early, and does not spin on it", func(d time.Duration) {
		c := NewTurnCounter()
		Real(func(ctx context.Context) {
			start, before := time.Now(), c.Turns
			Expect(async.Sleep(ctx, d)).To(Succeed())
			Expect(time.Since(start)).To(BeNumerically(">=", d))
			Expect(c.Turns - before).To(BeNumerically("<=", 5))
		}, async.WithLoop(c))
	}, Entry(nil, 100*time.Microsecond), Entry(nil, 900*time.Microsecond), Entry(nil, 1500*time.Microsecond))

	DescribeTable("keeps a very long sleep pending and cancellable, at no cost", func(d time.Duration) {
		main := func(ctx context.Context) {
			long := taskAfter(ctx, d, 0, nil)
			limited := async.Spawn(ctx, func(ctx context.Context) error { return timeout.Do(ctx, d, Forever) })
			Expect(async.Sleep(ctx, 10*time.Millisecond)).To(Succeed())
			Expect(long.Cancel() && limited.Cancel()).To(BeTrue())
			Expect(ErrOf(long.Await(ctx))).To(MatchError(context.Canceled))
			Expect(AwaitErr(ctx, limited)).To(MatchError(context.Canceled))
		}
		c := NewTurnCounter()
		Sim(main)
		Real(main)
		Real(main, async.WithLoop(c))
		Expect(c.Turns).To(BeNumerically("<", 15))
	}, Entry(nil, 25*24*time.Hour), Entry(nil, time.Duration(math.MaxInt64)))
})

var _ = Describe("Settling a future", func() {
	DescribeTable("queues its waiters and callbacks in the order in which they came", func(settle func(*async.Future[int])) {
		Sim(func(ctx context.Context) {
			f, j := async.NewFuture[int](ctx), journal{}
			for _, name := range []string{"a", "b"} {
				async.Spawn(ctx, func(ctx context.Context) error { _, _ = f.Await(ctx); j.add("task " + name); return nil })
				Turns(ctx, 1)
				f.OnDone(func(int, error) { j.add("callback " + name) })
			}
			async.RunningLoop(ctx).CallSoon(j.callback("ready before"))
			settle(f)
			Expect(j).To(BeEmpty())
			Turns(ctx, 1)
			Expect(j).To(HaveExactElements("ready before", "task a", "callback a", "task b", "callback b"))
		})
	},
		Entry("SetResult", func(f *async.Future[int]) { _ = f.SetResult(1) }),
		Entry("SetError", func(f *async.Future[int]) { _ = f.SetError(ErrBoom) }),
		Entry("Cancel", func(f *async.Future[int]) { f.Cancel() }),
	)

	asyncspec.It("is like Go, and OnDone of a settled future, in running nothing inline", func(ctx context.Context) {
		var j journal
		async.Spawn(ctx, j.task("task"))
		settledFuture(ctx, 1).OnDone(func(int, error) { j.add("callback") })
		Expect(j).To(BeEmpty())
		Turns(ctx, 1)
		Expect(j).To(HaveExactElements("task", "callback"))
	})

	It("runs nothing on a loop that nobody drives", func() {
		r, j := NewRig(), journal{}
		f := async.NewFuture[int](r.Ctx)
		f.OnDone(func(int, error) { j.add("callback") })
		Expect(f.SetResult(1)).To(Succeed())
		Expect(j).To(BeEmpty())
		Expect(r.RunOnce()).To(Succeed())
		Expect(j).To(HaveLen(1))
	})

	asyncspec.It("needs no stack for a long chain of callbacks", func(ctx context.Context) {
		first := async.NewFuture[int](ctx)
		last := first
		for range 2000 {
			next := async.NewFuture[int](ctx)
			last.OnDone(func(v int, _ error) { _ = next.SetResult(v + 1) })
			last = next
		}
		Expect(first.SetResult(0)).To(Succeed())
		Expect(last.IsDone()).To(BeFalse())
		Expect(last.Await(ctx)).To(Equal(2000))
	})
})

var _ = Describe("Switching tasks", func() {
	// streak counts the calls that return before another task gets to run.
	streak := func(ctx context.Context, call func()) (n int) {
		other := async.Spawn(ctx, Noop)
		for ; n < 1000; n++ {
			call()
			if other.IsDone() {
				break
			}
		}
		return n
	}

	DescribeTable("happens after 128 awaits that did not suspend", func(await func(context.Context, *async.Future[int])) {
		Sim(func(ctx context.Context) {
			f := settledFuture(ctx, 1)
			Expect(streak(ctx, func() { await(ctx, f) })).To(Equal(128))
		})
	},
		Entry("Await", func(ctx context.Context, f *async.Future[int]) { _, _ = f.Await(ctx) }),
		Entry("Await under an ended ctx", func(ctx context.Context, f *async.Future[int]) { _, _ = f.Await(Ended(ctx)) }),
		Entry("Await that fails", func(ctx context.Context, _ *async.Future[int]) { _ = Forever(Ended(ctx)) }),
		Entry("Gather", func(ctx context.Context, f *async.Future[int]) { _, _ = async.Gather(ctx, f, f) }),
		Entry("Settled", func(ctx context.Context, f *async.Future[int]) { _, _ = gather.Settled(ctx, f) }),
		Entry("Send", func(ctx context.Context, _ *async.Future[int]) { _ = async.Send(ctx, make(chan int, 1), 1) }),
		Entry("Recv with no loop in ctx", func(_ context.Context, f *async.Future[int]) { _, _, _ = async.Recv(background, f.Done()) }),
	)

	asyncspec.It("starts counting afresh after a suspension", func(ctx context.Context) {
		f := settledFuture(ctx, 1)
		for range 100 {
			Expect(f.Await(ctx)).To(Equal(1))
		}
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())
		Expect(streak(ctx, func() { _, _ = f.Await(ctx) })).To(Equal(128))
	})

	asyncspec.It("lets others run during a long AsCompleted of settled futures", func(ctx context.Context) {
		fs := make([]*async.Future[int], 300)
		for i := range fs {
			fs[i] = settledFuture(ctx, i)
		}
		other := async.Spawn(ctx, Noop)
		for _, err := range wait.AsCompleted(ctx, fs...) {
			Expect(err).NotTo(HaveOccurred())
		}
		Expect(other.IsDone()).To(BeTrue())
	})

	asyncspec.It("never happens in a call that does not await", func(ctx context.Context) {
		l := async.RunningLoop(ctx)
		Expect(streak(ctx, func() {
			t, f := async.Go(ctx, one), settledFuture(ctx, 1)
			t.Cancel()
			f.OnDone(func(int, error) {})()
			_, _ = f.Result()
			threadpool.Submit(Ended(ctx), nil, one)
			l.CallLater(time.Second, func() {}).Cancel()
			_ = timeout.Do(ctx, time.Second, Noop)
			_ = async.Shield(ctx, Noop)
			async.Rand(ctx).Int()
		})).To(Equal(1000))
	})

	asyncspec.It("lets a timer fire while a task loops on a settled future under a timeout", func(ctx context.Context) {
		f, ticker := settledFuture(ctx, 1), taskAfter(ctx, 0, 1, nil)
		fired := false
		async.RunningLoop(ctx).CallLater(time.Millisecond, func() { fired = true })
		giveUp := time.Now().Add(5 * time.Second)
		Expect(timeout.Do(ctx, 10*time.Millisecond, func(ctx context.Context) error {
			for (ctx.Err() == nil || !fired || !ticker.IsDone()) && time.Now().Before(giveUp) {
				_, _ = f.Await(ctx)
			}
			return ctx.Err()
		})).To(MatchError(context.DeadlineExceeded))
		Expect(fired && ticker.IsDone()).To(BeTrue())
	}, asyncspec.Real())

	asyncspec.It("happens in a Sleep of no time, or under an ended ctx", func(ctx context.Context) {
		Expect(streak(ctx, func() { Expect(async.Sleep(ctx, 0)).To(Succeed()) })).To(BeZero())
		Expect(streak(ctx, func() { Expect(async.Sleep(ctx, math.MinInt64)).To(Succeed()) })).To(BeZero())
		Expect(streak(ctx, func() { Expect(async.Sleep(Ended(ctx), time.Hour)).To(MatchError(context.Canceled)) })).To(BeZero())
		Expect(streak(ctx, func() { Expect(async.Yield(Ended(ctx))).To(MatchError(context.Canceled)) })).To(BeZero())
		Expect(elapsed(ctx)).To(BeZero())
	})
})
