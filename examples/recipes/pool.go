package main

import (
	"context"
	"errors"
	"io"

	"github.com/aio/aio/async/lock"
)

// pool lends out resources, such as connections, and opens them as they are needed. It is for the tasks of one loop.
type pool[R io.Closer] struct {
	open  func(context.Context) (R, error)
	slots *lock.Semaphore // Its count is the most resources that can be open.
	idle  []R
}

// use calls fn with a resource, waiting while all are lent out. If fn fails or panics, the resource may be in any state,
// so it is closed instead of kept.
func (p *pool[R]) use(ctx context.Context, fn func(context.Context, R) error) (err error) {
	if err := p.slots.Acquire(ctx); err != nil {
		return err
	}
	defer p.slots.Release()
	r, err := p.take(ctx)
	if err != nil {
		return err
	}
	healthy := false
	defer func() {
		if healthy {
			p.idle = append(p.idle, r)
		} else {
			err = errors.Join(err, r.Close())
		}
	}()
	err = fn(ctx, r)
	healthy = err == nil
	return err
}

func (p *pool[R]) take(ctx context.Context) (R, error) {
	last := len(p.idle) - 1
	if last < 0 {
		return p.open(ctx)
	}
	r := p.idle[last]
	p.idle = p.idle[:last]
	return r, nil
}

// close closes the resources, once every use has returned.
func (p *pool[R]) close() (err error) {
	for _, r := range p.idle {
		err = errors.Join(err, r.Close())
	}
	p.idle = nil
	return err
}
