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
	"github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// survives runs main, and checks that the loop still works afterwards.
func survives(main func(context.Context, *async.Loop)) func() {
	return inSim(func(ctx context.Context) {
		main(ctx, async.RunningLoop(ctx))
		Expect(after(ctx, time.Second, 1, nil).Await(ctx)).To(Equal(1))
	})
}

var _ = Describe("Bad input", func() {
	It("a nil function fails at once", survives(func(ctx context.Context, l *async.Loop) {
		for call, err := range map[string]error{
			"Run":         async.Run(ctx, nil),
			"Go":          async.Go[int](ctx, nil).Err(),
			"Spawn":       async.Spawn(ctx, nil).Err(),
			"Submit":      threadpool.Submit[int](ctx, nil, nil).Err(),
			"ToThread":    errOf(async.ToThread[int](ctx, nil)),
			"ToGoroutine": errOf(async.ToGoroutine[int](ctx, nil)),
			"Timeout":     errOf(async.Timeout[int](ctx, 1, nil)),
			"At":          errOf(timeout.At[int](ctx, simStart, nil)),
			"Do":          timeout.Do(ctx, 1, nil),
			"Scope":       async.Scope(ctx, nil),
			"Shield":      async.Shield(ctx, nil),
			"CallSoon":    l.CallSoon(nil).Err(),
			"CallLater":   l.CallLater(1, nil).Err(),
			"CallAt":      l.CallAt(simStart, nil).Err(),
			"AddReader":   errOf(l.AddReader(0, nil)),
			"AddWriter":   errOf(l.AddWriter(1, nil)),
		} {
			Expect(err).To(And(explain(call), MatchError(ContainSubstring("nil"))), call)
		}
		Expect(func() { settled(ctx, 1).OnDone(nil) }).To(PanicWith(explain("OnDone")))
		Expect(func() { async.Go(ctx, one).OnDone(nil) }).To(PanicWith(explain("OnDone")))
	}))

	It("a refused task whose handle is dropped is reported", func() {
		r := newSimRig()
		async.Spawn(r.ctx, nil)
		Expect(r.Close()).To(Succeed())
		Expect(r.reports.All()).To(HaveExactElements(explain("Spawn")))
	})

	It("a nil awaitable fails at once", survives(func(ctx context.Context, _ *async.Loop) {
		var noTask *async.Task[int]
		pending := async.NewFuture[int](ctx)
		for name, watch := range watchers {
			if name != "Await" { // there it is the receiver
				Expect(watch(ctx, nil)).To(explain(name))
			}
		}
		Expect(errOf(async.Gather[async.Awaitable[int]](ctx, pending, nil))).To(explain("Gather"))
		Expect(errOf(async.Gather[async.Awaitable[int]](ctx, pending, noTask))).To(explain("Gather"))
		_, _, err := gather.Gather2(ctx, pending, noTask)
		Expect(err).To(explain("Gather2"))
		Expect(newRig().RunUntilComplete(nil)).To(explain("RunUntilComplete"))
		Expect(newRig().RunUntilComplete(noTask)).To(explain("RunUntilComplete"))
		Expect(pending.SetResult(1)).To(Succeed())
	}))

	It("a nil ctx fails at once", survives(func(ctx context.Context, _ *async.Loop) {
		var none context.Context
		for name, watch := range watchers {
			Expect(watch(none, async.NewFuture[int](ctx))).To(explain(name))
		}
		for call, err := range map[string]error{
			"Run":      async.Run(none, idle),
			"Go":       async.Go(none, one).Err(),
			"Sleep":    async.Sleep(none, 1),
			"Yield":    async.Yield(none),
			"Send":     async.Send(none, nil, 1),
			"Do":       timeout.Do(none, 1, idle),
			"Shield":   async.Shield(none, idle),
			"ToThread": errOf(async.ToThread(none, one)),
		} {
			Expect(err).To(explain(call), call)
		}
	}))

	It("a ctx with no loop gives a handle that has failed", func() {
		t, f := async.Go(background, one), async.NewFuture[int](background)
		Expect(errOf(t.Await(background))).To(explain("Go", async.ErrNoLoop))
		Expect(errOf(async.Gather(background, f))).To(MatchError(async.ErrNoLoop))
		Expect(newRig().RunUntilComplete(t)).To(MatchError(async.ErrNoLoop))
		Expect(t.Done()).To(BeClosed())
		Expect(t.Cancel() || f.Cancel()).To(BeFalse())
		Expect(errOf(async.ToThread(background, one))).To(explain("ToThread", async.ErrNoLoop))
		Expect(func() { async.Rand(background) }).To(PanicWith(explain("Rand", async.ErrNoLoop)))
	})

	It("a pool of no workers, and other bad options, are refused", func() {
		for _, workers := range []int{0, -1} {
			Expect(func() { threadpool.New(workers) }).To(PanicWith(explain("threadpool.New")))
		}
		for call, option := range map[string]async.Option{
			"WithLoop":            async.WithLoop(nil),
			"WithErrorHandler":    async.WithErrorHandler(nil),
			"WithThreadPool":      async.WithThreadPool(nil),
			"WithShutdownTimeout": async.WithShutdownTimeout(-1),
			"WithStallLimit":      async.WithStallLimit(-1),
		} {
			Expect(async.Run(background, idle, option)).To(explain(call))
		}
		Expect(async.Run(background, idle, async.Option{}, async.WithDebug())).To(Succeed())
	})

	It("settling twice, or with a nil error, changes nothing", survives(func(ctx context.Context, _ *async.Loop) {
		f := async.NewFuture[int](ctx)
		Expect(f.SetError(nil)).To(explain("SetError"))
		Expect(f.SetResult(1)).To(Succeed())
		Expect(f.SetResult(2)).To(explain("SetResult", future.ErrAlreadyDone))
		Expect(f.SetError(errBoom)).To(explain("SetError", future.ErrAlreadyDone))
		Expect(f.Result()).To(Equal(1))
	}))

	It("a running loop cannot be run, nor closed by its own task or job", survives(func(ctx context.Context, l *async.Loop) {
		Expect(l.RunForever()).To(explain("RunForever", async.ErrRunning))
		Expect(l.RunUntilComplete(settled(ctx, 1))).To(explain("RunUntilComplete", async.ErrRunning))
		Expect(within(aside(l.RunOnce))).To(explain("RunOnce", async.ErrRunning))
		Expect(l.Close()).To(explain("Close", async.ErrRunning))
		Expect(errOf(async.ToThread(ctx, func(context.Context) (int, error) { return 0, l.Close() }))).To(explain("Close", async.ErrRunning))
	}))

	It("a closed loop cannot be run, but may be stopped and closed again", func() {
		r := newRig()
		f := settled(r.ctx, 1)
		Expect(r.Close()).To(Succeed())
		r.Stop()
		Expect(r.RunForever()).To(explain("RunForever", async.ErrClosed))
		Expect(r.RunUntilComplete(f)).To(explain("RunUntilComplete", async.ErrClosed))
		Expect(r.RunOnce()).To(explain("RunOnce", async.ErrClosed))
		Expect(errOf(async.ToGoroutine(r.ctx, one))).To(explain("ToGoroutine", async.ErrClosed))
		Expect(r.Close()).To(Succeed())
	})

	It("awaiting oneself is a deadlock", survives(func(ctx context.Context, _ *async.Loop) {
		var self *async.Task[int]
		elsewhere := async.NewFuture[int](newRig().ctx)
		self = async.Go(ctx, func(ctx context.Context) (int, error) {
			Expect(errOf(self.Await(ctx))).To(explain("Await", async.ErrDeadlock))
			Expect(errOf(async.Gather(ctx, after(ctx, 1, 1, nil), self))).To(explain("Gather", async.ErrDeadlock))
			_, _, err := async.Wait(ctx, wait.FirstCompleted, self)
			Expect(err).To(explain("Wait", async.ErrDeadlock))
			_, pending, err := async.Wait(ctx, wait.FirstCompleted, self, after(ctx, 1, 1, nil))
			Expect(pending, err).To(beHandles(self))
			Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error {
				return errOf(async.Gather[async.Awaitable[int]](ctx, elsewhere, self))
			})).To(explain("Gather", async.ErrDeadlock), "beside another loop's future")
			return 1, nil
		})
		Expect(self.Await(ctx)).To(Equal(1))
	}))

	It("awaiting in a plain callback fails, whatever the ctx", survives(func(ctx context.Context, l *async.Loop) {
		checked := 0
		for _, given := range []context.Context{ctx, background, newRig().ctx} {
			l.CallSoon(func() {
				for name, watch := range watchers {
					Expect(watch(given, async.NewFuture[int](ctx))).To(explain(name, async.ErrNotInTask))
				}
				Expect(async.Sleep(given, time.Hour)).To(explain("Sleep", async.ErrNotInTask))
				Expect(async.Yield(given)).To(explain("Yield", async.ErrNotInTask))
				Expect(async.Send(given, nil, 1)).To(explain("Send", async.ErrNotInTask))
				Expect(errOf(async.ToThread(given, one))).To(explain("ToThread", async.ErrNotInTask))
				checked++
			})
		}
		turns(ctx, 1)
		Expect(checked).To(Equal(3))
	}))

	It("awaiting in a callback of a loop that a task drives fails, even with that task's ctx", survives(func(ctx context.Context, _ *async.Loop) {
		inner := newRig()
		var err error
		inner.CallSoon(func() { err = async.Yield(ctx) })
		Expect(inner.RunOnce()).To(Succeed())
		Expect(err).To(explain("Yield", async.ErrNotInTask))
	}))

	It("a zero value in place of a handle or a group panics, and names its constructor", func() {
		Expect(func() { new(async.Future[int]).IsDone() }).To(PanicWith(ContainSubstring("async.NewFuture")))
		Expect(func() { _ = errOf(new(async.Task[int]).Await(background)) }).To(PanicWith(ContainSubstring("async.Go")))
		Expect(func() { new(async.Group).Spawn(idle) }).To(PanicWith(MatchError(ContainSubstring("WithGroup"))))
	})

	It("waiting for nothing returns at once, and for no condition fails", survives(func(ctx context.Context, _ *async.Loop) {
		other := async.Spawn(ctx, idle)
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
		Expect(nothing() || within(aside(nothing))).To(BeFalse())
		_, _, err := async.Wait(ctx, 99, other)
		Expect(err).To(explain("Wait"))
	}))

	It("the same awaitable may appear twice, on the loop and off it", func() {
		twice := func(ctx context.Context) {
			t := after(ctx, time.Millisecond, 1, nil)
			Expect(async.Gather(ctx, t, t)).To(Equal([]int{1, 1}))
			t = after(ctx, time.Millisecond, 1, nil)
			done, _, err := async.Wait(ctx, wait.FirstCompleted, t, t)
			Expect(done, err).To(beHandles(t, t))
			t, done = after(ctx, time.Millisecond, 1, nil), nil
			for t, err := range wait.AsCompleted(ctx, t, t) {
				Expect(err).NotTo(HaveOccurred())
				done = append(done, t)
			}
			Expect(done).To(beHandles(t, t))
		}
		harness.Sim(twice)
		r := newRig()
		r.serve()
		twice(r.ctx)
	})
})
