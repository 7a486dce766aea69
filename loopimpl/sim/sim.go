// Package sim is an event loop on virtual time, for tests.
//
// Most tests use it through package asynctest, which also searches seeds and explains a failure. Use it directly to drive a
// simulated loop yourself, or to give it an error handler or other options:
//
//	err := async.Run(ctx, main, async.WithLoop(sim.New(sim.WithSeed(7))))
//
// # Time
//
// The clock starts at 2000-01-01 UTC and jumps to the next timer when nothing is ready, so an hour's sleep takes no
// time. Offloaded jobs come first: the clock waits for them. With no timer and no job left, the run ends in
// [loopimpl.ErrDeadlock].
//
// # Seeds
//
// Without a seed the loop runs callbacks in the default loop's order. With [WithSeed] it varies what production can vary, the
// same way every time.
//
// # The network and the disk
//
// On this loop, packages stream and file use a simulated network and disk, and package subprocess refuses to start a program.
package sim

import (
	"time"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/disk"
	"github.com/aio/aio/internal/sim/hooks"
	"github.com/aio/aio/internal/sim/wire"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// Loop is a loopimpl.Loop on virtual time. It watches no descriptors, and its network is simulated.
type Loop struct {
	sim     sim.Simulation
	network *wire.Network // nil until first used
	disks   *disk.Disks
	hooks   *hooks.Hooks // those of the scheduler above l, once it has one
	closed  bool
}

// Option configures a simulated loop.
type Option struct {
	seed   uint64
	seeded bool
}

// WithSeed lets seed decide whether an awaiting call yields first, how late timers fire (up to 1 ms), when jobs and
// I/O complete, how a stream's bytes are split, and what async.Rand returns. A seed replays on the version of aio that
// it ran on.
func WithSeed(seed uint64) Option { return Option{seed, true} }

// New returns a simulated loop.
func New(opts ...Option) *Loop {
	l := new(Loop)
	s := &l.sim
	s.Init()
	s.Idler, l.disks = &virtualIdler{sim: s}, disk.New(s)
	for _, o := range opts {
		if o.seeded {
			s.Choices.SetSeed(o.seed)
		}
	}
	return l
}

// RunOnce runs one turn. With wait set and nothing ready, it completes an offloaded job or else jumps to the next
// timer; with neither left it returns loopimpl.ErrDeadlock.
func (l *Loop) RunOnce(wait bool) error {
	if l.closed {
		return loopimpl.ErrClosed
	}
	return l.sim.Core.RunTurn(l.sim.Idler, wait)
}

// Now returns the virtual time.
func (l *Loop) Now() time.Time { return l.sim.Core.Clock.Now() }

// CallSoon appends cb to the ready deque.
func (l *Loop) CallSoon(cb loopimpl.Callback) { l.sim.Core.CallSoon(cb) }

// CallAt schedules cb for virtual time t. A timer 292 years or more after the clock's start never fires.
func (l *Loop) CallAt(t time.Time, cb loopimpl.Callback) loopimpl.Timer {
	ref, seq := l.sim.Core.CallAt(l.sim.Core.Clock.Offset(t), cb)
	return loopimpl.Timer{Ref: ref, Seq: seq}
}

// Cancel stops a timer that has not run, and reports whether it did.
func (l *Loop) Cancel(t loopimpl.Timer) bool {
	ref, _ := t.Ref.(*turn.Timer)
	return l.sim.Core.Cancel(ref, t.Seq)
}

// Post is CallSoon for any goroutine. When a post arrives is up to real time, so it does not replay.
func (l *Loop) Post(cb loopimpl.Callback) error { return l.sim.First.Post(cb) }

// Capability returns the hooks that aio's scheduler uses and the simulated network, and nil for any other key.
func (l *Loop) Capability(key any) any {
	switch key := key.(type) {
	case sim.Key:
		return &l.sim
	case sim.LoopKey:
		return &l.sim.First
	case sched.HooksKey:
		return hookMaker{l}
	case netcap.Key:
		if l.network == nil {
			l.network = wire.New(&l.sim)
		}
		return l.network
	case turn.Key:
		return &l.sim.Core
	case turn.DirectKey:
		if key.Loop == loopimpl.Loop(l) {
			return &l.sim.Core
		}
	}
	return nil
}

// Close runs the accepted posts and drops all other work.
func (l *Loop) Close() error {
	l.closed = true
	return l.sim.First.Close()
}
