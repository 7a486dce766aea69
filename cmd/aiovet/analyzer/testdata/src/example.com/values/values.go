package values

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
)

var ch chan int

type server[T any] struct{ hook func() }

func (s *server[T]) run(context.Context) error { s.step(); return nil }
func (s *server[T]) step()                     { <-ch } // want `channel receive`
func (s *server[T]) unused()                   { <-ch }
func (s *server[T]) with(fn func())            { fn() }

func generic[T any](context.Context) (T, error) { return <-make(chan T), nil } // want `channel receive`

func even(n int) { odd(n - 1) }
func odd(n int)  { even(<-ch) } // want `channel receive`

type proc func(context.Context) error

func converted(context.Context) error { <-ch; return nil } // want `channel receive`

func named(ctx context.Context, s *server[string]) {
	async.Spawn(ctx, s.run)
	async.Spawn(ctx, s.run)
	async.Go(ctx, generic[int])
	async.Spawn(ctx, proc(converted))
	async.Spawn(ctx, func(context.Context) error {
		even(2)
		(*server[string]).with(s, func() { <-ch }) // want `channel receive`
		_ = s.unused
		return nil
	})
}

var pause = time.Sleep

func variables(ctx context.Context, wg *sync.WaitGroup) {
	body := func(ctx context.Context) error {
		var again func()
		again = func() { <-ch; again() } // want `channel receive`
		again()
		join := wg.Wait
		join()                                                       // want `sync.WaitGroup.Wait blocks`
		pause(1)                                                     // want `time.Sleep blocks`
		defer func() { <-ch }()                                      // want `channel receive`
		slices.SortFunc([]int{}, func(a, b int) int { return <-ch }) // want `channel receive`
		return nil
	}
	async.Spawn(ctx, body)

	var fns []func(context.Context) (int, error)
	fns = append(fns, func(context.Context) (int, error) { return <-ch, nil }) // want `channel receive`
	gather.All(ctx, fns...)

	for _, fn := range []proc{func(context.Context) error { <-ch; return nil }} { // want `channel receive`
		async.Spawn(ctx, fn)
	}
}

func untraced(ctx context.Context, s *server[int], waiter interface{ Wait() }) {
	async.Spawn(ctx, func(ctx context.Context) error {
		background := func() { <-ch }
		go background()

		reused := func() { <-ch }
		go reused()
		reused = func() {}
		reused()

		swapped := func() { <-ch }
		swap(&swapped)
		swapped()

		pair := []func(){func() { <-ch }, func() {}}
		go pair[0]()
		pair[1]()

		s.hook = func() { <-ch }
		waiter.Wait()
		return nil
	})
}

func swap(fn *func()) { *fn = func() {} }
