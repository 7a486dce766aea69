package main

import (
	"context"
	"errors"

	"golang.org/x/time/rate"

	"github.com/aio/aio/async"
)

// waitForToken is limiter.Wait for a task. If ctx ends first, it gives the token back.
func waitForToken(ctx context.Context, limiter *rate.Limiter) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	now := async.Now(ctx)
	token := limiter.ReserveN(now, 1)
	if !token.OK() {
		return errors.New("the limiter allows nothing; give it a burst of 1 or more")
	}
	err := async.Sleep(ctx, token.DelayFrom(now))
	if err != nil {
		token.CancelAt(async.Now(ctx))
	}
	return err
}
