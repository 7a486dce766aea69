package stream

import (
	"net"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
)

// web.ServeOn drives the sockets of a Listener itself, and needs a Conn only when a handler takes one over.
func init() {
	netio.Streams.ListenerOf = func(l net.Listener) *netio.Listener { return &l.(*Listener).listener }
	netio.Streams.Adopt = func(from net.Listener, raw netcap.Conn) net.Conn {
		l := from.(*Listener)
		c := &Conn{network: l.network}
		c.conn.Init(l.listener.Loop(), raw)
		return c
	}
}
