package shards_test

import (
	"context"
	"fmt"
	"math"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/shard"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
)

type tally struct{ index, count int }

func newTally(_ context.Context, i int) (*tally, error) { return &tally{index: i}, nil }

func indexOf(_ context.Context, t *tally) (int, error) { return t.index, nil }

func tallies(n int) *shard.Set[*tally] {
	s := Must(shard.Start(background, n, newTally))
	DeferCleanup(s.Close)
	return s
}

var _ = Describe("A shard set", func() {
	It("gives each shard its own state and loop, for any number of callers", func() {
		s := tallies(3)
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				defer GinkgoRecover()
				for range 100 {
					Expect(shard.Each(background, s, func(ctx context.Context, t *tally) error {
						Expect(async.RunningLoop(ctx)).To(BeIdenticalTo(s.Loop(t.index)))
						t.count++
						return nil
					})).To(Succeed())
				}
			})
		}
		callers.Wait()
		Expect(shard.Map(background, s, func(_ context.Context, t *tally) (tally, error) { return *t, nil })).
			To(Equal([]tally{{0, 400}, {1, 400}, {2, 400}}))
	})

	It("can be used from one of its own shards", func() {
		s := tallies(3)
		Expect(shard.Call(background, s, 1, func(ctx context.Context, _ *tally) ([]int, error) {
			Expect(s.Close()).To(Explain("shard.Set.Close", async.ErrRunning))
			return shard.Map(ctx, s, indexOf)
		})).To(Equal([]int{0, 1, 2}))
	})

	It("cancels the other calls of a Map at the first failure", func() {
		Expect(shard.Each(background, tallies(3), func(ctx context.Context, t *tally) error {
			if t.index == 2 {
				return ErrBoom
			}
			return Forever(ctx)
		})).To(BeIdenticalTo(ErrBoom))
	})

	It("keeps the tasks that setup starts until Close, although ctx ends", func() {
		ctx, cancel := context.WithCancel(background)
		s := Must(shard.Start(ctx, 2, func(ctx context.Context, _ int) (*async.Task[struct{}], error) { return async.Spawn(ctx, Forever), nil }))
		cancel()
		workers := Must(shard.Map(background, s, func(ctx context.Context, t *async.Task[struct{}]) (*async.Task[struct{}], error) {
			return t, async.Yield(ctx)
		}))
		Expect(workers[0].IsDone() || workers[1].IsDone()).To(BeFalse())
		Expect(s.Close()).To(Succeed())
		Expect(workers[0].Cancelled() && workers[1].Cancelled()).To(BeTrue())
		Expect(s.Close()).To(Succeed())
	})

	It("serves a Map in a Shield while the caller's loop closes", func() {
		var values []int
		Real(func(ctx context.Context) {
			set := Must(shard.Start(ctx, 3, func(_ context.Context, i int) (int, error) { return i, nil }))
			SpawnWaiting(ctx, func(ctx context.Context) error {
				_ = Forever(ctx)
				return async.Shield(ctx, func(ctx context.Context) (err error) {
					values, err = shard.Map(ctx, set, func(_ context.Context, i int) (int, error) { return i, nil })
					return err
				})
			})
		})
		Expect(values).To(Equal([]int{0, 1, 2}))
	})

	It("closes every loop if one setup fails", func() {
		loops := make([]*async.Loop, 3)
		Expect(ErrOf(shard.Start(background, 3, func(ctx context.Context, i int) (int, error) {
			loops[i] = async.RunningLoop(ctx)
			if i == 1 {
				return 0, ErrBoom
			}
			return 0, Forever(ctx)
		}))).To(BeIdenticalTo(ErrBoom))
		Expect(loops).To(HaveEach(Satisfy((*async.Loop).IsClosed)))
	})

	It("spreads keys evenly, and the same way in every process", func() {
		s, counts := tallies(4), make([]int, 4)
		for i := range 4000 {
			counts[s.For(fmt.Sprint("room", i))]++
		}
		Expect(counts).To(HaveEach(BeNumerically("~", 1000, 100)))
		Expect([]int{s.For(""), s.For("a"), s.For("b"), s.For("c"), s.For("lobby")}).To(Equal([]int{2, 2, 1, 0, 1}))
	})

	It("names its mistakes", func() {
		s := tallies(2)
		Expect(ErrOf(shard.Start(background, 0, newTally))).To(Explain("shard.Start"))
		Expect(ErrOf(shard.Start(background, math.MaxInt, newTally))).To(Explain("shard.Start"))
		Expect(ErrOf(shard.Start[int](background, 1, nil))).To(Explain("shard.Start"))
		Expect(ErrOf(shard.Start(background, 1, newTally, async.WithLoop(sim.New())))).To(ExplainCure("shard.Start", "WithLoop"))
		Expect(ErrOf(shard.Call(background, s, 2, indexOf))).To(ExplainCure("shard.Call", "0 to 1"))
		Expect(ErrOf(shard.Call(background, nil, 0, indexOf))).To(Explain("shard.Call"))
		Expect(ErrOf(shard.Call[*tally, int](background, s, 0, nil))).To(Explain("shard.Call"))
		Expect(shard.Each(background, s, nil)).To(Explain("shard.Each"))
		Expect(func() { s.Loop(-1) }).To(PanicWith(Explain("shard.Set.Loop")))
	})
})
