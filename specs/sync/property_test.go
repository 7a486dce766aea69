package sync_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
	"github.com/aio/aio/wait"
)

// These are defaults: the command line, which is parsed later, can ask for other seeds and more checks.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Times are few and coarse, so that arrivals, deadlines and cancellations often share an instant.
var ticks = rapid.Map(rapid.IntRange(0, 4), func(n int) time.Duration { return time.Duration(n) * time.Millisecond })

// Most actors have no limit, or few would be left waiting for a wake-up that was lost.
var limits = rapid.OneOf(rapid.Just(time.Duration(0)), rapid.Just(time.Duration(0)), ticks)

// actor is a task that does one operation, under a timeout, a cancellation, both or neither.
type actor struct {
	Gives                        bool
	Strikes                      bool          // cancels the longest waiter in the step that may have woken it
	Start, Hold, Timeout, Cancel time.Duration // a Timeout or Cancel of zero is none
}

var actors = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) actor {
	return actor{rapid.Bool().Draw(t, "gives"), rapid.Bool().Draw(t, "strikes"), ticks.Draw(t, "start"),
		ticks.Draw(t, "hold"), limits.Draw(t, "timeout"), limits.Draw(t, "cancel")}
}), 4, 16)

// runUnderDrawnSeed runs main, unseeded or under a drawn seed. Any error or report fails the test.
func runUnderDrawnSeed(t *rapid.T, main func(context.Context)) {
	var opts []sim.Option
	if rapid.Bool().Draw(t, "seeded") {
		opts = append(opts, sim.WithSeed(rapid.Uint64().Draw(t, "seed")))
	}
	var reports Reports
	err := async.Run(background, func(ctx context.Context) error { main(ctx); return nil },
		async.WithLoop(sim.New(opts...)), async.WithErrorHandler(reports.Add), async.WithStallLimit(0))
	NewWithT(t).Expect(errors.Join(append(reports.All(), err)...)).To(Succeed())
}

// perform starts the actors, and returns when nothing more can happen. It counts those still inside op, by Gives.
func perform(ctx context.Context, cast []actor, op func(context.Context, int, actor) error) map[bool]int {
	var inside []int // in the order of arrival
	tasks := make([]handle, len(cast))
	for i, a := range cast {
		act := func(ctx context.Context) error {
			inside = append(inside, i)
			err := op(ctx, i, a)
			inside = slices.DeleteFunc(inside, func(j int) bool { return j == i })
			if a.Strikes && err == nil && len(inside) > 0 {
				tasks[inside[0]].Cancel()
			}
			return err
		}
		tasks[i] = async.Spawn(ctx, func(ctx context.Context) error {
			_ = async.Sleep(ctx, a.Start)
			if a.Timeout == 0 {
				_ = act(ctx)
			} else {
				_ = timeout.Do(ctx, a.Timeout, act)
			}
			return nil
		})
		if a.Cancel > 0 {
			async.RunningLoop(ctx).CallLater(a.Start+a.Cancel, func() { tasks[i].Cancel() })
		}
	}
	_ = async.Sleep(ctx, time.Hour)
	stuck := map[bool]int{}
	for _, i := range inside {
		stuck[cast[i].Gives]++
	}
	return stuck
}

func TestAQueueConservesItemsAndLosesNoWakeUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cast, capacity := actors.Draw(t, "actors"), rapid.SampledFrom([]int{1, 2, queue.Unbounded}).Draw(t, "capacity")
		var put, got, left []int
		var stuck map[bool]int
		runUnderDrawnSeed(t, func(ctx context.Context) {
			q := queue.New[int](ctx, capacity)
			stuck = perform(ctx, cast, func(ctx context.Context, i int, a actor) (err error) {
				if a.Gives {
					err = q.Put(ctx, i)
					if err == nil {
						put = append(put, i)
					}
					return err
				}
				i, err = q.Get(ctx)
				if err == nil {
					got = append(got, i)
				}
				return err
			})
			q.Close() // or making room would let the putters go on
			left, _ = drain(ctx, q)
		})
		g := NewWithT(t)
		g.Expect(slices.Concat(got, left)).To(HaveExactElements(put), "what went in comes out once, in order")
		g.Expect(stuck[false] > 0 && len(left) > 0).To(BeFalse(), "a getter sleeps beside an item")
		g.Expect(stuck[true] > 0 && len(left) != capacity).To(BeFalse(), "a putter sleeps beside room")
	})
}

func TestAPriorityQueueIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ops := rapid.SliceOfN(rapid.IntRange(-25, 49), 10, 80).Draw(t, "puts, and gets where negative")
		var model, want, got []int
		runUnderDrawnSeed(t, func(ctx context.Context) {
			q := queue.NewPriority(ctx, queue.Unbounded, byTens)
			for _, op := range slices.Concat(ops, slices.Repeat([]int{-1}, len(ops))) {
				if op >= 0 {
					q.TryPut(op)
					model = append(model, op)
					slices.SortStableFunc(model, byTens)
				} else if len(model) > 0 {
					v, _ := q.TryGet()
					got, want, model = append(got, v), append(want, model[0]), model[1:]
				}
			}
		})
		NewWithT(t).Expect(got).To(Equal(want))
	})
}

func TestASemaphoreConservesPermitsAndLosesNoWakeUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cast, permits := actors.Draw(t, "actors"), rapid.IntRange(0, 2).Draw(t, "permits")
		holders, overdrawn, free := 0, false, 0
		var stuck map[bool]int
		runUnderDrawnSeed(t, func(ctx context.Context) {
			s := lock.NewSemaphore(ctx, permits)
			stuck = perform(ctx, cast, func(ctx context.Context, _ int, a actor) error {
				if a.Gives {
					permits += 2 // one more than it takes, so it may queue behind a waiter that it has woken
					s.Release()
					s.Release()
				}
				if err := s.Acquire(ctx); err != nil {
					return err
				}
				holders++
				overdrawn = overdrawn || holders > permits
				if a.Hold == 0 { // keeps its permit for good
					return nil
				}
				defer func() { holders--; s.Release() }()
				return async.Sleep(ctx, a.Hold)
			})
			for s.TryAcquire() {
				free++
			}
		})
		g := NewWithT(t)
		g.Expect(overdrawn).To(BeFalse(), "more holders than permits")
		g.Expect(len(stuck) > 0 && holders < permits).To(BeFalse(), "a waiter sleeps beside a permit")
		g.Expect(free + holders).To(Equal(permits))
	})
}

func TestACondLosesNoSignal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cast := actors.Draw(t, "actors")
		tokens, holders, shared := 0, 0, false
		var stuck map[bool]int
		runUnderDrawnSeed(t, func(ctx context.Context) {
			m := lock.NewMutex(ctx)
			c := lock.NewCond(m)
			stuck = perform(ctx, cast, func(ctx context.Context, _ int, a actor) error {
				if err := m.Lock(ctx); err != nil {
					return err
				}
				defer func() {
					holders++
					shared = shared || holders > 1
					if a.Hold > 2*time.Millisecond {
						_ = async.Sleep(context.WithoutCancel(ctx), time.Millisecond)
					}
					holders--
					m.Unlock()
				}()
				if a.Gives {
					tokens++
					c.Signal()
					return nil
				}
				for tokens == 0 {
					if err := c.Wait(ctx); err != nil {
						return err
					}
				}
				tokens--
				return nil
			})
		})
		g := NewWithT(t)
		g.Expect(shared).To(BeFalse(), "two tasks hold the mutex")
		g.Expect(stuck[true]).To(BeZero(), "the mutex was never passed on")
		g.Expect(stuck[false] > 0 && tokens > 0).To(BeFalse(), "a waiter sleeps beside a token")
	})
}

func TestABarrierReleasesWholeParties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cast, parties := actors.Draw(t, "actors"), rapid.IntRange(2, 4).Draw(t, "parties")
		passed := 0
		var stuck map[bool]int
		runUnderDrawnSeed(t, func(ctx context.Context) {
			b := lock.NewBarrier(ctx, parties)
			stuck = perform(ctx, cast, func(ctx context.Context, _ int, _ actor) (err error) {
				err = b.Wait(ctx)
				if err == nil {
					passed++
				}
				return err
			})
		})
		NewWithT(t).Expect(passed % parties).To(BeZero())
		NewWithT(t).Expect(stuck[true] + stuck[false]).To(BeNumerically("<", parties))
	})
}

// family builds a random tree of owners, and records what goes wrong in it.
type family struct {
	t        *rapid.T
	failures []error
	orphans  int
}

func (f *family) draw(depth int) intFn {
	kind, d := rapid.IntRange(0, min(depth, 1)*4).Draw(f.t, "kind"), ticks.Draw(f.t, "time")
	if kind == 0 {
		cleanUp, fails := ticks.Draw(f.t, "clean-up"), rapid.IntRange(0, 3).Draw(f.t, "fails") == 3
		return func(ctx context.Context) (int, error) {
			err := async.Sleep(ctx, d)
			_ = async.Sleep(context.WithoutCancel(ctx), cleanUp)
			if fails {
				f.failures = append(f.failures, fmt.Errorf("failure %d", len(f.failures)))
				err = errors.Join(err, f.failures[len(f.failures)-1])
			}
			return 0, err
		}
	}
	running := 0
	children := make([]intFn, rapid.IntRange(1, 3).Draw(f.t, "children"))
	for i := range children {
		child := f.draw(depth - 1)
		children[i] = func(ctx context.Context) (int, error) {
			defer func() { running-- }()
			return child(ctx)
		}
	}
	return func(ctx context.Context) (int, error) {
		running = len(children)
		defer func() { f.orphans += running }()
		switch kind {
		case 1:
			return wait.Race(ctx, children...)
		case 2:
			return 0, timeout.Do(ctx, d, func(ctx context.Context) error { return ErrOf(gather.All(ctx, children...)) })
		}
		return 0, async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			for _, child := range children {
				g.Spawn(func(ctx context.Context) error { return ErrOf(child(ctx)) })
			}
			if kind == 3 {
				defer g.Cancel()
			}
			return async.Sleep(ctx, d)
		})
	}
}

func TestNoTaskOutlivesItsGroupAndNoErrorIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := &family{t: t}
		root, seed := f.draw(3), rapid.Uint64().Draw(t, "seed")
		var reports Reports
		err := async.Run(background, func(ctx context.Context) error { return ErrOf(root(ctx)) },
			async.WithLoop(sim.New(sim.WithSeed(seed))), async.WithErrorHandler(reports.Add), async.WithStallLimit(0))
		g := NewWithT(t)
		g.Expect(f.orphans).To(BeZero(), "functions that had not returned when their owner did")
		g.Expect(errors.Is(err, async.ErrDeadlock)).To(BeFalse())
		for _, failure := range f.failures {
			g.Expect(append(reports.All(), err)).To(ContainElement(MatchError(failure)))
		}
	})
}
