package sync_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
)

var background = context.Background()

// goWaiting runs fn on a goroutine, and checks that it does not return at once.
func goWaiting(ctx context.Context, fn Proc) <-chan error {
	GinkgoHelper()
	result := OnGoroutine(func() error { return fn(ctx) })
	Consistently(result, 15*time.Millisecond, 5*time.Millisecond).ShouldNot(Receive())
	return result
}

// impatiently repeats fn under deadlines so short that many fall while it is under way.
func impatiently(fn Proc) error {
	for d := time.Microsecond; ; d += d/2 + time.Microsecond {
		ctx, cancel := context.WithTimeout(background, d)
		err := fn(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

var _ = Describe("A queue used from outside its loop", func() {
	It("holds a goroutine back, and keeps the order of its items", func() {
		_, ctx := NewRunningLoop()
		q := queue.New[int](ctx, 2)
		producer := goWaiting(background, func(ctx context.Context) error {
			defer q.Close()
			return putting(q, upTo(300)...)(ctx)
		})
		Expect(async.Go(ctx, func(ctx context.Context) ([]int, error) { return drain(ctx, q) }).Await(ctx)).To(Equal(upTo(300)))
		Eventually(producer).Should(Receive(Succeed()))
	})

	It("does a call that need not wait between two steps, and with no task", func() {
		_, ctx := NewRunningLoop()
		q := queue.New[int](ctx, queue.Unbounded)
		watcher := async.Spawn(ctx, func(ctx context.Context) error {
			for async.Sleep(ctx, 50*time.Microsecond) == nil {
				before := q.Len()
				runtime.Gosched()
				Expect(q.Len()).To(Equal(before))
				Expect(inspect.Counters(async.RunningLoop(ctx)).Tasks).To(Equal(1))
			}
			return nil
		})
		Expect(putting(q, upTo(20_000)...)(background)).To(Succeed())
		watcher.Cancel()
		Expect(AwaitErr(background, watcher)).To(Succeed())
	})

	It("puts before a timer that fell due later, although one slow step held up both", func() {
		loop, ctx := NewRunningLoop()
		q, seen := queue.New[int](ctx, 1), make(chan int, 1)
		async.Spawn(ctx, func(context.Context) error {
			goWaiting(background, func(ctx context.Context) error { return q.Put(ctx, 1) })
			time.Sleep(100 * time.Millisecond)
			return loop.CallLater(0, func() { seen <- q.Len() }).Err()
		})
		Expect(MustReceive(seen)).To(Equal(1))
	})

	It("does nothing for a call whose ctx ends", func() {
		_, ctx := NewRunningLoop()
		q := queue.New[int](ctx, 1)
		for _, blocked := range []Proc{getting(q), putting(q, 1, 2)} {
			Expect(blocked(Ended(ctx))).To(MatchError(context.Canceled))
			short, cancel := context.WithCancel(background)
			result := goWaiting(short, blocked)
			cancel()
			Eventually(result).Should(Receive(MatchError(context.Canceled)))
		}
		q.Close()
		Expect(drain(background, q)).To(Equal([]int{1}))
	})

	It("wakes waiting tasks and goroutines when a goroutine closes it", func() {
		_, ctx := NewRunningLoop()
		q := queue.New[int](ctx, 1)
		t, result := async.Spawn(ctx, getting(q)), goWaiting(background, getting(q))
		q.Close()
		Expect(AwaitErr(ctx, t)).To(MatchError(queue.ErrClosed))
		Eventually(result).Should(Receive(MatchError(queue.ErrClosed)))
	})

	DescribeTable("delivers each item once while deadlines fall on both ends", func(drive func(*async.Loop) error) {
		loop, ctx := NewLoop()
		go func() {
			for drive(loop) == nil {
			}
		}()
		const each = 200
		q, got := queue.New[int](ctx, 1), make([][]int, 3)
		var producers, consumers sync.WaitGroup
		for i := range got {
			producers.Go(func() {
				for v := range each {
					_ = impatiently(putting(q, i*each+v))
				}
			})
			consumers.Go(func() {
				for impatiently(func(ctx context.Context) error {
					items, err := drain(ctx, q)
					got[i] = append(got[i], items...)
					return err
				}) != nil {
				}
			})
		}
		producers.Wait()
		q.Close()
		consumers.Wait()
		Expect(slices.Sorted(slices.Values(slices.Concat(got...)))).To(Equal(upTo(len(got) * each)))
	},
		Entry("on a running loop", (*async.Loop).RunForever),
		Entry("on a loop that is driven a turn at a time", func(l *async.Loop) error {
			time.Sleep(20 * time.Microsecond)
			return l.RunOnce()
		}),
	)

	It("lets a job feed its own task, with one worker and a task that needs that worker too", func() {
		pool := threadpool.New(1)
		defer pool.Close()
		Real(func(ctx context.Context) {
			q := queue.New[int](ctx, 1)
			job := threadpool.Submit(ctx, nil, giving(0, putting(q, upTo(10)...)))
			for i := range 10 {
				Expect(q.Get(ctx)).To(Equal(i))
				Expect(async.ToThread(ctx, func(context.Context) (int, error) { return i, nil })).To(Equal(i))
			}
			Expect(AwaitErr(ctx, job)).To(Succeed())
		}, async.WithThreadPool(pool))
	})

	Context("by a task of another loop", func() {
		It("suspends that task alone, whatever ctx it is given", func() {
			_, far := NewRunningLoop()
			q := queue.New[int](far, 1)
			Real(func(ctx context.Context) {
				producer := async.Spawn(ctx, func(context.Context) error {
					defer q.Close()
					return putting(q, upTo(100)...)(far)
				})
				Expect(drain(background, q)).To(Equal(upTo(100)))
				ExpectSuccess(ctx, producer)
			})
		})

		It("obeys that task's timeout and its loop's closing, and takes nothing", func() {
			_, far := NewRunningLoop()
			q := queue.New[int](far, 1)
			Real(func(ctx context.Context) {
				SpawnWaiting(ctx, getting(q))
				Expect(timeout.Do(ctx, time.Millisecond, getting(q))).To(MatchError(context.DeadlineExceeded))
			})
			Expect(q.Put(far, 1)).To(Succeed())
			Expect(q.Get(far)).To(Equal(1))
		})
	})

	Context("while the loop is not running", func() {
		It("can be filled before the run and drained after it", func() {
			loop, ctx := NewLoop()
			q := queue.New[int](ctx, 3)
			Expect(putting(q, 1, 2)(background)).To(Succeed())
			Expect(loop.RunUntilComplete(async.Spawn(ctx, putting(q, 3)))).To(Succeed())
			q.Close()
			Expect(drain(background, q)).To(Equal([]int{1, 2, 3}))
		})

		It("serves a waiting call when the loop runs, but not one that has given up", func() {
			loop, ctx := NewLoop()
			q := queue.New[int](ctx, 1)
			short, cancel := context.WithCancel(background)
			gaveUp, patient := goWaiting(short, putting(q, 1, 2)), goWaiting(background, putting(q, 3))
			cancel()
			Eventually(gaveUp).Should(Receive(MatchError(context.Canceled)))
			Expect(q.Get(background)).To(Equal(1))
			go func() { _ = loop.RunForever() }()
			Eventually(patient).Should(Receive(Succeed()))
			Expect(q.Get(background)).To(Equal(3))
		})

		It("does not wait for a busy loop to give up", func() {
			loop, ctx := NewRunningLoop()
			q, held, release := queue.New[int](ctx, 1), make(chan struct{}), make(chan struct{})
			loop.CallSoon(func() { close(held); <-release })
			<-held
			short, cancel := context.WithTimeout(background, time.Millisecond)
			defer cancel()
			Eventually(OnGoroutine(func() error { return q.Put(short, 1) })).Should(Receive(MatchError(context.DeadlineExceeded)))
			close(release)
			Expect(q.Put(background, 2)).To(Succeed())
			Expect(q.Get(background)).To(Equal(2))
		})
	})

	Context("while the loop closes", func() {
		DescribeTable("fails waiting and later calls with the loop's ErrClosed", func(start func(...async.Option) (*async.Loop, context.Context)) {
			loop, ctx := start()
			empty, full := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
			get, put := goWaiting(background, getting(empty)), goWaiting(ctx, putting(full, 1, 2))
			Expect(loop.Close()).To(Succeed())
			Eventually(get).Should(Receive(MatchError(async.ErrClosed)))
			Eventually(put).Should(Receive(MatchError(async.ErrClosed)))
			Expect(empty.Put(background, 1)).To(MatchError(async.ErrClosed))
			Expect(drain(background, empty)).Error().To(MatchError(async.ErrClosed))
		}, Entry("if it was running", NewRunningLoop), Entry("if it never ran", NewLoop))

		It("delivers what a task puts during its clean-up", func() {
			loop, ctx := NewRunningLoop()
			q := queue.New[int](ctx, 1)
			async.Spawn(ctx, func(ctx context.Context) error {
				defer q.Close()
				return errors.Join(Forever(ctx), async.Shield(ctx, putting(q, upTo(20)...)))
			})
			closed := OnGoroutine(loop.Close)
			Expect(drain(background, q)).To(Equal(upTo(20)))
			Eventually(closed).Should(Receive(Succeed()))
		})

		It("lets goroutines drain a closed queue to its end", func() {
			for range 200 {
				var results []<-chan error
				Real(func(ctx context.Context) {
					q := queue.New[int](ctx, queue.Unbounded)
					Expect(putting(q, upTo(100)...)(ctx)).To(Succeed())
					q.Close()
					for range 2 {
						results = append(results, OnGoroutine(func() error { return ErrOf(drain(background, q)) }))
					}
				})
				Expect([]error{<-results[0], <-results[1]}).To(HaveEach(Succeed()))
			}
		})

		It("is not kept open by goroutines that keep putting, and holds just what it accepted", func() {
			loop, ctx := NewRunningLoop(async.WithShutdownTimeout(5 * time.Second))
			q := queue.New[int](ctx, queue.Unbounded)
			var counts []<-chan int
			for range 64 {
				counts = append(counts, OnGoroutine(func() (n int) {
					for q.Put(background, 1) == nil {
						n++
					}
					return n
				}))
			}
			Expect(q.Get(background)).To(Equal(1))
			Expect(loop.Close()).To(Succeed())
			accepted := 0
			for _, count := range counts {
				accepted += <-count
			}
			q.Close()
			Expect(drain(background, q)).To(HaveLen(accepted - 1))
		})
	})
})
