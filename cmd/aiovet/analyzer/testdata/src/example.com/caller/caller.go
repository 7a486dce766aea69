package caller

import (
	"context"
	"sync"

	"example.com/store"
	"github.com/aio/aio/async"
)

func start(ctx context.Context, db *store.DB[int], mu *sync.Mutex) {
	store.Load()
	async.Spawn(ctx, store.Serve)    // want `store.Serve blocks the loop \(select without default at store.go:\d+\)`
	async.Spawn(ctx, store.Worker()) // want `store.Worker blocks the loop`
	store.Start(nil, store.Load)     // want `store.Load blocks the loop`
	async.Spawn(ctx, func(ctx context.Context) error {
		store.Load()                     // want `^store.Load blocks the loop \(time.Sleep at store.go:\d+\); fix it there, or call it through async.ToGoroutine$`
		db.Next()                        // want `store.DB.Next blocks the loop \(channel receive`
		db.Flush(ctx)                    // want `store.DB.Flush blocks the loop \(async.Yield while db.mu is held`
		store.Each(func() { select {} }) // want `select without default`

		store.Detach(func() { select {} })
		store.Prefetch()
		store.Worker()
		store.Pause(ctx)
		db.Put(1)

		mu.Lock()
		defer mu.Unlock()
		store.Pause(ctx) // want `async.Yield \(through store.Pause\) while mu is held`
		return nil
	})
}
