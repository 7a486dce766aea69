package holds

import (
	"context"
	"runtime"

	"github.com/aio/aio/async"
)

func nap(ctx context.Context) error { return async.Sleep(ctx, 1) }

func startPinned(ctx context.Context) {
	async.Spawn(ctx, func(ctx context.Context) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return nap(ctx) // want `under runtime.LockOSThread`
	})
	async.Spawn(ctx, func(ctx context.Context) error {
		mu.Lock()
		runtime.LockOSThread()
		mu.Unlock()
		defer runtime.UnlockOSThread()
		return nap(ctx) // want `under runtime.LockOSThread`
	})
	async.Spawn(ctx, func(ctx context.Context) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if ctx.Err() == nil {
			mu.Lock()
		}
		if ctx.Err() == nil {
			mu.Unlock()
		}
		return nap(ctx) // want `under runtime.LockOSThread`
	})
}
