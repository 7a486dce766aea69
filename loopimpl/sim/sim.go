// Package sim is an event loop on virtual time, for tests.
//
// Its clock starts at 2000-01-01 UTC and jumps to the next timer when nothing is ready, so an hour's sleep takes no
// time. Without a seed it runs callbacks in the default loop's order. With one it varies what production can vary,
// the same way every time. Hand it to async.WithLoop, or let package asynctest do so.
package sim

import (
	"time"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/internal/simwire"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

const maxLatenessMicros = 1000

// Loop is a loopimpl.Loop on virtual time. It watches no descriptors, and its network is simulated.
type Loop struct {
	core    turn.Core
	bell    *turn.Bell
	choices choices
	jobs    jobs
	network *simwire.Network // nil until first used
	turns   uint64           // those that ran something: an empty turn can come from real time
	steps   uint64
	jumps   uint64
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
	l := &Loop{bell: turn.NewBell()}
	l.core.Owner, l.jobs.loop = l, l
	l.core.Clock.Epoch, l.core.Clock.Virtual = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), true
	for _, o := range opts {
		if o.seeded {
			l.choices.setSeed(o.seed)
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
	l.jobs.completeDue()
	l.core.CollectPosts()
	l.core.CollectTimers()
	if l.core.Ready() == 0 && !l.jobs.completeOne(wait) && wait {
		if err := l.advance(); err != nil {
			return err
		}
	}
	if n := l.core.Ready(); n > 0 {
		l.turns++
		l.steps += uint64(n)
		l.core.RunReady()
	}
	return nil
}

// advance moves the clock to the next timer.
func (l *Loop) advance() error {
	at, cb := l.core.NextTimer()
	if at == turn.Never {
		if len(l.jobs.open) == 0 {
			return loopimpl.ErrDeadlock
		}
		l.waitOutside(turn.Never)
		return nil
	}
	l.jumps++
	late := l.choices.Choose(simcap.Point{Kind: simcap.Lateness, N: l.jumps}, maxLatenessMicros+1, cb)
	l.core.Clock.Jump(min(turn.After(at, time.Duration(late)*time.Microsecond), turn.Never-1))
	l.core.CollectTimers()
	return nil
}

func (l *Loop) waitOutside(limit time.Duration) bool {
	if !l.core.Inbox.Sleep(l.bell) {
		return true
	}
	defer l.core.Inbox.Awake()
	return l.bell.Wait(limit)
}

// Now returns the virtual time.
func (l *Loop) Now() time.Time { return l.core.Clock.Now() }

// CallSoon appends cb to the ready deque.
func (l *Loop) CallSoon(cb loopimpl.Callback) { l.core.CallSoon(cb) }

// CallAt schedules cb for virtual time t. A timer 292 years or more after the clock's start never fires.
func (l *Loop) CallAt(t time.Time, cb loopimpl.Callback) loopimpl.Timer {
	ref, seq := l.core.CallAt(l.core.Clock.Offset(t), cb)
	return loopimpl.Timer{Ref: ref, Seq: seq}
}

// Cancel stops a timer that has not run, and reports whether it did.
func (l *Loop) Cancel(t loopimpl.Timer) bool {
	ref, _ := t.Ref.(*turn.Timer)
	return l.core.Cancel(ref, t.Seq)
}

// Post is CallSoon for any goroutine. When a post arrives is up to real time, so it does not replay.
func (l *Loop) Post(cb loopimpl.Callback) error {
	if !l.core.Inbox.Post(cb) {
		return loopimpl.ErrClosed
	}
	return nil
}

// Capability returns the hooks that aio's scheduler uses and the simulated network, and nil for any other key.
func (l *Loop) Capability(key any) any {
	switch key.(type) {
	case simcap.Key:
		return simulator{&l.choices, l}
	case netcap.Key:
		if l.network == nil {
			l.network = simwire.New(&l.core, simulator{&l.choices, l})
		}
		return l.network
	case turn.Key:
		return &l.core
	}
	return nil
}

// Close runs the accepted posts and drops all other work.
func (l *Loop) Close() error {
	if !l.closed {
		l.closed = true
		l.core.Close()
	}
	return nil
}

// simulator keeps the methods of simcap.Simulator off the public type.
type simulator struct {
	*choices
	loop *Loop
}

func (s simulator) Steps() uint64                        { return s.loop.steps }
func (s simulator) Wake()                                { s.loop.bell.Wake() }
func (s simulator) WaitOutside(limit time.Duration) bool { return s.loop.waitOutside(limit) }
func (s simulator) AddJob(subject any, p *pool.Pool) simcap.Job {
	return s.loop.jobs.add(subject, p)
}
