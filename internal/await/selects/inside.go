package selects

import (
	"context"
	"slices"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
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
			s.watchCancelRace(ctx, c.result)
		}
	}
	if s.hasTimer {
		s.timer = s.loop.StartTimer(s.loop.Offset(s.deadline), &s.alarm)
	}
}

func (s *selection) watchCancelRace(ctx context.Context, r *sched.Result) {
	if s.races[r] != nil {
		return
	}
	if race := await.WatchCancelRace(ctx, r); race != nil {
		if s.races == nil {
			s.races = map[*sched.Result]*await.CancelRace{}
		}
		s.races[r] = race
	}
}

// unregister undoes register. Given the results of ParkAny, it returns the case that has woken the task, or ctx's error.
func (s *selection) unregister(ctx context.Context, woken int, err error) (*Source, error) {
	if s.hasTimer {
		s.loop.StopTimer(s.timer)
	}
	if s.races != nil {
		err = s.endRaces(ctx, woken, err)
	}
	if err != nil {
		return nil, err
	}
	return s.cases[woken], nil
}

// endRaces returns err, or ctx's error if ctx ended before the future that has woken the task was settled.
func (s *selection) endRaces(ctx context.Context, woken int, err error) error {
	races := s.races
	s.races = nil
	for _, race := range races {
		race.Stop()
	}
	if err == nil && races[s.cases[woken].result].CancelledFirst() {
		return ctx.Err()
	}
	return err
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
		s.lose()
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
