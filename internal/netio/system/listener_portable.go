//go:build !linux || aio_poll || aio_portable

package system

import (
	"net"
	"slices"
	"sync"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// listener leaves accepting to package net, which knows each system's way to set close-on-exec and keep-alive.
type listener struct {
	tracked
	inner  net.Listener
	file   socketFile
	accept call
	ahead  int   // how many connections the next call may accept
	err    error // what has ended the last call

	mu    sync.Mutex
	conns []net.Conn // accepted, and not yet handed out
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

// AcceptAhead implements netcap.Prefetcher.
func (l *listener) AcceptAhead(n int) { l.ahead = n }

func (l *listener) Accept() (netcap.Conn, error) {
	// Collecting comes first, since a call that has returned adds no more connections.
	if l.accept.started() {
		l.accept.collect()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case len(l.conns) > 0:
		c, err := l.network.adoptConn(l.conns[0])
		if err != nil {
			// Descriptors have run out. The client stays for the next call, as it would stay in the backlog.
			return nil, err
		}
		l.conns = slices.Delete(l.conns, 0, 1)
		return c, nil
	case l.accept.started():
	case l.err != nil:
		err := l.err
		l.err = nil
		return nil, cause(err)
	default:
		count := max(l.ahead, 1)
		l.accept.start(l.network, func() { l.acceptSome(count) })
	}
	return nil, netcap.ErrPending
}

// acceptSome runs on the goroutine of l.accept.
func (l *listener) acceptSome(count int) {
	for ; count > 0; count-- {
		c, err := l.inner.Accept()
		if err != nil {
			l.err = err
			return
		}
		l.mu.Lock()
		l.conns = append(l.conns, c)
		l.mu.Unlock()
		if count > 1 { // The end of the call tells of the last.
			_ = l.network.Post(&l.accept)
		}
	}
}

func (l *listener) Close() error {
	if !l.untrack() {
		return nil
	}
	l.file.remove()
	err := l.inner.Close()
	l.accept.join()
	for _, c := range l.conns {
		_ = c.Close()
	}
	return cause(err)
}

// Release implements netcap.Releaser.
func (l *listener) Release() {
	l.file.remove()
	_ = l.inner.Close()
}
