//go:build !linux || aio_poll || aio_portable

package system

import (
	"net"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// listener leaves accepting to package net, which knows each system's way to set close-on-exec and keep-alive.
type listener struct {
	tracked
	inner  net.Listener
	file   socketFile
	accept call
	conn   net.Conn // accepted, and not yet handed out
	err    error
}

// addTCPDefaults has nothing to add, since package net sets the options on each connection that it accepts.
func addTCPDefaults(*net.ListenConfig) {}

func (n *Network) adoptListener(inner net.Listener, file socketFile) (netcap.Listener, error) {
	l := &listener{inner: inner, file: file}
	l.track(n, l, inner.Addr())
	return l, nil
}

func (*listener) Backend() netcap.Backend { return netcap.Goroutines }

func (l *listener) Observe(readable, _ turn.Callback) { l.accept.notify = readable }

func (l *listener) Accept() (netcap.Conn, error) {
	if !l.accept.started() && l.conn == nil {
		l.accept.start(l.network, func() { l.conn, l.err = l.inner.Accept() })
	}
	if l.accept.started() && !l.accept.collect() {
		return nil, netcap.ErrPending
	}
	if l.err != nil {
		return nil, cause(l.err)
	}
	c, err := l.network.adoptConn(l.conn)
	if err != nil {
		// Descriptors have run out. The client stays in l.conn for the next call, as it would stay in the backlog.
		return nil, err
	}
	l.conn = nil
	return c, nil
}

func (l *listener) Close() error {
	if !l.untrack() {
		return nil
	}
	l.file.remove()
	err := l.inner.Close()
	l.accept.join()
	if l.conn != nil {
		_ = l.conn.Close()
	}
	return cause(err)
}

// Release implements netcap.Releaser.
func (l *listener) Release() {
	l.file.remove()
	_ = l.inner.Close()
}
