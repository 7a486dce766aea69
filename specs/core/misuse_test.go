package core_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/future"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// survives runs main, and checks that the loop still works afterwards.
func survives(main func(context.Context, *async.Loop)) func() {
	return func() {
		Sim(func(ctx context.Context) {
			main(ctx, async.RunningLoop(ctx))
			Expect(taskAfter(ctx, time.Second, 1, nil).Await(ctx)).To(Equal(1))
		})
	}
}

// otherRig is NewRig for a simulated task, which may not make a loop itself.
func otherRig() *Rig { return MustReceive(OnGoroutine(func() *Rig { return NewRig() })) }

var _ = Describe("Bad input", func() {
	It("a nil function fails at once", survives(func(ctx context.Context, l *async.Loop) {
		for call, err := range map[string]error{
			"Run":         MustReceive(OnGoroutine(func() error { return async.Run(ctx, nil) })),
			"Go":          async.Go[int](ctx, nil).Err(),
			"Spawn":       async.Spawn(ctx, nil).Err(),
			"Submit":      threadpool.Submit[int](ctx, nil, nil).Err(),
			"ToThread":    ErrOf(async.ToThread[int](ctx, nil)),
			"ToGoroutine": ErrOf(async.ToGoroutine[int](ctx, nil)),
			"Timeout":     ErrOf(async.Timeout[int](ctx, 1, nil)),
			"At":          ErrOf(timeout.At[int](ctx, simStart, nil)),
			"Do":          timeout.Do(ctx, 1, nil),
			"Scope":       async.Scope(ctx, nil),
			"Shield":      async.Shield(ctx, nil),
			"CallSoon":    l.CallSoon(nil).Err(),
			"CallLater":   l.CallLater(1, nil).Err(),
			"CallAt":      l.CallAt(simStart, nil).Err(),
			"AddReader":   ErrOf(l.AddReader(0, nil)),
			"AddWriter":   ErrOf(l.AddWriter(1, nil)),
		} {
			Expect(err).To(And(Explain(call), MatchError(ContainSubstring("nil"))), call)
		}
		Expect(func() { settledFuture(ctx, 1).OnDone(nil) }).To(PanicWith(Explain("OnDone")))
		Expect(func() { async.Go(ctx, one).OnDone(nil) }).To(PanicWith(Explain("OnDone")))
	}))

	It("a refused task whose handle is dropped is reported", func() {
		r := NewSimRig()
		async.Spawn(r.Ctx, nil)
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveExactElements(Explain("Spawn")))
	})

	It("a nil awaitable fails at once", survives(func(ctx context.Context, _ *async.Loop) {
		var noTask *async.Task[int]
		pending := async.NewFuture[int](ctx)
		for name, watch := range watchers {
			if name != "Await" { // there it is the receiver
				Expect(watch(ctx, nil)).To(Explain(name))
			}
		}
		Expect(ErrOf(async.Gather[async.Awaitable[int]](ctx, pending, nil))).To(Explain("Gather"))
		Expect(ErrOf(async.Gather[async.Awaitable[int]](ctx, pending, noTask))).To(Explain("Gather"))
		_, _, err := gather.Gather2(ctx, pending, noTask)
		Expect(err).To(Explain("Gather2"))
		Expect(otherRig().RunUntilComplete(nil)).To(Explain("RunUntilComplete"))
		Expect(otherRig().RunUntilComplete(noTask)).To(Explain("RunUntilComplete"))
		Expect(pending.SetResult(1)).To(Succeed())
	}))

	It("a nil ctx fails at once", survives(func(ctx context.Context, _ *async.Loop) {
		var none context.Context
		for name, watch := range watchers {
			Expect(watch(none, async.NewFuture[int](ctx))).To(Explain(name))
		}
		for call, err := range map[string]error{
			"Run":      MustReceive(OnGoroutine(func() error { return async.Run(none, Noop) })),
			"Go":       async.Go(none, one).Err(),
			"Sleep":    async.Sleep(none, 1),
			"Yield":    async.Yield(none),
			"Send":     async.Send(none, nil, 1),
			"Do":       timeout.Do(none, 1, Noop),
			"Shield":   async.Shield(none, Noop),
			"ToThread": ErrOf(async.ToThread(none, one)),
		} {
			Expect(err).To(Explain(call), call)
		}
	}))

	It("a ctx with no loop gives a handle that has failed", func() {
		t, f := async.Go(background, one), async.NewFuture[int](background)
		Expect(ErrOf(t.Await(background))).To(Explain("Go", async.ErrNoLoop))
		Expect(ErrOf(async.Gather(background, f))).To(MatchError(async.ErrNoLoop))
		Expect(NewRig().RunUntilComplete(t)).To(MatchError(async.ErrNoLoop))
		Expect(t.Done()).To(BeClosed())
		Expect(t.Cancel() || f.Cancel()).To(BeFalse())
		Expect(ErrOf(async.ToThread(background, one))).To(Explain("ToThread", async.ErrNoLoop))
		Expect(func() { async.Rand(background) }).To(PanicWith(Explain("Rand", async.ErrNoLoop)))
	})

	It("a pool of no workers, and other bad options, are refused", func() {
		for _, workers := range []int{0, -1} {
			Expect(func() { threadpool.New(workers) }).To(PanicWith(Explain("threadpool.New")))
		}
		for call, option := range map[string]async.Option{
			"WithLoop":            async.WithLoop(nil),
			"WithErrorHandler":    async.WithErrorHandler(nil),
			"WithThreadPool":      async.WithThreadPool(nil),
			"WithShutdownTimeout": async.WithShutdownTimeout(-1),
			"WithStallLimit":      async.WithStallLimit(-1),
		} {
			Expect(async.Run(background, Noop, option)).To(Explain(call))
		}
		Expect(async.Run(background, Noop, async.Option{}, async.WithDebug())).To(Succeed())
	})

	It("settling twice, or with a nil error, changes nothing", survives(func(ctx context.Context, _ *async.Loop) {
		f := async.NewFuture[int](ctx)
		Expect(f.SetError(nil)).To(Explain("SetError"))
		Expect(f.SetResult(1)).To(Succeed())
		Expect(f.SetResult(2)).To(Explain("SetResult", future.ErrAlreadyDone))
		Expect(f.SetError(ErrBoom)).To(Explain("SetError", future.ErrAlreadyDone))
		Expect(f.Result()).To(Equal(1))
	}))

	It("a running loop cannot be run, nor closed by its own task or job", survives(func(ctx context.Context, l *async.Loop) {
		Expect(l.RunForever()).To(Explain("RunForever", async.ErrRunning))
		Expect(l.RunUntilComplete(settledFuture(ctx, 1))).To(Explain("RunUntilComplete", async.ErrRunning))
		Expect(MustReceive(OnGoroutine(l.RunOnce))).To(Explain("RunOnce", async.ErrRunning))
		Expect(l.Close()).To(Explain("Close", async.ErrRunning))
		Expect(ErrOf(async.ToThread(ctx, func(context.Context) (int, error) { return 0, l.Close() }))).To(Explain("Close", async.ErrRunning))
	}))

	It("a closed loop cannot be run, but may be stopped and closed again", func() {
		r := NewRig()
		f := settledFuture(r.Ctx, 1)
		Expect(r.Close()).To(Succeed())
		r.Stop()
		Expect(r.RunForever()).To(Explain("RunForever", async.ErrClosed))
		Expect(r.RunUntilComplete(f)).To(Explain("RunUntilComplete", async.ErrClosed))
		Expect(r.RunOnce()).To(Explain("RunOnce", async.ErrClosed))
		Expect(ErrOf(async.ToGoroutine(r.Ctx, one))).To(Explain("ToGoroutine", async.ErrClosed))
		Expect(r.Close()).To(Succeed())
	})

	It("awaiting oneself is a deadlock", survives(func(ctx context.Context, _ *async.Loop) {
		var self *async.Task[int]
		elsewhere := async.NewFuture[int](otherRig().Ctx)
		self = async.Go(ctx, func(ctx context.Context) (int, error) {
			Expect(ErrOf(self.Await(ctx))).To(Explain("Await", async.ErrDeadlock))
			Expect(ErrOf(async.Gather(ctx, taskAfter(ctx, 1, 1, nil), self))).To(Explain("Gather", async.ErrDeadlock))
			_, _, err := async.Wait(ctx, wait.FirstCompleted, self)
			Expect(err).To(Explain("Wait", async.ErrDeadlock))
			_, pending, err := async.Wait(ctx, wait.FirstCompleted, self, taskAfter(ctx, 1, 1, nil))
			Expect(pending, err).To(beHandles(self))
			Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error {
				return ErrOf(async.Gather[async.Awaitable[int]](ctx, elsewhere, self))
			})).To(Explain("Gather", async.ErrDeadlock), "beside another loop's future")
			return 1, nil
		})
		Expect(self.Await(ctx)).To(Equal(1))
	}))

	It("awaiting in a plain callback fails, whatever the ctx", survives(func(ctx context.Context, l *async.Loop) {
		checked := 0
		for _, given := range []context.Context{ctx, background, otherRig().Ctx} {
			l.CallSoon(func() {
				for name, watch := range watchers {
					Expect(watch(given, async.NewFuture[int](ctx))).To(Explain(name, async.ErrNotInTask))
				}
				Expect(async.Sleep(given, time.Hour)).To(Explain("Sleep", async.ErrNotInTask))
				Expect(async.Yield(given)).To(Explain("Yield", async.ErrNotInTask))
				Expect(async.Send(given, nil, 1)).To(Explain("Send", async.ErrNotInTask))
				Expect(ErrOf(async.ToThread(given, one))).To(Explain("ToThread", async.ErrNotInTask))
				checked++
			})
		}
		Turns(ctx, 1)
		Expect(checked).To(Equal(3))
	}))

	It("awaiting in a callback of a loop that a task drives fails, even with that task's ctx", survives(func(ctx context.Context, _ *async.Loop) {
		inner := otherRig()
		var err error
		inner.CallSoon(func() { err = async.Yield(ctx) })
		Expect(inner.RunOnce()).To(Succeed())
		Expect(err).To(Explain("Yield", async.ErrNotInTask))
	}))

	It("a zero value in place of a handle or a group panics, and names its constructor", func() {
		Expect(func() { new(async.Future[int]).IsDone() }).To(PanicWith(ContainSubstring("async.NewFuture")))
		Expect(func() { _ = ErrOf(new(async.Task[int]).Await(background)) }).To(PanicWith(ContainSubstring("async.Go")))
		Expect(func() { new(async.Group).Spawn(Noop) }).To(PanicWith(MatchError(ContainSubstring("WithGroup"))))
	})

	It("waiting for nothing returns at once, and for no condition fails", survives(func(ctx context.Context, _ *async.Loop) {
		other := async.Spawn(ctx, Noop)
		nothing := func() bool {
			Expect(async.Gather[*async.Task[int]](ctx)).To(BeEmpty())
			Expect(gather.Settled[*async.Task[int]](ctx)).To(BeEmpty())
			for _, until := range []wait.Until{wait.AllCompleted, wait.FirstCompleted, wait.FirstError} {
				done, pending, err := wait.Within[async.Waitable](ctx, time.Hour, until)
				Expect(append(done, pending...), err).To(BeEmpty())
			}
			for w, err := range wait.AsCompleted[async.Waitable](ctx) {
				Fail(fmt.Sprint("it yielded ", w, err))
			}
			return other.IsDone()
		}
		Expect(nothing() || MustReceive(OnGoroutine(nothing))).To(BeFalse())
		_, _, err := async.Wait(ctx, 99, other)
		Expect(err).To(Explain("Wait"))
	}))

	It("the same awaitable may appear twice, on the loop and off it", func() {
		twice := func(ctx context.Context) {
			t := taskAfter(ctx, time.Millisecond, 1, nil)
			Expect(async.Gather(ctx, t, t)).To(Equal([]int{1, 1}))
			t = taskAfter(ctx, time.Millisecond, 1, nil)
			done, _, err := async.Wait(ctx, wait.FirstCompleted, t, t)
			Expect(done, err).To(beHandles(t, t))
			t, done = taskAfter(ctx, time.Millisecond, 1, nil), nil
			for t, err := range wait.AsCompleted(ctx, t, t) {
				Expect(err).NotTo(HaveOccurred())
				done = append(done, t)
			}
			Expect(done).To(beHandles(t, t))
		}
		Sim(twice)
		r := NewRig()
		r.Start()
		twice(r.Ctx)
	})
})
