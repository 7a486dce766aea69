package queue

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/await/selects"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// Broadcast gives each item that is published to every subscription. Any goroutine may use it and its subscriptions.
type Broadcast[T any] struct {
	loop *sched.Loop

	// Items are added on any goroutine, but taken only on the loop. So a subscription that is ready there stays ready.
	mu            sync.Mutex // It also guards the subscriptions, apart from their getters.
	subscriptions container.List[*Subscription[T]]
	closed        bool
	waking        bool // A call of wake is on its way to the loop.
}

// NewBroadcast returns a broadcast on ctx's loop; the end of ctx does nothing to it. If ctx has no loop, the Get of its
// subscriptions fails.
func NewBroadcast[T any](ctx context.Context) *Broadcast[T] {
	return &Broadcast[T]{loop: sched.Of(ctx)}
}

// Publish adds v to every subscription. It never waits: a subscription that is full loses its oldest item. After Close it
// does nothing.
func (b *Broadcast[T]) Publish(v T) {
	onLoop := b.loop != nil && b.loop.OnLoop()
	var owing []*Subscription[T]
	b.mu.Lock()
	for s := range b.subscriptions.All() {
		s.push(v)
		switch {
		case !onLoop:
		case s.getters.Owes():
			owing = append(owing, s)
		default:
			s.getters.Waiters.WakeOne()
		}
	}
	mustWake := !onLoop && !b.waking
	b.waking = b.waking || mustWake
	b.mu.Unlock()
	for _, s := range owing {
		s.wakeGetters()
	}
	if mustWake {
		b.onLoop(b.wake)
	}
}

func (b *Broadcast[T]) onLoop(work func()) {
	if b.loop != nil {
		b.loop.Send(turn.Func(work))
	}
}

// wake wakes the getters after other goroutines have published. The caller is on the loop.
func (b *Broadcast[T]) wake() {
	b.mu.Lock()
	b.waking = false
	open := slices.Collect(b.subscriptions.All())
	b.mu.Unlock()
	for _, s := range open {
		s.wakeGetters()
	}
}

// wakeGetters serves the getters that are owed an item, and wakes one for each that is left. The caller is on the loop.
func (s *Subscription[T]) wakeGetters() {
	s.getters.Serve(s.ready)
	defer s.lock().Unlock()
	for range s.items.Len() {
		if !s.getters.Waiters.WakeOne() {
			break
		}
	}
}

// Subscribe returns a subscription to the items that are published from now on. It holds the newest capacity of them, so
// with 1 it holds the latest value. Subscribe panics unless capacity is positive or Unbounded.
//
// The caller closes the subscription, or b keeps it. If b is closed, so is the subscription.
func (b *Broadcast[T]) Subscribe(capacity int) *Subscription[T] {
	checkCapacity("queue.Broadcast.Subscribe", capacity)
	s := &Subscription[T]{broadcast: b, capacity: capacity}
	s.node.Value = s
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.subscriptions.PushBack(&s.node)
	}
	return s
}

// Close closes every subscription. Their items stay to be taken. Closing again does nothing.
func (b *Broadcast[T]) Close() {
	b.mu.Lock()
	b.closed = true
	open := slices.Collect(b.subscriptions.All())
	for _, s := range open {
		b.subscriptions.Remove(&s.node)
	}
	b.mu.Unlock()
	b.onLoop(func() {
		for _, s := range open {
			s.getters.Waiters.WakeAll()
		}
	})
}

// Subscription is a queue of the items that a Broadcast has published since Subscribe, oldest first.
type Subscription[T any] struct {
	broadcast *Broadcast[T]
	capacity  int
	node      container.Node[*Subscription[T]] // It is linked while the subscription is open.
	items     container.Deque[T]
	missed    int
	getters   await.Line
}

func (s *Subscription[T]) push(v T) {
	if s.items.Len() == s.capacity {
		s.items.PopFront()
		s.missed++
	}
	s.items.PushBack(v)
}

// lock takes the broadcast's mutex, and returns it.
func (s *Subscription[T]) lock() *sync.Mutex {
	if s.broadcast == nil {
		panic(errors.New("queue.Subscription: this is a zero value; make one with Broadcast.Subscribe"))
	}
	s.broadcast.mu.Lock()
	return &s.broadcast.mu
}

func (s *Subscription[T]) ready() bool {
	defer s.lock().Unlock()
	return s.items.Len() > 0 || !s.node.Linked()
}

// take removes and returns the oldest item, if there is one. Otherwise it reports whether more may come.
func (s *Subscription[T]) take() (v T, ok, open bool) {
	defer s.lock().Unlock()
	if s.items.Len() == 0 {
		return v, false, s.node.Linked()
	}
	v = s.items.PopFront()
	s.items.Trim()
	return v, true, true
}

func (s *Subscription[T]) loop() *sched.Loop {
	if s == nil || s.broadcast == nil {
		return nil
	}
	return s.broadcast.loop
}

const opSubscriptionGet = "queue.Subscription.Get"

// Get removes and returns the oldest item, waiting while s is empty. If ctx ends first, Get returns its error and takes
// nothing. Once s or its broadcast is closed, it returns what is left, and then ErrClosed.
func (s *Subscription[T]) Get(ctx context.Context) (T, error) {
	var zero T
	l := s.loop()
	switch {
	case l == nil:
		return zero, errs.Unbound(opSubscriptionGet)
	case ctx == nil:
		return zero, errs.NilContext(opSubscriptionGet)
	case !l.OnLoop():
		return s.getBySelect(ctx)
	}
	f, err := sched.BeginLive(ctx, l, opSubscriptionGet)
	if err != nil {
		return zero, err
	}
	v, ok, open := s.take()
	if !ok && open {
		if err := f.Park(ctx, &s.getters.Waiters, opSubscriptionGet); err != nil {
			return zero, err
		}
		v, ok, open = s.take()
	}
	if !ok && open {
		return s.getBySelect(ctx) // Another call has taken the item, and Select bounds how often that happens.
	}
	return closedUnless(v, ok)
}

func (s *Subscription[T]) getBySelect(ctx context.Context) (item T, err error) {
	get := s.GetCase(func(v T, ok bool) (err error) {
		item, err = closedUnless(v, ok)
		return err
	})
	err = selects.Select(ctx, opSubscriptionGet, []selects.Case{*opaque.Open(&get)})
	return item, err
}

func closedUnless[T any](v T, ok bool) (T, error) {
	if !ok {
		return v, ErrClosed
	}
	return v, nil
}

// All gets and yields items until s is closed and empty. If ctx ends first, it yields ctx's error and ends, having taken
// nothing more.
func (s *Subscription[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return untilClosed(ctx, s.Get)
}

// GetCase is Get as a case of async.Select. Once s is closed and drained, the case is always ready, and ok is false.
func (s *Subscription[T]) GetCase(fn func(v T, ok bool) error) async.Case {
	const op = "queue.Subscription.GetCase"
	if s == nil {
		return opaque.Value[async.Case](selects.Unbound(op))
	}
	c := &subscriptionCase[T]{subscription: s, fn: fn}
	return opaque.Value[async.Case](c.source.OfResource(op, s.loop(), &s.getters, c, fn))
}

// Missed returns how many items s has lost so far because it was full.
func (s *Subscription[T]) Missed() int {
	defer s.lock().Unlock()
	return s.missed
}

// Close ends the subscription, and wakes every waiting Get. The items in s stay to be taken. Closing again does nothing.
func (s *Subscription[T]) Close() {
	mu := s.lock()
	s.broadcast.subscriptions.Remove(&s.node)
	mu.Unlock()
	s.broadcast.onLoop(s.getters.Waiters.WakeAll)
}

// subscriptionCase implements selects.Resource.
type subscriptionCase[T any] struct {
	source       selects.Source
	subscription *Subscription[T]
	fn           func(T, bool) error
}

func (c *subscriptionCase[T]) Ready() bool { return c.subscription.ready() }

func (c *subscriptionCase[T]) Do() error {
	v, ok, _ := c.subscription.take()
	return c.fn(v, ok)
}

func (c *subscriptionCase[T]) Commit() func() error {
	v, ok, _ := c.subscription.take()
	return func() error { return c.fn(v, ok) }
}
