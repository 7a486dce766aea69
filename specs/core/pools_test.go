package core_test

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
)

// occupy holds one of p's workers until release is called.
func occupy(ctx context.Context, p *threadpool.Pool) (job *async.Task[int], release func()) {
	GinkgoHelper()
	started := make(chan struct{})
	held, release := context.WithCancel(ctx)
	job = threadpool.Submit(ctx, p, func(context.Context) (int, error) { close(started); <-held.Done(); return 1, nil })
	MustReceive(started)
	return job, release
}

var _ = Describe("A thread pool", func() {
	asyncspec.It("runs as many jobs at once as it has workers, and no more", func(ctx context.Context) {
		p := threadpool.New(2)
		first, release := occupy(ctx, p)
		occupy(ctx, p)
		third := threadpool.Submit(ctx, p, one)
		Expect(async.Sleep(ctx, 2*time.Millisecond)).To(Succeed())
		Expect([]task.State{first.State(), third.State()}).To(Equal([]task.State{task.Running, task.Pending}))
		release()
		Expect(third.Await(ctx)).To(Equal(1))
	}, asyncspec.Real())

	asyncspec.It("has GOMAXPROCS workers by default, which do not bound ToGoroutine", func(ctx context.Context) {
		for range runtime.GOMAXPROCS(0) {
			occupy(ctx, nil)
		}
		Expect(ErrOf(async.Timeout(ctx, 2*time.Millisecond, func(ctx context.Context) (int, error) { return async.ToThread(ctx, one) }))).
			To(MatchError(context.DeadlineExceeded))
		var all sync.WaitGroup
		all.Add(100)
		var ts []*async.Task[int]
		for range 100 {
			ts = append(ts, async.Go(ctx, func(ctx context.Context) (int, error) {
				return async.ToGoroutine(ctx, func(context.Context) (int, error) { all.Done(); all.Wait(); return 1, nil })
			}))
		}
		Expect(async.Gather(ctx, ts...)).To(HaveLen(100))
	}, asyncspec.Real())

	asyncspec.It("runs jobs in the order in which they came", func(ctx context.Context) {
		p := threadpool.New(1)
		var next atomic.Int32
		var jobs []*async.Task[int32]
		for range 5 {
			jobs = append(jobs, threadpool.Submit(ctx, p, func(context.Context) (int32, error) { return next.Add(1), nil }))
		}
		Expect(async.Gather(ctx, jobs...)).To(Equal([]int32{1, 2, 3, 4, 5}))
	}, asyncspec.Real())

	asyncspec.It("never runs a job that is cancelled in the queue, and ends it without a free worker", func(ctx context.Context) {
		p := threadpool.New(1)
		_, release := occupy(ctx, p)
		var ran atomic.Bool
		queued := threadpool.Submit(ctx, p, func(context.Context) (int, error) { ran.Store(true); return 0, nil })
		Expect(queued.Cancel()).To(BeTrue())
		Expect(ErrOf(queued.Await(ctx))).To(MatchError(context.Canceled))
		Expect(queued.Cancelled()).To(BeTrue())
		release()
		Expect(threadpool.Submit(ctx, p, one).Await(ctx)).To(Equal(1))
		Expect(ran.Load()).To(BeFalse())
	}, asyncspec.Real())

	asyncspec.It("either runs a job or says that it was cancelled, when the two race", func(ctx context.Context) {
		p := threadpool.New(1)
		for i := range 500 {
			var ran atomic.Bool
			job := threadpool.Submit(ctx, p, func(context.Context) (int, error) { ran.Store(true); return 1, nil })
			Turns(ctx, i%20)
			job.Cancel()
			Expect(ErrOf(job.Await(ctx)) == nil).To(Equal(ran.Load()))
		}
	}, asyncspec.Real())

	It("of one worker completes a job that awaits a task that calls ToThread", func() {
		Real(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			Expect(async.ToThread(ctx, func(ctx context.Context) (int, error) {
				return async.Go(ctx, func(ctx context.Context) (int, error) { return async.ToThread(ctx, one) }).Await(ctx)
			})).To(Equal(1))
			Expect(async.ToThread(ctx, func(ctx context.Context) (int, error) { return async.ToThread(ctx, one) })).To(Equal(1))
		}, async.WithThreadPool(threadpool.New(1)))
	})

	asyncspec.It("keeps its limit when many jobs come back from one await", func(ctx context.Context) {
		p, gate := threadpool.New(1), async.NewFuture[int](ctx)
		var waiting, running, overlaps atomic.Int32
		var jobs []*async.Task[int]
		for range 20 {
			jobs = append(jobs, threadpool.Submit(ctx, p, func(ctx context.Context) (int, error) {
				if waiting.Add(1) == 20 {
					go func() { _ = gate.SetResult(1) }()
				}
				v, err := gate.Await(ctx)
				overlaps.Add(running.Add(1) - 1)
				time.Sleep(200 * time.Microsecond)
				running.Add(-1)
				return v, err
			}))
		}
		Expect(async.Gather(ctx, jobs...)).To(HaveLen(20))
		Expect(overlaps.Load()).To(BeZero())
	}, asyncspec.Real())

	asyncspec.It("resumes a job whose worker has been taken by one that waits for its mutex", func(ctx context.Context) {
		p, gate := threadpool.New(1), async.NewFuture[int](ctx)
		var mu sync.Mutex
		holder := threadpool.Submit(ctx, p, func(ctx context.Context) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			return gate.Await(ctx)
		})
		blocked := threadpool.Submit(ctx, p, func(context.Context) (int, error) {
			err := gate.SetResult(1)
			mu.Lock()
			defer mu.Unlock()
			return 2, err
		})
		Expect(async.Gather(ctx, holder, blocked)).To(Equal([]int{1, 2}))
	}, asyncspec.Real())

	It("outlives the loops that use it, and once closed finishes its jobs and refuses more", func() {
		p := threadpool.New(1)
		Real(func(ctx context.Context) { Expect(async.ToThread(ctx, one)).To(Equal(1)) }, async.WithThreadPool(p))
		Real(func(ctx context.Context) {
			_, release := occupy(ctx, p)
			accepted := threadpool.Submit(ctx, p, one)
			release()
			p.Close()
			p.Close()
			Expect(threadpool.Submit(ctx, p, one).Err()).To(Explain("Submit", async.ErrClosed))
			Expect(ErrOf(async.ToThread(ctx, one))).To(Explain("ToThread", async.ErrClosed))
			Expect(accepted.Await(ctx)).To(Equal(1))
		}, async.WithThreadPool(p))
	})

	It("ends a cancelled job although its loop is not running", func() {
		r, p := NewRig(), threadpool.New(1)
		Expect(MustReceive(OnGoroutine(func() error { return ErrOf(async.ToThread(Ended(r.Ctx), one)) }))).To(MatchError(context.Canceled))
		_, release := occupy(r.Ctx, p)
		defer release()
		queued := threadpool.Submit(r.Ctx, p, one)
		Expect(queued.Cancel()).To(BeTrue())
		Expect(queued.Done()).To(BeClosed())
	})

	It("ends the run, or the closing, that waits for nothing but a job", func() {
		slow := func(context.Context) (int, error) {
			time.Sleep(2 * time.Millisecond) // The loop falls idle meanwhile.
			return 1, nil
		}
		r := NewRig()
		Expect(MustReceive(OnGoroutine(func() error { return r.RunUntilComplete(threadpool.Submit(r.Ctx, nil, slow)) }))).To(Succeed())
		last := threadpool.Submit(r.Ctx, nil, slow)
		Eventually(last.State).WithPolling(time.Microsecond).ShouldNot(Equal(task.Pending))
		Expect(MustReceive(OnGoroutine(r.Close))).To(Succeed())
	})

	It("serves a shielded clean-up while the loop closes", func() {
		r := NewRig()
		t := async.Go(r.Ctx, func(ctx context.Context) (int, error) { return async.ToGoroutine(context.WithoutCancel(ctx), one) })
		Expect(r.Close()).To(Succeed())
		Expect(t.Result()).To(Equal(1))
	})
})

var _ = Describe("A thread pool in a simulation", func() {
	DescribeTable("lets a job overtake only as many others as its workers allow", func(workers int, orders ...string) {
		seen := map[string]bool{}
		for seed := range uint64(300) {
			Sim(func(ctx context.Context) {
				p, order := threadpool.New(workers), ""
				var started atomic.Int32
				for i, name := range []string{"a", "b", "c"} {
					threadpool.Submit(ctx, p, func(context.Context) (int, error) { return int(started.Add(1)), nil }).
						OnDone(func(nth int, _ error) {
							order += name
							Expect(nth).To(Satisfy(func(nth int) bool { return workers > 1 || nth == i+1 }))
						})
				}
				Turns(ctx, 4)
				Expect(async.Sleep(ctx, 1)).To(Succeed())
				seen[order] = true
			}, async.WithLoop(sim.New(sim.WithSeed(seed))))
		}
		Expect(slices.Collect(maps.Keys(seen))).To(ConsistOf(orders))
	},
		Entry("one", 1, "abc"),
		Entry("two", 2, "abc", "acb", "bac", "bca"),
		Entry("three", 3, "abc", "acb", "bac", "bca", "cab", "cba"),
	)

	It("ends a job that is cancelled in the queue without a free worker", func() {
		Sim(func(ctx context.Context) {
			p := threadpool.New(1)
			held, release := context.WithTimeout(background, 5*time.Second)
			defer release()
			threadpool.Submit(ctx, p, func(context.Context) (int, error) { <-held.Done(); return 1, nil })
			queued := threadpool.Submit(ctx, p, one)
			Expect(queued.Cancel()).To(BeTrue())
			Expect(ErrOf(queued.Await(ctx))).To(MatchError(context.Canceled))
			Expect(held.Err()).To(Succeed())
		})
	})

	It("starts the jobs, in order, that a step blocks for", func() {
		Sim(func(ctx context.Context) {
			p, started := threadpool.New(1), make(chan int, 20)
			for i := range cap(started) {
				threadpool.Submit(ctx, p, func(context.Context) (int, error) { started <- i; return i, nil })
			}
			for i := range cap(started) {
				Expect(MustReceive(started)).To(Equal(i))
			}
		})
	})

	It("holds the clock for short jobs that take over a second in all", func() {
		Sim(func(ctx context.Context) {
			p := threadpool.New(1)
			var jobs []*async.Task[int]
			for range 60 {
				jobs = append(jobs, threadpool.Submit(ctx, p, func(context.Context) (int, error) { time.Sleep(20 * time.Millisecond); return 1, nil }))
			}
			Expect(async.Timeout(ctx, time.Hour, func(ctx context.Context) ([]int, error) { return async.Gather(ctx, jobs...) })).To(HaveLen(60))
		})
	})
})
