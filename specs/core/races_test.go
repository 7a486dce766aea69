package core_test

import (
	"context"
	"errors"
	"runtime"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// These repeat a race until each order has had its chance.
var _ = Describe("A cancellation that races with another goroutine", func() {
	It("is safe beside tasks that are refused on the same ctx", func() {
		r := NewRig(async.WithShutdownTimeout(time.Hour)) // All rounds run during Close, which is slow under an emulator.
		parents, finished := make(chan context.Context), async.NewFuture[int](r.Ctx)
		async.Spawn(r.Ctx, func(ctx context.Context) error {
			_ = Forever(ctx) // from here on the loop is closing
			for range 300 {
				_ = timeout.Do(context.WithoutCancel(ctx), time.Hour, func(ctx context.Context) error {
					parents <- ctx
					time.Sleep(20 * time.Microsecond)
					return nil
				})
			}
			close(parents)
			return ErrOf(finished.Await(background))
		})
		closed := OnGoroutine(r.Close)
		for parent := range parents {
			for last := false; !last; {
				last = parent.Err() != nil
				Expect(errors.Is(async.Spawn(parent, Noop).Err(), async.ErrClosed)).To(BeTrue())
			}
		}
		Expect(finished.SetResult(1)).To(Succeed())
		Expect(MustReceive(closed)).To(Succeed())
	})

	asyncspec.It("gives all that is under a Timeout one error if it comes just at the deadline", func(ctx context.Context) {
		for round := range 10 {
			outer, cancel := context.WithCancel(ctx)
			var tasks []*async.Task[struct{}]
			var want error
			_ = timeout.Do(outer, 20*time.Millisecond, func(ctx context.Context) error {
				for range 5000 { // so that cancelling them takes a while
					tasks = append(tasks, async.Spawn(ctx, func(ctx context.Context) error { return ctx.Err() }))
				}
				for deadline, _ := ctx.Deadline(); time.Until(deadline) > time.Duration(round)*20*time.Microsecond; {
				}
				cancel()
				want = ctx.Err()
				return want
			})
			cancel()
			Expect(AwaitErr(ctx, tasks[len(tasks)-1])).To(MatchError(want))
			Expect(gather.Settled(ctx, tasks...)).To(HaveLen(len(tasks)))
		}
	}, asyncspec.Real())

	It("by Close does not report the error that RunUntilComplete returns", func() {
		for range 1000 {
			r := NewRig()
			var closed <-chan error
			t := async.Spawn(r.Ctx, func(context.Context) error {
				closed = OnGoroutine(r.Close)
				return ErrBoom
			})
			Expect(r.RunUntilComplete(t)).To(MatchError(ErrBoom))
			Expect(MustReceive(closed)).To(Succeed())
			Expect(r.Reports.All()).To(BeEmpty())
		}
	})

	It("finds a future's result if it comes too late", func() {
		r := NewRig()
		for round := range 100 {
			f := async.NewFuture[[1 << 20]byte](r.Ctx) // slow to write
			set := OnGoroutine(func() error { return f.SetResult([1 << 20]byte{}) })
			for start := time.Now(); time.Since(start) < time.Duration(round)*20*time.Microsecond && !f.IsDone(); {
			}
			f.Cancel()
			Expect(f.IsDone()).To(BeTrue())
			Expect(MustReceive(set) != nil).To(Equal(f.Cancelled()))
		}
	})

	It("reaches the tasks of a stopped simulation before Close moves its clock", func() {
		for round := range 300 {
			l, err := async.NewLoop(async.WithLoop(sim.New()), async.WithStallLimit(0))
			Expect(err).NotTo(HaveOccurred())
			ctx := l.Bind(background)
			std, cancel := context.WithCancel(ctx)
			for range 20 {
				async.Spawn(ctx, func(context.Context) error { return Forever(std) })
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

	It("reaches its task before Close moves a simulated clock, however slow the goroutine", func() {
		r := NewSimRig()
		slow := &slowStopContext{r.Ctx, make(chan struct{}), make(chan struct{})}
		t := async.Spawn(slow, Forever)
		Expect(r.RunOnce()).To(Succeed())
		cancelled := OnGoroutine(t.Cancel)
		MustReceive(slow.lettingGo)
		Expect(r.Close()).To(Succeed())
		Expect(MustReceive(cancelled)).To(BeTrue())
		Expect(elapsed(r.Ctx)).To(BeZero())
	})
})

// slowStopContext holds up a Cancel of the last task under it, once that task's ctx has ended.
type slowStopContext struct {
	context.Context
	done, lettingGo chan struct{}
}

func (c *slowStopContext) Done() <-chan struct{} { return c.done }

func (c *slowStopContext) AfterFunc(func()) (stop func() bool) {
	return func() bool {
		close(c.lettingGo)
		time.Sleep(20 * time.Millisecond)
		return true
	}
}
