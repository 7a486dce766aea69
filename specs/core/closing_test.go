package core_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/wait"
)

// watchedContext tells when a call has got as far as waiting for it.
type watchedContext struct {
	context.Context
	asked chan struct{}
}

func (c *watchedContext) Done() <-chan struct{} {
	select {
	case c.asked <- struct{}{}:
	default:
	}
	return c.Context.Done()
}

var _ = Describe("Closing a loop", func() {
	It("ends a parked task, an unstarted one, and one that a clean-up starts", func() {
		r, j := NewSimRig(), journal{}
		record := func(name string) func(context.Context) error {
			return func(ctx context.Context) error {
				expectEnded(ctx, context.Canceled, async.ErrClosed)
				j.add(name)
				return ctx.Err()
			}
		}
		async.Spawn(r.Ctx, func(ctx context.Context) error {
			_ = Forever(ctx)
			async.Spawn(context.WithoutCancel(ctx), record("started by clean-up"))
			return record("parked")(ctx)
		})
		Expect(r.RunOnce()).To(Succeed())
		async.Spawn(r.Ctx, record("unstarted"))
		Expect(r.Close()).To(Succeed())
		Expect(j).To(ConsistOf("parked", "unstarted", "started by clean-up"))
		Expect(r.Reports.All()).To(BeEmpty())
		Expect(r.IsClosed()).To(BeTrue())
		Expect(r.IsRunning()).To(BeFalse())
	})

	It("runs the tasks and ready callbacks of a loop that never ran, and drops its timers", func() {
		r, j := NewRig(), journal{}
		async.Spawn(r.Ctx, j.task("task"))
		soon, later := r.CallSoon(j.callback("soon")), r.CallLater(time.Hour, j.callback("later"))
		Expect(r.Close()).To(Succeed())
		Expect(j).To(HaveExactElements("task", "soon"))
		Expect(soon.Err()).To(Succeed())
		Expect(later.Err()).To(MatchError(async.ErrClosed))
		Expect(later.Cancel()).To(BeFalse())
	})

	It("happens when Run's main returns, waits for shielded clean-up, and leaves no coroutine", func() {
		before := Goroutines()
		var t *async.Task[time.Duration]
		Sim(func(ctx context.Context) {
			for range 20 {
				parkedTask(ctx)
			}
			t = async.Go(ctx, func(ctx context.Context) (time.Duration, error) {
				_ = Forever(ctx)
				err := async.Shield(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Second) })
				return elapsed(ctx), err
			})
		})
		Expect(t.Result()).To(Equal(time.Second))
		Expect(Goroutines()).To(BeNumerically("<=", before))
	})

	It("cancels a running job and waits for it, and never runs a queued one", func() {
		r, started := NewRig(async.WithThreadPool(threadpool.New(1))), make(chan struct{})
		dropped := make(chan struct{})
		running := threadpool.Submit(r.Ctx, nil, func(ctx context.Context) (int, error) {
			close(started)
			<-ctx.Done()
			<-dropped
			time.Sleep(5 * time.Millisecond)
			return 7, nil
		})
		queued := threadpool.Submit(r.Ctx, nil, one)
		queued.OnDone(func(int, error) { close(dropped) })
		MustReceive(started)
		Expect(r.Close()).To(Succeed())
		Expect(running.Result()).To(Equal(7))
		Expect(queued.Cancelled()).To(BeTrue())
	})

	It("cuts an endless chain of callbacks short, and still reports the unread errors", func() {
		r := NewSimRig()
		Expect(async.NewFuture[int](r.Ctx).SetError(ErrBoom)).To(Succeed())
		pending := async.NewFuture[int](r.Ctx)
		var again func(int, error)
		again = func(int, error) { pending.OnDone(again) }
		pending.OnDone(again)
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveExactElements(MatchError(ErrBoom)))
	})

	It("refuses work from outside meanwhile, and afterwards", func() {
		r := NewRig()
		refused := func() error {
			Expect(r.CallSoon(explode).Err()).To(MatchError(async.ErrClosed))
			Expect(r.CallLater(0, explode).Err()).To(MatchError(async.ErrClosed))
			Expect(threadpool.Submit(r.Ctx, nil, one).Err()).To(MatchError(async.ErrClosed))
			return async.Go(r.Ctx, one).Err()
		}
		t := async.Go(r.Ctx, func(context.Context) (error, error) { return MustReceive(OnGoroutine(refused)), nil })
		Expect(r.Close()).To(Succeed())
		Expect(t.Result()).To(Explain("Go", async.ErrClosed))
		Expect(refused()).To(Explain("Go", async.ErrClosed))
		Expect(async.NewFuture[int](r.Ctx).Err()).To(MatchError(async.ErrClosed))
		Expect(r.Reports.All()).To(BeEmpty())
	})

	It("lets clean-up set a future, and fails the rest with ErrClosed, unreported", func() {
		r := NewRig()
		set, plain, watched, called := async.NewFuture[int](r.Ctx), async.NewFuture[int](r.Ctx), async.NewFuture[int](r.Ctx), async.NewFuture[int](r.Ctx)
		async.Spawn(r.Ctx, func(ctx context.Context) error { _ = Forever(ctx); return set.SetResult(1) })
		done := watched.Done()
		var told []error
		called.OnDone(func(_ int, err error) { told = append(told, err) })
		Expect(r.Close()).To(Succeed())
		Expect(done).To(BeClosed())
		Expect(set.Result()).To(Equal(1))
		Expect(ErrOf(plain.Await(background))).To(MatchError(async.ErrClosed))
		Expect(plain.SetResult(1)).NotTo(Succeed())
		plain.OnDone(func(_ int, err error) { told = append(told, err) })
		Expect(told).To(HaveExactElements(MatchError(async.ErrClosed), MatchError(async.ErrClosed)))
		Expect(r.Reports.All()).To(BeEmpty())
	})

	for name, build := range map[string]func(...async.Option) *Rig{"real": NewRig, "simulated": NewSimRig} {
		It("fails the waits of other goroutines on a "+name+" loop with ErrClosed", func() {
			r := build()
			results := []<-chan error{
				OnGoroutine(func() error { return async.Sleep(r.Ctx, time.Hour) }),
				OnGoroutine(func() error { return async.Send(r.Ctx, make(chan int), 1) }),
				OnGoroutine(func() error { return ErrOf(async.NewFuture[int](r.Ctx).Await(background)) }),
				OnGoroutine(func() error { return ErrOf(async.Gather(background, async.NewFuture[int](r.Ctx))) }),
				OnGoroutine(func() error {
					return async.Run(background, func(ctx context.Context) error { return ErrOf(async.NewFuture[int](r.Ctx).Await(ctx)) })
				}),
			}
			time.Sleep(2 * time.Millisecond) // they fail either way, but most are waiting by now
			Expect(r.Close()).To(Succeed())
			for _, result := range results {
				Expect(MustReceive(result)).To(MatchError(async.ErrClosed))
			}
		})
	}

	DescribeTable("does not report an error that another goroutine is waiting to be given", func(await func(*async.Task[struct{}], context.Context) error) {
		for range 20 {
			r := NewSimRig()
			t := async.Spawn(r.Ctx, func(ctx context.Context) error { _ = Forever(ctx); return ErrBoom })
			waiting := &watchedContext{background, make(chan struct{}, 1)}
			result := OnGoroutine(func() error { return await(t, waiting) })
			MustReceive(waiting.asked)
			Expect(r.Close()).To(Succeed())
			Expect(MustReceive(result)).To(MatchError(ErrBoom))
			Expect(r.Reports.All()).To(BeEmpty())
		}
	},
		Entry("by Await", func(t *async.Task[struct{}], ctx context.Context) error { return AwaitErr(ctx, t) }),
		Entry("by Gather", func(t *async.Task[struct{}], ctx context.Context) error { return ErrOf(async.Gather(ctx, t)) }),
		Entry("by Settled", func(t *async.Task[struct{}], ctx context.Context) error {
			results, _ := gather.Settled(ctx, t)
			return results[0].Err
		}),
	)

	It("does not report an error that a task of another loop awaits", func() {
		var reports Reports
		l, err := async.NewLoop(async.WithErrorHandler(reports.Add))
		Expect(err).NotTo(HaveOccurred())
		failure := errors.New("clean-up failed")
		t := async.Spawn(l.Bind(context.Background()), func(context.Context) error { return failure })
		Real(func(ctx context.Context) {
			watcher := async.Go(ctx, t.Await)
			Expect(async.Yield(ctx)).To(Succeed())
			Expect(watcher.State()).To(Equal(task.Suspended))
			closed := make(chan error)
			go func() { closed <- l.Close() }()
			Expect(<-closed).To(Succeed()) // holds this loop, so the watcher cannot read the error in time
			Expect(ErrOf(watcher.Await(ctx))).To(MatchError(failure))
		})
		Expect(reports.All()).To(BeEmpty())
	})

	It("reports an error that a refused RunUntilComplete did not return", func() {
		r := NewRig()
		r.Start()
		for range 200 {
			f := async.NewFuture[int](r.Ctx)
			Expect(f.SetError(ErrBoom)).To(Succeed())
			r.CallSoon(func() { Expect(r.RunUntilComplete(f)).To(MatchError(async.ErrRunning)) })
			Expect(r.RunUntilComplete(f)).To(MatchError(async.ErrRunning))
		}
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(HaveLen(200))
	})

	It("cancels the members of a shielded group, which then does not claim success", func() {
		r := NewSimRig()
		t := async.Spawn(r.Ctx, func(ctx context.Context) error {
			return async.WithGroup(context.WithoutCancel(ctx), func(_ context.Context, g *async.Group) error {
				g.Spawn(Forever)
				return nil
			})
		})
		Expect(r.RunOnce()).To(Succeed())
		Expect(r.Close()).To(Succeed())
		Expect(t.Err()).To(Explain("WithGroup", async.ErrClosed))
	})

	It("from many goroutines at once returns to each only when it is done", func() {
		r := NewRig()
		t := async.Spawn(r.Ctx, func(ctx context.Context) error {
			_ = Forever(ctx)
			return async.Sleep(background, 2*time.Millisecond)
		})
		served := r.Start()
		var closers []<-chan bool
		for range 4 {
			closers = append(closers, OnGoroutine(func() bool { return r.Close() == nil && t.IsDone() && r.IsClosed() }))
		}
		for _, closed := range closers {
			Expect(MustReceive(closed)).To(BeTrue())
		}
		Expect(MustReceive(served)).To(Succeed())
	})

	It("runs exactly what it accepted, and loses no error, when goroutines race with it", func() {
		for round := range 60 {
			r := NewRig()
			var accepted, ran, failures, told, listeners atomic.Int64
			var wg sync.WaitGroup
			if round%3 != 0 {
				r.Start()
			}
			for range 3 {
				wg.Go(func() {
					for i := 0; i < 50 && !r.IsClosed(); i++ {
						if r.CallSoon(func() { ran.Add(1) }).Err() == nil {
							accepted.Add(1)
						}
						if !errors.Is(async.Spawn(r.Ctx, func(context.Context) error { ran.Add(1); return nil }).Err(), async.ErrClosed) {
							accepted.Add(1)
						}
						if async.NewFuture[int](r.Ctx).SetError(ErrBoom) == nil {
							failures.Add(1)
						}
						listeners.Add(1)
						async.NewFuture[int](r.Ctx).OnDone(func(int, error) { told.Add(1) })
						runtime.Gosched()
					}
				})
			}
			for listeners.Load() < int64(round) {
				runtime.Gosched()
			}
			Expect(r.Close()).To(Succeed())
			wg.Wait()
			Expect(ran.Load()).To(Equal(accepted.Load()))
			Expect(r.Reports.All()).To(HaveLen(int(failures.Load())))
			Expect(told.Load()).To(Equal(listeners.Load()))
		}
	})

	Describe("past the shutdown limit", Label(Abandons), func() {
		It("gives up after 30 s, and names what it leaves behind", func() {
			r := NewSimRig()
			t := async.Spawn(r.Ctx, func(ctx context.Context) error { return async.Shield(ctx, Forever) }, async.Named("stubborn"))
			async.Spawn(r.Ctx, Forever, async.Named("obedient"))
			Expect(r.Close()).To(And(MatchError(async.ErrShutdownTimeout), MatchError(ContainSubstring("stubborn")),
				Not(MatchError(ContainSubstring("obedient")))))
			Expect(elapsed(r.Ctx)).To(Equal(30 * time.Second))
			Expect(t.Err()).To(MatchError(async.ErrClosed))
			Expect(r.IsClosed()).To(BeTrue())
		})

		for name, build := range map[string]func(...async.Option) *Rig{"real": NewRig, "simulated": NewSimRig} {
			It("gives up on a task of a "+name+" loop that keeps yielding", func() {
				r := build(async.WithShutdownTimeout(5 * time.Millisecond))
				async.Spawn(r.Ctx, func(ctx context.Context) error {
					for {
						Turns(ctx, 1)
					}
				})
				Expect(MustReceive(OnGoroutine(r.Close))).To(MatchError(async.ErrShutdownTimeout))
			})
		}

		It("still reports the failure of a job that it gave up on", func() {
			r := NewRig(async.WithShutdownTimeout(time.Millisecond))
			started, release := make(chan struct{}), make(chan struct{})
			threadpool.Submit(r.Ctx, nil, func(context.Context) (int, error) { close(started); <-release; return 0, ErrBoom })
			MustReceive(started)
			Expect(r.Close()).To(MatchError(async.ErrShutdownTimeout))
			close(release)
			Eventually(r.Reports.All).Should(HaveExactElements(MatchError(ErrBoom)))
		})

		stubborn := func(ctx context.Context) (int, error) { return 0, async.Shield(ctx, Forever) }
		failing := func(context.Context) (int, error) { return 0, ErrBoom }
		DescribeTable("reports the error that an owner which it gave up on was to return", func(owner func(context.Context) error) {
			r := NewSimRig()
			async.Spawn(r.Ctx, owner)
			r.Run(func(ctx context.Context) { Turns(ctx, 5) })
			Expect(r.Close()).To(MatchError(async.ErrShutdownTimeout))
			Expect(r.Reports.All()).To(HaveExactElements(MatchError(ErrBoom)))
		},
			Entry("a member's", func(ctx context.Context) error { return ErrOf(gather.All(ctx, stubborn, failing)) }),
			Entry("the winner's of Race", func(ctx context.Context) error { return ErrOf(wait.Race(ctx, stubborn, failing)) }),
			Entry("a failure in FirstSuccess", func(ctx context.Context) error { return ErrOf(wait.FirstSuccess(ctx, stubborn, failing)) }),
			Entry("the body's", func(ctx context.Context) error {
				return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
					g.Spawn(func(ctx context.Context) error { return ErrOf(stubborn(ctx)) })
					return ErrBoom
				})
			}),
		)

		It("tells the handler if the Close came from a callback, which could not wait for the error", func() {
			r := NewSimRig()
			async.Spawn(r.Ctx, func(ctx context.Context) error { return async.Shield(ctx, Forever) })
			r.CallSoon(func() { Expect(r.Close()).To(Succeed()) })
			Expect(r.RunForever()).To(Succeed())
			Expect(r.Reports.All()).To(HaveExactElements(MatchError(async.ErrShutdownTimeout)))
		})

		It("gives up on an endless chain of tasks, and never starts the last", func() {
			r := NewSimRig(async.WithShutdownTimeout(5 * time.Millisecond))
			var last *async.Task[struct{}]
			var link func(context.Context) error
			link = func(ctx context.Context) error {
				Expect(last.IsDone()).To(BeFalse())
				last = async.Spawn(ctx, link, async.Named("link"))
				return ctx.Err()
			}
			last = async.Spawn(r.Ctx, link)
			async.NewFuture[int](r.Ctx).OnDone(func(int, error) {}) // this takes a turn after closing has given up
			Expect(r.Close()).To(And(MatchError(async.ErrShutdownTimeout), MatchError(ContainSubstring("link has not started"))))
			Expect(last.Err()).To(MatchError(async.ErrClosed))
			Expect(r.Reports.All()).To(BeEmpty())
		})

		It("makes Run return that error beside main's", func() {
			Expect(async.Run(background, func(ctx context.Context) error {
				async.Spawn(ctx, func(ctx context.Context) error { return async.Shield(ctx, Forever) })
				return ErrBoom
			}, async.WithShutdownTimeout(time.Millisecond))).To(And(MatchError(ErrBoom), MatchError(async.ErrShutdownTimeout)))
		})
	})
})
