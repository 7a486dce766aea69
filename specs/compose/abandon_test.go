package compose_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/wait"
)

// stubborn is a call that ignores its ctx, and goes on to then only once it is released.
type stubborn struct {
	begun, release chan struct{}
	then           func(context.Context) (int, error)
}

func newStubborn(then func(context.Context) (int, error)) stubborn {
	return stubborn{make(chan struct{}), make(chan struct{}), then}
}

func (s stubborn) call(ctx context.Context) (int, error) {
	return threadpool.Abandonable(ctx, func(ctx context.Context) (int, error) {
		close(s.begun)
		<-s.release
		return s.then(ctx)
	})
}

var _ = Describe("Abandonable", func() {
	fails := func(context.Context) (int, error) { return 7, ErrBoom }

	It("returns the value and the error of a call that finishes, to a task and to a goroutine", func() {
		_, ctx := NewRunningLoop()
		call := func(ctx context.Context) {
			v, err := threadpool.Abandonable(ctx, fails)
			Expect(v).To(Equal(7))
			Expect(err).To(BeIdenticalTo(ErrBoom))
		}
		call(ctx)
		Real(call)
		EverySeed(call)
	})

	It("returns when ctx ends, lets the loop close, and drops the error that comes later", func() {
		r, s := NewRig(), newStubborn(fails)
		r.Start()
		cancelled, detached := async.Go(r.Ctx, s.call), newStubborn(fails)
		async.Go(r.Ctx, func(ctx context.Context) (int, error) {
			_, _ = detached.call(context.WithoutCancel(ctx))
			return 0, nil
		})
		MustReceive(s.begun)
		MustReceive(detached.begun)
		cancelled.Cancel()
		Expect(AwaitErr(r.Ctx, cancelled)).To(MatchError(context.Canceled))
		close(s.release)
		Expect(r.Close()).To(Succeed())
		close(detached.release)
		Consistently(r.Reports.All).Should(BeEmpty())
	})

	DescribeTable("reports a later panic once, with the caller's values", func(closeFirst bool) {
		r, s := NewRig(), newStubborn(panics)
		r.Start()
		t := async.Go(withID(r.Ctx, "r1"), s.call)
		MustReceive(s.begun)
		t.Cancel()
		Expect(AwaitErr(r.Ctx, t)).To(MatchError(context.Canceled))
		if closeFirst {
			Expect(r.Close()).To(Succeed())
		}
		close(s.release)
		Eventually(r.Reports.All).ShouldNot(BeEmpty())
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(ConsistOf(MatchError(ErrBoom)))
		Expect(idIn(async.ErrorContext(r.Reports.All()[0]))).To(Equal("r1"))
	}, Entry("while the loop runs", false), Entry("after it has closed", true))

	It("lets a goroutine leave while the loop is held up", func() {
		_, ctx := NewRunningLoop()
		s := newStubborn(fails)
		defer close(s.release)
		callCtx, cancel := context.WithCancel(ctx)
		result := OnGoroutine(func() error { return ErrOf(s.call(callCtx)) })
		MustReceive(s.begun)
		HoldLoop(ctx)
		cancel()
		Expect(MustReceive(result)).To(MatchError(context.Canceled))
	})

	It("has a value or ctx's error, whenever ctx ends", func() {
		cancelledAtAnyMoment(func(ctx context.Context) {
			Pause(ctx, seconds(ctx, 4))
			v, err := threadpool.Abandonable(ctx, func(context.Context) (int, error) { return 7, nil })
			if err == nil {
				Expect(v).To(Equal(7))
			} else {
				Expect(v).To(BeZero())
				Expect(err).To(BeIdenticalTo(ctx.Err()))
			}
		})
	})

	It("lets a hedge return with its winner, in a simulation that ends before the loser does", func() {
		asynctest.Explore(SuiteT(), 20, func(ctx context.Context) error {
			elapsed := Stopwatch(ctx)
			Expect(wait.Hedge(ctx, time.Second, 2, func(ctx context.Context, attempt int) (int, error) {
				return threadpool.Abandonable(ctx, func(context.Context) (int, error) {
					time.Sleep([]time.Duration{time.Hour, time.Second}[attempt])
					return attempt, nil
				})
			})).To(Equal(1))
			Expect(elapsed()).To(BeNumerically("<", time.Minute))
			return nil
		}, asynctest.Goroutines(SuiteT()), asynctest.MaxDelay(time.Second))
	})

	It("fails a simulation in which virtual time uses up a deadline of the real clock", func() {
		run := RecordRun(func(ctx context.Context) error {
			limited, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return ErrOf(threadpool.Abandonable(limited, func(context.Context) (int, error) { return 7, async.Sleep(ctx, time.Hour) }))
		})
		Expect(run.Fatal).To(ContainSubstring("use async.Timeout"))
	})

	asyncspec.It("runs nothing under a ctx that has ended, and names itself in the error of a mistake", func(ctx context.Context) {
		Expect(ErrOf(threadpool.Abandonable(Ended(ctx), panics))).To(MatchError(context.Canceled))
		Expect(ErrOf(threadpool.Abandonable[int](ctx, nil))).To(Explain("threadpool.Abandonable"))
		Expect(ErrOf(threadpool.Abandonable(context.Background(), panics))).To(Explain("threadpool.Abandonable", async.ErrNoLoop))
	})
})
