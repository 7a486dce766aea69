package bubble

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/internal/debug/introspect"
)

// The watchdog counts ticks instead of reading the clock, so a process that a debugger has stopped is not found stuck.
const (
	ticksPerSecond = 10
	// shareAfter is how long a run whose loop takes no step keeps other runs waiting.
	shareAfter = ticksPerSecond / 2
	// tokenLimit is how long, on aiotest's runtime, one goroutine may keep the others from their turn without passing a point.
	tokenLimit = 2 * ticksPerSecond
	// stuckLimit is how long a run may stand still with no goroutine computing.
	stuckLimit = 4 * ticksPerSecond
	// tickerLimit is how long the clock may move with nothing else happening, and nothing for the loop to expect.
	tickerLimit = 3 * ticksPerSecond
	// busyLimit is how long goroutines may compute with nothing else happening.
	busyLimit = 60 * ticksPerSecond
)

// standstill measures for how many ticks a counter has not changed.
type standstill struct {
	seen  uint64
	ticks int
}

func (s *standstill) tick(now uint64) int {
	s.ticks++
	if now != s.seen {
		s.seen, s.ticks = now, 0
	}
	return s.ticks
}

// watch returns when the bubble has ended, or has been abandoned. It calls release if the loop stands still.
func (b *Bubble) watch(ended <-chan struct{}, release func()) {
	ticker := time.NewTicker(time.Second / ticksPerSecond)
	defer ticker.Stop()
	var steps, progress, token standstill
	lookAtToken, wasStuck := b.tokenTicker(), false
	for {
		select {
		case <-ended:
			return
		case <-lookAtToken:
			b.watchToken(&token)
			continue
		case <-ticker.C:
		}
		b.ticks.Add(1)
		if steps.tick(b.steps.Load()) == shareAfter {
			release()
		}
		still := progress.tick(b.progress.Load())
		switch {
		case still < stuckLimit-ticksPerSecond:
			wasStuck = false
		case still%ticksPerSecond == 0:
			// One look could fall between two spells of work, so it takes two in a row.
			all := b.goroutines()
			stuck := !all.any(goroutine.computes) || all.any(goroutine.blocksLoop)
			if stuck && wasStuck || still >= busyLimit {
				b.abandonStuck(all, time.Duration(still/ticksPerSecond)*time.Second)
				return
			}
			wasStuck = stuck
		}
	}
}

func (b *Bubble) abandonStuck(all goroutines, after time.Duration) {
	var problem string
	var culprits goroutines
	switch {
	case all.any(goroutine.blocksLoop):
		b.abandonBlockedLoop(all)
		return
	case all.any(goroutine.waitsForMutex):
		culprits = all.filter(goroutine.waitsForMutex)
		problem = "waits for a mutex. The clock and the network stop until it has that, so the holder can never go on if it " +
			"sleeps, reads or awaits. Unlock before the wait, or use a channel or lock.Mutex"
		if !Seeded() {
			problem += ", or run the test with go tool aiotest, under which the clock moves during such a wait"
		}
	case all.any(goroutine.waitsForSystem):
		culprits = all.filter(goroutine.waitsForSystem)
		problem = "waits on a real socket, pipe or file. The clock and the network stop until that returns. " +
			"Give the library a dialer or a listener from package gonet"
	case all.any(goroutine.waitsOutside):
		culprits = all.filter(goroutine.waitsOutside)
		problem = "waits on a channel or a WaitGroup from outside the run. The clock and the network stop until that " +
			"returns. Make it, and any context that it belongs to, inside the function under test"
	default:
		culprits = all.filter(goroutine.computes)
		problem = "keeps running. The clock and the network stop until it blocks, so have it wait instead of polling, " +
			"and stop any ticker that has no more use"
	}
	failure := fmt.Errorf("no progress for %v of real time: %s %s%s", after, b.name(culprits), problem, b.listTasks())
	b.abandon(failure, all.withFirst(culprits).format())
}

// checkHeldLoop runs in the bubble if time has passed while a request waits for the loop.
func (b *Bubble) checkHeldLoop() {
	if !b.requests.NeedsNetwork() {
		return
	}
	// The task may be waiting for a goroutine that the seed holds up, or for a mutex whose holder sleeps. Both end by themselves.
	if b.scheduler != nil && b.scheduler.HeldFor() >= 0 {
		b.held.Reset(time.Duration(b.scheduler.HeldFor()) + 1)
		return
	}
	if all := b.goroutines(); all.any(func(g goroutine) bool { return g.blocksLoop() && !g.blockedOnMutex() }) {
		b.abandonBlockedLoop(all)
		b.requests.Close() // No request may start the timer again.
		close(b.left)
	}
}

func (b *Bubble) abandonBlockedLoop(all goroutines) {
	culprits := all.filter(goroutine.blocksLoop)
	if !b.requests.NeedsNetwork() && b.abandonDeadlock(all) {
		return
	}
	failure := errors.New(b.name(culprits) + " blocks the loop, and with it the other tasks and the network. Make a library's " +
		"calls, and any other wait for a goroutine, under async.ToGoroutine")
	b.abandon(failure, all.withFirst(culprits).format())
}

func (b *Bubble) reportLeftOver() {
	all := b.goroutines()
	failure := fmt.Errorf("%s is left over after the loop has closed. Stop the server, client or ticker that it belongs to "+
		"before the function returns, or when its ctx ends", b.name(all))
	if deadlock := all.mutexDeadlock(); deadlock != nil {
		failure = deadlock
	} else if len(all) > 1 {
		failure = fmt.Errorf("%w; %d goroutines are left in all", failure, len(all))
	}
	b.note(func(o *Outcome) { o.Failure, o.Stacks = failure, all.format() })
}

// name returns how a report calls the first of some goroutines.
func (b *Bubble) name(culprits goroutines) string {
	if len(culprits) == 0 {
		return "a goroutine"
	}
	g := culprits[0]
	if l := b.loop.Load(); l != nil && g.onLoop() {
		if f := cmp.Or(b.sim.Load().Stepping(), l).Current(); f != nil && f.Task() != nil {
			return "task " + f.Task().Label() + g.at()
		}
		return "a callback" + g.at()
	}
	return fmt.Sprintf("goroutine %d%s", g.number, g.at())
}

// listTasks lists nothing in the middle of a step, when the loop's state is in use.
func (b *Bubble) listTasks() string {
	l := b.loop.Load()
	if l == nil || b.inStep.Load() {
		return ""
	}
	b.abandoned.Store(true) // If the driver wakes after all, it gets no further than its next checkpoint.
	return introspect.ListTasks(l)
}
