package selects

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// outsideWait is one wait for the cases that are outside.
type outsideWait struct {
	ctx      context.Context
	signal   sched.Signal // It is set when a watcher has been woken, a case has happened, or a loop has closed.
	watchers []*watcher
	channels *channelWait // nil if no case is a channel's

	claimed   atomic.Bool
	committed atomic.Bool  // The loop that has claimed the wait has set finish.
	finish    func() error // the rest of the case that has happened, if one has
}

// claim reports true to its first caller, who then may make a case happen unless finish is set.
func (w *outsideWait) claim() bool {
	if w.claimed.Swap(true) {
		return false
	}
	w.finish = w.channels.join()
	return true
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
	w := &outsideWait{ctx: ctx, channels: s.newChannelWait(ctx)}
	w.signal.Init(s.fiber)
	if s.fiber != nil {
		w.channels.blockBeside(&w.signal)
	}
	s.watchAll(w)
	defer w.stopWatching()
	switch {
	case s.fiber != nil:
		woken = s.park(ctx, w)
	case w.channels != nil:
		w.channels.blockHere(s.op, &w.signal)
	default:
		_ = await.Signal(ctx, nil, s.op, &w.signal)
	}
	if !w.claim() {
		for w.signal.Reset(); !w.committed.Load(); w.signal.Reset() {
			_ = await.Signal(context.Background(), s.fiber, s.op, &w.signal)
		}
	}
	switch {
	case w.finish != nil && woken != nil:
		woken.passOn()
		return w.finish, nil, nil
	case w.finish != nil || woken != nil:
		return w.finish, woken, nil
	}
	then, err = s.useWatchers(ctx, w.watchers)
	return then, nil, err
}

// park parks the task on its inside cases and on w's signal. It returns the inside case that has woken it, if one has.
func (s *selection) park(ctx context.Context, w *outsideWait) (woken *Source) {
	if w.signal.IsSet() {
		return nil
	}
	count := await.CountSignalled
	if w.channels != nil {
		count = await.CountBlocked
	}
	defer count(s.loop)()
	s.register(ctx, w.signal.Waiters(), w.channels.interrupt)
	i, err := s.fiber.ParkAny(ctx, s.slots, s.op)
	if c, err := s.unregister(ctx, i, err); err == nil && s.inside(c) {
		return c
	}
	return nil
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
	closed := func(l *sched.Loop) bool { return l != nil && l != s.loop && l.IsClosed() }
	return closed(s.named) || slices.ContainsFunc(s.cases, func(c *Source) bool { return c.kind == kindResource && closed(c.loop) })
}
