package random_test

import (
	"context"
	"errors"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

var sharingKinds = []*kind{
	{name: "Put", weight: 5, places: waiting, run: func(w *world, ctx context.Context, s *step) error {
		return w.moved(ctx, s, w.queue.Put(ctx, s), func() { s.sent.Add(1) })
	}},
	{name: "Get", weight: 3, places: waiting, run: func(w *world, ctx context.Context, s *step) error {
		item, err := w.queue.Get(ctx)
		return w.moved(ctx, s, err, func() { item.received.Add(1) })
	}},
	{name: "queue", weight: 1, places: inTask, variants: []string{"TryPut", "TryGet", "Close"}, run: (*world).tryQueue},
	{name: "Send", weight: 1, places: waiting, allowed: ifUnruly, run: func(w *world, ctx context.Context, s *step) error {
		return w.moved(ctx, s, async.Send(ctx, w.channel, s), func() { s.sent.Add(1) })
	}},
	{name: "Recv", weight: 1, places: waiting, allowed: ifUnruly, run: func(w *world, ctx context.Context, s *step) error {
		item, _, err := async.Recv(ctx, w.channel)
		return w.moved(ctx, s, err, func() { item.received.Add(1) })
	}},
	{name: "Acquire", weight: 4, places: inTask, blocks: inline, run: (*world).acquire},
	{name: "Lock", weight: 4, places: inTask, variants: []string{"only", "Signal", "Broadcast", "Cond.Wait"},
		blocks: inline, run: (*world).lock},
	{name: "Event", weight: 2, places: inTask, variants: []string{"Wait", "Set", "Clear"}, run: (*world).useEvent},
}

// moved books an item if the call succeeded. The audit shows it if a call that failed has moved one all the same.
func (w *world) moved(ctx context.Context, s *step, err error, book func()) error {
	if err == nil {
		book()
	} else if errors.Is(err, queue.ErrClosed) {
		return nil
	}
	return w.interrupted(ctx, s, err)
}

func (w *world) tryQueue(_ context.Context, s *step) error {
	switch {
	case w.queue.Len() > w.capacity:
		w.fault("the queue holds %d items", w.queue.Len())
	case s.is("Close"):
		w.queue.Close()
	case s.is("TryGet"):
		if item, ok := w.queue.TryGet(); ok {
			item.received.Add(1)
		}
	case w.queue.TryPut(s):
		s.sent.Add(1)
	}
	return nil
}

// hold counts a holder, until the function that it returns is called.
func (w *world) hold(holders *int, limit int) (release func()) {
	*holders++
	if *holders > limit {
		w.fault("%d tasks hold what only %d may", *holders, limit)
	}
	return func() { *holders-- }
}

func (w *world) acquire(ctx context.Context, s *step) error {
	if err := w.semaphore.Acquire(ctx); err != nil {
		return w.interrupted(ctx, s, err)
	}
	defer w.semaphore.Release()
	defer w.hold(&w.permitsHeld, w.capacity)()
	return w.do(ctx, s.blocks[0])
}

func (w *world) lock(ctx context.Context, s *step) (err error) {
	if err := w.mutex.Lock(ctx); err != nil {
		return w.interrupted(ctx, s, err)
	}
	defer w.mutex.Unlock()
	switch {
	case s.is("Signal"):
		w.cond.Signal()
	case s.is("Broadcast"):
		w.cond.Broadcast()
	case s.is("Cond.Wait"):
		err = w.cond.Wait(ctx)
	}
	defer w.hold(&w.locksHeld, 1)()
	if err != nil {
		return w.interrupted(ctx, s, err)
	}
	return w.do(ctx, s.blocks[0])
}

func (w *world) useEvent(ctx context.Context, s *step) error {
	switch {
	case s.is("Wait"):
		return w.interrupted(ctx, s, w.event.Wait(ctx))
	case s.is("Set"):
		w.event.Set()
	default:
		w.event.Clear()
	}
	return nil
}
