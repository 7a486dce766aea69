package async

import (
	"context"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched/scope"
)

// Scope calls fn in the caller with ctx as its innermost scope: calls that take no ctx, such as Conn.Read, obey
// ctx meanwhile. It ends nothing, and returns what fn returns.
func Scope(ctx context.Context, fn func(context.Context) error) error {
	return await.Scope(ctx, "async.Scope", fn)
}

// Shield calls fn in this task under a ctx that the end of ctx does not reach, for clean-up that must await. Closing the
// loop waits for fn, so bound it with a Timeout. Closing does cancel every task, those of a group under the shield too, and
// any job that is under way when it begins.
func Shield(ctx context.Context, fn func(context.Context) error) error {
	if ctx != nil {
		ctx = scope.WithoutCancel(ctx)
	}
	return await.Scope(ctx, "async.Shield", fn)
}
