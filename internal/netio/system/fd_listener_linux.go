//go:build !aio_poll && !aio_portable

package system

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/netio/netcap"
)

// tcpDefaults are the options that package net gives a connection. On Linux, accepted sockets inherit them.
var tcpDefaults = [...]struct{ level, name, value int }{
	{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1},
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
	{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 9},
}

// addTCPDefaults has the options set before the socket listens, since a client can connect from that moment on.
func addTCPDefaults(config *net.ListenConfig) {
	others := config.Control
	config.Control = func(network, address string, raw syscall.RawConn) error {
		for _, o := range tcpDefaults {
			if err := setOption(raw, o.level, o.name, o.value); err != nil {
				return err
			}
		}
		if others == nil {
			return nil
		}
		return others(network, address, raw)
	}
}

type listener struct {
	descriptor
	file socketFile
}

func (n *Network) adoptListener(inner net.Listener, file socketFile) (netcap.Listener, error) {
	defer inner.Close()
	l := &listener{file: file}
	fd, err := duplicate(inner)
	if err == nil {
		err = l.register(n, l, fd, inner.Addr())
	}
	if err != nil {
		file.remove()
		return nil, err
	}
	return l, nil
}

func (l *listener) Accept() (netcap.Conn, error) {
	for l.ready&Readable != 0 {
		fd, peer, err := syscall.Accept4(l.fd, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch err {
		case nil:
			return l.network.newConn(fd, l.localOf(fd), l.network.toAddr(peer, l.local))
		case unix.ECONNABORTED, unix.ENETDOWN, unix.EPROTO, unix.ENOPROTOOPT, unix.EHOSTDOWN, unix.ENONET, //nolint:errorlint // A bare errno.
			unix.EHOSTUNREACH, unix.EOPNOTSUPP, unix.ENETUNREACH:
			continue // By accept(2), these errors concern only that one connection.
		}
		if err := l.failure("accept4", Readable, err); err != nil {
			return nil, err
		}
	}
	return nil, l.pending(Readable)
}

// localOf returns the local address of an accepted socket. It differs from the listener's only if that is a wildcard.
func (l *listener) localOf(fd int) net.Addr {
	if tcp, ok := l.local.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		if name, err := syscall.Getsockname(fd); err == nil {
			return l.network.toAddr(name, l.local)
		}
	}
	return l.local
}

func (l *listener) Close() error {
	l.file.remove()
	return l.descriptor.Close()
}

// Release implements netcap.Releaser.
func (l *listener) Release() {
	l.file.remove()
	// This frees the port even while a poll, or a child that is being started, refers to the socket.
	l.whileOpen(func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_RDWR) })
	l.descriptor.Release()
}
