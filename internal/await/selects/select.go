// Package selects is async.Select: it waits for the first of several operations, and does that one alone.
//
// A Select polls its cases, waits until one may be ready, and polls again. A case is inside if the calling task's own loop
// can tell when it is ready, and the task then parks on its list. The other cases are outside: channels, what belongs to
// another loop, and every case of a plain goroutine. Those set a signal, and for channels a goroutine blocks, which in a task is
// a helper.
//
// Invariants:
//   - Whoever makes a case happen during a wait claims the wait first, which joins the blocked goroutine. If that has completed
//     a channel operation, that case is the one.
//   - A resource wakes one waiter for each item. So a Select that a resource has woken tries that resource first, or else
//     passes the wake-up on.
//   - Nothing is registered anywhere while a case's function runs, or while the cases are polled.
package selects

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// maxCases keeps the channels of a wait, with a few of its own, within the 65,536 that reflect.Select takes.
const maxCases = 1 << 15

// selection is one call of Select.
type selection struct {
	op    string
	fiber *sched.Fiber // the caller's, or nil on a plain goroutine
	loop  *sched.Loop  // the fiber's
	named *sched.Loop  // the one that ctx names, or nil

	cases      []*Source // those that can happen, without the default
	fallback   *Source   // the default, or nil
	hasOutside bool
	losses     int // how often a resource has woken the caller, and then had nothing left

	// Only the shortest timer can happen, so there is one deadline.
	hasTimer bool
	deadline time.Time
	alarm    sched.WaitList

	// These are set while the task is parked.
	timer loopimpl.Timer
	races map[*sched.Result]*await.CancelRace

	candidates []int // indexes into cases
	slots      []sched.Slot
}

// Select does one of the cases, and returns what its function does. op names the awaiting call.
func Select(ctx context.Context, op string, cases []Case) error {
	switch n := len(cases); {
	case ctx == nil:
		return errs.NilContext(op)
	case n == 0:
		return fmt.Errorf("%s: there is no case; pass at least one", op)
	case n > maxCases:
		return fmt.Errorf("%s: there are %d cases; pass at most %d, and merge the others into one queue", op, n, maxCases)
	}
	named := sched.Of(ctx)
	f, err := sched.Begin(named, op)
	if err != nil {
		return err
	}
	only, noneReady := glance(f.Loop(), cases)
	if s, ours := ctx.(*scope.Scope); only != nil && (ours && s.Quiet() || ctx.Err() == nil) {
		return only.resource.Do()
	}
	spare := sparesFor(f)
	s := newSelection(spare)
	s.op, s.fiber, s.loop, s.named = op, f, f.Loop(), named
	for i := 0; i < len(cases) && err == nil; i++ {
		err = s.add(cases[i].source)
	}
	if err == nil {
		err = s.run(ctx, noneReady)
	}
	s.recycle(spare) // After a panic s is left to the collector instead.
	return err
}

// glance is a shortcut for a task whose cases are all resources of its own loop l. It returns the one that is ready if
// there is exactly one, and reports whether there is none. About any other Select it says nothing.
//
// A Select that need not wait then takes no selection, which halves its time, and one that must wait is spared a poll.
func glance(l *sched.Loop, cases []Case) (only *Source, noneReady bool) {
	for i := range cases {
		switch c := cases[i].source; {
		case c == nil:
		case c.kind != kindResource || c.loop != l || c.mistake != nil:
			return nil, false
		case !c.resource.Ready():
		case only != nil:
			return nil, false
		default:
			only = c
		}
	}
	return only, only == nil && l != nil
}

func (s *selection) add(c *Source) error {
	switch {
	case c == nil:
		return nil
	case c.mistake != nil:
		return fmt.Errorf("%s: %w", s.op, c.mistake)
	case c.kind == kindEvent && c.loop != s.loop:
		return fmt.Errorf("%s: %w", s.op, errs.OffLoop(c.op))
	case c.kind == kindDefault && s.fallback != nil:
		return fmt.Errorf("%s: there are two defaults; pass at most one DefaultCase", s.op)
	case c.kind == kindDefault:
		s.fallback = c
		return nil
	}
	s.cases = append(s.cases, c)
	s.hasTimer = s.hasTimer || c.kind == kindTimer
	s.hasOutside = s.hasOutside || !s.inside(c)
	return nil
}

// inside reports whether the caller can park on c. One that is owed its turn waits for its resources as if from outside, since
// their operations are then done for it.
func (s *selection) inside(c *Source) bool {
	return s.loop != nil && (c.loop == s.loop || c.kind == kindTimer) && (c.kind != kindResource || !s.owed())
}

// maxLosses is how many wake-ups a Select loses to other calls before it is owed its turn; see await.Line.
const maxLosses = 8

func (s *selection) owed() bool { return s.losses >= maxLosses }

// lose counts a wake-up that was of no use.
func (s *selection) lose() {
	s.losses++
	s.hasOutside = s.hasOutside || s.owed()
}

// run makes attempts, and waits between them. If the caller knows that no case is ready, it begins with a wait.
func (s *selection) run(ctx context.Context, noneReady bool) (err error) {
	if s.hasTimer {
		s.setDeadline()
	}
	happened := false
	if !noneReady {
		happened, err = s.attempt(ctx)
	}
	for !happened && err == nil {
		if s.hasOutside || s.fiber == nil {
			happened, err = s.waitOutside(ctx)
		} else {
			// This is in no function of its own, since each frame costs a mispredicted return after a switch.
			s.register(ctx, nil, nil)
			woken, parkErr := s.fiber.ParkAny(ctx, s.slots, s.op)
			happened, err = s.endInside(ctx, woken, parkErr)
		}
		if !happened && err == nil {
			happened, err = s.attempt(ctx)
		}
	}
	return err
}

// attempt does a case that is ready, or else the default. With neither a case nor an error, the Select has to wait.
func (s *selection) attempt(ctx context.Context) (happened bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	closed := s.outlivedLoop() // This comes first, so that the poll sees all that the loop has left behind.
	happened, err = s.poll(ctx)
	switch {
	case happened || err != nil:
		return happened, err
	case s.fallback != nil:
		return true, s.fallback.fn()
	case closed:
		return false, errs.Closed(s.op)
	}
	return false, nil
}

// poll does one of the cases that are ready, if there is one. A channel, or a resource of another loop, shows whether it
// is ready only when it is tried. Drawing again after each miss still gives every ready case the same chance.
func (s *selection) poll(ctx context.Context) (happened bool, err error) {
	s.candidates = s.candidates[:0]
	for i, c := range s.cases {
		if s.mayBeReady(c) {
			s.candidates = append(s.candidates, i)
		}
	}
	for len(s.candidates) > 0 && !happened && err == nil {
		happened, err = s.try(ctx, s.draw())
	}
	return happened, err
}

func (s *selection) mayBeReady(c *Source) bool {
	switch {
	case c.kind == kindTimer:
		return !s.now().Before(s.deadline)
	case c.kind == kindChannel, c.kind == kindResource && c.loop != s.loop:
		return true
	}
	return c.ready()
}

func (s *selection) try(ctx context.Context, c *Source) (happened bool, err error) {
	switch {
	case c.kind == kindChannel:
		return c.channel.try()
	case c.kind == kindResource && c.loop != s.loop:
		return s.tryRemote(ctx, c)
	case s.hasOutside && !s.mayBeReady(c): // Other tasks may have run during a trip to another loop.
		return false, nil
	}
	return true, c.do()
}

// Picker is supplied by a loop that picks among ready cases by itself.
type Picker interface {
	// PickCase returns the place in candidates of the case that t is to try. It may reorder them. signature tells the Selects of
	// a program apart.
	PickCase(t *sched.Task, signature uint64, candidates []int) int
}

// pick returns the place of one of the candidates.
func (s *selection) pick() int {
	if len(s.candidates) == 1 {
		return 0
	}
	if picker, ok := sched.Supplied[Picker](s.loop); ok {
		return picker.PickCase(s.fiber.Task(), s.signature(), s.candidates)
	}
	return rand.IntN(len(s.candidates))
}

// draw removes one of the candidates, and returns its case.
func (s *selection) draw() *Source {
	last, place := len(s.candidates)-1, s.pick()
	c := s.cases[s.candidates[place]]
	s.candidates[place] = s.candidates[last]
	s.candidates = s.candidates[:last]
	return c
}

// signature tells the Selects of a program apart by the functions of their cases, which stay the same when the cases are
// made anew for each call.
func (s *selection) signature() (hash uint64) {
	const fnvPrime = 0x100000001b3
	for _, c := range s.cases {
		hash = (hash ^ uint64(c.origin)) * fnvPrime
	}
	return hash
}
