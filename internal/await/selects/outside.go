package selects

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// outsideWait is one wait for the cases that are outside.
type outsideWait struct {
	signal   chan struct{} // It is sent to when a watcher has been woken.
	watchers []*watcher

	// The operations for reflect.Select. The first ones are those of channels.
	operations []reflect.SelectCase
	channels   []channel

	// finish calls the function of the channel case that has happened, and is nil if none has.
	finish func() error
}

// waitOutside is the wait of a plain goroutine, or of a task that has cases outside. It does the case that ends the wait,
// if that still can happen.
func (s *selection) waitOutside(ctx context.Context) (happened bool, err error) {
	// Other tasks may have run since the poll, during a trip to another loop, and a list is woken only by a change.
	if slices.ContainsFunc(s.cases, func(c *Source) bool { return s.inside(c) && s.mayBeReady(c) }) {
		return false, nil
	}
	if l := s.onlyLoop(); l != nil {
		if err := await.CheckReachable(l, s.op); err != nil {
			return false, err
		}
	}
	then, woken, err := s.blockOutside(ctx)
	switch {
	case then != nil:
		return true, then()
	case woken != nil:
		return s.useWakeUp(woken)
	}
	return false, err
}

// onlyLoop returns the loop that has to run for any case to happen, or nil if there is no such loop. It is for a plain
// goroutine, whose Select has asked the loop of each resource already.
func (s *selection) onlyLoop() (only *sched.Loop) {
	if s.fiber != nil {
		return nil
	}
	for _, c := range s.cases {
		var needed *sched.Loop
		switch {
		case c.task != nil:
			needed = c.loop
		case c.kind == kindTimer:
			needed = s.clock()
		}
		if needed == nil || only != nil && needed != only {
			return nil
		}
		only = needed
	}
	return only
}

// blockOutside returns the rest of an outside case that has happened, or else the inside case that has woken the task. With
// neither, and no error, the cases are to be polled again.
func (s *selection) blockOutside(ctx context.Context) (then func() error, woken *Source, err error) {
	w := s.prepare(ctx)
	defer w.stopWatching()
	if s.fiber == nil {
		_ = await.Block(ctx, nil, s.op, func(<-chan struct{}) bool {
			w.block()
			return true
		})
	} else {
		woken = s.parkBeside(ctx, w)
	}
	if w.finish != nil || woken != nil {
		return w.finish, woken, nil
	}
	then, err = s.useWatchers(ctx, w.watchers)
	return then, nil, err
}

func (s *selection) prepare(ctx context.Context) *outsideWait {
	w := &outsideWait{signal: make(chan struct{}, 1)}
	for _, c := range s.cases {
		if c.kind == kindChannel {
			w.channels = append(w.channels, c.channel)
			w.operations = append(w.operations, c.channel.selectCase())
		} else if !s.inside(c) {
			w.watchers = append(w.watchers, s.watch(ctx, c, w.signal))
		}
	}
	w.endOn(w.signal)
	w.endOn(ctx.Done())
	for _, l := range s.otherLoops() {
		w.endOn(l.Owner().Done())
	}
	return w
}

// endOn makes a receive from ch end the wait.
func (w *outsideWait) endOn(ch <-chan struct{}) {
	w.operations = append(w.operations, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)})
}

func (w *outsideWait) block() {
	i, received, ok := reflect.Select(w.operations)
	if i < len(w.channels) {
		w.finish = func() error { return w.channels[i].finish(received, ok) }
	}
}

func (w *outsideWait) stopWatching() {
	for _, watcher := range w.watchers {
		watcher.stop()
	}
}

// parkBeside parks the task while a helper blocks in w. It returns the inside case that has woken the task, unless there is
// none or the helper has made a case happen.
func (s *selection) parkBeside(ctx context.Context, w *outsideWait) (woken *Source) {
	stopped := make(chan struct{})
	stop := sync.OnceFunc(func() { close(stopped) })
	w.endOn(stopped)
	joined := false
	defer func() {
		// The join panics if the helper has sent on a closed channel.
		if woken != nil && (!joined || w.finish != nil) {
			woken.passOn()
			woken = nil
		}
	}()
	await.Beside(s.fiber, w.block, func(finished *sched.WaitList) {
		s.register(ctx, finished, stop)
		i, err := s.fiber.ParkAny(ctx, s.slots, s.op)
		c, err := s.unregister(ctx, i, err)
		if err == nil && s.inside(c) {
			woken = c
		}
		stop()
	})
	joined = true
	return woken
}

// otherLoops returns the loops whose closing ends the Select: ctx's and those of its resources, except the caller's own,
// which cancels it instead.
func (s *selection) otherLoops() (loops []*sched.Loop) {
	add := func(l *sched.Loop) {
		if l != nil && l != s.loop && !slices.Contains(loops, l) {
			loops = append(loops, l)
		}
	}
	add(s.named)
	for _, c := range s.cases {
		if c.kind == kindResource {
			add(c.loop)
		}
	}
	return loops
}

// outlivedLoop reports whether one of otherLoops has closed.
func (s *selection) outlivedLoop() bool {
	if s.fiber != nil && !s.hasOutside {
		return false
	}
	return slices.ContainsFunc(s.otherLoops(), (*sched.Loop).IsClosed)
}
