package async

import (
	"context"

	"github.com/aio/aio/internal/await"
)

// Scope calls fn in the caller with ctx as its innermost scope: calls that take no ctx, such as Conn.Read, obey
// ctx meanwhile. It ends nothing, and returns what fn returns.
//
// On a goroutine, a call on one of stream's sockets obeys a Scope or a Timeout around it. In a job without either, it obeys the
// job's ctx if it has to wait.
func Scope(ctx context.Context, fn func(context.Context) error) error {
	return await.Scope(ctx, "async.Scope", fn)
}

// Shield calls fn in the caller under a ctx that the end of ctx does not reach, for clean-up that must await. It returns what fn
// returns.
//
// Closing the loop waits for fn, up to the shutdown limit, so bound fn with a Timeout. Until fn returns, closing leaves its
// jobs alone, and so its calls of ToThread, ToGoroutine, file and subprocess. Closing does cancel every task, those of a group
// under the shield too.
func Shield(ctx context.Context, fn func(context.Context) error) error {
	return await.Shield(ctx, "async.Shield", fn)
}
