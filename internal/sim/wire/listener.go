package wire

import (
	"context"
	"net"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio/netcap"
)

// backlog bounds the connections that a listener has answered and not accepted. It is Linux's default somaxconn.
const backlog = 4096

type listener struct {
	socket
	waiting     stage // for room in the backlog, where Linux would have the client try again
	handshaking stage
	ready       stage
	admitted    int // how many are handshaking or ready
}

// stage is the server's ends of the connections that have come equally far towards being accepted, oldest first.
type stage = container.List[*conn]

// Listen implements netcap.Network.
func (n *Network) Listen(ctx context.Context, network string, local net.Addr, reuse bool) (netcap.Listener, error) {
	l := new(listener)
	if err := l.openAt(n.originOf(ctx), l, network, local, reuse); err != nil {
		return nil, err
	}
	l.binding.listener = l
	return l, nil
}

func (s *socket) openAt(at origin, self opened, network string, local net.Addr, reuse bool) (err error) {
	if at.incarnation.Crashed() {
		return errCrashedSocket
	}
	s.binding, err = at.host.bind(network, addressOf(local), reuse)
	if err == nil {
		s.open(at, self)
	}
	return err
}

// LocalAddr implements netcap.Socket.
func (l *listener) LocalAddr() net.Addr { return l.host.shown(l.binding).stream() }

// Accept implements netcap.Listener.
func (l *listener) Accept() (netcap.Conn, error) {
	switch {
	case l.crashed:
		return nil, errCrashedSocket
	case l.ready.Empty():
		return nil, netcap.ErrPending
	}
	c := l.ready.Front().Value
	l.forget(c)
	return c, nil
}

// Close implements netcap.Socket. It resets the connections that were not accepted.
func (l *listener) Close() error {
	l.release()
	for _, q := range [...]*stage{&l.ready, &l.handshaking, &l.waiting} {
		for !q.Empty() {
			q.Front().Value.end(true)
		}
	}
	return nil
}

// Crash implements sim.Resource.
func (l *listener) Crash() {
	l.markCrashed()
	l.Close()
}

func (l *listener) add(c *conn) {
	c.listener = l
	c.moveTo(&l.waiting)
	l.admit()
}

func (l *listener) admit() {
	for l.admitted < backlog && !l.waiting.Empty() && !l.closed {
		c := l.waiting.Front().Value
		l.admitted++
		c.moveTo(&l.handshaking)
		c.out.send(synAck, 0)
	}
}

func (l *listener) established(c *conn) {
	c.moveTo(&l.ready)
	l.notify(l.readable)
}

func (l *listener) forget(c *conn) {
	if c.stage != &l.waiting {
		l.admitted--
	}
	c.listener = nil
	c.moveTo(nil)
	l.admit()
}

func (c *conn) moveTo(q *stage) {
	if c.stage != nil {
		c.stage.Remove(&c.inStage)
	}
	c.stage = q
	if q != nil {
		q.PushBack(&c.inStage)
	}
}
