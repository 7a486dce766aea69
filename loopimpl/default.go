package loopimpl

import (
	"runtime"
	"time"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/netio/system"
	"github.com/aio/aio/internal/turn"
)

// Option configures the default loop. There are none so far; the zero Option does nothing.
type Option struct{ _ struct{} }

// New returns the default loop, on the real clock. It opens no descriptor until it is asked to watch one.
func New(_ ...Option) (Loop, error) {
	l := &defaultLoop{waker: turn.NewChanWaker()}
	l.core.Loop, l.core.Descriptors, l.core.Clock.Epoch = l, l.descriptorCount, time.Now()
	l.descriptors.loop = l
	l.network.Core, l.network.Selector = &l.core, l.openSelector
	return l, nil
}

type defaultLoop struct {
	core        turn.Core
	waker       *turn.ChanWaker
	selector    *system.Selector // nil until the first descriptor
	descriptors descriptors
	network     system.Network
	closed      bool
}

func (l *defaultLoop) RunOnce(wait bool) error {
	if l.closed {
		return ErrClosed
	}
	return l.core.RunTurn(l, wait)
}

// Poll implements turn.Idler.
func (l *defaultLoop) Poll() error {
	if l.descriptorCount() == 0 {
		return nil
	}
	return l.waitForDescriptors(0)
}

// Idle implements turn.Idler.
func (l *defaultLoop) Idle(limit time.Duration) error {
	if l.descriptorCount() == 0 {
		l.core.WaitForPost(l.waker, limit)
		return nil
	}
	l.letWokenGoroutineRun()
	if !l.core.Inbox.Sleep(l.selector) {
		return l.waitForDescriptors(0)
	}
	defer l.core.Inbox.Awake()
	return l.waitForDescriptors(limit)
}

// letWokenGoroutineRun comes before the loop blocks in the selector. A goroutine that the loop has woken is next in line
// for the loop's processor, which a system call does not give up. Another processor would take it only after some 50 µs,
// which is many times a whole round trip to a worker.
func (l *defaultLoop) letWokenGoroutineRun() {
	if l.core.WokeGoroutine {
		l.core.WokeGoroutine = false
		runtime.Gosched()
	}
}

func (l *defaultLoop) waitForDescriptors(limit time.Duration) error {
	err := l.selector.Wait(limit)
	l.core.Polls.Polled(l.core.Clock.Elapsed())
	return err
}

// descriptorCount counts the watched descriptors. A snapshot of a stalled loop calls it from another goroutine, so it reads
// nothing but words, and each of them once.
//
//go:norace
func (l *defaultLoop) descriptorCount() int {
	s := l.selector
	if s == nil {
		return 0
	}
	return s.Len()
}

func (l *defaultLoop) openSelector() (s *system.Selector, err error) {
	if l.closed {
		return nil, ErrClosed
	}
	if l.selector == nil {
		l.selector, err = system.NewSelector()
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
	switch key.(type) {
	case DescriptorsKey:
		return &l.descriptors
	case netcap.Key:
		return &l.network
	case turn.Key:
		return &l.core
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
