package random_test

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/timeout"
)

var scopeKinds = []*kind{
	{name: "Yield", weight: 5, places: waiting, run: func(w *world, ctx context.Context, s *step) error {
		return w.interrupted(ctx, s, async.Yield(ctx))
	}},
	{name: "Sleep", weight: 7, places: waiting, run: (*world).sleep},
	{name: "Timeout", weight: 6, places: waiting, blocks: inline, run: (*world).timeout},
	{name: "Shield", weight: 2, places: waiting, blocks: inline, run: func(w *world, ctx context.Context, s *step) error {
		return w.caught(ctx, async.Shield(ctx, func(ctx context.Context) error { return thrown(w.timeout(ctx, s)) }))
	}},
	{name: "context", weight: 5, places: waiting, blocks: inline, run: (*world).standardContext,
		variants: []string{"WithValue", "WithCancel", "WithCancel, cancelled off the loop", "WithTimeout"}},
	{name: "callback", weight: 2, places: anywhere, variants: []string{"CallSoon", "CallLater"}, run: (*world).callback,
		blocks: func(g generator, s *step) { g.add(s, briefly, true) }},
	{name: "goroutine while the loop is held", weight: 2, places: inTask, run: (*world).interlude,
		blocks: func(g generator, s *step) { g.add(s, briefly, false) }},
	{name: "goroutine", weight: 4, places: inTask, variants: []string{"on the task's ctx", "detached"}, allowed: ifUnruly,
		blocks: func(g generator, s *step) { g.add(s, offLoop, false) }, run: (*world).goroutine},
	{name: "end", weight: 1, places: anywhere, allowed: func(_ *program, at position) bool { return at.depth > 1 },
		run: func(w *world, _ context.Context, _ *step) error {
			w.end()
			return nil
		}},
}

func ifUnruly(p *program, _ position) bool { return p.unruly }

func (w *world) sleep(ctx context.Context, s *step) error {
	if s.at != inTask {
		return w.interrupted(ctx, s, async.Sleep(ctx, w.duration(s.ticks)))
	}
	start := async.Now(ctx)
	err := async.Sleep(ctx, w.duration(s.ticks))
	if err == nil && async.Now(ctx).Sub(start) < w.duration(s.ticks) {
		w.fault("step %d woke early", s.id)
	}
	return w.interrupted(ctx, s, err)
}

func (w *world) timeout(ctx context.Context, s *step) error {
	var inner context.Context
	err := timeout.Do(ctx, w.duration(s.ticks), func(ctx context.Context) error {
		inner = ctx
		return w.proc(s.blocks[0])(ctx)
	})
	if inner.Err() == nil {
		w.fault("the ctx of step %d outlived its Timeout", s.id)
	}
	return w.owned(ctx, s, err, false)
}

func (w *world) standardContext(outer context.Context, s *step) error {
	type key struct{}
	ctx := context.WithValue(outer, key{}, s)
	if !s.is("WithValue") {
		var cancel context.CancelFunc
		switch {
		case s.is("WithTimeout") && w.unruly && w.simulated: // A real deadline would fail the run, so this ends as one does.
			ctx, cancel = context.WithCancel(ctx)
			defer time.AfterFunc(w.duration(s.ticks), cancel).Stop()
		case s.is("WithTimeout") && w.unruly:
			ctx, cancel = context.WithTimeout(ctx, w.duration(s.ticks))
		case s.is("WithCancel, cancelled off the loop"):
			ctx, cancel = context.WithCancel(ctx)
			w.loop.CallLater(w.duration(s.ticks), func() { offTheLoop(cancel) })
		default:
			ctx, cancel = context.WithCancel(ctx)
			w.loop.CallLater(w.duration(s.ticks), cancel)
		}
		defer cancel()
	}
	return w.caught(outer, w.proc(s.blocks[0])(ctx))
}

func (w *world) callback(ctx context.Context, s *step) error {
	b := s.blocks[0]
	call := func() { _ = w.do(ctx, b) }
	if s.is("CallLater") {
		w.loop.CallLater(w.duration(s.ticks), call)
	} else if err := w.loop.CallSoon(call).Err(); err == nil {
		b.due.Store(true)
	} else if s.at == inTask || !errors.Is(err, async.ErrClosed) {
		w.fault("the callback of step %d was refused: %v", s.id, err)
	}
	return nil
}

// offTheLoop calls fn on another goroutine, and blocks meanwhile. That makes an outside call at a moment that replays.
func offTheLoop(fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	<-done
}

func (w *world) interlude(ctx context.Context, s *step) (err error) {
	offTheLoop(func() { err = w.do(ctx, s.blocks[0]) })
	return err
}

func (w *world) goroutine(ctx context.Context, s *step) error {
	if s.is("detached") {
		ctx = context.WithoutCancel(ctx)
	}
	w.goroutines.Go(func() { _ = w.do(ctx, s.blocks[0]) })
	runtime.Gosched() // or a simulation is over before the goroutine starts
	return nil
}
