package core_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"runtime/debug"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

//go:noinline
func explode() { panic(errBoom) }

// errorList is an error that == cannot compare.
type errorList []error

func (errorList) Error() string     { return "a list" }
func (l errorList) Unwrap() []error { return l }

var _ = Describe("Rule 8: no failure is silent", func() {
	DescribeTable("a panic goes to the handler at once, and once, with its stack", func(start func(*rig) async.Waitable) {
		r := newRig()
		w := start(r)
		if w != nil {
			Expect(r.RunUntilComplete(w)).To(BeAssignableToTypeOf(&async.PanicError{}))
			Expect(w.Cancelled()).To(BeFalse())
		}
		r.run(func(ctx context.Context) { turns(ctx, 3) })
		Expect(r.reports.All()).To(HaveLen(1))
		p, ok := errors.AsType[*async.PanicError](r.reports.All()[0])
		Expect(ok).To(BeTrue())
		Expect(p.Value).To(BeIdenticalTo(errBoom))
		Expect(string(p.Stack)).To(ContainSubstring("core_test.explode"))
		Expect(r.Close()).To(Succeed())
		Expect(r.reports.All()).To(HaveLen(1))
	},
		Entry("in a task", func(r *rig) async.Waitable {
			return async.Spawn(r.ctx, func(ctx context.Context) error { turns(ctx, 1); explode(); return nil })
		}),
		Entry("in a task that nobody awaits", func(r *rig) async.Waitable {
			async.Spawn(r.ctx, func(context.Context) error { explode(); return nil })
			return nil
		}),
		Entry("in a job", func(r *rig) async.Waitable {
			return threadpool.Submit(r.ctx, nil, func(context.Context) (int, error) { explode(); return 0, nil })
		}),
		Entry("in a callback", func(r *rig) async.Waitable { r.CallSoon(explode); return nil }),
		Entry("in a timer", func(r *rig) async.Waitable { r.CallLater(0, explode); return nil }),
		Entry("in OnDone", func(r *rig) async.Waitable { settled(r.ctx, 1).OnDone(func(int, error) { explode() }); return nil }),
	)

	It("a panic with nil, or with the ctx's error, is still a failure", func() {
		r := newRig()
		withNil := async.Spawn(r.ctx, func(context.Context) error { panic(nil) })
		withErr := async.Spawn(ended(r.ctx), func(ctx context.Context) error { panic(ctx.Err()) })
		Expect(r.Close()).To(Succeed())
		Expect(withNil.Cancelled() || withErr.Cancelled()).To(BeFalse())
		Expect(r.reports.All()).To(HaveLen(2))
	})

	It("Run returns main's error or panic, and reports only the panic", func() {
		var reports harness.Reports
		handler := async.WithErrorHandler(reports.Add)
		Expect(async.Run(background, fail, handler)).To(BeIdenticalTo(errBoom))
		Expect(reports.All()).To(BeEmpty())
		Expect(async.Run(background, func(context.Context) error { explode(); return nil }, handler)).
			To(BeAssignableToTypeOf(&async.PanicError{}))
		Expect(reports.All()).To(HaveLen(1))
	})

	It("an unread error whose handle is kept is reported once, at close, by the task's name", func() {
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		r := newRig()
		t, f := async.Spawn(r.ctx, fail, async.Named("loader")), async.NewFuture[int](r.ctx)
		r.run(func(ctx context.Context) {
			Expect(f.SetError(errOther)).To(Succeed())
			_, _, _ = async.Wait[async.Waitable](ctx, wait.AllCompleted, t, f)
			Expect(t.IsDone() && !t.Cancelled()).To(BeTrue())
		})
		Expect(r.reports.All()).To(BeEmpty())
		Expect(r.Close()).To(Succeed())
		Expect(r.reports.All()).To(HaveExactElements(And(MatchError(errBoom), MatchError(ContainSubstring("loader"))), MatchError(errOther)))
		Expect(t.Err()).To(BeIdenticalTo(errBoom))
	})

	It("an unread error is reported on the loop when its handle is collected, and not again", func() {
		var reports harness.Reports
		var r *rig
		r = newRig(async.WithErrorHandler(func(err error) {
			async.Rand(r.ctx) // it panics off the loop
			reports.Add(err)
		}))
		r.serve()
		async.Spawn(r.ctx, fail)
		Expect(async.NewFuture[int](r.ctx).SetError(errOther)).To(Succeed())
		Eventually(func() []error { runtime.GC(); return reports.All() }).Should(ConsistOf(MatchError(errBoom), MatchError(errOther)))
		Expect(r.Close()).To(Succeed())
		Expect(reports.All()).To(HaveLen(2))
	})

	DescribeTable("an error that has been read is not reported", func(read func(context.Context, *async.Task[int]) error) {
		harness.Sim(func(ctx context.Context) {
			t := after(ctx, 0, 0, errBoom)
			turns(ctx, 3)
			Expect(read(ctx, t)).To(BeIdenticalTo(errBoom))
		})
	},
		Entry("Await", func(ctx context.Context, t *async.Task[int]) error { return errOf(t.Await(ctx)) }),
		Entry("Result", func(_ context.Context, t *async.Task[int]) error { return errOf(t.Result()) }),
		Entry("Err off the loop", func(_ context.Context, t *async.Task[int]) error { return within(aside(t.Err)) }),
		Entry("Gather", func(ctx context.Context, t *async.Task[int]) error { return errOf(async.Gather(ctx, t)) }),
		Entry("Settled", func(ctx context.Context, t *async.Task[int]) error { rs, _ := gather.Settled(ctx, t); return rs[0].Err }),
		Entry("OnDone", func(ctx context.Context, t *async.Task[int]) (got error) {
			t.OnDone(func(_ int, err error) { got = err })
			turns(ctx, 1)
			return got
		}),
	)

	It("an error that Gather does not return, or that comes after its waiter has left, is reported", func() {
		r := newSimRig()
		r.run(func(ctx context.Context) {
			Expect(errOf(async.Gather(ctx, after(ctx, 0, 0, errBoom), after(ctx, 0, 0, errOther)))).To(MatchError(errBoom))
			Expect(errOf(async.Timeout(ctx, 1, after(ctx, 2, 0, errBoom).Await))).To(MatchError(context.DeadlineExceeded))
			Expect(async.Sleep(ctx, 5)).To(Succeed())
		})
		Expect(r.Close()).To(Succeed())
		Expect(r.reports.All()).To(HaveExactElements(MatchError(errOther), MatchError(errBoom)))
	})

	DescribeTable("a task whose ctx has ended was cancelled only if every leaf of its error says so",
		func(cancelled bool, err error) {
			r := newSimRig()
			ctx, cancel := context.WithCancelCause(r.ctx)
			cancel(errOther)
			t := async.Spawn(ctx, func(context.Context) error { return err })
			Expect(r.Close()).To(Succeed())
			Expect(t.Cancelled()).To(Equal(cancelled))
			if cancelled {
				Expect(r.reports.All()).To(BeEmpty())
			} else {
				Expect(r.reports.All()).To(HaveLen(1))
			}
		},
		Entry("the error", true, context.Canceled),
		Entry("the cause", true, errOther),
		Entry("both, wrapped", true, fmt.Errorf("%w: %w", context.Canceled, fmt.Errorf("because: %w", errOther))),
		Entry("a list that cannot be compared", true, errorList{context.Canceled}),
		Entry("an empty list", false, errorList{}),
		Entry("the error joined with another", false, errors.Join(context.Canceled, errBoom)),
		Entry("that join, wrapped", false, fmt.Errorf("closing: %w", errors.Join(errBoom, context.Canceled))),
		Entry("some other ctx's error", false, context.DeadlineExceeded),
	)

	It("a task whose ctx is live fails with a cancellation that it passes on", func() {
		r := newSimRig()
		passer := async.Spawn(r.ctx, func(ctx context.Context) error { return parked(ended(ctx)) })
		late := async.Spawn(r.ctx, func(ctx context.Context) error { return timeout.Do(ctx, time.Second, parked) })
		Expect(r.RunUntilComplete(after(r.ctx, time.Minute, 0, nil))).To(Succeed())
		Expect(r.Close()).To(Succeed())
		Expect(passer.Cancelled() || late.Cancelled()).To(BeFalse())
		Expect(r.reports.All()).To(HaveExactElements(MatchError(context.Canceled), MatchError(context.DeadlineExceeded)))
	})

	It("the default handler logs, and so does a handler that panics, which harms nothing", func() {
		logged := gbytes.NewBuffer()
		defer log.SetOutput(log.Writer()) // the default slog.Logger writes through package log
		log.SetOutput(logged)
		main := func(ctx context.Context) error { async.Spawn(ctx, fail); return async.Yield(ctx) }
		Expect(async.Run(background, main)).To(Succeed())
		Expect(logged).To(gbytes.Say("boom"))
		Expect(async.Run(background, main, async.WithErrorHandler(func(error) { panic("bad handler") }))).To(Succeed())
		Expect(logged).To(gbytes.Say("boom.*bad handler"))
	})

	It("a task that was refused for want of a loop is logged once its unread handle is collected", func() {
		logged := gbytes.NewBuffer()
		defer log.SetOutput(log.Writer())
		log.SetOutput(logged)
		threadpool.Submit(background, nil, one)
		Eventually(func() *gbytes.Buffer { runtime.GC(); return logged }).Should(gbytes.Say("Submit: ctx has no loop"))
	})

	It("Goexit in a group's body ends the members first, and reports their errors", func() {
		r, j := newRig(), journal{}
		async.Spawn(r.ctx, func(ctx context.Context) error {
			defer j.add("owner")
			return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(func(ctx context.Context) error { _ = parked(ctx); j.add("member"); return errBoom })
				turns(ctx, 1)
				runtime.Goexit()
				return nil
			})
		})
		_ = within(aside(r.RunForever))
		Expect(j).To(HaveExactElements("member", "owner"))
		Expect(r.reports.All()).To(HaveExactElements(MatchError(errBoom)))
	})

	DescribeTable("Goexit closes the loop, and then ends the goroutine that ran it", func(start func(*rig)) {
		r, j := newRig(), journal{}
		async.Spawn(r.ctx, func(ctx context.Context) error {
			defer j.add("cleaned up")
			defer turns(ctx, 3)
			start(r)
			return parked(ctx)
		})
		_ = within(aside(func() error {
			defer func() { j.add(fmt.Sprint("closed: ", r.IsClosed())) }()
			err := r.RunForever()
			j.add("returned")
			return err
		}))
		Expect(j).To(HaveExactElements("cleaned up", "closed: true"))
	},
		Entry("in a task", func(r *rig) { async.Spawn(r.ctx, func(context.Context) error { runtime.Goexit(); return nil }) }),
		Entry("in a callback", func(r *rig) { r.CallSoon(runtime.Goexit) }),
		Entry("in several tasks, some of them while it closes", func(r *rig) {
			for i := range 3 {
				async.Spawn(r.ctx, func(ctx context.Context) error { turns(ctx, i); runtime.Goexit(); return nil })
			}
		}),
	)

	It("Goexit in a job fails that job alone", inReal(func(ctx context.Context) {
		p := threadpool.New(1)
		exits := threadpool.Submit(ctx, p, func(context.Context) (int, error) { runtime.Goexit(); return 0, nil })
		Expect(threadpool.Submit(ctx, p, one).Await(ctx)).To(Equal(1))
		Expect(errOf(exits.Await(ctx))).To(MatchError(ContainSubstring("Goexit")))
	}))
})
