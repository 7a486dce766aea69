package selects

import (
	"context"

	"github.com/aio/aio/internal/listen"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/scope"
)

// waitInside is the wait of a task whose cases are all inside. It does the case that wakes the task, if that still can happen.
func (s *selection) waitInside(ctx context.Context) (happened bool, err error) {
	woken, err := s.park(ctx, nil, nil)
	if err != nil {
		return false, err
	}
	return s.useWakeUp(woken)
}

// park suspends the task until one of its cases wakes it, and returns that case. The cases that are outside wait on the
// list outside, and call onGiveUp if something else ends the wait.
func (s *selection) park(ctx context.Context, outside *sched.WaitList, onGiveUp func()) (*Source, error) {
	// Another goroutine may end a foreign ctx and then settle a future, and the loop may hear of the two in either order.
	// A listener has the one who settles it look at ctx first.
	var listeners map[*sched.Result]*listen.Listener
	s.slots = s.slots[:0]
	for _, c := range s.cases {
		s.slots = append(s.slots, sched.Slot{List: s.listOf(c), Label: c})
		if !s.inside(c) {
			slot := &s.slots[len(s.slots)-1]
			slot.List, slot.OnGiveUp = outside, onGiveUp
		} else if r := c.result; r != nil && r.Bare() && listeners[r] == nil && scope.EndsUnseen(ctx) {
			if listeners == nil {
				listeners = map[*sched.Result]*listen.Listener{}
			}
			listeners[r] = &listen.Listener{Context: ctx}
			r.Listen(listeners[r])
		}
	}
	i, err := s.parkUntilDeadline(ctx)
	for r, listener := range listeners {
		r.Listeners().Remove(listener)
	}
	if err != nil {
		return nil, err
	}
	if listener := listeners[s.cases[i].result]; listener != nil && listener.CancelledFirst() {
		return nil, ctx.Err()
	}
	return s.cases[i], nil
}

func (s *selection) parkUntilDeadline(ctx context.Context) (int, error) {
	if s.hasTimer {
		timer := s.loop.StartTimer(s.loop.Offset(s.deadline), &s.alarm)
		defer s.loop.StopTimer(timer)
	}
	return s.fiber.ParkAny(ctx, s.slots, s.op)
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
