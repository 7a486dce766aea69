package core_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"runtime"
	"runtime/debug"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

//go:noinline
func explode() { panic(ErrBoom) }

// errorList is an error that == cannot compare.
type errorList []error

func (errorList) Error() string     { return "a list" }
func (l errorList) Unwrap() []error { return l }

var _ = Describe("No failure is silent:", func() {
	DescribeTable("a panic goes to the handler at once, and once, with its stack", func(start func(*Rig) async.Waitable) {
		r := NewRig()
		w := start(r)
		if w != nil {
			Expect(r.RunUntilComplete(w)).To(BeAssignableToTypeOf(&async.PanicError{}))
			Expect(w.Cancelled()).To(BeFalse())
		}
		r.Run(func(ctx context.Context) { Turns(ctx, 3) })
		Expect(r.Reports.All()).To(HaveLen(1))
		p, ok := errors.AsType[*async.PanicError](r.Reports.All()[0])
		Expect(ok).To(BeTrue())
		Expect(p.Value).To(BeIdenticalTo(ErrBoom))
		Expect(string(p.Stack)).To(ContainSubstring("core_test.explode"))
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveLen(1))
	},
		Entry("in a task", func(r *Rig) async.Waitable {
			return async.Spawn(r.Ctx, func(ctx context.Context) error { Turns(ctx, 1); explode(); return nil })
		}),
		Entry("in a task that nobody awaits", func(r *Rig) async.Waitable {
			async.Spawn(r.Ctx, func(context.Context) error { explode(); return nil })
			return nil
		}),
		Entry("in a job", func(r *Rig) async.Waitable {
			return threadpool.Submit(r.Ctx, nil, func(context.Context) (int, error) { explode(); return 0, nil })
		}),
		Entry("in a callback", func(r *Rig) async.Waitable { r.CallSoon(explode); return nil }),
		Entry("in a timer", func(r *Rig) async.Waitable { r.CallLater(0, explode); return nil }),
		Entry("in OnDone", func(r *Rig) async.Waitable {
			settledFuture(r.Ctx, 1).OnDone(func(int, error) { explode() })
			return nil
		}),
	)

	It("a panic with nil, or with the ctx's error, is still a failure", func() {
		r := NewRig()
		withNil := async.Spawn(r.Ctx, func(context.Context) error { panic(nil) })
		withErr := async.Spawn(Ended(r.Ctx), func(ctx context.Context) error { panic(ctx.Err()) })
		Expect(r.Close()).To(Succeed())
		Expect(withNil.Cancelled() || withErr.Cancelled()).To(BeFalse())
		Expect(r.Reports.All()).To(HaveLen(2))
	})

	It("Run returns main's error or panic, and reports only the panic", func() {
		var reports Reports
		handler := async.WithErrorHandler(reports.Add)
		Expect(async.Run(background, returnBoom, handler)).To(BeIdenticalTo(ErrBoom))
		Expect(reports.All()).To(BeEmpty())
		Expect(async.Run(background, func(context.Context) error { explode(); return nil }, handler)).
			To(BeAssignableToTypeOf(&async.PanicError{}))
		Expect(reports.All()).To(HaveLen(1))
	})

	It("an unread error whose handle is kept is reported once, at close, by the task's name", func() {
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		r := NewRig()
		t, f := async.Spawn(r.Ctx, returnBoom, async.Named("loader")), async.NewFuture[int](r.Ctx)
		r.Run(func(ctx context.Context) {
			Expect(f.SetError(errOther)).To(Succeed())
			_, _, _ = async.Wait[async.Waitable](ctx, wait.AllCompleted, t, f)
			Expect(t.IsDone() && !t.Cancelled()).To(BeTrue())
		})
		Expect(r.Reports.All()).To(BeEmpty())
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveExactElements(And(MatchError(ErrBoom), MatchError(ContainSubstring("loader"))), MatchError(errOther)))
		Expect(t.Err()).To(BeIdenticalTo(ErrBoom))
	})

	It("an unread error is reported on the loop when its handle is collected, and not again", func() {
		var reports Reports
		var r *Rig
		r = NewRig(async.WithErrorHandler(func(err error) {
			async.Rand(r.Ctx) // it panics off the loop
			reports.Add(err)
		}))
		r.Start()
		async.Spawn(r.Ctx, returnBoom)
		Expect(async.NewFuture[int](r.Ctx).SetError(errOther)).To(Succeed())
		Eventually(func() []error { runtime.GC(); return reports.All() }).Should(ConsistOf(MatchError(ErrBoom), MatchError(errOther)))
		Expect(r.Close()).To(Succeed())
		Expect(reports.All()).To(HaveLen(2))
	})

	DescribeTable("an error that has been read is not reported", func(read func(context.Context, *async.Task[int]) error) {
		Sim(func(ctx context.Context) {
			t := taskAfter(ctx, 0, 0, ErrBoom)
			Turns(ctx, 3)
			Expect(read(ctx, t)).To(BeIdenticalTo(ErrBoom))
		})
	},
		Entry("Await", func(ctx context.Context, t *async.Task[int]) error { return ErrOf(t.Await(ctx)) }),
		Entry("Result", func(_ context.Context, t *async.Task[int]) error { return ErrOf(t.Result()) }),
		Entry("Err off the loop", func(_ context.Context, t *async.Task[int]) error { return MustReceive(OnGoroutine(t.Err)) }),
		Entry("Gather", func(ctx context.Context, t *async.Task[int]) error { return ErrOf(async.Gather(ctx, t)) }),
		Entry("Settled", func(ctx context.Context, t *async.Task[int]) error { rs, _ := gather.Settled(ctx, t); return rs[0].Err }),
		Entry("OnDone", func(ctx context.Context, t *async.Task[int]) (got error) {
			t.OnDone(func(_ int, err error) { got = err })
			Turns(ctx, 1)
			return got
		}),
	)

	It("an error that Gather does not return, or that comes after its waiter has left, is reported", func() {
		r := NewSimRig()
		r.Run(func(ctx context.Context) {
			Expect(ErrOf(async.Gather(ctx, taskAfter(ctx, 0, 0, ErrBoom), taskAfter(ctx, 0, 0, errOther)))).To(MatchError(ErrBoom))
			Expect(ErrOf(async.Timeout(ctx, 1, taskAfter(ctx, 2, 0, ErrBoom).Await))).To(MatchError(context.DeadlineExceeded))
			Expect(async.Sleep(ctx, 5)).To(Succeed())
		})
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveExactElements(MatchError(errOther), MatchError(ErrBoom)))
	})

	DescribeTable("a task whose ctx has ended was cancelled only if every leaf of its error says so",
		func(cancelled bool, err error) {
			r := NewSimRig()
			ctx, cancel := context.WithCancelCause(r.Ctx)
			cancel(errOther)
			t := async.Spawn(ctx, func(context.Context) error { return err })
			Expect(r.Close()).To(Succeed())
			Expect(t.Cancelled()).To(Equal(cancelled))
			if cancelled {
				Expect(r.Reports.All()).To(BeEmpty())
			} else {
				Expect(r.Reports.All()).To(HaveLen(1))
			}
		},
		Entry("the error", true, context.Canceled),
		Entry("the cause", true, errOther),
		Entry("both, wrapped", true, fmt.Errorf("%w: %w", context.Canceled, fmt.Errorf("because: %w", errOther))),
		Entry("a list that cannot be compared", true, errorList{context.Canceled}),
		Entry("an empty list", false, errorList{}),
		Entry("the error joined with another", false, errors.Join(context.Canceled, ErrBoom)),
		Entry("that join, wrapped", false, fmt.Errorf("closing: %w", errors.Join(ErrBoom, context.Canceled))),
		Entry("some other ctx's error", false, context.DeadlineExceeded),
	)

	asyncspec.It("a cancelled task whose error is a nil pointer has failed", func(ctx context.Context) {
		t := async.Spawn(ctx, func(context.Context) error { return (*fs.PathError)(nil) })
		t.Cancel()
		_, _ = t.Await(ctx)
		Expect(t.Cancelled()).To(BeFalse())
	})

	It("a task whose ctx is live fails with a cancellation that it passes on", func() {
		r := NewSimRig()
		passer := async.Spawn(r.Ctx, func(ctx context.Context) error { return Forever(Ended(ctx)) })
		late := async.Spawn(r.Ctx, func(ctx context.Context) error { return timeout.Do(ctx, time.Second, Forever) })
		Expect(r.RunUntilComplete(taskAfter(r.Ctx, time.Minute, 0, nil))).To(Succeed())
		Expect(r.Close()).To(Succeed())
		Expect(passer.Cancelled() || late.Cancelled()).To(BeFalse())
		Expect(r.Reports.All()).To(HaveExactElements(MatchError(context.Canceled), MatchError(context.DeadlineExceeded)))
	})

	It("the default handler logs, and so does a handler that panics, which harms nothing", func() {
		logged := gbytes.NewBuffer()
		defer log.SetOutput(log.Writer()) // the default slog.Logger writes through package log
		log.SetOutput(logged)
		main := func(ctx context.Context) error { async.Spawn(ctx, returnBoom); return async.Yield(ctx) }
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
		r, j := NewRig(), journal{}
		async.Spawn(r.Ctx, func(ctx context.Context) error {
			defer j.add("owner")
			return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				g.Spawn(func(ctx context.Context) error { _ = Forever(ctx); j.add("member"); return ErrBoom })
				Turns(ctx, 1)
				runtime.Goexit()
				return nil
			})
		})
		_ = MustReceive(OnGoroutine(r.RunForever))
		Expect(j).To(HaveExactElements("member", "owner"))
		Expect(r.Reports.All()).To(HaveExactElements(MatchError(ErrBoom)))
	})

	DescribeTable("Goexit closes the loop, and then ends the goroutine that ran it", func(start func(*Rig)) {
		r, j := NewRig(), journal{}
		async.Spawn(r.Ctx, func(ctx context.Context) error {
			defer j.add("cleaned up")
			defer Turns(ctx, 3)
			start(r)
			return Forever(ctx)
		})
		_ = MustReceive(OnGoroutine(func() error {
			defer func() { j.add(fmt.Sprint("closed: ", r.IsClosed())) }()
			err := r.RunForever()
			j.add("returned")
			return err
		}))
		Expect(j).To(HaveExactElements("cleaned up", "closed: true"))
	},
		Entry("in a task", func(r *Rig) { async.Spawn(r.Ctx, func(context.Context) error { runtime.Goexit(); return nil }) }),
		Entry("in a callback", func(r *Rig) { r.CallSoon(runtime.Goexit) }),
		Entry("in several tasks, some of them while it closes", func(r *Rig) {
			for i := range 3 {
				async.Spawn(r.Ctx, func(ctx context.Context) error { Turns(ctx, i); runtime.Goexit(); return nil })
			}
		}),
	)

	It("Goexit closes the loop even if a deferred call panics", func() {
		l, err := async.NewLoop(async.WithErrorHandler(func(error) {}))
		Expect(err).NotTo(HaveOccurred())
		ctx := l.Bind(context.Background())
		sleeper := async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })
		async.Spawn(ctx, func(context.Context) error {
			defer panic("in clean-up")
			runtime.Goexit()
			return nil
		})
		go func() { _ = l.RunForever() }()
		Eventually(l.IsClosed).Should(BeTrue())
		Expect(sleeper.Cancelled()).To(BeTrue())
	})

	asyncspec.It("Goexit in a job fails that job alone", func(ctx context.Context) {
		p := threadpool.New(1)
		exits := threadpool.Submit(ctx, p, func(context.Context) (int, error) { runtime.Goexit(); return 0, nil })
		Expect(threadpool.Submit(ctx, p, one).Await(ctx)).To(Equal(1))
		Expect(ErrOf(exits.Await(ctx))).To(MatchError(ContainSubstring("Goexit")))
	}, asyncspec.Real())
})
