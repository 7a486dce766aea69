package bubble

import (
	"fmt"
	"testing/synctest"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/loopimpl"
)

const (
	year = 365 * 24 * time.Hour
	// endOfTime is the latest that the clock may read. A bubble starts in 2000, and the runtime's clock overflows in 2262.
	endOfTime = 250 * year
	// forever is how long a loop without a timer waits for goroutines. It cannot ask whether they have timers of their own.
	forever = 100 * year
)

// idler is the turn.Idler of a loop in a bubble. The clock moves when the loop blocks, if every goroutine has.
type idler struct {
	bubble *Bubble
	sim    *sim.Simulation
}

// Adopt puts a simulation on the bubble's clock. It has no scheduler yet.
func (b *Bubble) Adopt(sim *sim.Simulation) {
	i := &idler{bubble: b, sim: sim}
	sim.Contended = b.contended
	b.sim.Store(sim)
	sim.Core.Clock.Virtual, sim.Core.Clock.Bubble = false, true
	sim.Idler, sim.AfterStep, sim.Goroutines = i, i.afterStep, b.requests
}

// Watch names the loop whose tasks a report lists. It is called once the simulation is set up, before the loop runs.
func (b *Bubble) Watch(l *sched.Loop) {
	b.loop.Store(l)
	if b.scheduler != nil {
		b.startSchedule(b.sim.Load())
	}
}

// requestArrived wakes the loop. The clock cannot move before the loop has taken the request, unless a task blocks it.
func (b *Bubble) requestArrived() {
	b.sim.Load().Waker.Wake()
	b.held.Reset(1)
}

func (i *idler) afterStep() {
	i.bubble.steps.Add(1)
	i.settle()
}

// settle lets the goroutines run until all are blocked, and queues what they have asked for.
func (i *idler) settle() {
	b := i.bubble
	b.inStep.Store(false)
	b.Checkpoint()
	if b.scheduler == nil {
		synctest.Wait()
	} else {
		b.settleSchedule(i.sim)
	}
	b.Checkpoint()
	b.collectDepartures()
	if b.requests.MoveTo(&i.sim.Core) {
		b.held.Stop()
	}
	b.inStep.Store(true)
}

// Poll implements turn.Idler.
func (i *idler) Poll() error {
	i.settle()
	return nil
}

// Idle implements turn.Idler.
func (i *idler) Idle(time.Duration) error {
	if i.wait(0) || i.sim.WakeSettled() {
		return nil
	}
	at, timer := i.sim.Core.NextTimer()
	if at > endOfTime {
		return i.waitWithoutTimer()
	}
	length := at - i.sim.Core.Clock.Elapsed()
	w := i.bubble.startWait()
	for w.waited < length {
		if w.pass(length, i.wait) {
			return nil
		}
		if w.spent(busyLimit) {
			return i.tickerDeadlock(w, fmt.Sprintf("shorten the loop's next timer, which is still %v away", length-w.waited))
		}
	}
	if late := i.sim.Lateness(timer); late > 0 {
		i.wait(late)
	}
	return nil
}

func (i *idler) waitWithoutTimer() error {
	length := min(forever, endOfTime-i.sim.Core.Clock.Elapsed())
	w := i.bubble.startWait()
	for w.waited < length {
		if w.pass(length, i.wait) {
			return nil
		}
		if w.spent(tickerLimit) {
			return i.tickerDeadlock(w, "if the run is only slow, wait under an async.Timeout")
		}
	}
	all := i.bubble.goroutines()
	i.bubble.keepStacks(all)
	if err := all.mutexDeadlock(); err != nil {
		return fmt.Errorf("%w. These tasks wait too", err)
	}
	return fmt.Errorf("%w: no task can run, no timer is set, and no goroutine wakes a task; "+
		"end the wait of one of these tasks", loopimpl.ErrDeadlock)
}

func (i *idler) tickerDeadlock(w *longWait, cure string) error {
	i.bubble.KeepStacks()
	return fmt.Errorf("%w: no task has run for %v of virtual time, while a goroutine's ticker keeps the clock moving; "+
		"end the wait of one of these tasks, or %s", loopimpl.ErrDeadlock, w.waited.Round(time.Second), cure)
}

// wait lets up to length pass, and reports whether the loop has work other than its timers.
func (i *idler) wait(length time.Duration) bool {
	core := &i.sim.Core
	until := core.Clock.Elapsed() + length
	for {
		i.settle()
		if core.Ready() > 0 || core.Inbox.Pending() {
			return true
		}
		left := until - core.Clock.Elapsed()
		if left <= 0 {
			return false
		}
		i.bubble.inStep.Store(false)
		core.WaitForPost(i.sim.Waker, left)
	}
}
