package selects

import (
	"context"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"slices"
)

// register prepares the slots on which the task parks. The cases that are outside wait on the list outside, and call
// onGiveUp if something else ends the wait.
func (s *selection) register(ctx context.Context, outside *sched.WaitList, onGiveUp func()) {
	s.slots = slices.Grow(s.slots[:0], len(s.cases))[:len(s.cases)]
	for i, c := range s.cases {
		slot := &s.slots[i]
		slot.Label = c
		if !s.inside(c) {
			slot.List, slot.OnGiveUp = outside, onGiveUp
			continue
		}
		slot.List = s.listOf(c)
		if c.kind == kindResult {
			s.listenTo(ctx, c.result)
		}
	}
	if s.hasTimer {
		s.timer = s.loop.StartTimer(s.loop.Offset(s.deadline), &s.alarm)
	}
}

// listenTo has whoever settles a future look at ctx first. Another goroutine may end a foreign ctx and then settle the
// future, and the loop may hear of the two in either order.
func (s *selection) listenTo(ctx context.Context, r *sched.Result) {
	if !r.Bare() || s.listeners[r] != nil || !scope.EndsUnseen(ctx) {
		return
	}
	if s.listeners == nil {
		s.listeners = map[*sched.Result]*sched.Listener{}
	}
	s.listeners[r] = &sched.Listener{Context: ctx}
	r.Listen(s.listeners[r])
}

// unregister undoes register. Given the results of ParkAny, it returns the case that has woken the task, or ctx's error.
func (s *selection) unregister(ctx context.Context, woken int, err error) (*Source, error) {
	if s.hasTimer {
		s.loop.StopTimer(s.timer)
	}
	if s.listeners != nil {
		err = s.stopListening(ctx, woken, err)
	}
	if err != nil {
		return nil, err
	}
	return s.cases[woken], nil
}

// stopListening returns err, or ctx's error if ctx ended before the future that has woken the task was settled.
func (s *selection) stopListening(ctx context.Context, woken int, err error) error {
	listeners := s.listeners
	s.listeners = nil
	for r, listener := range listeners {
		r.Listeners().Remove(listener)
	}
	if err != nil {
		return err
	}
	if listener := listeners[s.cases[woken].result]; listener != nil && listener.CancelledFirst() {
		return ctx.Err()
	}
	return nil
}

// endInside ends the wait of a task whose cases are all inside. It does the case that has woken the task, if that still
// can happen.
func (s *selection) endInside(ctx context.Context, woken int, parkErr error) (happened bool, err error) {
	c, err := s.unregister(ctx, woken, parkErr)
	if err != nil {
		return false, err
	}
	return s.useWakeUp(c)
}

func (s *selection) listOf(c *Source) *sched.WaitList {
	if c.kind == kindTimer {
		return &s.alarm
	}
	return c.waiters
}

// useWakeUp does the case that has woken the task, unless that is a resource which another task has got to first. Several
// cases that wait for the same thing each have their chance.
func (s *selection) useWakeUp(woken *Source) (happened bool, err error) {
	if woken.kind == kindResource && !woken.ready() {
		return false, nil
	}
	s.candidates = s.candidates[:0]
	for i, c := range s.cases {
		if s.listOf(c) == s.listOf(woken) {
			s.candidates = append(s.candidates, i)
		}
	}
	return true, s.draw().do()
}
