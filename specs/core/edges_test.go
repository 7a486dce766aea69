package core_test

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/timeout"
)

var _ = Describe("Where two features meet, the loop", func() {
	It("keeps a pool's limit when many jobs come back from one await", InReal(func(ctx context.Context) {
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
	}))

	It("lets a job back in whose place is taken by one that waits for its mutex", InReal(func(ctx context.Context) {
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
	}))

	It("closes the loop after a Goexit whose deferred call panics", func() {
		l, err := async.NewLoop(async.WithErrorHandler(func(error) {}))
		Expect(err).NotTo(HaveOccurred())
		ctx := l.Bind(context.Background())
		sleeper := async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })
		async.Spawn(ctx, func(context.Context) error {
			defer panic("in clean-up")
			runtime.Goexit()
			return nil
		})
		go func() { _ = l.RunForever() }()
		Eventually(l.IsClosed).Should(BeTrue())
		Expect(sleeper.Cancelled()).To(BeTrue())
	})

	It("takes a cancelled task's nil pointer in an error for a failure", func() {
		Sim(func(ctx context.Context) {
			t := async.Spawn(ctx, func(context.Context) error { return (*fs.PathError)(nil) })
			t.Cancel()
			_, _ = t.Await(ctx)
			Expect(t.Cancelled()).To(BeFalse())
		})
	})

	It("does not report an error that a goroutine awaits while the loop closes", func() {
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

	It("gives a task under an expired standard context that context's deadline", InReal(func(ctx context.Context) {
		past := time.Now().Add(-time.Second)
		expired, cancel := context.WithDeadline(ctx, past)
		defer cancel()
		Expect(async.Go(expired, func(ctx context.Context) (time.Time, error) {
			deadline, _ := ctx.Deadline()
			return deadline, nil
		}).Await(ctx)).To(Equal(past))
	}))

	It("refuses a deadline from the real clock in a simulation", InSim(func(ctx context.Context) {
		Expect(ErrOf(timeout.At(ctx, time.Now().Add(time.Second), one))).To(MatchError(MatchRegexp(`^timeout.At: .*async.Now`)))
	}))

	It("has expired a Timeout whose body overran without looking", InReal(func(ctx context.Context) {
		var kept context.Context
		Expect(timeout.Do(ctx, time.Millisecond, func(ctx context.Context) error {
			kept = ctx
			time.Sleep(2 * time.Millisecond)
			return nil
		})).To(Succeed())
		Expect(kept.Err()).To(MatchError(context.DeadlineExceeded))
	}))
})

// In a bubble the default loop's clock stands still between waits, so deadlines can be equal.
func TestTimeoutBeatsItsEqualSleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := async.Run(t.Context(), func(ctx context.Context) error {
			return timeout.Do(ctx, time.Second, func(ctx context.Context) error { return async.Sleep(ctx, time.Second) })
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the older timer to win", err)
		}
	})
}
