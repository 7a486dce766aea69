package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
)

// crawler is touched only by tasks, one at a time, so nothing guards it.
type crawler struct {
	start                     string
	limit, maxPages, attempts int
	timeout, backoff          time.Duration

	requests  *lock.Semaphore
	seen      map[string]bool
	results   map[string]page
	truncated bool
}

func (c *crawler) run(ctx context.Context) error {
	c.requests = lock.NewSemaphore(ctx, c.limit)
	ticker := async.Spawn(ctx, func(ctx context.Context) error {
		for async.Sleep(ctx, 100*time.Millisecond) == nil {
			fmt.Fprintf(os.Stderr, "%s\r", c.progress())
		}
		return nil
	})
	defer ticker.Cancel()

	// Members add members, so the group ends when no page is left.
	return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		c.visit(g, c.start)
		return nil
	})
}

func (c *crawler) progress() string {
	return fmt.Sprintf("%d of %d pages", len(c.results), len(c.seen))
}

// visit starts a task for a page that is new. No await comes between checking seen and setting it, so no other task can.
func (c *crawler) visit(g *async.Group, address string) {
	if c.seen[address] {
		return
	}
	if len(c.seen) == c.maxPages {
		c.truncated = true
		return
	}
	c.seen[address] = true
	g.Spawn(func(ctx context.Context) error {
		p := c.retry(ctx, address)
		if p.err != nil && ctx.Err() != nil {
			return ctx.Err() // the crawl was stopped, which says nothing about the page
		}
		for _, link := range p.links {
			c.visit(g, link)
		}
		p.links = nil
		c.results[address] = p
		return nil
	}, async.Named(address))
}

func (c *crawler) retry(ctx context.Context, address string) page {
	for attempt, delay := 1, c.backoff; ; attempt, delay = attempt+1, min(2*delay, time.Minute) {
		p, err := c.try(ctx, address)
		p.err = err
		if !p.worthRetrying() || attempt == c.attempts || async.Sleep(ctx, delay) != nil {
			return p
		}
	}
}

// try holds a permit only for the request: waiting for one uses up no timeout, and backing off holds up no other page.
func (c *crawler) try(ctx context.Context, address string) (page, error) {
	if err := c.requests.Acquire(ctx); err != nil {
		return page{}, err
	}
	defer c.requests.Release()
	maxLinks := c.maxPages + 1 // One more than can be visited shows that the crawl was cut short.
	return async.Timeout(ctx, c.timeout, func(ctx context.Context) (page, error) { return fetch(ctx, address, maxLinks) })
}
