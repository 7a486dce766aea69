package blocking

import (
	"context"
	"time"

	"github.com/aio/aio/async"
)

func channels(ctx context.Context, ch chan int, nested chan chan int, t *async.Task[int]) {
	async.Spawn(ctx, func(ctx context.Context) error {
		<-ch            // want `^channel receive blocks the loop; use async.Recv$`
		ch <- 1         // want `^channel send blocks the loop; use async.Send$`
		<-t.Done()      // want `channel receive blocks the loop; use Await`
		<-time.After(1) // want `channel receive blocks the loop; use async.Sleep`
		for range ch {  // want `range over a channel blocks the loop; call async.Recv`
		}
		select { // want `select without default blocks the loop`
		case v, ok := <-ch:
			_, _ = v, ok
		case ch <- 1:
		case <-ctx.Done():
		}
		select {
		case (<-ch):
			<-ch // want `channel receive`
		case <-<-nested: // want `channel receive`
		case ch <- 1:
		default:
			ch <- 2 // want `channel send`
		}
		go println(<-ch) // want `channel receive`
		drain(ch)

		async.Recv(ctx, ch)
		_ = len(ch) + cap(ch)
		close(ch)
		for range []chan int{ch} {
		}
		return nil
	})
}

func drain[C ~chan E, E any](ch C) {
	for range ch { // want `range over a channel`
	}
}
