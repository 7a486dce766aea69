package stores

import (
	"client"
	"context"

	"github.com/aio/aio/async"
)

var ch chan int

type store interface{ load(context.Context) }

type disk struct{}

func (*disk) load(context.Context) { <-ch } // want `channel receive`

// slow is never called on the loop for certain.
type slow struct{}

func (slow) load(context.Context) { <-ch }

type offloaded struct{ inner store }

func (o offloaded) load(ctx context.Context) {
	async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
		o.inner.load(ctx)
		return 0, nil
	})
}

type service struct {
	direct, wrapped, either, swapped, given store
	remote, memory                          client.Cache
}

func open() (store, error) {
	if ch == nil {
		return nil, nil
	}
	return &disk{}, nil
}

func swap(*store) {}

func Start(ctx context.Context, given store) {
	s := &service{wrapped: offloaded{slow{}}, either: slow{}, swapped: slow{}, given: given}
	s.direct, _ = open()
	s.either = offloaded{slow{}}
	swap(&s.swapped)
	s.remote, s.memory = &client.Remote{}, &client.Memory{}
	async.Spawn(ctx, func(ctx context.Context) error {
		s.direct.load(ctx)
		s.remote.Load(ctx) // want `client.Remote.Load blocks the loop`

		s.wrapped.load(ctx)
		s.either.load(ctx)
		s.swapped.load(ctx)
		s.given.load(ctx)
		return s.memory.Load(ctx)
	})
}

func start(ctx context.Context) { Start(ctx, slow{}) }
