package sim

import (
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// This file lets a simulation have several loops.
//
// All of them share the Core of the first: one ready deque, one heap of timers, and one clock. A callback of a started loop
// lies there in a wrapper that names the loop. So by default the steps of all loops run in the order in which they became ready.
//
// A started loop has a driver of its own, as it has in production, since being on a loop is a matter of which goroutine asks.
// The wrapper hands its callback to that driver, and waits until the driver asks for the next.
//
// Invariants:
//   - One driver runs at a time. Whatever "belongs to the loop" in the simulator belongs to that one.
//   - A loop that is held up runs none of its callbacks, and afterwards runs them in their order.

// LoopKey asks a simulated loop's Capability method for its *Loop.
type LoopKey struct{}

// Loop is one of a simulation's loops. For a started one, it is the loopimpl.Loop.
type Loop struct {
	// Gate is shut while the loop is held up and the others go on.
	Gate Gate

	sim     *Simulation
	started *started // nil for the first loop

	mu     sync.Mutex
	posts  container.Deque[turn.Callback]
	closed bool // It changes under mu, and only on the loop.
}

// started is what the first loop has no need of.
type started struct {
	host       *Incarnation // nil on the default host
	capability func(key any) any
	scheduler  *sched.Loop
	node       container.Node[*Loop] // in Simulation.started

	work    chan turn.Callback // to the driver; closed once the simulation has ended
	yielded chan struct{}      // from the driver, whenever it has stopped running
	goexit  bool               // The driver has ended by runtime.Goexit.
	ended   bool               // The driver has seen that work is closed.

	timers  container.List[*loopTimer]
	closers container.List[io.Closer]
}

// NewLoop returns a further loop, which runs on host, or on the default host if that is nil. capability answers for the
// features that it shares with the first loop. The caller goes on to Spawn.
func (s *Simulation) NewLoop(host *Incarnation, capability func(key any) any) *Loop {
	l := &Loop{sim: s, started: &started{
		host: host, capability: capability, work: make(chan turn.Callback, 1), yielded: make(chan struct{}, 1),
	}}
	l.started.node.Value = l
	s.started.PushBack(&l.started.node)
	return l
}

// Spawn has a new goroutine call drive, which runs scheduler on l until that has closed. It returns once the goroutine waits
// for its first callback.
func (l *Loop) Spawn(scheduler *sched.Loop, drive func()) {
	st := l.started
	st.scheduler = scheduler
	go func() {
		returned := false
		defer func() {
			st.goexit = !returned
			st.yielded <- struct{}{}
		}()
		drive()
		returned = true
	}()
	<-st.yielded
}

// LoopOf returns l's place in its simulation, or nil if l is nil or not simulated. Any goroutine may call it.
func LoopOf(l *sched.Loop) *Loop {
	if hooks, ok := sched.Supplied[interface{ SimulatedLoop() *Loop }](l); ok {
		return hooks.SimulatedLoop()
	}
	return nil
}

// Started reports whether l is another than the first loop of its simulation. l may be nil, and any goroutine may call it.
func (l *Loop) Started() bool { return l != nil && l.started != nil }

// Inside reports whether the caller is on one of the loops of s. Any goroutine may call it.
func (s *Simulation) Inside() bool {
	l := LoopOf(sched.CallersLoop())
	return l != nil && l.sim == s
}

// SeveralLoops reports whether a started loop is open.
func (s *Simulation) SeveralLoops() bool { return !s.started.Empty() }

// Stepping returns the started loop that is in the middle of a step, or nil. Any goroutine may call it.
func (s *Simulation) Stepping() *sched.Loop { return s.stepping.Load() }

// notFirst marks a callback in the ready deque that goes on while the first loop is held up.
type notFirst interface{ notFirst() }

// dispatch is turn.Core.Dispatch. The callbacks of the network count as the first loop's.
func (s *Simulation) dispatch(cb turn.Callback) {
	if s.First.Gate.IsShut() {
		if _, goesOn := cb.(notFirst); !goesOn {
			s.First.Gate.Holds(cb)
			return
		}
	}
	cb.Run()
	if s.AfterStep != nil {
		s.AfterStep()
	}
}

// Own returns a callback for the simulation's ready deque that runs cb on l. Any goroutine may call it.
func (l *Loop) Own(cb turn.Callback) turn.Callback {
	if l.started == nil {
		return cb
	}
	return &ownedCallback{l, cb}
}

type ownedCallback struct {
	loop *Loop
	cb   turn.Callback
}

func (*ownedCallback) notFirst() {}

func (o *ownedCallback) Run() {
	if !o.loop.closed && !o.loop.Gate.Holds(o) {
		o.loop.step(o.cb)
	}
}

// step has l's driver run cb.
func (l *Loop) step(cb turn.Callback) {
	l.sim.stepping.Store(l.started.scheduler)
	l.started.work <- cb
	<-l.started.yielded
	l.sim.stepping.Store(nil)
	if l.started.goexit && l.sim.Observer != nil {
		runtime.Goexit() // This is how t.Fatal and t.Skip reach the goroutine of the test.
	}
}

// RunOnce runs one callback, when the simulation gets to it.
func (l *Loop) RunOnce(wait bool) error {
	st := l.started
	switch {
	case l.closed || st.ended:
		return loopimpl.ErrClosed
	case !wait:
		return nil
	}
	st.yielded <- struct{}{}
	if cb, open := <-st.work; open {
		cb.Run()
	} else {
		st.ended = true
	}
	return nil
}

// Now returns the simulation's time.
func (l *Loop) Now() time.Time { return l.sim.Core.Clock.Now() }

// CallSoon implements loopimpl.Loop.
func (l *Loop) CallSoon(cb turn.Callback) { l.sim.Core.CallSoon(l.Own(cb)) }

// loopTimer is a timer of a started loop. It can still be cancelled while its loop is held up.
type loopTimer struct {
	ownedCallback
	node container.Node[*loopTimer] // in started.timers, until it has run or been cancelled
	ref  *turn.Timer
	use  uint64
}

func (t *loopTimer) Run() {
	if t.node.Linked() && !t.loop.Gate.Holds(t) {
		t.loop.started.timers.Remove(&t.node)
		t.loop.step(t.cb)
	}
}

// CallAt implements loopimpl.Loop.
func (l *Loop) CallAt(at time.Time, cb turn.Callback) loopimpl.Timer {
	t := &loopTimer{ownedCallback: ownedCallback{l, cb}}
	if !l.closed {
		t.node.Value = t
		l.started.timers.PushBack(&t.node)
		t.ref, t.use = l.sim.Core.CallAt(l.sim.Core.Clock.Offset(at), t)
	}
	return loopimpl.Timer{Ref: t}
}

// Cancel implements loopimpl.Loop.
func (l *Loop) Cancel(timer loopimpl.Timer) bool {
	t, ok := timer.Ref.(*loopTimer)
	if !ok || t.loop != l || !t.node.Linked() {
		return false
	}
	l.started.timers.Remove(&t.node)
	l.sim.Core.Cancel(t.ref, t.use)
	t.cb = nil
	return true
}

// Post implements loopimpl.Loop, also for the first loop. What one loop posts to another goes straight to the ready deque,
// since the inbox is how the simulation sees that real time is at work.
func (l *Loop) Post(cb turn.Callback) error {
	from := LoopOf(sched.CallersLoop())
	betweenLoops := from != nil && from.sim == l.sim && (from.Started() || l.Started())
	if !betweenLoops && !l.Started() {
		if !l.sim.Core.Inbox.Post(cb) {
			return loopimpl.ErrClosed
		}
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return loopimpl.ErrClosed
	}
	l.posts.PushBack(cb)
	if betweenLoops {
		l.CallSoon((*nextPost)(l))
	} else {
		l.sim.Core.Inbox.Post(l.Own((*nextPost)(l))) // The inbox closes after every started loop has.
	}
	return nil
}

// nextPost is the callback that runs a loop's oldest post. Posts have a deque of their own because closing must run them.
type nextPost Loop

func (p *nextPost) Run() {
	p.mu.Lock()
	cb := p.posts.PopFront()
	p.posts.Trim()
	p.mu.Unlock()
	cb.Run()
}

// Capability implements loopimpl.Loop.
func (l *Loop) Capability(key any) any {
	switch key.(type) {
	case LoopKey:
		return l
	case turn.ClockKey:
		return &l.sim.Core.Clock
	case turn.Key, turn.DirectKey:
		return nil // The scheduler must not put a callback into the Core without its wrapper.
	}
	return l.started.capability(key)
}

// CloseWith has n.Value closed with l, which is a started loop, unless Forget is called first.
func (l *Loop) CloseWith(n *container.Node[io.Closer]) { l.started.closers.PushBack(n) }

// Forget undoes CloseWith.
func (l *Loop) Forget(n *container.Node[io.Closer]) { l.started.closers.Remove(n) }

// Close implements loopimpl.Loop. Closing the first loop ends the simulation.
func (l *Loop) Close() error {
	if l.closed {
		return nil
	}
	if l.started == nil {
		l.sim.endStartedLoops()
	}
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	for l.posts.Len() > 0 {
		(*nextPost)(l).Run()
	}
	if l.started == nil {
		l.sim.Core.Close()
	} else {
		l.release()
	}
	return nil
}

// release frees what a started loop has in the simulation.
func (l *Loop) release() {
	st := l.started
	for !st.timers.Empty() {
		l.Cancel(loopimpl.Timer{Ref: st.timers.Front().Value})
	}
	for n := st.closers.Front(); n != nil; n = st.closers.Front() {
		st.closers.Remove(n)
		_ = n.Value.Close() // A simulated socket closes without fail.
	}
	l.sim.started.Remove(&st.node)
}

// endStartedLoops has the loops that closing has given up on give up in turn, so that their drivers end. It goes from the
// oldest, since a loop asks its children to close when it gives up.
func (s *Simulation) endStartedLoops() {
	for !s.started.Empty() {
		st := s.started.Front().Value.started
		close(st.work)
		<-st.yielded
	}
}
