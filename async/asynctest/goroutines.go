package asynctest

import (
	"errors"
	"regexp"
	"runtime"
	"testing"

	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/bubble"
)

// Goroutines brings the program's goroutines into the simulation, and with them libraries such as net/http. Each run gets a
// testing/synctest bubble of its own, which is what t is for. Under Ginkgo, pass the t of the suite.
//
// Package time, the standard contexts and the loop then share one virtual clock, which moves only when every task and
// goroutine is blocked. Package gonet uses the simulated network. A crash stops no goroutine: the host's sockets fail for
// good, and the program stops its libraries when the host's ctx ends.
//
// A run also fails, with the stacks of its goroutines:
//   - if a goroutine is left an hour of virtual time after the loop has closed;
//   - at once, if it deadlocks or a task blocks the loop, though a ticker can make finding that take 4 s of real time;
//   - after 4 s, if a goroutine waits on a real socket, pipe or file, on a channel from outside the run or, under go test, for
//     a mutex that is held across a sleep or a read;
//   - after a minute, if a goroutine keeps running, or if only tickers do while a task waits for a timer.
//
// Under -race a data race fails its run too. The clock starts at 2000-01-01 UTC.
//
// The seed decides what the network, the tasks and the loop's timers do. Under go test, how goroutines that are ready together
// interleave is up to Go, so a run replays only as far as that makes no difference. Concurrent clients replay best as tasks
// that each call async.ToGoroutine. A failure that does not replay is still reported, and shrinking takes a departure away only
// if the failure shows twice in a row without it.
//
// # Under aiotest
//
// When [github.com/aio/aio/cmd/aiotest] runs the test, the seed also decides the order of goroutines, where they are
// preempted, what a select takes, the order of a map, and what math/rand and crypto/rand give. A wait for a mutex counts as
// blocked, and a deadlock on mutexes is reported at once. Under [MaxDelay] a seed may hold a goroutine up while time passes.
//
// A goroutine that polls lets the others run. If 65,536 operations on channels and mutexes go by while no goroutine blocks,
// the one that is running sleeps: first for 1 ms, and each time for twice as long, up to 10 ms or MaxDelay. One that spins on
// an atomic, or waits on something real, while others are ready has Go's scheduler take the run over after two seconds. The
// test's log then says that the seed does not replay.
//
// Libraries fill their caches in a process's first run, which changes what a seed does. So under AIO_SEED, [Explore] runs a seed
// that passes a second time.
//
// # Global state
//
// What a run makes, such as a channel, a timer, a server or a client, must not be used outside it, not even in t.Cleanup:
// Go kills the process if it is. Package net's resolver is set up before the first run, and the runs of parallel tests take turns
// with it, unless one stands still for half a second. If a library looks names up on that resolver, as go-redis does, give it
// localhost or an IP address, so that no query leaves the machine.
//
// Under aiotest each run has sync.Pools of its own. Under go test all pools are emptied when Run or Explore starts, and after
// each run in which another module has dialled or accepted through gonet. If your own code pools timers or channels, begin the
// function with two calls of runtime.GC.
func Goroutines(t *testing.T) Option { return Option{withGoroutines{t}} }

type withGoroutines struct{ t *testing.T }

func (g withGoroutines) apply(p *program) error {
	if g.t == nil {
		return errors.New("asynctest.Goroutines: t is nil; pass the test's *testing.T, or under Ginkgo the one that RunSpecs got")
	}
	if p.spec == nil || !p.spec.FollowsSimulation() {
		bubble.EmptyPools() // An earlier test may have left a timer in one.
	}
	p.bubbleTest, p.command = g.t, p.aiotestCommand()
	p.setUps = append(p.setUps, func(r *run) { r.bubble.Watch(r.loop) })
	return nil
}

// goroutineNumber matches what differs between any two runs, since the process numbers its goroutines.
var goroutineNumber = regexp.MustCompile(`goroutine \d+`)

// inBubble is the part of a run that only Goroutines uses.
type inBubble struct {
	bubble   *bubble.Bubble
	unseeded string // why it does not replay on aiotest's runtime, if that is known
	stuck    error  // what kept a run that had failed already from ending
	stacks   string // of the goroutines that explain the failure
	costly   bool   // The failure takes seconds to find, or leaves the loop behind, so the run is not repeated.
}

func (r *run) executeInBubble() {
	outcome := bubble.Run(r.bubbleTest, r.schedule(), func(b *bubble.Bubble) bool {
		r.bubble = b
		r.runLoop()
		return r.failed()
	})
	r.noteSchedule(outcome)
	if outcome.Goexit {
		runtime.Goexit()
	}
	r.checkTest()
	r.returned, r.stacks, r.costly = true, outcome.Stacks, outcome.Once
	switch {
	case outcome.Failure == nil:
	case r.failure == nil:
		r.failure = outcome.Failure
	default:
		r.stuck = outcome.Failure
	}
}

// joinBubble has the loop of cfg run in the run's bubble, if there is one.
func (r *run) joinBubble(cfg *runner.Config) {
	if r.bubble != nil {
		r.bubble.Adopt(cfg.Impl.Capability(sim.Key{}).(*sim.Simulation))
	}
}

// checkpoint keeps a step that was stuck, and goes on after all, from changing a run that has been reported.
func (r *run) checkpoint() {
	if r.bubble != nil {
		r.bubble.Checkpoint()
	}
}

// keepStacks has the report of a run that cannot end show where its goroutines are now.
func (r *run) keepStacks() {
	if r.bubble != nil {
		r.bubble.KeepStacks()
	}
}
