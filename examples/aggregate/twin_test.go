package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// This file is the fan-out of page.go on goroutines. It is the peer in the benchmarks, and passes the same scenarios.

func (b backends) twinPage(ctx context.Context, id string) (Page, error) {
	var p Page
	var optionals sync.WaitGroup
	defer optionals.Wait()
	ctx, cancel := context.WithTimeout(ctx, pageLimit)
	defer cancel()
	optionals.Go(func() { p.Notices = twinOptional(ctx, b.notices, id) })
	g, groupCtx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		if p.User, err = b.user(groupCtx, id); err == nil {
			optionals.Go(func() { p.Offers = twinOptional(ctx, b.offers, p.User) })
		}
		return err
	})
	g.Go(func() (err error) {
		p.Cart, err = b.cart(groupCtx, id)
		return err
	})
	err := g.Wait()
	if err != nil {
		return Page{}, err
	}
	quote := func(ctx context.Context) (Quote, error) { return b.quote(ctx, p.User, p.Cart) }
	if p.Quote, err = twinHedge(ctx, hedgeDelay, quoteAttempts, quote); err != nil {
		return Page{}, err
	}
	optionals.Wait()
	return p, nil
}

func twinOptional[In, T any](ctx context.Context, fetch func(context.Context, In) (T, error), in In) Optional[T] {
	ctx, cancel := context.WithTimeout(ctx, optionalLimit)
	defer cancel()
	return optionalOf(fetch(ctx, in))
}

func twinHedge[T any](ctx context.Context, delay time.Duration, attempts int, fn func(context.Context) (T, error)) (v T, err error) {
	type result struct {
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan result, attempts)
	for started, failed := 0, 0; failed < attempts; {
		var next <-chan time.Time
		if started < attempts {
			go func() {
				v, err := fn(ctx)
				results <- result{v, err}
			}()
			started++
			next = time.After(delay)
		}
		select {
		case <-next:
		case <-ctx.Done():
			return v, ctx.Err()
		case r := <-results:
			if r.err == nil {
				return r.value, nil
			}
			failed, err = failed+1, errors.Join(err, r.err)
		}
	}
	return v, err
}
