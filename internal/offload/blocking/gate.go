package blocking

import (
	"context"
	"sync"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
)

// Policy decides what interrupts the calls of tasks, in place of their innermost scope. Its methods are called in the task.
type Policy interface {
	// Err returns the ctx error with which a call must fail now, or nil.
	Err(f *sched.Fiber) error
	// Enter gives f the innermost scope under which a call is to wait.
	Enter(f *sched.Fiber) (leave func())
}

// gate lets one call at a time through to a reader or a writer. Callers take turns in order. A call can outlast its
// caller's turn, and the next caller then waits for it.
//
// Unless its comment says otherwise, a method is called with mu held, and may release it while it waits.
type gate struct {
	mu     sync.Mutex
	taken  bool  // Somebody has the turn.
	busy   bool  // A call is under way.
	closed error // what every caller gets, once it is set
	turns  Cond
	idle   Cond
	policy Policy // It may be nil.

	// These are the result of the last call.
	n   int
	err error
}

// SetPolicy is called before the first use.
func (g *gate) SetPolicy(p Policy) { g.policy = p }

// interruption is c.Err under the gate's policy. It is called without mu.
func (g *gate) interruption(c Caller) error {
	if g.policy == nil || c.fiber == nil {
		return c.Err()
	}
	if err := g.policy.Err(c.fiber); err != nil {
		return netio.Interrupted(err)
	}
	return nil
}

// wait is q.wait under the gate's policy.
func (g *gate) wait(q *Cond, c Caller, start func()) error {
	if g.policy != nil && c.fiber != nil {
		defer g.policy.Enter(c.fiber)()
	}
	return q.wait(c, &g.mu, start)
}

// acquire waits for the turn. Unless it fails, the caller calls release.
func (g *gate) acquire(c Caller) error {
	if g.closed == nil && g.taken {
		if err := g.wait(&g.turns, c, nil); err != nil {
			return err
		}
	}
	g.taken = true
	return g.closed
}

// release hands the turn straight to the next caller, so that one who comes back at once cannot overtake it.
func (g *gate) release() { g.taken = g.turns.Signal() }

// awaitIdle waits until no call is under way. The caller has the turn.
func (g *gate) awaitIdle(c Caller) error {
	if g.busy && g.closed == nil {
		if err := g.wait(&g.idle, c, nil); err != nil {
			return err
		}
	}
	return g.closed
}

// awaitReturn is awaitIdle for a task that nothing may interrupt.
func (g *gate) awaitReturn(c Caller) {
	innermost := c.fiber.EnterScope(context.WithoutCancel(c.fiber.Context()))
	defer innermost.Leave()
	for g.busy {
		_ = g.idle.Wait(c, &g.mu)
	}
}

// run makes a call. It returns nil if the result is in g.n and g.err, and otherwise why the caller stopped waiting for it.
// The caller has the turn, and the gate is idle.
func (g *gate) run(c Caller, call func() (int, error)) error {
	if c.fiber == nil {
		g.runHere(call)
		return nil
	}
	g.busy = true
	l := c.Loop()
	if err := g.wait(&g.idle, c, func() { protect(l, call, g.finish) }); err != nil {
		return err
	}
	if g.busy {
		return g.closed
	}
	return nil
}

func (g *gate) runHere(call func() (int, error)) {
	var (
		n   int
		err error
	)
	g.busy = true
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		g.setResult(n, err)
	}()
	n, err = call()
}

// finish ends a call that ran on a goroutine of its own. It is called without mu.
func (g *gate) finish(n int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.setResult(n, err)
}

func (g *gate) setResult(n int, err error) {
	g.n, g.err, g.busy = n, err, false
	g.idle.Broadcast()
}

// Shut makes the callers that wait, and all later ones, fail with err. It reports whether a call is still under way. It is
// called without mu.
func (g *gate) Shut(err error) (busy bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed == nil {
		g.closed = err
		g.turns.Broadcast()
		g.idle.Broadcast()
	}
	return g.busy
}

// Join blocks the calling goroutine until the call that is under way, if any, has returned. It is called without mu.
func (g *gate) Join() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.busy {
		_ = g.idle.Wait(Caller{}, &g.mu) // Nothing interrupts a goroutine.
	}
}
