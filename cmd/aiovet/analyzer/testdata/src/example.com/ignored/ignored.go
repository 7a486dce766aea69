package ignored

import (
	"context"
	"sync"

	"github.com/aio/aio/async"
)

func start(ctx context.Context, ch chan int, mu *sync.Mutex) {
	async.Spawn(ctx, func(ctx context.Context) error { //aiovet:ignore covers this line, not the body
		ch <- 1 // want `channel send`

		ch <- 1 //aiovet:ignore the channel is buffered
		ch <- 2 // want `channel send`

		// may go on
		//
		//aiovet:ignore the reason
		ch <- 1
		ch <- 2 // want `channel send`

		ch <- 1 //aiovet:ignore // want `needs a reason` `channel send`
		ch <- 1 /* want `needs a reason` `channel send` */ //aiovet:ignore
		ch <- 1 //aiovet:ignored is another word // want `channel send`

		mu.Lock()
		defer mu.Unlock()
		return async.Yield(ctx) //aiovet:ignore no other task takes mu
	})
}
