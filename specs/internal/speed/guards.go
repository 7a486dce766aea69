package speed

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
)

func one(context.Context) (int, error) { return 1, nil }

// Timeout enters and leaves an async.Timeout that does not expire.
func Timeout(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		t.StartTimer()
		defer t.StopTimer()
		for range n {
			v, err := async.Timeout(ctx, time.Hour, one)
			must(err)
			expect(v, 1)
		}
	})
}

// WithTimeout is Timeout with context.WithTimeout and its cancel. The parent can be cancelled, as a task's ctx can.
func WithTimeout(t Timer, n int) {
	parent, cancel := context.WithCancel(context.Background())
	defer cancel()
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		ctx, cancel := context.WithTimeout(parent, time.Hour)
		v, err := one(ctx)
		cancel()
		must(err)
		expect(v, 1)
	}
}

// FreeLock locks and unlocks a lock.Mutex that nobody else wants.
func FreeLock(t Timer, n int) {
	onLoop(func(ctx context.Context) {
		m := lock.NewMutex(ctx)
		t.StartTimer()
		defer t.StopTimer()
		for range n {
			must(m.Lock(ctx))
			m.Unlock()
		}
	})
}

// SyncMutex is FreeLock with a sync.Mutex, which cannot be cancelled.
func SyncMutex(t Timer, n int) {
	var m sync.Mutex
	count := 0
	t.StartTimer()
	defer t.StopTimer()
	for range n {
		m.Lock()
		count++
		m.Unlock()
	}
	expect(count, n)
}
