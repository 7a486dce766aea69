// Package bubble runs a simulated loop in a testing/synctest bubble, so that goroutines share its clock.
//
// Four goroutines take part in a run:
//   - The caller of Run stays outside the bubble. It alone has the real clock, and is the watchdog.
//   - The root calls synctest.Test. It is left behind if the bubble never ends.
//   - The bubble's main goroutine waits for the driver, and then for the program's goroutines.
//   - The driver runs the loop. A runtime.Goexit in a task ends the driver and no other.
//
// Invariants:
//   - The loop takes a step only while every other goroutine is blocked, so goroutines get one event at a time.
//   - Nothing outside the bubble touches a channel or a timer that was made inside, since that kills the process.
//   - A run that has been abandoned never gets past another Checkpoint, so the caller may read what it wrote.
//
// On the runtime that cmd/aiotest builds, the seed also orders the goroutines. seeded.go is where the two meet.
package bubble

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/turn"
)

const (
	// grace is the virtual time that goroutines get to end once the loop has closed.
	grace = time.Hour
	// graceAfterFailure is shorter, because nothing is judged by it, and beside a ticker virtual time costs real time.
	graceAfterFailure = time.Minute
)

var errRace = errors.New("the race detector found a data race during this run; its own report has the two accesses")

// Outcome is what became of a run, apart from what its loop returned.
type Outcome struct {
	Failure   error  // It is nil unless the run was abandoned, or goroutines were left over.
	Stacks    string // of the goroutines that explain Failure or a deadlock
	Abandoned bool   // The body has not returned, and never will.
	Goexit    bool   // The body has called runtime.Goexit.
	Once      bool   // Running it again is of no use: the failure takes seconds to find, or is a data race, which is told once.

	// These are set only on aiotest's runtime.
	Released  bool // A goroutine kept the others from their turn, so Go's scheduler took over.
	Disturbed bool // Something other than the seed has ordered the goroutines.
}

// Bubble is one run.
type Bubble struct {
	id       atomic.Uint64 // synctest's number for it
	sim      atomic.Pointer[sim.Simulation]
	loop     atomic.Pointer[sched.Loop]
	requests *sim.Requests

	schedule      Schedule
	scheduler     scheduler // nil unless Seeded
	delaysStopped bool      // the driver's, and then the main goroutine's

	progress  atomic.Uint64 // counts the checkpoints, and the slices of long waits
	steps     atomic.Uint64 // counts the loop's
	ticks     atomic.Int64  // the real time that has passed, in the watchdog's ticks
	inStep    atomic.Bool   // The driver is running a task or a callback, as opposed to waiting for goroutines.
	abandoned atomic.Bool
	look      atomic.Pointer[look] // nil unless contended is under way

	// These are made in the bubble.
	left chan struct{} // closed when a goroutine of the bubble abandons the run
	held *time.Timer   // fires if time passes while a request waits for the loop

	mu      sync.Mutex
	outcome Outcome
}

// Run calls body in a new bubble. body calls Adopt and Watch, runs the loop, and reports whether the run has failed.
func Run(t *testing.T, schedule Schedule, body func(*Bubble) (failed bool)) Outcome {
	if currentBubble() != 0 {
		return Outcome{Abandoned: true, Once: true, Failure: errors.New("asynctest.Goroutines: the test is in a synctest bubble already; " +
			"take synctest.Test away, since each run gets a bubble of its own")}
	}
	scheduler, err := newScheduler()
	if err != nil {
		return Outcome{Abandoned: true, Once: true, Failure: err}
	}
	warmResolver()
	warmSignals()
	t.Context().Done() // If the bubble made this channel, the end of the test would close it from outside.
	b := &Bubble{schedule: schedule, scheduler: scheduler}
	b.requests = sim.NewRequests(b.requestArrived)
	release := acquireProcess()
	defer release()
	ended := make(chan struct{})
	go b.root(t, body, ended)
	b.watch(ended, release)
	b.endSchedule()
	b.requests.Close()
	if sim := b.sim.Load(); sim != nil && sim.ServedDependency.Load() {
		EmptyPools()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.outcome
}

func (b *Bubble) root(t *testing.T, body func(*Bubble) bool, ended chan<- struct{}) {
	defer close(ended)
	var finished, failed, returned bool
	defer func() {
		value := recover()
		switch {
		case returned:
		case value == nil: // synctest.Test has called FailNow, and only the race detector can have failed its test.
			b.note(func(o *Outcome) { o.Failure, o.Once = errRace, true })
		case !strings.HasPrefix(fmt.Sprint(value), "deadlock: "): // synctest exports no type for that panic.
			b.abandon(fmt.Errorf("asynctest.Goroutines: %v", value), "")
		case !finished:
			b.abandonBlockedLoop(b.goroutines())
		case !failed:
			b.reportLeftOver()
		}
	}()
	if b.scheduler != nil {
		b.scheduler.Begin(b.schedule.Seed, classify, b.schedule.LastWords)
		defer b.scheduler.End()
	}
	synctest.Test(t, func(*testing.T) {
		b.id.Store(currentBubble())
		finished, failed = b.main(body)
	})
	returned = true
}

// main reports whether body has ended, and whether it has failed.
func (b *Bubble) main(body func(*Bubble) bool) (finished, failed bool) {
	b.left = make(chan struct{})
	b.held = time.AfterFunc(turn.Never, b.checkHeldLoop)
	b.held.Stop()
	result := make(chan bool, 1)
	go b.drive(body, result)
	finished, failed = b.awaitDriver(result)
	if !finished {
		return false, true
	}
	b.requests.Close()
	b.held.Stop()
	b.inStep.Store(false)
	b.progress.Add(1)
	if b.scheduler != nil {
		synctest.Wait()
		b.stopDelays()
	}
	if failed {
		b.letTimePass(graceAfterFailure)
	} else {
		b.letTimePass(grace)
	}
	return true, failed
}

// awaitDriver returns early if the run is abandoned. The clock stops once the bubble's main goroutine has returned, and until
// then a ticker would keep a processor busy. The watchdog cannot wake it from outside, so it looks at growing intervals.
func (b *Bubble) awaitDriver(result <-chan bool) (finished, failed bool) {
	look := time.NewTimer(firstSlice)
	defer look.Stop()
	for waited := firstSlice; !b.abandoned.Load(); waited *= 2 {
		select {
		case failed = <-result:
			return true, failed
		case <-b.left:
		case <-look.C:
			// A ticker would keep the loop from finding this deadlock for seconds.
			if waited >= minWait && b.scheduler != nil && b.scheduler.Deadlocked() {
				b.abandonDeadlock(b.goroutines())
			}
		}
		if waited < endOfTime/2 {
			look.Reset(waited)
		}
	}
	return false, true
}

func (b *Bubble) drive(body func(*Bubble) bool, result chan<- bool) {
	failed, returned := true, false
	defer func() {
		value := recover()
		switch {
		case value != nil: // The loop recovers the program's panics, so this one is from synctest.Wait.
			b.abandon(fmt.Errorf("the loop panicked: %v; a goroutine must not call synctest.Wait, since the loop does",
				value), string(debug.Stack()))
		case !returned:
			b.note(func(o *Outcome) { o.Goexit = true })
		}
		result <- failed
	}()
	failed = body(b)
	returned = true
}

// letTimePass sleeps for length, unless a ticker makes that take too much real time.
func (b *Bubble) letTimePass(length time.Duration) {
	w := b.startWait()
	for w.waited < length && !w.spent(tickerLimit) && !b.abandoned.Load() {
		w.pass(length, func(slice time.Duration) bool {
			time.Sleep(slice)
			return false
		})
	}
	synctest.Wait()
	if w.cost >= ticksPerSecond {
		b.note(func(o *Outcome) { o.Once = true })
	}
}

// Checkpoint tells the watchdog that the run is alive. If the run has been abandoned, it never returns.
func (b *Bubble) Checkpoint() {
	b.progress.Add(1)
	if b.abandoned.Load() {
		select {}
	}
}

// note changes the outcome, unless the run has been abandoned.
func (b *Bubble) note(change func(*Outcome)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.outcome.Abandoned {
		change(&b.outcome)
	}
}

// abandon gives the run up. Its goroutines stay where they are.
func (b *Bubble) abandon(failure error, stacks string) {
	b.progress.Load() // This orders the caller after all that the driver did before its last checkpoint.
	b.note(func(o *Outcome) {
		o.Failure, o.Stacks, o.Abandoned = failure, stacks, true
		o.Once = o.Once || !Seeded() || b.ticks.Load() >= ticksPerSecond
	})
	b.abandoned.Store(true)
}

// KeepStacks puts the stacks of the program's goroutines, as they are now, in the outcome of a run that cannot end. Only
// its first call counts.
func (b *Bubble) KeepStacks() { b.keepStacks(b.goroutines()) }

func (b *Bubble) keepStacks(all goroutines) {
	stacks := all.withFirst(all.filter(goroutine.blockedOnMutex)).format()
	b.note(func(o *Outcome) {
		if o.Stacks == "" {
			o.Stacks, o.Once = stacks, b.ticks.Load() >= ticksPerSecond
		}
	})
}
