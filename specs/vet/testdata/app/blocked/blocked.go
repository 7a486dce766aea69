package blocked

import (
	"context"
	"time"

	"example.com/own"
	"github.com/aio/aio/async"

	"app/store"
)

func Run() error {
	return async.Run(context.Background(), func(ctx context.Context) error {
		time.Sleep(time.Second)
		store.Load()
		own.Wait(nil)
		return nil
	})
}
