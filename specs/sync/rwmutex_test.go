package sync_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/lock"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("An RWMutex", func() {
	It("goes to tasks in the order in which they came, and to neighbouring readers together", InEverySeed(func(ctx context.Context) {
		m := lock.NewRWMutex(ctx)
		Expect(m.Lock(ctx)).To(Succeed())
		var tasks []*async.Task[struct{}]
		var elapsed func() time.Duration
		const order = "rrwwrrw"
		gotAt := make([]int, len(order))
		for i, side := range order {
			take, release := m.RLock, m.RUnlock
			if side == 'w' {
				take, release = m.Lock, m.Unlock
			}
			tasks = append(tasks, SpawnWaiting(ctx, func(ctx context.Context) error {
				Expect(take(ctx)).To(Succeed())
				defer release()
				gotAt[i] = int(elapsed().Seconds())
				return async.Sleep(ctx, time.Second)
			}))
		}
		elapsed = Stopwatch(ctx)
		m.Unlock()
		ExpectSuccess(ctx, tasks...)
		Expect(gotAt).To(Equal([]int{0, 0, 1, 2, 3, 3, 4}))
		Expect(m.TryLock()).To(BeTrue())
	}))

	It("keeps new readers behind a waiting writer, and lets them go on when that is cancelled", InEverySeed(func(ctx context.Context) {
		m := lock.NewRWMutex(ctx)
		Expect([]bool{m.TryRLock(), m.TryRLock(), m.TryLock()}).To(Equal([]bool{true, true, false}))
		writer := SpawnWaiting(ctx, m.Lock)
		Expect(m.TryRLock()).To(BeFalse())
		first, second := SpawnWaiting(ctx, m.RLock), SpawnWaiting(ctx, m.RLock)
		lastWriter := SpawnWaiting(ctx, m.Lock)
		writer.Cancel()
		ExpectSuccess(ctx, first, second)
		Expect(AwaitErr(ctx, writer)).To(MatchError(context.Canceled))
		lastWriter.Cancel()
		Expect(m.TryRLock()).To(BeTrue())
	}))

	It("goes to exactly one of two writers if the first is cancelled in the turn of a release", InEverySeed(func(ctx context.Context) {
		m := lock.NewRWMutex(ctx)
		m.TryLock()
		first, second, third := SpawnWaiting(ctx, m.Lock), SpawnWaiting(ctx, m.Lock), SpawnWaiting(ctx, m.Lock)
		first.Cancel()
		m.Unlock()
		second.Cancel()
		Expect(m.TryRLock()).To(BeFalse())
		Expect(AwaitErr(ctx, first)).To(MatchError(context.Canceled))
		ExpectSuccess(ctx, second)
		LetOthersRun(ctx)
		Expect(third.IsDone()).To(BeFalse())
	}))

	asyncspec.It("refuses an ended ctx, an unlock too many, and a call off the loop", func(ctx context.Context) {
		m := lock.NewRWMutex(ctx)
		Expect(m.Lock(Ended(ctx))).To(MatchError(context.Canceled))
		Expect(m.RLock(Ended(ctx))).To(MatchError(context.Canceled))
		Expect(m.RLock(ctx)).To(Succeed())
		Expect(m.Unlock).To(PanicWith(Explain("lock.RWMutex.Unlock")))
		m.RUnlock()
		Expect(m.Lock(ctx)).To(Succeed())
		Expect(m.RUnlock).To(PanicWith(Explain("lock.RWMutex.RUnlock")))
		Expect(MustReceive(OnGoroutine(func() error {
			Expect(m.Unlock).To(PanicWith(MatchError(async.ErrOffLoop)))
			return m.RLock(ctx)
		}))).To(Explain("lock.RWMutex.RLock", async.ErrOffLoop))
		Expect(new(lock.RWMutex).Lock(ctx)).To(Explain("lock.RWMutex.Lock", async.ErrNoLoop))
	}, asyncspec.Real())
})
