package sync_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/lock"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// gate is a Mutex or a Semaphore of one.
type gate struct {
	acquire Proc
	try     func() bool
	release func()
}

func mutexGate(ctx context.Context) gate {
	m := lock.NewMutex(ctx)
	return gate{m.Lock, m.TryLock, m.Unlock}
}

func semaphoreGate(ctx context.Context, n int) gate {
	s := lock.NewSemaphore(ctx, n)
	return gate{s.Acquire, s.TryAcquire, s.Release}
}

func behavesAsALock(newGate func(context.Context) gate) {
	It("keeps others out across an await", InEverySeed(func(ctx context.Context) {
		g, total := newGate(ctx), 0
		add := func(ctx context.Context) error {
			Expect(g.acquire(ctx)).To(Succeed())
			defer g.release()
			seen := total
			err := async.Yield(ctx)
			total = seen + 1
			return err
		}
		Expect(groupOf(add, add, add, add)(ctx)).To(Succeed())
		Expect(total).To(Equal(4))
	}))

	It("serves waiters in the order in which they came, less one that left", InEverySeed(func(ctx context.Context) {
		g := newGate(ctx)
		Expect(g.try()).To(BeTrue())
		var order []int
		var waiters []handle
		for i := range 4 {
			waiters = append(waiters, SpawnWaiting(ctx, func(ctx context.Context) error {
				if err := g.acquire(ctx); err != nil {
					return err
				}
				order = append(order, i)
				g.release()
				return nil
			}))
		}
		waiters[1].Cancel()
		g.release()
		Expect(g.try()).To(BeFalse(), "a newcomer must not overtake")
		ExpectSuccess(ctx, waiters[3])
		Expect(order).To(Equal([]int{0, 2, 3}))
	}))

	asyncspec.It("rotates strictly among three tasks that acquire, yield and release", func(ctx context.Context) {
		g := newGate(ctx)
		var order []int
		taker := func(i int) Proc {
			return func(ctx context.Context) error {
				for range 200 {
					Expect(g.acquire(ctx)).To(Succeed())
					order = append(order, i)
					Expect(async.Yield(ctx)).To(Succeed())
					g.release()
				}
				return nil
			}
		}
		Expect(groupOf(taker(0), taker(1), taker(2))(ctx)).To(Succeed())
		Expect(order).To(Equal(slices.Repeat(upTo(3), 200)))
	})

	It("outlives the ctx that it was made with", InEverySeed(func(ctx context.Context) {
		Expect(newGate(Ended(ctx)).acquire(ctx)).To(Succeed())
	}))
}

var _ = Describe("Mutex", func() {
	behavesAsALock(mutexGate)

	It("may be unlocked by another task than the one that locked it", InEverySeed(func(ctx context.Context) {
		m := lock.NewMutex(ctx)
		ExpectSuccess(ctx, async.Spawn(ctx, m.Lock))
		Expect(m.TryLock()).To(BeFalse())
		m.Unlock()
		Expect(m.TryLock()).To(BeTrue())
	}))
})

var _ = Describe("Semaphore", func() {
	behavesAsALock(func(ctx context.Context) gate { return semaphoreGate(ctx, 1) })

	It("admits as many as it has permits, which Release may raise", InEverySeed(func(ctx context.Context) {
		s := lock.NewSemaphore(ctx, 2)
		s.Release()
		Expect([]bool{s.TryAcquire(), s.TryAcquire(), s.TryAcquire(), s.TryAcquire()}).To(Equal([]bool{true, true, true, false}))
	}))

	It("passes a spare permit to a newcomer that queued behind a woken waiter", InEverySeed(func(ctx context.Context) {
		s := lock.NewSemaphore(ctx, 0)
		first := SpawnWaiting(ctx, s.Acquire)
		s.Release()
		s.Release()
		Expect(s.Acquire(ctx)).To(Succeed())
		Expect(first.IsDone()).To(BeTrue())
		Expect(s.TryAcquire()).To(BeFalse())
	}))
})

var _ = Describe("Event", func() {
	It("wakes every waiter, even if it is cleared before they run", InEverySeed(func(ctx context.Context) {
		e := lock.NewEvent(ctx)
		a, b := SpawnWaiting(ctx, e.Wait), SpawnWaiting(ctx, e.Wait)
		e.Set()
		Expect(e.IsSet()).To(BeTrue())
		e.Clear()
		ExpectSuccess(ctx, a, b)
		Expect(e.IsSet()).To(BeFalse())
		Expect(timeout.Do(ctx, time.Second, e.Wait)).To(MatchError(context.DeadlineExceeded))
	}))

	It("stays set, even for an ended ctx, since waiting takes nothing", InEverySeed(func(ctx context.Context) {
		e := lock.NewEvent(ctx)
		Expect(e.Wait(Ended(ctx))).To(MatchError(context.Canceled))
		e.Set()
		e.Set()
		Expect(e.Wait(ctx)).To(Succeed())
		Expect(e.Wait(Ended(ctx))).To(Succeed())
	}))

	It("gives a waiter whichever came first of Set and its cancellation", InEverySeed(func(ctx context.Context) {
		e := lock.NewEvent(ctx)
		early, late := SpawnWaiting(ctx, e.Wait), SpawnWaiting(ctx, e.Wait)
		early.Cancel()
		e.Set()
		late.Cancel()
		Expect(AwaitErr(ctx, early)).To(MatchError(context.Canceled))
		ExpectSuccess(ctx, late)
	}))
})

// condWaiter's Unlock panics unless Wait has returned with the lock held.
func condWaiter(m *lock.Mutex, c *lock.Cond) Proc {
	return func(ctx context.Context) error {
		if err := m.Lock(ctx); err != nil {
			return err
		}
		defer m.Unlock()
		return c.Wait(ctx)
	}
}

var _ = Describe("Cond", func() {
	setUp := func(ctx context.Context) (*lock.Mutex, *lock.Cond, Proc) {
		m := lock.NewMutex(ctx)
		c := lock.NewCond(m)
		return m, c, condWaiter(m, c)
	}

	It("wakes the longest waiter on Signal and the rest on Broadcast, and stores neither", InEverySeed(func(ctx context.Context) {
		_, c, waiter := setUp(ctx)
		c.Signal()
		c.Broadcast()
		first, second, third := SpawnWaiting(ctx, waiter), SpawnWaiting(ctx, waiter), SpawnWaiting(ctx, waiter)
		c.Signal()
		LetOthersRun(ctx)
		Expect([]bool{first.IsDone(), second.IsDone(), third.IsDone()}).To(Equal([]bool{true, false, false}))
		c.Broadcast()
		ExpectSuccess(ctx, first, second, third)
	}))

	It("returns from a cancelled Wait only once it holds the lock again", InEverySeed(func(ctx context.Context) {
		m, _, waiter := setUp(ctx)
		t := SpawnWaiting(ctx, waiter)
		Expect(m.Lock(ctx)).To(Succeed())
		t.Cancel()
		Pause(ctx, time.Minute)
		Expect(t.IsDone()).To(BeFalse())
		m.Unlock()
		Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
		Expect(m.TryLock()).To(BeTrue())
	}))

	It("keeps a signal for a waiter that is cancelled while it waits for the lock", InEverySeed(func(ctx context.Context) {
		m, c, waiter := setUp(ctx)
		t := SpawnWaiting(ctx, waiter)
		Expect(m.Lock(ctx)).To(Succeed())
		c.Signal()
		LetOthersRun(ctx)
		t.Cancel()
		m.Unlock()
		ExpectSuccess(ctx, t)
	}))

	It("gives the signal to the second waiter if the first was cancelled in that turn", InEverySeed(func(ctx context.Context) {
		_, c, waiter := setUp(ctx)
		first, second := SpawnWaiting(ctx, waiter), SpawnWaiting(ctx, waiter)
		first.Cancel()
		c.Signal()
		ExpectSuccess(ctx, second)
		Expect(AwaitErr(ctx, first)).To(MatchError(context.Canceled))
	}))

	It("still holds the lock after a Wait under an ended ctx", InEverySeed(func(ctx context.Context) {
		m, c, _ := setUp(ctx)
		Expect(m.TryLock()).To(BeTrue())
		Expect(c.Wait(Ended(ctx))).To(MatchError(context.Canceled))
		Expect(m.Unlock).NotTo(Panic())
	}))

	It("lets the loop close around its waiters", InEverySeed(func(ctx context.Context) {
		_, _, waiter := setUp(ctx)
		SpawnWaiting(ctx, waiter)
		SpawnWaiting(ctx, waiter)
	}))
})

var _ = Describe("Barrier", func() {
	It("keeps its tasks in step, round after round", InEverySeed(func(ctx context.Context) {
		b, arrivals := lock.NewBarrier(ctx, 3), make([]int, 5)
		party := func(ctx context.Context) error {
			for round := range arrivals {
				arrivals[round]++
				Expect(b.Wait(ctx)).To(Succeed())
				Expect(arrivals[round]).To(Equal(3))
			}
			return nil
		}
		Expect(groupOf(party, party, party)(ctx)).To(Succeed())
		Expect(lock.NewBarrier(ctx, 1).Wait(ctx)).To(Succeed())
	}))

	for _, way := range cancellations {
		It("waits for another when a waiter is cancelled "+way.name, InEverySeed(func(ctx context.Context) {
			b := lock.NewBarrier(ctx, 3)
			leaver, cancel := way.start(ctx, b.Wait)
			stayer := SpawnWaiting(ctx, b.Wait)
			cancel()
			Expect(timeout.Do(ctx, time.Second, b.Wait)).To(MatchError(context.DeadlineExceeded))
			Expect(AwaitErr(ctx, leaver)).To(MatchError(context.Canceled))
			ExpectSuccess(ctx, SpawnWaiting(ctx, b.Wait), async.Spawn(ctx, b.Wait), stayer)
		}))
	}

	It("does not count a task whose ctx has ended", InEverySeed(func(ctx context.Context) {
		b := lock.NewBarrier(ctx, 2)
		Expect(b.Wait(Ended(ctx))).To(MatchError(context.Canceled))
		t := SpawnWaiting(ctx, b.Wait)
		Expect(b.Wait(Ended(ctx))).To(MatchError(context.Canceled))
		Expect(b.Wait(ctx)).To(Succeed())
		t.Cancel()
		ExpectSuccess(ctx, t)
		SpawnWaiting(ctx, b.Wait)
	}))
})
