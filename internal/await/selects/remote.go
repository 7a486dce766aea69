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

// This file serves the outside cases that are not channels. The resources of one Select may belong to several loops, of which
// only one may act. A poll calls one loop at a time. A wait sends a watcher to each, and the first that finds its resource ready
// claims the wait.

// answerLimit is how long a loop that is held up can keep a poll from the other cases. The wait that follows has no limit.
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
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.loop != s.loop && c.loop.TryCall(func() { then = c.commit() }) {
		return then, nil
	}
	return s.commitOnLoop(ctx, c)
}

func (s *selection) commitOnLoop(ctx context.Context, c *Source) (then func() error, err error) {
	limited := ctx
	// A default may happen only once every loop has said no. Between loops on virtual time, a real limit would not replay.
	if len(s.cases) > 1 && s.fallback == nil && (s.fiber == nil || !c.loop.VirtualClock()) {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, answerLimit)
		defer cancel()
	}
	err = await.Call(limited, c.loop, s.op, func() error {
		then = c.commit()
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

// commit is Resource.Commit, or returns nil if the resource is not ready.
//
// A priority queue calls the user's comparison, whose panic is the caller's and not the loop's.
func (s *Source) commit() (then func() error) {
	defer func() {
		if value := recover(); value != nil {
			then = func() error { panic(value) }
		}
	}()
	if !s.resource.Ready() {
		return nil
	}
	return s.resource.Commit()
}

// watcher tells a wait that a case may be ready.
type watcher struct {
	wait   *outsideWait
	source *Source // nil if it watches for the close of a loop
	woken  atomic.Bool
	stop   func()

	// These belong to the loop of a resource.
	owed  bool
	node  container.Node[sched.Waiter]
	place await.Place
}

// Wake implements sched.Waiter.
func (w *watcher) Wake(bool) bool {
	w.ring()
	return true
}

func (w *watcher) ring() {
	w.woken.Store(true)
	w.wait.signal.Set()
}

// watchAll gives w a watcher for each outside case that is not a channel, and for each of otherLoops. The caller goes on to
// call stopWatching.
func (s *selection) watchAll(w *outsideWait) {
	for _, c := range s.cases {
		if c.kind != kindChannel && !s.inside(c) {
			w.watchers = append(w.watchers, s.watch(w, c))
		}
	}
	for _, l := range s.otherLoops() {
		listener := &sched.Listener{Notify: func(bool) { w.signal.Set() }}
		l.DoneListeners().Add(listener)
		w.watchers = append(w.watchers, &watcher{stop: func() { l.DoneListeners().Remove(listener) }})
	}
}

func (w *outsideWait) stopWatching() {
	for _, watcher := range w.watchers {
		watcher.stop()
	}
}

func (s *selection) watch(wait *outsideWait, c *Source) *watcher {
	w := &watcher{wait: wait, source: c, owed: s.owed()}
	switch c.kind {
	case kindTimer:
		w.stop = s.ringAtDeadline(func() {
			if wait.ctx.Err() == nil {
				w.ring()
			}
		})
	case kindResult:
		listener := &sched.Listener{Context: wait.ctx, Notify: func(cancelledFirst bool) {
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

// join does the resource's operation if that is ready, and otherwise puts w in its line. The caller is on that loop.
func (w *watcher) join() {
	if w.source.ready() {
		w.Serve()
		return
	}
	w.node.Value, w.place.Call = w, w
	w.source.waiters.Add(&w.node)
	if w.owed {
		w.source.line.Promise(&w.place)
	}
}

// Serve does the resource's operation for the Select, unless its wait is over. It is the Call of w's await.Place.
func (w *watcher) Serve() {
	wait := w.wait
	if wait.ctx.Err() != nil || !wait.claim() {
		return
	}
	if wait.finish == nil {
		wait.finish = w.source.commit()
	}
	wait.committed.Store(true)
	wait.signal.Set()
}

// leave undoes join. If the Select has used the wake-up, passing it on only makes another waiter look again.
func (w *watcher) leave() {
	w.source.waiters.Remove(&w.node)
	w.source.line.Leave(&w.place)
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
		if then == nil {
			s.lose()
		}
	}
	return then, err
}
