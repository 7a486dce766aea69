package loopimpl

import (
	"time"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/netio/system"
	"github.com/aio/aio/internal/turn"
)

// Option configures the default loop. There are none so far; the zero Option does nothing.
type Option struct{ _ struct{} }

// New returns the default loop, on the real clock. It opens no descriptor until it is asked to watch one.
//
// A poll is a system call, so while tasks keep this loop busy, it polls package stream's sockets only every 64 turns or
// 100 µs, whichever is sooner. It never leaves out the poll of a turn in which a timer is due, or that follows a write or a
// close on such a socket. It leaves out none while AddReader or AddWriter watches anything, under async.Loop.RunOnce, or
// when it is decorated.
func New(_ ...Option) (Loop, error) {
	l := new(defaultLoop)
	l.core.Clock.Epoch = time.Now()
	l.core.InitIdle()
	l.descriptors.loop = l
	l.network.Core, l.network.Post, l.network.Selector = &l.core, l.Post, l.openSelector
	return l, nil
}

type defaultLoop struct {
	core        turn.Core
	selector    *system.Selector // nil until the first descriptor
	descriptors descriptors
	network     system.Network
	closed      bool
}

func (l *defaultLoop) RunOnce(wait bool) error {
	if l.closed {
		return ErrClosed
	}
	if !wait {
		l.core.Polls.Require()
	}
	return l.core.RunTurn(l, wait)
}

// Poll implements turn.Idler.
func (l *defaultLoop) Poll() error {
	if l.core.Polls.Descriptors() == 0 {
		return nil
	}
	return l.selector.Poll()
}

// Idle implements turn.Idler.
func (l *defaultLoop) Idle(limit time.Duration) error {
	if l.selector == nil {
		l.core.Sleep(limit)
		return l.Poll() // Another goroutine may have opened a socket meanwhile.
	}
	return l.selector.Idle(limit)
}

func (l *defaultLoop) openSelector() (s *system.Selector, err error) {
	if l.closed {
		return nil, ErrClosed
	}
	if l.selector == nil {
		l.selector, err = system.NewSelector(&l.core)
	}
	return l.selector, err
}

func (l *defaultLoop) Now() time.Time { return l.core.Clock.Now() }

func (l *defaultLoop) CallSoon(cb Callback) { l.core.CallSoon(cb) }

func (l *defaultLoop) CallAt(t time.Time, cb Callback) Timer {
	ref, seq := l.core.CallAt(l.core.Clock.Offset(t), cb)
	return Timer{ref, seq}
}

func (l *defaultLoop) Cancel(t Timer) bool {
	ref, _ := t.Ref.(*turn.Timer)
	return l.core.Cancel(ref, t.Seq)
}

func (l *defaultLoop) Post(cb Callback) error {
	if !l.core.Inbox.Post(cb) {
		return ErrClosed
	}
	return nil
}

func (l *defaultLoop) Capability(key any) any {
	switch key := key.(type) {
	case DescriptorsKey:
		return &l.descriptors
	case netcap.Key:
		return &l.network
	case turn.Key:
		return &l.core
	case turn.DirectKey:
		if key.Loop == Loop(l) {
			return &l.core
		}
	}
	return nil
}

func (l *defaultLoop) Close() error {
	if l.closed {
		return nil
	}
	l.closed = true
	l.core.Close()
	l.network.Close()
	s := l.selector
	l.selector, l.descriptors.byNumber = nil, nil
	if s == nil {
		return nil
	}
	return s.Close()
}
