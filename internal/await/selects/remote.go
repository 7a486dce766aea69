package selects

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// This file serves the outside cases that are not channels. It uses no proxy task, because the resources of one Select may
// belong to several loops, and no two of those may act. So a loop only says that its resource is ready, and the caller then
// asks one loop at a time to do the operation.

// answerLimit is how long a loop that is held up can keep a Select from its other cases.
const answerLimit = 100 * time.Millisecond

// tryRemote does a resource's operation on its loop, if it is ready, and then calls its function here.
func (s *selection) tryRemote(ctx context.Context, c *Source) (happened bool, err error) {
	then, err := s.commit(ctx, c)
	if then == nil {
		return false, err
	}
	return true, then()
}

// commit does a resource's operation on its loop and returns the rest of the case, or nil if the operation is not ready.
// If that loop does not answer in time, its other resources are no longer candidates.
func (s *selection) commit(ctx context.Context, c *Source) (then func() error, err error) {
	limited := ctx
	if len(s.cases) > 1 && s.fallback == nil { // A default may happen only once every loop has said no.
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, answerLimit)
		defer cancel()
	}
	err = await.Call(limited, c.loop, s.op, func() error {
		defer func() {
			// A priority queue calls the user's comparison, whose panic is the caller's and not the loop's.
			if value := recover(); value != nil {
				then = func() error { panic(value) }
			}
		}()
		if c.resource.Ready() {
			then = c.resource.Commit()
		}
		return nil
	})
	if err != nil && errors.Is(err, limited.Err()) {
		s.candidates = slices.DeleteFunc(s.candidates, func(i int) bool {
			return s.cases[i].kind == kindResource && s.cases[i].loop == c.loop
		})
		return nil, ctx.Err()
	}
	return then, err
}

// watcher tells a blocked goroutine that a case may be ready.
type watcher struct {
	source *Source
	signal chan<- struct{}
	woken  atomic.Bool
	stop   func()
	node   container.Node[sched.Waiter] // It belongs to the loop of the source.
}

// Wake implements sched.Waiter.
func (w *watcher) Wake(bool) bool {
	w.ring()
	return true
}

func (w *watcher) ring() {
	w.woken.Store(true)
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// watch has signal sent to once c may be ready. The caller goes on to call the watcher's stop.
func (s *selection) watch(ctx context.Context, c *Source, signal chan<- struct{}) *watcher {
	w := &watcher{source: c, signal: signal}
	switch c.kind {
	case kindTimer:
		w.stop = s.ringAtDeadline(func() {
			if ctx.Err() == nil {
				w.ring()
			}
		})
	case kindResult:
		listener := &sched.Listener{Context: ctx, Notify: func(cancelledFirst bool) {
			if !cancelledFirst {
				w.ring()
			}
		}}
		listeners := c.result.Listen(listener)
		w.stop = func() { listeners.Remove(listener) }
	default:
		c.loop.Send(turn.Func(w.join))
		w.stop = func() { c.loop.Send(turn.Func(w.leave)) }
	}
	return w
}

// join puts w on its resource's list. The caller is on that loop.
func (w *watcher) join() {
	if w.source.ready() {
		w.ring()
		return
	}
	w.node.Value = w
	w.source.waiters.Add(&w.node)
}

// leave undoes join. If the Select has used the wake-up, passing it on only makes another waiter look again.
func (w *watcher) leave() {
	w.source.waiters.Remove(&w.node)
	if w.woken.Load() {
		w.source.passOn()
	}
}

// useWatchers makes one of the cases happen whose watchers have been woken, and returns the rest of it, or else nil.
func (s *selection) useWatchers(ctx context.Context, watchers []*watcher) (then func() error, err error) {
	woken := map[*Source]bool{}
	for _, w := range watchers {
		if w.woken.Load() {
			woken[w.source] = true
		}
	}
	s.candidates = s.candidates[:0]
	for i, c := range s.cases {
		if woken[c] {
			s.candidates = append(s.candidates, i)
		}
	}
	for len(s.candidates) > 0 && then == nil && err == nil {
		c := s.draw()
		if c.kind != kindResource {
			return c.fn, nil
		}
		then, err = s.commit(ctx, c)
	}
	return then, err
}
