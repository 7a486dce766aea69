package flow_test

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

// collectFor collects in under a ctx that ends after d.
func collectFor[T any](ctx context.Context, d time.Duration, in flow.Stream[T]) ([]T, error) {
	return async.Timeout(ctx, d, func(ctx context.Context) ([]T, error) { return flow.Collect(ctx, in) })
}

func numbers(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// filled returns an open queue of the numbers from 0 to n-1.
func filled(ctx context.Context, n int) *queue.Queue[int] {
	q := queue.New[int](ctx, queue.Unbounded)
	for i := range n {
		q.TryPut(i)
	}
	return q
}

// shielded takes a second over each item, whatever happens to its ctx.
func shielded(ctx context.Context, v int) (int, error) {
	Pause(ctx, time.Second)
	return v, nil
}

// ignoringCtx is an endless source that never looks at its ctx, and never awaits.
func ignoringCtx(context.Context) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; yield(i, nil); i++ {
		}
	}
}

// lossless are the stages that pass on every item, however ctx ends.
var lossless = []func(ints) ints{
	func(in ints) ints { return flow.Map(in, 3, same) },
	func(in ints) ints { return flow.Map(in, 4, shielded) },
	func(in ints) ints { return flow.MapUnordered(in, 2, shielded) },
	func(in ints) ints { return flow.Merge(in, upTo(0)) },
	func(in ints) ints { return flow.Merge(in, in) },
	func(in ints) ints { return flattened(flow.Batch(in, 5, 2*time.Second)) },
	func(in ints) ints { return flow.Throttle(in, time.Second) },
}

var _ = Describe("A pipeline whose ctx ends", func() {
	It("yields its finished results and its partial batch, and then ctx's error", InEverySeed(func(ctx context.Context) {
		got, err := collectFor(ctx, time.Minute, flow.Batch(flow.Map(filled(ctx, 50).All, 8, same), 100, time.Hour))
		Expect(err).To(BeIdenticalTo(context.DeadlineExceeded))
		Expect(got).To(Equal([][]int{numbers(50)}))
	}))

	It("lets a worker store them under a Shield, although its loop is closing", func() {
		for seed := range uint64(40) {
			var stored []int
			Seeded(seed, func(ctx context.Context) {
				SpawnWaiting(ctx, func(ctx context.Context) error {
					for batch, err := range flow.Batch(flow.Map(filled(ctx, 50).All, 8, same), 100, time.Hour)(ctx) {
						if err != nil {
							return err
						}
						Expect(async.Shield(ctx, func(ctx context.Context) error {
							return async.DoInThread(ctx, func(context.Context) error {
								stored = append(stored, batch...)
								return nil
							})
						})).To(Succeed())
					}
					return nil
				})
			})
			Expect(stored).To(Equal(numbers(50)), "seed %d", seed)
		}
	})

	It("leaves each item in its queue or yields it once, whatever its stages are and whenever ctx ends", func() {
		asynctest.Explore(GinkgoT(), 400, func(ctx context.Context) error {
			random, q := async.Rand(ctx), filled(ctx, 60)
			in := q.All
			for range 1 + random.IntN(4) {
				in = lossless[random.IntN(len(lossless))](in)
			}
			limit, work := time.Duration(random.IntN(20))*time.Second, time.Duration(random.IntN(3))*time.Second
			got, err := async.Timeout(ctx, limit, func(ctx context.Context) (got []int, _ error) {
				for v, err := range in(ctx) {
					if err != nil {
						return got, err
					}
					got = append(got, v)
					Pause(ctx, work)
				}
				return got, nil
			})
			Expect(err).To(MatchError(context.DeadlineExceeded))
			slices.Sort(got)
			Expect(append([]int{}, got...)).To(Equal(numbers(60 - q.Len())))
			return nil
		}, asynctest.MaxDelay(3*time.Second))
	})

	It("yields the last item that Debounce took, whenever ctx ends", func() {
		asynctest.Explore(GinkgoT(), 100, func(ctx context.Context) error {
			taken, limit := 0, time.Duration(1+async.Rand(ctx).IntN(20))*time.Second
			got, err := collectFor(ctx, limit, flow.Debounce(flow.Throttle(counted(math.MaxInt, &taken), time.Second), time.Second))
			Expect(err).To(MatchError(context.DeadlineExceeded))
			if taken > 0 {
				Expect(slices.IsSorted(got)).To(BeTrue())
				Expect(got[len(got)-1]).To(Equal(taken - 1))
			}
			return nil
		}, asynctest.MaxDelay(3*time.Second))
	})

	It("yields every item for which Generate's emit returned nil", InEverySeed(func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		emitted, yielded := 0, 0
		for _, err := range flow.Generate(func(_ context.Context, emit func(int) error) error {
			for emit(0) == nil {
				emitted++
			}
			return nil
		})(ctx) {
			if err == nil {
				yielded++
			}
			LetOthersRun(ctx)
			cancel()
		}
		Expect([]int{emitted, yielded}).To(HaveEach(2))
	}))

	It("keeps Map's results free of gaps, and has MapUnordered yield all that finished", InEverySeed(func(ctx context.Context) {
		got, _ := collectFor(ctx, time.Minute, flow.Map(upTo(4), 4, sleeping(1, 100, 2, 3)))
		Expect(got).To(Equal([]int{0}))
		got, _ = collectFor(ctx, time.Minute, flow.MapUnordered(upTo(4), 4, sleeping(1, 100, 2, 3)))
		Expect(got).To(Equal([]int{0, 2, 3}))
	}))

	It("still keeps to Map's limit", InEverySeed(func(ctx context.Context) {
		running := 0
		got, _ := collectFor(ctx, time.Millisecond, flow.Map(flow.Map(upTo(8), 8, same), 2, func(ctx context.Context, v int) (int, error) {
			running++
			defer func() { running-- }()
			Expect(running).To(BeNumerically("<=", 2))
			return shielded(ctx, v)
		}))
		Expect(got).To(Equal(numbers(len(got))))
	}))

	asyncspec.It("cuts off a source that ignores its ctx", func(ctx context.Context) {
		for _, apply := range append(slices.Clone(lossless), func(in ints) ints { return flow.Debounce(in, time.Second) }) {
			ctx, cancel := context.WithCancel(ctx)
			async.Spawn(ctx, func(ctx context.Context) error {
				Turns(ctx, 10)
				cancel()
				return nil
			})
			Expect(ErrOf(flow.Collect(ctx, flow.Map(apply(ignoringCtx), 2, same)))).To(MatchError(context.Canceled))
			cancel()
		}
	})

	It("yields what it holds to a goroutine too", func() {
		_, ctx := NewRunningLoop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		got, err := flow.Collect(ctx, flow.Batch(flow.Map(upTo(math.MaxInt), 1, func(_ context.Context, v int) (int, error) {
			if v == 9 {
				cancel()
			}
			return v, nil
		}), 100, time.Hour))
		Expect(err).To(MatchError(context.Canceled))
		Expect(got).To(Equal([][]int{numbers(10)}))
	})
})

var _ = Describe("Map", func() {
	It("starts no call after a failure or a break, although earlier stages hold items", InEverySeed(func(ctx context.Context) {
		calls := 0
		counting := func(err error) ints {
			return flow.MapUnordered(flow.Map(upTo(8), 8, same), 1, func(ctx context.Context, v int) (int, error) {
				calls++
				LetOthersRun(ctx)
				return v, err
			})
		}
		Expect(ErrOf(flow.Collect(ctx, counting(ErrBoom)))).To(MatchError(ErrBoom))
		Expect(calls).To(Equal(1))
		takeOne(ctx, counting(nil))
		Expect(calls).To(BeNumerically("<=", 3))
	}))
})
