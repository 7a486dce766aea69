package sim

import (
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// This file lets a seed make time pass in a simulation, for asynctest.MaxDelay.
//
// Invariants:
//   - No delay is longer than the limit, and without a limit there is none.
//   - Closing the loop takes no delays: Stop ends those that are under way.
//   - Everything here belongs to the loop.

// The kinds of delay. A run has many awaits, and few of the other things.
var (
	TaskPause    = choice.NewOptInKind("pause", choice.Rates{0, 1, 4, 16, 64, 64, 64, 64})
	SlowJob      = choice.NewOptInKind("slow job", choice.Rates{0, 16, 64, 64})
	SlowSegment  = choice.NewOptInKind("slow segment", choice.Rates{0, 1, 4, 16, 64, 64, 64})
	SlowFileCall = choice.NewOptInKind("slow file call", choice.Rates{0, 4, 16, 64})
)

// These keep delays from using up the clock, whose range is a few centuries.
const (
	maxLimit  = 365 * 24 * time.Hour // of one delay
	lastDelay = 100 * maxLimit       // No delay starts once the clock reads this.
)

// calmStream is where a seed draws whether it has any delays.
var calmStream = choice.Stream(0, "no delays")

// Delays is the delays of one simulation.
type Delays struct {
	core      *turn.Core
	choices   *choice.Source
	limit     time.Duration
	stopped   bool
	suspended int
	shut      container.List[*Gate]

	busyTurns int           // since the loop was last idle, or last took time for being busy
	busyTime  time.Duration // what it took then
}

func (d *Delays) init(core *turn.Core, choices *choice.Source) { d.core, d.choices = core, choices }

// calm reports whether the seed takes no delays. Half do not, since delays cut short the very runs in which other bugs show.
func (d *Delays) calm() bool { return d.choices.Draw(calmStream, 0)%2 == 0 }

// SetLimit allows delays of up to limit. It is called before the loop runs.
func (d *Delays) SetLimit(limit time.Duration) {
	d.limit, d.core.Clock.Stalls = min(limit, maxLimit), true
	if d.calm() {
		return
	}
	for _, kind := range [...]*choice.Kind{TaskPause, SlowJob, SlowSegment, SlowFileCall} {
		d.choices.Enable(kind)
	}
}

// Limit returns the longest delay, which is zero if there are none.
func (d *Delays) Limit() time.Duration { return d.limit }

// Suspend lets no delay start until Resume has been called as often.
func (d *Delays) Suspend() { d.suspended++ }

// Resume undoes one call of Suspend.
func (d *Delays) Resume() { d.suspended-- }

func (d *Delays) allowed() bool {
	return d.limit > 0 && d.suspended == 0 && d.core.Clock.Elapsed() < lastDelay
}

// Pick returns how much longer than usual the seed makes something take, which is mostly zero. It is up to the caller to
// wait. p is of one of this package's kinds, and what names the thing for a report, as "a write to wal on n1".
func (d *Delays) Pick(p choice.Point, what func() string) time.Duration {
	length := d.Propose(p)
	if length == 0 {
		return 0
	}
	describe := choice.Description(func(int) string { return what() + " was delayed by " + length.String() })
	if !d.choices.Take(choice.Departure{Point: p, Value: 1, Subject: describe}) {
		return 0
	}
	return length
}

// Propose returns the delay that the seed wants at p, or zero. The caller goes on to choice.Source.Take.
func (d *Delays) Propose(p choice.Point) time.Duration {
	if !d.allowed() {
		return 0
	}
	bits, departs := d.choices.Propose(p)
	if !departs {
		return 0
	}
	return min(max(delayLength(bits, d.untilNextTimer(), d.limit), 1), d.limit)
}

// delayLength makes a delay out of random bits. Most are measured by the gap until the next timer, so that they fit the
// program's timeouts whatever their scale. The rest reach what has no timer, such as a lease, or lies behind a busy ticker.
func delayLength(bits uint64, gap, limit time.Duration) time.Duration {
	const steps = 1000
	shape, step := bits%8, time.Duration(bits/8%steps+1)
	switch {
	case shape == 0:
		return limit
	case shape == 1:
		return limit >> (step % 12)
	case shape == 2 || gap == 0 || gap > limit:
		return limit / steps * step
	case shape == 3:
		return gap
	case shape == 4: // The timer falls due during whatever comes next.
		return gap - min(gap/2, step*time.Microsecond)
	case shape == 5:
		return min(gap, turn.Never/16) * (2 + step%8)
	}
	return turn.After(gap, max(gap/(4*steps)*step, 1))
}

// untilNextTimer is zero if a timer is due.
func (d *Delays) untilNextTimer() time.Duration {
	at, _ := d.core.NextTimer()
	return max(at-d.core.Clock.Elapsed(), 0)
}

// Stall lets time pass while the loop does nothing, as when its process gets no processor.
func (d *Delays) Stall(length time.Duration) {
	clock := &d.core.Clock
	if clock.Bubble {
		time.Sleep(length)
		return
	}
	clock.Jump(min(turn.After(clock.Elapsed(), length), turn.Never-1))
}

// A loop that has not been idle for turnsPerStall turns takes firstStall, and twice as long for each further such stretch.
// So a short burst of work takes a realistic time, and a task that spins gets to a distant timer in few steps.
const (
	turnsPerStall = 128
	firstStall    = turnsPerStall * time.Microsecond
)

// BeforeTurn lets time pass in a loop that never falls idle, and returns how much. That needs no seed.
func (d *Delays) BeforeTurn() time.Duration {
	if !d.allowed() || d.core.Ready() == 0 {
		d.busyTurns, d.busyTime = 0, 0
		return 0
	}
	d.busyTurns++
	if d.busyTurns < turnsPerStall {
		return 0
	}
	d.busyTurns, d.busyTime = 0, min(max(turn.After(d.busyTime, d.busyTime), firstStall), d.limit)
	length := min(d.busyTime, d.untilNextTimer())
	d.Stall(length)
	return length
}

// Stopped reports whether Stop has been called.
func (d *Delays) Stopped() bool { return d.stopped }

// Stop ends the delays that are under way, and allows no more.
func (d *Delays) Stop() {
	d.limit, d.stopped = 0, true
	for !d.shut.Empty() {
		d.shut.Front().Value.Open()
	}
}
