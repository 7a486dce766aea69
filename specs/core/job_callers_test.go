package core_test

import (
	"context"
	"runtime"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

type (
	// offloader is a call that runs a job and waits for it.
	offloader = func(context.Context, func(context.Context) (int, error)) (int, error)
	// jobCaller calls fn somewhere, with a ctx of the same loop as ctx that never ends, and returns when fn has.
	jobCaller = func(ctx context.Context, fn func(context.Context))
)

func fromTask(ctx context.Context, fn func(context.Context)) {
	_ = AwaitErr(context.Background(), async.Spawn(ctx, func(ctx context.Context) error {
		fn(context.WithoutCancel(ctx))
		return nil
	}))
}

func fromGoroutine(ctx context.Context, fn func(context.Context)) { fn(ctx) }

func fromAnotherLoop(ctx context.Context, fn func(context.Context)) {
	Real(func(context.Context) { fn(ctx) })
}

// jobOutcome is what an offloader has returned.
type jobOutcome struct {
	value int
	err   error
}

var _ = DescribeTableSubtree("A job that its caller waits for", func(offload offloader, abandons bool) {
	start := func(ctx context.Context, from jobCaller, fn func(context.Context) (int, error)) <-chan jobOutcome {
		return OnGoroutine(func() (out jobOutcome) {
			from(ctx, func(ctx context.Context) { out.value, out.err = offload(ctx, fn) })
			return out
		})
	}
	seven := func(context.Context) (int, error) { return 7, ErrBoom }

	DescribeTableSubtree("from", func(from jobCaller, closedErr error) {
		It("gives the caller its value and its error", func() {
			_, ctx := NewRunningLoop()
			Expect(MustReceive(start(ctx, from, seven))).To(Equal(jobOutcome{7, ErrBoom}))
		})

		It("gives the caller its panic, which is reported once", func() {
			r := NewRig()
			r.Start()
			out := MustReceive(start(r.Ctx, from, func(context.Context) (int, error) { panic(ErrBoom) }))
			Expect(out.err).To(MatchError(ErrBoom))
			Expect(r.Close()).To(Succeed())
			Expect(r.Reports.All()).To(ConsistOf(MatchError(ErrBoom)))
		})

		It("ends although it panics in the middle of a runtime.Goexit", func() {
			r := NewRig()
			r.Start()
			out := MustReceive(start(r.Ctx, from, func(context.Context) (int, error) {
				defer panic(ErrBoom)
				runtime.Goexit()
				return 0, nil
			}))
			Expect(out.err).To(MatchError(ErrBoom))
		})

		It("is cancelled as soon as the loop begins to close", func() {
			loop, ctx := NewRunningLoop()
			begun, cancelled := make(chan struct{}), make(chan struct{})
			outcome := start(ctx, from, func(ctx context.Context) (int, error) {
				close(begun)
				<-ctx.Done()
				close(cancelled)
				return seven(ctx)
			})
			MustReceive(begun)
			async.Spawn(ctx, func(ctx context.Context) error { return ErrOf2(async.Recv(context.WithoutCancel(ctx), cancelled)) })
			Expect(MustReceive(OnGoroutine(loop.Close))).To(Succeed())
			out := MustReceive(outcome)
			if abandons {
				Expect(out.value).To(BeZero())
				Expect(out.err).To(MatchError(closedErr))
			} else {
				Expect(out).To(Equal(jobOutcome{7, ErrBoom}))
			}
		})
	},
		Entry("a task", fromTask, context.Canceled),
		Entry("a goroutine", fromGoroutine, async.ErrClosed),
		Entry("a task of another loop", fromAnotherLoop, async.ErrClosed),
	)

	DescribeTableSubtree("from off the loop, by", func(from jobCaller) {
		It("runs on a loop that is not running", func() {
			_, ctx := NewLoop()
			Expect(MustReceive(start(ctx, from, seven))).To(Equal(jobOutcome{7, ErrBoom}))
		})

		It("lets the caller go when closing stops waiting for it", func() {
			r := NewRig(async.WithShutdownTimeout(time.Millisecond))
			r.Start()
			begun, release := make(chan struct{}), make(chan struct{})
			defer close(release)
			outcome := start(r.Ctx, from, func(context.Context) (int, error) {
				close(begun)
				<-release
				return 7, nil
			})
			MustReceive(begun)
			if err := r.Close(); abandons {
				Expect(err).To(Succeed())
			} else {
				Expect(err).To(MatchError(async.ErrShutdownTimeout))
			}
			out := MustReceive(outcome)
			Expect(out.value).To(BeZero())
			Expect(out.err).To(MatchError(async.ErrClosed))
		})
	},
		Entry("a goroutine", fromGoroutine),
		Entry("a task of another loop", fromAnotherLoop),
	)

	DescribeTable("can close a loop whose Call it works for, under a ctx that is", func(detach func(context.Context) context.Context) {
		caller, _ := NewRunningLoop()
		middle, _ := NewRunningLoop()
		Expect(MustReceive(OnGoroutine(func() error {
			return ErrOf(async.Call(context.Background(), caller, func(ctx context.Context) (int, error) {
				return async.Call(ctx, middle, func(ctx context.Context) (int, error) {
					return offload(detach(ctx), func(context.Context) (int, error) { return 0, caller.Close() })
				})
			}))
		}))).To(Succeed())
		Eventually(caller.IsClosed).Should(BeTrue())
	},
		Entry("new", func(ctx context.Context) context.Context { return async.RunningLoop(ctx).Bind(context.Background()) }),
		Entry("detached", context.WithoutCancel),
	)

	It("is cancelled by the crash of its host, which a job that waits for it does not take for a closed loop", func() {
		var outcomes []error
		asynctest.Explore(SuiteT(), 50, func(ctx context.Context) error {
			host := simnet.NewHost(ctx, "host")
			t := host.Spawn(func(ctx context.Context) error {
				return async.DoInGoroutine(ctx, func(ctx context.Context) error {
					err := ErrOf(offload(context.WithoutCancel(ctx), func(ctx context.Context) (int, error) {
						return 0, async.Sleep(ctx, time.Hour)
					}))
					outcomes = append(outcomes, err)
					return nil
				})
			})
			Pause(ctx, time.Second)
			host.Crash()
			_ = AwaitErr(ctx, t)
			return nil
		}, asynctest.MaxDelay(time.Second))
		// A call that a delay puts off until after the crash runs to its end.
		Expect(outcomes).To(HaveEach(Or(BeNil(), MatchError(context.Canceled))))
		Expect(outcomes).To(ContainElement(MatchError(context.Canceled)))
	})
},
	Entry("in ToThread", async.ToThread[int], false),
	Entry("in ToGoroutine", async.ToGoroutine[int], false),
	Entry("in Abandonable", threadpool.Abandonable[int], true),
)

// A job holds the virtual clock unless the seed delays it, and then it counts as running. Either way it is too late to cancel it once
// time has passed.
var _ = It("A simulated job that has been accepted runs, although its caller on another loop is cancelled a moment later", func() {
	asynctest.Explore(SuiteT(), 200, func(ctx context.Context) error {
		home, other := async.RunningLoop(ctx), Must(async.Start(ctx))
		tasks := func() int { return inspect.Counters(home).Tasks }
		before := tasks()
		call := async.Go(other.Bind(ctx), func(ctx context.Context) (int, error) {
			return async.ToThread(home.Bind(ctx), func(context.Context) (int, error) { return 7, nil })
		})
		for tasks() == before && !call.IsDone() {
			Pause(ctx, time.Millisecond)
		}
		Pause(ctx, time.Millisecond)
		call.Cancel()
		Expect(call.Await(ctx)).To(Equal(7))
		return nil
	}, asynctest.MaxDelay(time.Second), asynctest.CheckReplay())
})
