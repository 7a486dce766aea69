package flow_test

import (
	"context"
	"flag"
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var items = flag.Int("items", 100_000, "how many items to pass through a pipeline while watching its memory")

var _ = Describe("From", func() {
	asyncspec.It("lets others run beside an endless source, and takes no item that it does not yield", func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		async.RunningLoop(ctx).CallSoon(cancel)
		taken := 0
		got, err := flow.Collect(ctx, counted(1000, &taken))
		Expect(err).To(MatchError(context.Canceled))
		Expect(got).To(HaveLen(taken))
		Expect(taken).To(BeNumerically("<=", 128))
	})

	It("needs no loop", func() {
		Expect(flow.Collect(context.Background(), upTo(2))).To(Equal([]int{0, 1}))
	})
})

var _ = Describe("Generate", func() {
	It("keeps its function's group from cancelling the consumer", InEverySeed(func(ctx context.Context) {
		in := flow.Generate(func(ctx context.Context, emit func(int) error) error {
			return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
				g.Spawn(func(ctx context.Context) error {
					Pause(ctx, time.Second)
					return ErrBoom
				})
				return emit(1)
			})
		})
		// The emit of another stream stands for any call that obeys the consumer's innermost scope.
		got, err := flow.Collect(ctx, flow.Generate(func(ctx context.Context, emit func(int) error) error {
			for v, err := range in(ctx) {
				if err != nil {
					return err
				}
				Pause(ctx, time.Minute)
				Expect(emit(v)).To(Succeed())
			}
			return nil
		}))
		Expect(err).To(MatchError(ErrBoom))
		Expect(got).To(Equal([]int{1}))
	}))

	It("has an emit that obeys a Timeout around it, and then emits nothing", InEverySeed(func(ctx context.Context) {
		var got []int
		for v, err := range flow.Generate(func(ctx context.Context, emit func(int) error) error {
			Expect(emit(1)).To(Succeed())
			Expect(emit(2)).To(Succeed())
			Expect(timeout.Do(ctx, time.Second, func(context.Context) error { return emit(3) })).To(MatchError(context.DeadlineExceeded))
			return emit(4)
		})(ctx) {
			got = append(got, Must(v, err))
			Pause(ctx, time.Minute)
		}
		Expect(got).To(Equal([]int{1, 2, 4}))
	}))

	endlessly := func(emit func(int) error) (err error) {
		for err == nil {
			err = emit(0)
		}
		return err
	}

	It("stops an emit under a Shield when the range ends", InEverySeed(func(ctx context.Context) {
		takeOne(ctx, flow.Generate(func(ctx context.Context, emit func(int) error) error {
			err := async.Shield(ctx, func(context.Context) error { return endlessly(emit) })
			Expect(err).To(MatchError(context.Canceled))
			return err
		}))
	}))

	asyncspec.It("lets a job emit, and stops it when the range ends", func(ctx context.Context) {
		var jobErr error
		takeOne(ctx, flow.Generate(func(ctx context.Context, emit func(int) error) error {
			_, jobErr = async.ToGoroutine(ctx, func(context.Context) (int, error) { return 0, endlessly(emit) })
			return jobErr
		}))
		Expect(jobErr).To(MatchError(context.Canceled))
	}, asyncspec.Real())

	asyncspec.It("stops a job's emit when the job's ctx ends, although the consumer is busy", func(ctx context.Context) {
		stopped := false
		for _, err := range flow.Generate(func(ctx context.Context, emit func(int) error) error {
			Expect(emit(0)).To(Succeed())
			_, err := async.Timeout(ctx, 10*time.Millisecond, func(ctx context.Context) (int, error) {
				return async.ToGoroutine(ctx, func(context.Context) (int, error) { return 0, endlessly(emit) })
			})
			Expect(err).To(MatchError(context.DeadlineExceeded))
			stopped = true
			return nil
		})(ctx) {
			Expect(err).NotTo(HaveOccurred())
			asyncspec.Eventually(ctx, func() bool { return stopped }).Should(BeTrue())
		}
	}, asyncspec.Real())

	asyncspec.It("fails an emit that comes after its function has returned", func(ctx context.Context) {
		var kept func(int) error
		Expect(flow.Collect(ctx, flow.Generate(func(_ context.Context, emit func(int) error) error {
			kept = emit
			return nil
		}))).To(BeEmpty())
		Expect(kept(1)).To(MatchError(context.Canceled))
	})

	It("does not pass for complete if closing cancels a function that then returns nil", func() {
		var err error
		Sim(func(ctx context.Context) {
			SpawnWaiting(ctx, func(ctx context.Context) error {
				_, err = flow.Collect(context.WithoutCancel(ctx), flow.Generate(func(ctx context.Context, _ func(int) error) error {
					_ = Forever(ctx)
					return nil
				}))
				return nil
			})
		})
		Expect(err).To(MatchError(context.Canceled))
	})
})

var _ = Describe("Tick", func() {
	asyncspec.It("does not drift, and gives one tick for all that were missed", func(ctx context.Context) {
		start, work := async.Now(ctx), []time.Duration{3, 35, 0, 0}
		var due, came []time.Duration
		for tick, err := range flow.Tick(10)(ctx) {
			due = append(due, Must(tick, err).Sub(start))
			came = append(came, async.Now(ctx).Sub(start))
			if len(due) == len(work) {
				break
			}
			Pause(ctx, work[len(due)-1])
		}
		Expect(due).To(Equal([]time.Duration{10, 20, 30, 60}))
		Expect(came).To(Equal([]time.Duration{10, 20, 55, 60}))
	})

	asyncspec.It("ends with the error of its ctx, however long the interval", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error {
			ticks, err := flow.Collect(ctx, flow.Tick(math.MaxInt64))
			Expect(ticks).To(BeEmpty())
			return err
		})).To(MatchError(context.DeadlineExceeded))
	})
})

var _ = Describe("Map", func() {
	It("runs limit calls at once, and keeps the order", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(flow.Collect(ctx, flow.Map(upTo(6), 3, sleeping(3, 2, 1, 3, 2, 1)))).To(Equal([]int{0, 1, 2, 3, 4, 5}))
		Expect(elapsed()).To(BeAbout(6 * time.Second))
	}))

	It("yields a result while its input has nothing more", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		q.TryPut(7)
		for v, err := range flow.Map(q.All, math.MaxInt, same)(ctx) {
			Expect(v, err).To(Equal(7))
			q.Close()
		}
	}))

	failingAt := func(bad int, fn func(context.Context, int) (int, error)) func(context.Context, int) (int, error) {
		return func(ctx context.Context, i int) (int, error) {
			if _, err := fn(ctx, i); err != nil || i != bad {
				return i, err
			}
			return 0, ErrBoom
		}
	}

	It("cancels the other calls at a failure, and yields the results up to the first gap", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		got, err := flow.Collect(ctx, flow.Map(upTo(5), 5, failingAt(4, sleeping(2, 1, 60, 1, 3))))
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(got).To(Equal([]int{0, 1}))
		Expect(elapsed()).To(BeAbout(3 * time.Second))
	}))

	It("keeps the results before a failure for a slow consumer", InEverySeed(func(ctx context.Context) {
		var got []int
		for v, err := range flow.Map(upTo(4), 4, failingAt(3, sleeping(1, 2, 3, 4)))(ctx) {
			Pause(ctx, time.Minute)
			if err == nil {
				got = append(got, v)
			}
		}
		Expect(got).To(Equal([]int{0, 1, 2}))
	}))

	It("joins the errors of several calls", InEverySeed(func(ctx context.Context) {
		_, err := flow.Collect(ctx, flow.Map(upTo(2), 2, func(ctx context.Context, i int) (int, error) {
			Pause(ctx, time.Second)
			return 0, []error{ErrBoom, errCleanUp}[i]
		}))
		Expect(err).To(And(MatchError(ErrBoom), MatchError(errCleanUp)))
	}))

	It("stops its input when a call panics", func() {
		var source lingering
		Expect(ReportsOf(func(ctx context.Context) {
			_, err := flow.Collect(ctx, flow.Map(source.stream(), 1, func(context.Context, int) (int, error) { panic(ErrBoom) }))
			Expect(err).To(BeAssignableToTypeOf(&async.PanicError{}))
			Expect(source.ended).To(BeTrue())
		})).To(ConsistOf(MatchError(ErrBoom)))
	})

	It("yields its input's clean-up error with the failure that stopped it", InEverySeed(func(ctx context.Context) {
		source := lingering{cleanUp: func() error { return errCleanUp }}
		_, err := flow.Collect(ctx, flow.Map(source.stream(), 1, failingAt(0, same)))
		Expect(err).To(And(MatchError(ErrBoom), MatchError(errCleanUp)))
	}))

	It("yields results as they come if it is unordered, also before a failure", InEverySeed(func(ctx context.Context) {
		got, err := flow.Collect(ctx, flow.MapUnordered(upTo(5), 2, failingAt(4, sleeping(60, 1, 1, 1, 1))))
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(got).To(Equal([]int{1, 2, 3}))
	}))
})

var _ = Describe("Merge", func() {
	It("yields items as they come, until every input has ended", InEverySeed(func(ctx context.Context) {
		Expect(flow.Collect(ctx, flow.Merge(timed(nil, 1, 2, 5), timed(nil, 3, 4)))).To(Equal([]int{0, 1, 0, 1, 2}))
		Expect(flow.Collect(ctx, flow.Merge[int]())).To(BeEmpty())
	}))

	asyncspec.It("lets inputs that are always ready take turns", func(ctx context.Context) {
		taken, total := make([]int, 3), 0
		for _, err := range flow.Merge(counted(1000, &taken[0]), counted(1000, &taken[1]), counted(1000, &taken[2]))(ctx) {
			Expect(err).NotTo(HaveOccurred())
			total++
			if total == 900 {
				break
			}
		}
		Expect(taken).To(HaveEach(BeNumerically("~", 300, 10)))
	})

	It("does not let a busy input starve another", InEverySeed(func(ctx context.Context) {
		busy := flow.Generate(func(ctx context.Context, emit func(int) error) error {
			for emit(-1) == nil {
				Turns(ctx, 1)
			}
			return nil
		})
		seen := 0
		for v, err := range flow.Merge(busy, upTo(20))(ctx) {
			seen++
			Expect(seen).To(BeNumerically("<", 1000))
			if Must(v, err) == 19 {
				break
			}
		}
	}))

	It("stops the other inputs when one fails", InEverySeed(func(ctx context.Context) {
		var other lingering
		Expect(ErrOf(flow.Collect(ctx, flow.Merge(other.stream(), timed(ErrBoom, 1))))).To(BeIdenticalTo(ErrBoom))
		Expect(other.ended).To(BeTrue())
	}))
})

var _ = Describe("Batch", func() {
	asyncspec.It("ends a batch at its size, at a time from its first item, or with the input", func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		got := map[float64][]int{}
		for batch, err := range flow.Batch(timed(nil, 1, 2, 3, 20, 29, 31, 60), 3, 10*time.Second)(ctx) {
			got[elapsed().Seconds()] = Must(batch, err)
		}
		Expect(got).To(Equal(map[float64][]int{3: {0, 1, 2}, 30: {3, 4}, 41: {5}, 60: {6}}))
	})

	It("yields its partial batch before a failure", InEverySeed(func(ctx context.Context) {
		got, err := flow.Collect(ctx, flow.Batch(timed(ErrBoom, 1, 2, 3), 2, time.Hour))
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(got).To(Equal([][]int{{0, 1}, {2}}))
	}))

	It("loses no item that meets the time limit", InEverySeed(func(ctx context.Context) {
		batches := flow.Batch(timed(nil, 1, 2, 3, 4, 5), math.MaxInt, time.Second)
		Expect(flow.Collect(ctx, flattened(batches))).To(Equal([]int{0, 1, 2, 3, 4}))
	}))

	DescribeTable("goes on filling while the consumer is busy, and so leaves no backlog behind a small batch",
		func(gap, work time.Duration) {
			EverySeed(func(ctx context.Context) {
				q := queue.New[int](ctx, queue.Unbounded)
				put := 0
				async.Spawn(ctx, func(ctx context.Context) error {
					defer q.Close()
					for ; put < 60; put++ {
						Pause(ctx, gap)
						q.TryPut(put)
					}
					return nil
				})
				yielded := 0
				for batch, err := range flow.Batch(q.All, 100, time.Second)(ctx) {
					yielded += len(Must(batch, err))
					Expect(yielded).To(BeNumerically(">=", put-1), "only an item of this very moment may be left behind")
					Pause(ctx, work)
				}
				Expect(yielded).To(Equal(60))
			})
		},
		Entry("at ten items a second", 100*time.Millisecond, 2*time.Second),
		Entry("at items that are further apart than the time limit", 2*time.Second, 11*time.Second),
	)

	It("yields a batch whose time has passed as soon as a goroutine asks for it", func() {
		_, ctx := NewRunningLoop()
		q := queue.New[int](ctx, 1)
		Expect(q.Put(ctx, 0)).To(Succeed())
		for batch, err := range flow.Batch(q.All, 100, time.Nanosecond)(ctx) {
			Expect(batch, err).To(HaveLen(1))
			if batch[0] == 20 {
				break
			}
			Expect(q.Put(ctx, batch[0]+1)).To(Succeed())
		}
	})

	It("gives a slow consumer full batches, and takes one ahead", InEverySeed(func(ctx context.Context) {
		taken, yielded := 0, 0
		for batch, err := range flow.Batch(counted(40, &taken), 10, time.Second)(ctx) {
			Expect(batch, err).To(HaveLen(10))
			yielded += 10
			Pause(ctx, time.Minute)
			Expect(taken).To(Equal(min(yielded+10, 40)))
		}
	}))
})

// arrivals ranges over in with a consumer that takes the time work over each item. It returns the second in which each came.
func arrivals(ctx context.Context, in ints, work time.Duration) map[int]int {
	elapsed, got := Stopwatch(ctx), map[int]int{}
	for v, err := range in(ctx) {
		got[Must(v, err)] = int(elapsed().Round(time.Second).Seconds())
		Pause(ctx, work)
	}
	return got
}

var _ = Describe("Debounce", func() {
	It("yields each item that no other follows in time, and the last as soon as its input ends", InEverySeed(func(ctx context.Context) {
		in := flow.Debounce(timed(nil, 1, 2, 6, 20, 30, 31), 5*time.Second)
		Expect(arrivals(ctx, in, 0)).To(Equal(map[int]int{2: 11, 3: 25, 5: 31}))
	}))

	It("yields no item from within a burst because its consumer was slow", InEverySeed(func(ctx context.Context) {
		in := flow.Debounce(timed(nil, 0, 10, 20, 21, 22, 500), 5*time.Second)
		Expect(arrivals(ctx, in, 100*time.Second)).To(Equal(map[int]int{0: 5, 1: 105, 4: 205, 5: 500}))
	}))

	It("yields the item that it holds before a failure", InEverySeed(func(ctx context.Context) {
		got, err := flow.Collect(ctx, flow.Debounce(timed(ErrBoom, 1, 2), time.Hour))
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(got).To(Equal([]int{1}))
	}))

	It("yields the item that it holds when ctx ends", InEverySeed(func(ctx context.Context) {
		got, err := collectFor(ctx, time.Minute, flow.Debounce(timed(nil, 1, 2, 100), time.Hour))
		Expect(err).To(BeIdenticalTo(context.DeadlineExceeded))
		Expect(got).To(Equal([]int{1}))
	}))
})

var _ = Describe("Throttle", func() {
	It("spaces every item, saves up no credit, and ends with its input", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		in := flow.Throttle(timed(nil, 0, 1, 2, 60, 61), 10*time.Second)
		Expect(arrivals(ctx, in, 0)).To(Equal(map[int]int{0: 0, 1: 10, 2: 20, 3: 60, 4: 70}))
		Expect(elapsed()).To(BeAbout(70 * time.Second))
	}))

	It("counts the consumer's own time towards the interval", InEverySeed(func(ctx context.Context) {
		Expect(arrivals(ctx, flow.Throttle(upTo(3), 10*time.Second), 7*time.Second)).To(Equal(map[int]int{0: 0, 1: 10, 2: 20}))
	}))

	It("stops waiting when ctx ends, however long the interval, and yields the item that it holds", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		got, err := collectFor(ctx, time.Minute, flow.Throttle(upTo(5), math.MaxInt64))
		Expect(err).To(BeIdenticalTo(context.DeadlineExceeded))
		Expect(got).To(Equal([]int{0, 1}))
		Expect(elapsed()).To(BeAbout(time.Minute))
	}))

	It("passes on a failure, and stops its input at a break", InEverySeed(func(ctx context.Context) {
		Expect(ErrOf(flow.Collect(ctx, flow.Throttle(timed(ErrBoom, 0, 0), time.Second)))).To(BeIdenticalTo(ErrBoom))
		var source lingering
		takeOne(ctx, flow.Throttle(source.stream(), time.Second))
		Expect(source.ended).To(BeTrue())
	}))

	It("works for a goroutine, and fails when the loop closes under it", func() {
		loop, ctx := NewRunningLoop()
		Expect(flow.Collect(ctx, flow.Throttle(flow.Debounce(upTo(3), time.Hour), time.Hour))).To(Equal([]int{2}))
		var last error
		for _, last = range flow.Throttle(upTo(math.MaxInt), time.Hour)(ctx) {
			Expect(loop.Close()).To(Succeed())
		}
		Expect(last).To(MatchError(async.ErrClosed))
	})
})

var _ = Describe("A pipeline", func() {
	asyncspec.It("passes any number of items in flat memory", func(ctx context.Context) {
		mapped := flow.MapUnordered(flow.Map(flow.Merge(relayed(upTo(*items/2)), upTo(*items/2)), 16, same), 16, same)
		var heap []int64
		seen := 0
		for _, err := range flattened(flow.Batch(mapped, 100, time.Hour))(ctx) {
			if err != nil {
				Fail(err.Error())
			}
			seen++
			if seen%(*items/5) == 0 {
				heap = append(heap, LiveHeap())
			}
		}
		Expect(heap).To(HaveLen(5))
		Expect(heap).To(HaveEach(BeNumerically("<", heap[0]+128<<10)))
		AddReportEntry("live heap after each fifth", heap)
	}, asyncspec.Real())
})
