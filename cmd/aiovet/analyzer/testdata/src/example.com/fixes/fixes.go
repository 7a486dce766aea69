package fixes

import (
	"context"
	"time"

	"github.com/aio/aio/async"
)

type (
	point struct{ x, y int }
	label string
)

func proc(ctx context.Context) error {
	time.Sleep(time.Second) // want `time.Sleep`
	return nil
}

func zeros[T any](c context.Context) (a, b int, s label, ok bool, p point, d time.Time, m map[int]int, v T, err error) {
	switch {
	default:
		time.Sleep(2 * time.Second) // want `time.Sleep`
	}
	return
}

func start(ctx context.Context, l *async.Loop) {
	async.Spawn(ctx, proc)
	async.Spawn(ctx, func(ctx context.Context) error {
		zeros[int](ctx)
		bare(ctx, 1)
		noError(ctx)
		shadowedContext(ctx)
		shadowedPackage(ctx)
		shadowedType(ctx)
		notStatements(ctx)
		holding(ctx)
		return shared(ctx)
	})
	l.CallSoon(func() { shared(ctx) })
}
