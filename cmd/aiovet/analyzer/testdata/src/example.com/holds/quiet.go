package holds

import (
	"context"
	"net"
	"runtime"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
)

func (c *cache) release() { c.Unlock() }

func (c *cache) waitUnlocked(ctx context.Context) {
	c.Unlock()
	async.Yield(ctx)
	c.Lock()
}

func released(ctx context.Context, c *cache, flag bool) {
	mu.Lock()
	mu.Unlock()
	async.Yield(ctx)

	mu.Lock()
	if flag {
		mu.Unlock()
		async.Yield(ctx)
	} else {
		mu.Unlock()
	}
	async.Yield(ctx)

	mu.Lock()
	for flag {
		mu.Unlock()
		async.Yield(ctx)
		mu.Lock()
	}
	mu.Unlock()

	if flag {
		mu.Lock()
	}
	if !flag {
		async.Yield(ctx)
	}
	if flag {
		mu.Unlock()
	}

	func() {
		mu.Lock()
		defer mu.Unlock()
	}()
	locked(func() {})
	async.Yield(ctx)
}

func releasedIndirectly(ctx context.Context, c *cache) {
	c.Lock()
	c.release()
	async.Yield(ctx)

	c.Lock()
	c.Mutex.Unlock()
	async.Yield(ctx)

	c.Lock()
	c.waitUnlocked(ctx)
	c.Unlock()

	mu.Lock()
	unlock := sync.OnceFunc(mu.Unlock)
	defer unlock()
	unlock()
	async.Yield(ctx)

	mu.Lock()
	sync.NewCond(&mu).L.Unlock()
	async.Yield(ctx)

	rw.RLock()
	var reader interface{ RUnlock() } = &rw
	reader.RUnlock()
	async.Yield(ctx)
}

func deferredAwaits(ctx context.Context) {
	defer async.Yield(ctx)
	mu.Lock()
	defer async.Yield(ctx)
	defer mu.Unlock()
}

func noAwaits(ctx context.Context, f *async.Future[int], q *queue.Queue[int], c net.Conn) {
	mu.Lock()
	defer mu.Unlock()
	f.SetResult(1)
	q.TryPut(1)
	c.Read(nil)
	_ = q.All(ctx)
	async.Spawn(ctx, async.Yield)
	async.Scope(ctx, func(context.Context) error { return nil })
	go async.Yield(ctx)
}

func offTheLoop(ctx context.Context, m *lock.Mutex) {
	runtime.LockOSThread()
	mu.Lock()
	defer mu.Unlock()
	async.Yield(ctx)
	async.Run(ctx, func(ctx context.Context) error {
		released(ctx, nil, false)
		releasedIndirectly(ctx, nil)
		deferredAwaits(ctx)
		noAwaits(ctx, nil, nil, nil)

		m.Lock(ctx)
		defer m.Unlock()
		return async.Yield(ctx)
	})
}
