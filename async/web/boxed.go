package web

import (
	"net"
	"reflect"
)

// A server keeps its connections in maps, and a key that cannot be compared would end the process. net/http itself takes any
// net.Conn, so such a one is put behind a pointer.

type boxedConn struct{ net.Conn }

// boxingListener boxes the connections that cannot be compared, and passes the others on as they are.
type boxingListener struct{ net.Listener }

func (l boxingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err == nil && !reflect.ValueOf(c).Comparable() {
		c = &boxedConn{c}
	}
	return c, err
}

// unboxConn returns the connection that the user's listener made, for the user's hooks.
func unboxConn(c net.Conn) net.Conn {
	if boxed, ok := c.(*boxedConn); ok {
		return boxed.Conn
	}
	return c
}

// unboxListener returns the user's listener, for the user's hooks.
func unboxListener(l net.Listener) net.Listener {
	if boxing, ok := l.(boxingListener); ok {
		return boxing.Listener
	}
	return l
}
