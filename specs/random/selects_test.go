package random_test

import (
	"context"
	"errors"
	"slices"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

var selectKinds = []*kind{
	{name: "Select", weight: 8, places: waiting, variants: []string{"get", "put", "get or put", "one queue twice"}, run: (*world).selectOne},
	{name: "Select on the channel", weight: 6, places: waiting, variants: []string{"receive", "send"}, allowed: ifUnruly, run: (*world).selectOne},
	{name: "Publish", weight: 2, places: anywhere, run: func(w *world, _ context.Context, s *step) error {
		s.published.Add(1)
		w.broadcast.Publish(s)
		return nil
	}},
	{name: "Subscription.Get", weight: 1, places: waiting, run: func(w *world, ctx context.Context, s *step) error {
		item, err := w.subscription.Get(ctx)
		return w.moved(ctx, s, err, func() { item.heard.Add(1) })
	}},
	{name: "RWMutex", weight: 4, places: inTask, variants: []string{"Lock", "RLock", "TryLock", "TryRLock"}, blocks: inline, run: (*world).rwLock},
}

// selectOne selects over the queues or the channel as its variant says, and over other things as the bits of s.extras say.
func (w *world) selectOne(ctx context.Context, s *step) error {
	happened := 0
	happen := func() error { //nolint:unparam // A case takes a function of this type.
		happened++
		return nil
	}
	sent := func() error {
		s.sent.Add(1)
		return happen()
	}
	received := func(item *step, ok bool) error {
		if ok {
			item.received.Add(1)
		}
		return happen()
	}
	gets := []async.Case{w.queue.GetCase(received), w.otherQueue.GetCase(received)}
	puts := []async.Case{w.queue.PutCase(s, sent), w.otherQueue.PutCase(s, sent)}
	receive, send := async.RecvCase(w.channel, received), async.SendCase(w.channel, s, sent)
	cases := map[string][]async.Case{
		"get":             gets,
		"put":             puts,
		"get or put":      slices.Concat(gets, puts),
		"one queue twice": {gets[0], w.queue.GetCase(received)},
		"receive":         {receive, gets[1]},
		"send":            {send, gets[1]},
	}[s.kind.variants[s.variant]]
	extras := s.extras
	maybe := func(allowed bool, c async.Case) {
		if allowed && extras%4 == 0 {
			cases = append(cases, c)
		}
		extras /= 4
	}
	maybe(true, async.TimerCase(w.duration(s.ticks), happen))
	maybe(true, async.DefaultCase(happen))
	maybe(true, async.DoneCase(w.halfTime, happen))
	maybe(s.at == inTask, w.event.WaitCase(happen))
	maybe(w.unruly, receive)
	maybe(w.unruly, send)
	maybe(true, w.subscription.GetCase(func(item *step, _ bool) error {
		item.heard.Add(1)
		return happen()
	}))

	endedBefore := ctx.Err() != nil
	err := async.Select(ctx, cases...)
	if happened > 1 || (happened == 1) != (err == nil) || endedBefore && err == nil {
		w.fault("%d cases of step %d happened, and it gave %v; its ctx had ended: %t", happened, s.id, err, endedBefore)
	}
	return w.moved(ctx, s, err, func() {})
}

func (w *world) rwLock(ctx context.Context, s *step) (err error) {
	held, writing := true, s.is("Lock") || s.is("TryLock")
	switch {
	case s.is("Lock"):
		err = w.rwMutex.Lock(ctx)
	case s.is("RLock"):
		err = w.rwMutex.RLock(ctx)
	case writing:
		held = w.rwMutex.TryLock()
	default:
		held = w.rwMutex.TryRLock()
	}
	if err != nil || !held {
		return w.interrupted(ctx, s, err)
	}
	if writing {
		defer w.rwMutex.Unlock()
		defer w.hold(&w.writers, 1)()
	} else {
		defer w.rwMutex.RUnlock()
		defer w.hold(&w.readers, maxSteps)()
	}
	if w.writers > 0 && w.readers > 0 {
		w.fault("a writer and %d readers hold the RWMutex", w.readers)
	}
	return w.do(ctx, s.blocks[0])
}

// auditBroadcast checks that each item was heard once, or else counted as missed.
func (w *world) auditBroadcast() {
	w.broadcast.Close()
	for {
		item, err := w.subscription.Get(context.Background())
		if err != nil {
			if !errors.Is(err, queue.ErrClosed) {
				w.fault("draining the subscription: %v", err)
			}
			break
		}
		item.heard.Add(1)
	}
	unheard := 0
	for _, s := range w.steps {
		published, heard := s.published.Load(), s.heard.Load()
		if heard > published {
			w.fault("the item of step %d was published %d times and heard %d times", s.id, published, heard)
		}
		unheard += int(published - heard)
	}
	if missed := w.subscription.Missed(); missed != unheard {
		w.fault("%d items were not heard, but the subscription says that it missed %d", unheard, missed)
	}
}
