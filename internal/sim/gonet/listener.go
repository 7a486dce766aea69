package gonet

import (
	"context"
	"net"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
)

// listener accepts a connection only when a goroutine waits for one, so the rest stay in the network's backlog.
type listener struct {
	socket
	listener netcap.Listener
	accepted *conn // for the next Accept
}

// Listen is gonet.Listen.
func (h *home) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	l := new(listener)
	err := h.bind(ctx, "gonet.Listen", netio.StreamNetworks, network, address, func(local net.Addr) error {
		raw, err := h.network().Listen(h.ctx, network, local, false)
		if err == nil {
			l.listener = raw
			l.init(h, network, raw, l.receive, l.finish)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Addr implements net.Listener.
func (l *listener) Addr() net.Addr { return l.local }

// Accept implements net.Listener.
func (l *listener) Accept() (net.Conn, error) {
	if err := checkOffLoop("an accept"); err != nil {
		return nil, l.wrap("accept", err)
	}
	l.home.noteCaller()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.read.await(func() bool {
		if l.accepted == nil {
			l.read.ask()
		}
		return l.accepted != nil
	})
	if err != nil {
		return nil, l.wrap("accept", err)
	}
	c := l.accepted
	l.accepted = nil
	return c, nil
}

func (l *listener) receive() {
	wanted := l.accepted == nil && l.read.waiters > 0
	if !wanted && !l.incarnation.Crashed() {
		return
	}
	switch raw, err := l.listener.Accept(); {
	case pending(err):
	case err != nil:
		l.fail(err)
	default:
		l.accepted = l.home.newConn(l.network, raw)
		l.read.wake()
	}
}

// finish serves the sending side, which has nothing to do but close.
func (l *listener) finish() {
	if !l.closed {
		return
	}
	if l.accepted != nil {
		_ = l.accepted.Close() // Nobody else has had it.
	}
	l.release()
}
