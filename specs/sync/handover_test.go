package sync_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// scarce is everything that tasks compete for. Each gate starts with nothing to take.
var scarce = []struct {
	name string
	make func(context.Context) gate
}{
	{"a mutex", func(ctx context.Context) gate {
		g := mutexGate(ctx)
		g.try()
		return g
	}},
	{"a permit", func(ctx context.Context) gate { return semaphoreGate(ctx, 0) }},
	{"an item", func(ctx context.Context) gate {
		q := queue.New[int](ctx, queue.Unbounded)
		return gate{getting(q), func() bool { _, ok := q.TryGet(); return ok }, func() { q.TryPut(1) }}
	}},
	{"room in a queue", func(ctx context.Context) gate {
		q := queue.New[int](ctx, 1)
		q.TryPut(1)
		return gate{putting(q, 1), func() bool { return q.TryPut(1) }, func() { q.TryGet() }}
	}},
}

// cancellations are the ways in which the end of a ctx reaches a waiter.
var cancellations = []struct {
	name  string
	start func(context.Context, Proc) (t handle, cancel func())
}{
	{"through its handle", func(ctx context.Context, fn Proc) (handle, func()) {
		t := SpawnWaiting(ctx, fn)
		return t, func() { t.Cancel() }
	}},
	{"by a goroutine", func(ctx context.Context, fn Proc) (handle, func()) {
		t := SpawnWaiting(ctx, fn)
		return t, func() { <-OnGoroutine(t.Cancel) }
	}},
	{"by a standard ctx above its task", func(ctx context.Context, fn Proc) (handle, func()) {
		ctx, cancel := context.WithCancel(ctx)
		return SpawnWaiting(ctx, fn), cancel
	}},
	{"by a standard ctx that names no loop", func(ctx context.Context, fn Proc) (handle, func()) {
		foreign, cancel := context.WithCancel(context.Background())
		return async.Spawn(ctx, waitingUnder(ctx, foreign, fn)), cancel
	}},
}

// waitingUnder has fn wait under another ctx than its task's, and returns a function that gives its outcome.
func waitingUnder(ctx, other context.Context, fn Proc) Proc {
	var err error
	t := SpawnWaiting(ctx, func(context.Context) error { err = fn(other); return nil })
	return func(ctx context.Context) error {
		ExpectSuccess(ctx, t)
		return err
	}
}

var _ = Describe("Handing over", func() {
	for _, thing := range scarce {
		Context(thing.name, func() {
			It("takes nothing under an ended ctx", InEverySeed(func(ctx context.Context) {
				g := thing.make(ctx)
				g.release()
				Expect(g.acquire(Ended(ctx))).To(MatchError(context.Canceled))
				Expect(g.try()).To(BeTrue())
			}))

			for _, way := range cancellations {
				It("goes to the second waiter if the first has just been cancelled "+way.name, InEverySeed(func(ctx context.Context) {
					g := thing.make(ctx)
					first, cancel := way.start(ctx, g.acquire)
					second := SpawnWaiting(ctx, g.acquire)
					cancel()
					g.release()
					Expect(AwaitErr(ctx, first)).To(MatchError(context.Canceled))
					ExpectSuccess(ctx, second)
					Expect(g.try()).To(BeFalse())
				}))

				It("stays with a woken waiter that is then cancelled "+way.name, InEverySeed(func(ctx context.Context) {
					g := thing.make(ctx)
					first, cancel := way.start(ctx, func(ctx context.Context) error {
						Expect(g.acquire(ctx)).To(Succeed())
						return g.acquire(ctx)
					})
					second := SpawnWaiting(ctx, g.acquire)
					g.release()
					cancel()
					Expect(AwaitErr(ctx, first)).To(MatchError(context.Canceled))
					LetOthersRun(ctx)
					Expect(second.IsDone()).To(BeFalse())
					Expect(g.try()).To(BeFalse())
				}))
			}

			// meet has the release and the waiter's deadline fall due together, in the order in which they are set.
			meet := func(ctx context.Context, releaseFirst bool) (delivered bool) {
				g, at := thing.make(ctx), async.Now(ctx).Add(time.Second)
				if releaseFirst {
					async.RunningLoop(ctx).CallAt(at, g.release)
				}
				t := SpawnWaiting(ctx, func(ctx context.Context) error { return ErrOf(timeout.At(ctx, at, giving(0, g.acquire))) })
				if !releaseFirst {
					async.RunningLoop(ctx).CallAt(at, g.release)
				}
				err := AwaitErr(ctx, t)
				LetOthersRun(ctx)
				Expect(err).To(Or(Succeed(), MatchError(context.DeadlineExceeded)))
				Expect(g.try()).To(Equal(err != nil), "it is either delivered or left")
				return err == nil
			}

			It("gives the turn of a deadline to whichever timer was set first", InEverySeed(func(ctx context.Context) {
				Expect(meet(ctx, true)).To(BeTrue())
				Expect(meet(ctx, false)).To(BeFalse())
			}))

			asyncspec.It("lets other tasks run, and a timeout fire, beside a task that never has to wait", func(ctx context.Context) {
				g, rounds := thing.make(ctx), 0
				neighbour := async.Go(ctx, func(context.Context) (int, error) { return rounds, nil })
				spin := func(ctx context.Context) (err error) {
					for ; err == nil; rounds++ {
						g.release()
						err = g.acquire(ctx)
					}
					return err
				}
				Expect(timeout.Do(ctx, 20*time.Millisecond, spin)).To(MatchError(context.DeadlineExceeded))
				Expect(neighbour.Await(ctx)).To(BeNumerically("<=", 129))
			}, asyncspec.Real())
		})
	}
})
