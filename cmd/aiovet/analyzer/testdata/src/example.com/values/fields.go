package values

import (
	"context"
	"time"

	"github.com/aio/aio/async"
)

type poller[T any] struct {
	sleep func(time.Duration)
	next  func()
	body  proc

	background, reassigned, swapped func()
	Exported                        func()
	many                            []func()
}

type positional struct{ once, twice func() }

func newPoller() *poller[int] {
	p := &poller[int]{
		sleep:      time.Sleep,
		body:       func(context.Context) error { <-ch; return nil }, // want `channel receive`
		background: func() { <-ch },
		reassigned: func() { <-ch },
		swapped:    func() { <-ch },
		Exported:   func() { <-ch },
	}
	p.next = func() { <-ch } // want `channel receive`
	p.many = append(p.many, func() { <-ch })
	swap(&p.swapped)
	return p
}

func (p *poller[T]) run(ctx context.Context) {
	async.Spawn(ctx, p.body)
	async.Spawn(ctx, func(context.Context) error {
		p.sleep(1) // want `time.Sleep blocks`
		p.next()

		go p.background()
		p.reassigned = func() {}
		p.reassigned()
		p.swapped()
		p.Exported()
		for _, fn := range p.many {
			fn()
		}
		return nil
	})
}

func withoutKeys(ctx context.Context, forGoroutines *positional) {
	forGoroutines.twice = func() { <-ch }
	forTasks := []*positional{{
		func() { <-ch }, // want `channel receive`
		func() {},
	}}
	async.Spawn(ctx, func(context.Context) error {
		forTasks[0].once()
		forTasks[0].twice()
		return nil
	})
}
