package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Starter is supplied by a loop that takes charge of the loops which are started from it.
type Starter interface {
	// StartLoop takes the place of Start, and ends in StartUnder.
	StartLoop(ctx context.Context, op string, cfg Config) (*Loop, error)
}

// Start returns a new loop that runs in the background until it is closed. If ctx names a loop, the new one is its child.
func Start(ctx context.Context, op string, cfg Config) (*Loop, error) {
	parent := sched.Of(ctx)
	for _, from := range [...]*sched.Loop{sched.CallersLoop(), parent} {
		if starter, ok := sched.Supplied[Starter](from); ok {
			return starter.StartLoop(ctx, op, cfg)
		}
	}
	return StartUnder(Of(parent), op, cfg, func(drive func()) { go drive() })
}

// StartUnder makes a child of parent, which may be nil, and returns it once it has a driver. spawn has a new goroutine call drive.
func StartUnder(parent *Loop, op string, cfg Config, spawn func(drive func())) (*Loop, error) {
	l, err := New(cfg)
	if err != nil {
		return nil, err
	}
	l.background = true
	driven := make(chan struct{})
	spawn(func() {
		_, _ = l.drive(op, thread{}, func() error { // Nobody else can have a loop that is this new.
			close(driven)
			l.runUntilClosed(op)
			return nil
		})
	})
	<-driven
	if parent != nil && !parent.adopt(l) {
		l.BeginClose() // It has no work, and the caller may be unable to wait.
		return nil, errs.Closed(op)
	}
	return l, nil
}

// BeginClose has a loop from Start close, and does not wait for that. An error of closing goes to its error handler.
func (l *Loop) BeginClose() {
	l.shutdown.unattended.Store(true)
	l.requestClose()
}

// runUntilClosed ignores Stop, since nobody would run the loop again. If the underlying loop fails, it reports that and has
// the loop closed.
func (l *Loop) runUntilClosed(op string) {
	o := l.core.Owner()
	for !o.CloseRequested() {
		if err := l.runUntil(op, nil); err != nil {
			l.core.Report(err)
			l.shutdown.unattended.Store(true)
			o.RequestClose()
		}
		o.IgnoreStop()
	}
}

// children is the open loops that a loop has started. Any goroutine may use it.
type children struct {
	mu      sync.Mutex
	loops   container.List[*Loop]
	started int
	closing bool    // The parent has asked them to close, and adopts no more.
	errs    []error // of those that have closed since
}

// child is what a started loop knows of its parent. It is set before Start returns.
type child struct {
	parent *Loop
	number int
	node   container.Node[*Loop]
}

// adopt reports false if it is too late for l to have another child.
func (l *Loop) adopt(started *Loop) bool {
	c := &l.children
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return false
	}
	c.started++
	started.child.parent, started.child.number, started.child.node.Value = l, c.started, started
	c.loops.PushBack(&started.child.node)
	return true
}

// Children returns the open loops that l has started, oldest first.
func (l *Loop) Children() []*Loop {
	c := &l.children
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loops.Empty() {
		return nil
	}
	return slices.Collect(c.loops.All())
}

// Number numbers l among the loops that its parent has started, from 1. It is zero for a loop that has no parent.
func (l *Loop) Number() int { return l.child.number }

// closeChildren asks l's children to close, unless it has before, and reports whether all of them have. It does not wait.
func (l *Loop) closeChildren() bool {
	c := &l.children
	c.mu.Lock()
	first, none := !c.closing, c.loops.Empty()
	c.closing = true
	c.mu.Unlock()
	if first {
		for _, started := range l.Children() {
			started.requestClose()
		}
	}
	return none
}

// abandonChildren leaves the children that closing has given up on to close by themselves, and to report their own errors.
func (l *Loop) abandonChildren() {
	for _, started := range l.Children() {
		started.shutdown.unattended.Store(true)
	}
	l.closeChildren()
}

// childErrors returns the errors with which l's children have closed since closeChildren.
func (l *Loop) childErrors() error {
	c := &l.children
	c.mu.Lock()
	defer c.mu.Unlock()
	return errs.Join(c.errs...)
}

// leaveParent is called once l has closed.
func (l *Loop) leaveParent() {
	parent := l.child.parent
	if parent == nil {
		return
	}
	c := &parent.children
	c.mu.Lock()
	c.loops.Remove(&l.child.node)
	if c.closing {
		c.errs = append(c.errs, l.shutdown.result)
	}
	c.mu.Unlock()
	parent.wake()
}
