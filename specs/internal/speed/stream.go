package speed

import (
	"context"

	"github.com/aio/aio/async/flow"
)

// Streams lists the work of package flow.
var Streams = []Pair{
	{"map", "A trivial item through `flow.Map`, 16 at a time", "an ordered pipeline of goroutines", 0.7, mapStream, orderedPipeline},
}

// streamWidth is how many items each side works on at once.
const streamWidth = 16

func twice(_ context.Context, v int) (int, error) { return 2 * v, nil }

// mapStream is one trivial item through flow.Map, on a loop that has a listener open.
func mapStream(t Timer, n int) {
	items := flow.From(func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	})
	onLoop(func(ctx context.Context) {
		defer listen(ctx).Close()
		t.StartTimer()
		defer t.StopTimer()
		next := 0
		for v, err := range flow.Map(items, streamWidth, twice)(ctx) {
			must(err)
			expect(v, 2*next)
			next++
		}
		expect(next, n)
	})
}

// orderedPipeline is mapStream with a goroutine for each item. A bounded channel of their result channels keeps the order.
func orderedPipeline(t Timer, n int) {
	type result struct {
		v   int
		err error
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	t.StartTimer()
	defer t.StopTimer()
	inOrder := make(chan chan result, streamWidth-1) // The consumer holds one more.
	go func() {
		defer close(inOrder)
		for i := range n {
			done := make(chan result, 1)
			select {
			case inOrder <- done:
			case <-ctx.Done():
				return
			}
			go func() {
				v, err := twice(ctx, i)
				done <- result{v, err}
			}()
		}
	}()
	next := 0
	for done := range inOrder {
		r := <-done
		must(r.err)
		expect(r.v, 2*next)
		next++
	}
	expect(next, n)
}
