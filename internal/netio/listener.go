package netio

import (
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// Listener accepts streams.
type Listener struct {
	Socket
	listener netcap.Listener
}

// Init makes the zero Listener own raw. The caller is on loop.
func (l *Listener) Init(loop *sched.Loop, raw netcap.Listener) {
	l.listener = raw
	l.init(loop, raw, nil)
}

// Accept makes the zero Conn c the next connection, as the awaiting call op.
func (l *Listener) Accept(op string, c *Conn) error {
	return l.await(op, func(f *sched.Fiber) error {
		return l.retryRead(f, op, func() error {
			raw, err := l.listener.Accept()
			if err == nil {
				c.Init(l.loop, raw)
			}
			return err
		})
	})
}

// waitUntil waits, without accepting, until holds reports true, as the awaiting call op. It fails as Accept does when l is
// closed, its deadline passes or the caller's scope ends. holds runs on l's loop; call recheck when its answer has changed.
func (l *Listener) waitUntil(op string, holds func() bool) error {
	return l.await(op, func(f *sched.Fiber) error {
		for !holds() {
			if err := l.wait(f, &l.read, op); err != nil {
				return err
			}
		}
		return nil
	})
}

// recheck makes a waiting waitUntil look again.
func (l *Listener) recheck() { l.loop.Send(l.read.ready) }

// await makes the awaiting call op: it calls fn in the calling task, or else in a proxy task.
func (l *Listener) await(op string, fn func(*sched.Fiber) error) error {
	f, err := sched.Begin(l.loop, op)
	switch {
	case err != nil:
		return err
	case f.Loop() == l.loop:
		return fn(f)
	}
	return ByProxy(l.ReadRequest(op), f, fn)
}
