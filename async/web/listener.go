package web

import (
	"net"
	"reflect"
	"sync"
)

// listener is the user's listener as net/http gets it. It enforces MaxConns, and boxes connections that cannot be compared.
type listener struct {
	net.Listener
	slots   chan struct{} // It has a value for each open connection, and is nil without MaxConns.
	closed  chan struct{}
	closing sync.Once
}

// boxedConn puts a connection behind a pointer. A server keeps its connections in maps, where a key that cannot be compared
// would end the process, while net/http itself takes any net.Conn.
type boxedConn struct{ net.Conn }

func newListener(l net.Listener, maxConns int) *listener {
	wrapped := &listener{Listener: l, closed: make(chan struct{})}
	if maxConns > 0 {
		wrapped.slots = make(chan struct{}, maxConns)
	}
	return wrapped
}

// Accept waits for room, and then for a connection. The caller calls release when that has closed.
func (l *listener) Accept() (net.Conn, error) {
	if l.slots != nil {
		select {
		case l.slots <- struct{}{}:
		case <-l.closed:
			return nil, net.ErrClosed
		}
	}
	c, err := l.Listener.Accept()
	switch {
	case err != nil:
		l.release()
	case !reflect.ValueOf(c).Comparable():
		c = &boxedConn{c}
	}
	return c, err
}

func (l *listener) release() {
	if l.slots != nil {
		<-l.slots
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

// unboxConn returns the connection that the user's listener made, for the user's hooks.
func unboxConn(c net.Conn) net.Conn {
	if boxed, ok := c.(*boxedConn); ok {
		return boxed.Conn
	}
	return c
}

// unwrapListener returns the user's listener, for the user's hooks.
func unwrapListener(l net.Listener) net.Listener {
	if wrapped, ok := l.(*listener); ok {
		return wrapped.Listener
	}
	return l
}
