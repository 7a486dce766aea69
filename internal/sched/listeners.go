package sched

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
)

// This file tells other goroutines than a loop's own that a result is there.
//
// Invariants:
//   - A Listeners fires once. A listener that is added later is notified at once.
//   - A future that is still pending when its loop closes has to fail, and its listeners have to hear of that. So a
//     futureRegistry keeps the futures that somebody waits for, and no others.
//   - Locks are taken in the order Listeners, futureRegistry. No context is called under either.

// Listener is somebody who waits for a result. It is in at most one Listeners.
type Listener struct {
	// Context, if it is not nil, is what the listener waits under. checkContexts looks at it.
	Context context.Context
	// Notify, if it is not nil, is called once, on the goroutine that settles the result and under the lock of its Listeners.
	// cancelledFirst says that Context had ended before the result was there.
	Notify func(cancelledFirst bool)

	node           container.Node[*Listener]
	cancelledFirst atomic.Bool
}

// CancelledFirst reports whether checkContexts has found that l's Context had ended.
func (l *Listener) CancelledFirst() bool { return l.cancelledFirst.Load() }

// Listeners is the listeners of one result. Any goroutine may use it.
type Listeners struct {
	registry *futureRegistry // nil if the result is sure to be settled, as a task's is

	mu        sync.Mutex
	fired     bool
	listeners container.List[*Listener]
	done      chan struct{} // nil until somebody asks for it
	entry     *doneChannel  // stands for done in the registry
	pins      int
	pinned    container.Node[abandonable]
}

// init readies the zero Listeners of a future, so that r can fail the future. The zero Listeners serves any other result.
func (s *Listeners) init(r *futureRegistry, future abandonable) {
	s.registry, s.pinned.Value = r, future
}

// Add has l notified when s fires. The caller goes on to call Remove.
func (s *Listeners) Add(l *Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.node.Value = l
	l.cancelledFirst.Store(false)
	if s.fired {
		l.notify()
		return
	}
	s.listeners.PushBack(&l.node)
	if l.Notify != nil {
		s.pin(+1)
	}
}

// Remove takes l out of s. Once it has returned, l is not notified.
func (s *Listeners) Remove(l *Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.node.Linked() && l.Notify != nil {
		s.pin(-1)
	}
	s.listeners.Remove(&l.node)
}

// countWaiter counts somebody who waits in another way than through a Listener. A delta of -1 undoes one of +1.
func (s *Listeners) countWaiter(delta int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pin(delta)
}

func (s *Listeners) pin(delta int) {
	s.pins += delta
	if s.registry != nil {
		s.registry.setPinned(&s.pinned, s.pins > 0 && !s.fired)
	}
}

// checkContexts notes which listeners' contexts have ended. Whoever is about to settle the result calls it first.
//
// A standard context tells of its end only later, on another goroutine. Asking it here is what lets a cancellation that came
// first win.
func (s *Listeners) checkContexts() {
	type check struct {
		listener *Listener
		ctx      context.Context
	}
	checks := make([]check, 0, 4)
	s.mu.Lock()
	for l := range s.listeners.All() {
		if l.Context != nil {
			checks = append(checks, check{l, l.Context})
		}
	}
	s.mu.Unlock()
	for _, c := range checks {
		if c.ctx.Err() != nil {
			c.listener.cancelledFirst.Store(true)
		}
	}
}

// fire notifies the listeners and closes the Done channel. Firing again does nothing.
func (s *Listeners) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fired {
		return
	}
	s.fired = true
	s.closeDone()
	for n := s.listeners.Front(); n != nil; n = s.listeners.Front() {
		s.listeners.Remove(n)
		n.Value.notify()
	}
	if s.pins > 0 {
		s.pin(0)
	}
}

func (l *Listener) notify() {
	if l.Notify != nil {
		l.Notify(l.cancelledFirst.Load())
	}
}

// channel returns a channel that is closed when s fires, or when its registry closes.
func (s *Listeners) channel() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done != nil {
		return s.done
	}
	s.done = make(chan struct{})
	if s.fired {
		close(s.done)
	} else if s.registry != nil {
		s.entry = s.registry.addChannel(s.done)
	}
	return s.done
}

func (s *Listeners) closeDone() {
	if s.done != nil && (s.entry == nil || s.entry.remove()) {
		close(s.done)
	}
}

// hasFired reports whether fire has been called.
func (s *Listeners) hasFired() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fired
}
