package random_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/threadpool"
	"github.com/aio/aio/wait"
)

var (
	waitingUses = []string{"Await", "Gather", "Within", "Cancel and Await"}
	briefUses   = []string{"drop", "Cancel", "OnDone"}
	uses        = slices.Concat(waitingUses, briefUses)
)

const detached = "Go on WithoutCancel"

var taskKinds = []*kind{
	{name: "Go", weight: 8, places: waiting, variants: uses, blocks: beside(oneTask), run: (*world).goTask},
	{name: "Go", weight: 6, places: anywhere, variants: briefUses, blocks: beside(oneTask), run: (*world).goTask},
	{name: detached, weight: 2, places: waiting, variants: uses, blocks: beside(oneTask), run: (*world).goTask},
	{name: "Submit", weight: 1, places: waiting, variants: uses, blocks: beside(oneJob), run: (*world).submit},
	{name: "NewFuture", weight: 2, places: waiting, variants: uses, blocks: inline, run: (*world).newFuture},
	{name: "WithGroup", weight: 5, places: waiting, variants: []string{"join", "Cancel"}, run: (*world).group,
		blocks: func(g generator, s *step) { oneTask(g, s); someTasks(g, s) }},
	{name: "gather", weight: 3, places: waiting, variants: []string{"All", "Map"}, blocks: someTasks, run: (*world).all},
	{name: "wait", weight: 3, places: waiting, variants: []string{"Race", "FirstSuccess"}, blocks: someTasks, run: (*world).race},
	{name: "offload", weight: 2, places: waiting, variants: []string{"ToThread", "ToGoroutine"}, blocks: oneJob, run: (*world).offload},
	{name: "fail", weight: 5, places: anywhere, variants: []string{"bare", "wrapped", "joined with ctx's error"}, run: fail},
	{name: "panic", weight: 1, places: anywhere, allowed: func(_ *program, at position) bool { return at.recovered },
		run: func(_ *world, _ context.Context, s *step) error {
			s.failure.panicked.Store(true)
			panic(&s.failure)
		}},
}

// beside adds a second block, which the starter runs before it uses the handle.
func beside(started func(generator, *step)) func(generator, *step) {
	return func(g generator, s *step) {
		started(g, s)
		inline(g, s)
	}
}

// oneJob keeps a simulation's jobs from waiting, since its clock would stand still for a real second.
func oneJob(g generator, s *step) {
	if g.simulated {
		g.add(s, briefly, true)
	} else {
		g.add(s, offLoop, true)
	}
}

func fail(_ *world, ctx context.Context, s *step) error {
	switch {
	case s.is("bare"):
		return &s.failure
	case s.is("wrapped"):
		return fmt.Errorf("wrapped: %w", &s.failure)
	}
	return errors.Join(ctx.Err(), &s.failure)
}

func (w *world) goTask(ctx context.Context, s *step) error {
	b, parent := s.blocks[0], ctx
	if s.kind.name == detached {
		parent = context.WithoutCancel(ctx)
	}
	t := async.Go(parent, w.fn(b))
	refused := s.at != inTask && t.IsDone() && b.ran.Load() == 0 && w.refused(t.Err())
	b.due.Store(!refused)
	return w.use(ctx, s, t, b)
}

func (w *world) submit(ctx context.Context, s *step) error {
	return w.use(ctx, s, threadpool.Submit(ctx, nil, w.fn(s.blocks[0])), s.blocks[0])
}

// newFuture lets a value and an error race for one future.
func (w *world) newFuture(ctx context.Context, s *step) error {
	f := async.NewFuture[*block](ctx)
	settled := false
	settle := func(err error) bool {
		if err == nil && settled {
			w.fault("the future of step %d was settled twice", s.id)
		}
		settled = settled || err == nil
		return err == nil
	}
	w.loop.CallLater(w.duration(s.ticks), func() { settle(f.SetResult(nil)) })
	w.loop.CallLater(w.duration(s.id%maxTicks), func() {
		if settle(f.SetError(&s.failure)) {
			s.failure.thrown.Add(1)
		}
	})
	return w.use(ctx, s, f, nil)
}

// use runs s's last block, and then does one thing with a handle whose value is want.
func (w *world) use(ctx context.Context, s *step, handle async.Awaitable[*block], want *block) error {
	if err := w.do(ctx, s.blocks[len(s.blocks)-1]); err != nil {
		return err
	}
	take := func(got *block, err error) error {
		if err == nil && (got != want || want != nil && !want.succeeded.Load()) {
			w.fault("step %d got a value that its function did not return", s.id)
		}
		return w.caughtFromHandle(ctx, s, err)
	}
	if s.is("Cancel") || s.is("Cancel and Await") {
		handle.Cancel()
	}
	switch {
	case s.is("Await"), s.is("Cancel and Await"):
		return take(handle.Await(ctx))
	case s.is("Gather"):
		values, err := async.Gather(ctx, handle)
		return take(append(values, nil)[0], err)
	case s.is("Within"):
		done, _, err := wait.Within(ctx, w.duration(s.ticks), wait.AllCompleted, handle)
		if len(done) > 0 {
			return take(handle.Result())
		}
		return w.interrupted(ctx, s, err)
	case s.is("OnDone"):
		s.sent.Add(1)
		handle.OnDone(func(got *block, err error) {
			s.received.Add(1)
			_ = take(got, err)
		})
	}
	return nil
}

// owned checks that a call which took functions has waited for them. Unless it may skip some, it must have run them all.
func (w *world) owned(ctx context.Context, s *step, err error, maySkip bool) error {
	for _, b := range s.blocks {
		ran := b.ran.Load()
		if b.ended.Load() != ran || ran == 0 && (err == nil || !maySkip && (s.at == inTask || !w.refused(err))) {
			w.fault("step %d returned %v before block %d had run to its end", s.id, err, b.id)
		}
	}
	return w.caught(ctx, err)
}

func (w *world) group(ctx context.Context, s *step) error {
	return w.owned(ctx, s, async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		for _, member := range s.blocks[1:] {
			g.Spawn(w.proc(member))
		}
		if s.is("Cancel") {
			defer g.Cancel()
		}
		return w.proc(s.blocks[0])(ctx)
	}), false)
}

func (w *world) all(ctx context.Context, s *step) (err error) {
	var values []*block
	if s.is("All") {
		values, err = gather.All(ctx, w.fns(s.blocks)...)
	} else {
		values, err = gather.Map(ctx, w.capacity, s.blocks, func(ctx context.Context, b *block) (*block, error) { return w.fn(b)(ctx) })
	}
	if err == nil && !slices.Equal(values, s.blocks) {
		w.fault("step %d got the wrong values", s.id)
	}
	return w.owned(ctx, s, err, s.is("Map"))
}

func (w *world) race(ctx context.Context, s *step) error {
	race := wait.Race[*block]
	if s.is("FirstSuccess") {
		race = wait.FirstSuccess
	}
	winner, err := race(ctx, w.fns(s.blocks)...)
	if err == nil && (!slices.Contains(s.blocks, winner) || !winner.succeeded.Load()) {
		w.fault("step %d has a winner that did not succeed", s.id)
	}
	if err == nil && s.is("FirstSuccess") {
		for _, b := range s.blocks {
			_ = w.caught(ctx, b.err) // it drops them, as documented
		}
	}
	return w.owned(ctx, s, err, false)
}

func (w *world) offload(ctx context.Context, s *step) error {
	offload := async.ToThread[*block]
	if s.is("ToGoroutine") {
		offload = async.ToGoroutine
	}
	got, err := offload(ctx, w.fn(s.blocks[0]))
	if err == nil && got != s.blocks[0] {
		w.fault("step %d got the wrong value", s.id)
	}
	return w.owned(ctx, s, err, true)
}
