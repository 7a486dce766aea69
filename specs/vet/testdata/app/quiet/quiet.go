package quiet

import (
	"context"

	"example.com/thirdparty"
	"github.com/aio/aio/async"

	"app/store"
)

func Run(ctx context.Context) error {
	started := make(chan bool, 1)
	return async.Run(ctx, func(ctx context.Context) error {
		started <- true //aiovet:ignore the only send on a buffered channel
		thirdparty.Log("started")
		_, err := async.ToGoroutine(ctx, func(context.Context) (int, error) { return store.Load(), nil })
		return err
	})
}
