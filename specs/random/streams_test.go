package random_test

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/aio/aio/async/flow"
)

// The first block of a stream's step is the consumer's, which runs at the first item. The others run in the stage.
var streamKinds = []*kind{
	{name: "stream", weight: 5, places: waiting, run: (*world).stream,
		variants: []string{"Map", "MapUnordered", "Generate", "Merge", "Batch"},
		blocks: func(g generator, s *step) {
			inline(g, s)
			someTasks(g, s)
		}},
}

// A source is a stream of the numbers from 0, and keeps count of what is done with it.
type source struct {
	world     *world
	step      *step
	fromQueue bool // Each number costs an item of the program's queue.
	length    int32

	taken, open atomic.Int32
}

// numbers returns the source's stream. With runBlocks set, it runs one of the stage's blocks after each of the first items.
func (src *source) numbers(runBlocks bool) flow.Stream[int] {
	w, blocks := src.world, src.step.blocks[1:]
	return func(ctx context.Context) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			src.open.Add(1)
			defer src.open.Add(-1)
			for src.taken.Load() < src.length {
				if src.fromQueue {
					item, err := w.queue.Get(ctx)
					if err != nil {
						break
					}
					item.received.Add(1)
				}
				if ctx.Err() != nil && !src.fromQueue {
					break
				}
				n := int(src.taken.Add(1)) - 1
				if !yield(n, nil) {
					return
				}
				if !runBlocks || n >= len(blocks) {
					continue
				}
				if err := w.proc(blocks[n])(ctx); err != nil {
					yield(0, err)
					return
				}
			}
			if err := ctx.Err(); err != nil {
				yield(0, err)
			}
		}
	}
}

// stage returns the stream of s's variant, and how many items that may take ahead.
func (w *world) stage(s *step, src *source) (_ flow.Stream[int], ahead int) {
	work := func(ctx context.Context, n int) (int, error) {
		if n+1 >= len(s.blocks) {
			return n, nil
		}
		return n, w.proc(s.blocks[n+1])(ctx)
	}
	switch {
	case s.is("Map"):
		return flow.Map(src.numbers(false), w.capacity+1, work), w.capacity + 1
	case s.is("MapUnordered"):
		return flow.MapUnordered(src.numbers(false), w.capacity+1, work), w.capacity + 1
	case s.is("Merge"):
		return flow.Merge(src.numbers(true), src.numbers(true)), 3
	case s.is("Batch"):
		batches := flow.Batch(src.numbers(true), w.capacity, w.duration(s.ticks+1))
		return unbatched(batches), 2 * w.capacity // That counts the rest of a batch that the consumer leaves.
	}
	return flow.Generate(func(ctx context.Context, emit func(int) error) error {
		for n, err := range src.numbers(true)(ctx) {
			if err == nil {
				err = emit(n)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), 2
}

func unbatched(batches flow.Stream[[]int]) flow.Stream[int] {
	return func(ctx context.Context) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for batch, err := range batches(ctx) {
				if err != nil {
					yield(0, err)
				}
				for _, n := range batch {
					if !yield(n, nil) {
						return
					}
				}
			}
		}
	}
}

// stream ranges over a stage, and checks that nothing is lost but what that had taken ahead.
func (w *world) stream(ctx context.Context, s *step) error {
	src := &source{world: w, step: s, fromQueue: s.extras%4 == 0, length: int32(s.extras / 4 % 8)}
	breakAfter := s.extras / 32 % 12
	numbers, ahead := w.stage(s, src)
	seen := map[int]bool{}
	defer func() { // This also runs if the consumer panics.
		lost := int(src.taken.Load()) - len(seen)
		if lost < 0 || lost > ahead || src.open.Load() != 0 {
			w.fault("step %d lost %d items, of %d allowed, and left its source open %d times", s.id, lost, ahead, src.open.Load())
		}
		for _, b := range s.blocks {
			if b.ran.Load() != b.ended.Load() {
				w.fault("the range of step %d ended before block %d had", s.id, b.id)
			}
		}
	}()
	for n, err := range numbers(ctx) {
		if err != nil {
			return w.caughtFromHandle(ctx, s, err)
		}
		if seen[n] || n != len(seen) && !s.is("MapUnordered") && !s.is("Merge") {
			w.fault("step %d got item %d after %v", s.id, n, seen)
		}
		seen[n] = true
		if len(seen) == 1 {
			if err := w.do(ctx, s.blocks[0]); err != nil {
				return err
			}
		}
		if len(seen) == breakAfter {
			return nil
		}
	}
	ahead = 0 // A stream that has ended by itself, without an error, is complete.
	return nil
}
