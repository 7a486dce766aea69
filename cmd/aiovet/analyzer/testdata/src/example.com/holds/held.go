package holds

import (
	"context"
	"runtime"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/subprocess"
)

var (
	mu   sync.Mutex
	rw   sync.RWMutex
	once sync.Once
)

type cache struct{ sync.Mutex }

func pause(ctx context.Context) { async.Yield(ctx) }

func locked(fn func()) {
	mu.Lock()
	defer mu.Unlock()
	fn()
}

func kinds[A async.Awaitable[int]](ctx context.Context, t *async.Task[int], a A, q *queue.Queue[int], c *stream.Conn, p *subprocess.Process) {
	mu.Lock()
	defer mu.Unlock()
	async.Sleep(ctx, 1)                // want `^await of async.Sleep while mu is held can freeze the loop; unlock first, or use lock.Mutex$`
	t.Await(ctx)                       // want `while mu is held`
	a.Await(ctx)                       // want `while mu is held`
	async.Awaitable[int](t).Await(ctx) // want `while mu is held`
	q.Get(ctx)                         // want `while mu is held`
	c.Read(nil)                        // want `while mu is held`
	p.Wait(ctx)                        // want `while mu is held`
	async.ToThread[int](ctx, nil)      // want `while mu is held`
	async.Timeout(ctx, 1, t.Await)     // want `while mu is held`
	pause(ctx)                         // want `await of async.Yield \(through pause\) while mu is held`
	for range q.All(ctx) {             // want `while mu is held`
	}
	async.Shield(ctx, func(ctx context.Context) error {
		return async.Yield(ctx) // want `while mu is held`
	})
	defer async.Yield(ctx) // want `while mu is held`
}

func paths(ctx context.Context, c *cache, early bool) {
	mu.Lock()
	if early {
		mu.Unlock()
		return
	}
	async.Yield(ctx) // want `while mu is held`
	mu.Unlock()

	rw.RLock()
	mu.Lock()
	mu.Unlock()
	async.Yield(ctx) // want `while rw is held`
	rw.RUnlock()

	c.Lock()
	async.Yield(ctx) // want `while c is held`
	c.Unlock()

	locked(func() {
		async.Yield(ctx) // want `while mu is held`
	})

	if !mu.TryLock() {
		async.Yield(ctx)
		return
	}
	defer func() { mu.Unlock() }()
	async.Yield(ctx) // want `while mu is held`
}

func onces(ctx context.Context) {
	once.Do(func() {
		async.Yield(ctx) // want `await of async.Yield inside sync.Once can freeze the loop`
	})
	setUp := func() {
		async.Yield(ctx) // want `inside sync.Once`
	}
	once.Do(setUp)
	get := sync.OnceValue(func() error {
		return async.Yield(ctx) // want `inside sync.Once`
	})
	get()
	once.Do(func() {})
	async.Yield(ctx)
}

func pinned(ctx context.Context) error {
	runtime.LockOSThread()
	async.Yield(ctx) // want `await of async.Yield under runtime.LockOSThread crashes the program`
	runtime.UnlockOSThread()
	return async.Yield(ctx)
}

func start(ctx context.Context, t *async.Task[int]) {
	async.Spawn(ctx, pinned)
	async.Spawn(ctx, func(ctx context.Context) error {
		kinds(ctx, t, t, nil, nil, nil)
		paths(ctx, nil, false)
		onces(ctx)
		return nil
	})
}
