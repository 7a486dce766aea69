//go:build !aio_poll && !aio_portable

package sockets

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/selector"
)

// tcpDefaults are the options that package net gives a connection. On Linux, accepted sockets inherit them.
var tcpDefaults = [...]struct{ level, name, value int }{
	{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1},
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
	{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 15},
	{unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 9},
}

type listener struct {
	descriptor
	path string // the file to remove on Close, if any
}

func (n *Network) adoptListener(inner net.Listener) (netcap.Listener, error) {
	l, local := new(listener), inner.Addr()
	if u, ok := inner.(*net.UnixListener); ok {
		if u.SetUnlinkOnClose(false); !strings.HasPrefix(local.String(), "@") {
			l.path = local.String()
		}
	}
	fd, err := detach(inner)
	if err == nil {
		err = l.register(n, l, fd, local)
	}
	if err != nil {
		l.unlink()
		return nil, err
	}
	if _, tcp := local.(*net.TCPAddr); tcp {
		for _, o := range tcpDefaults {
			if err := unix.SetsockoptInt(fd, o.level, o.name, o.value); err != nil {
				return nil, errors.Join(os.NewSyscallError("setsockopt", err), l.Close())
			}
		}
	}
	return l, nil
}

func (l *listener) Accept() (netcap.Conn, error) {
	for l.ready&selector.Read != 0 {
		fd, peer, err := syscall.Accept4(l.fd, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch err {
		case nil:
			return l.network.newConn(fd, l.localOf(fd), toAddr(peer, l.local))
		case unix.ECONNABORTED, unix.ENETDOWN, unix.EPROTO, unix.ENOPROTOOPT, unix.EHOSTDOWN, unix.ENONET, //nolint:errorlint // A bare errno.
			unix.EHOSTUNREACH, unix.EOPNOTSUPP, unix.ENETUNREACH:
			continue // accept(2): the fault of that one connection
		}
		if err = l.failure("accept4", selector.Read, err); err != nil {
			return nil, err
		}
	}
	return nil, l.pending(selector.Read)
}

func (l *listener) localOf(fd int) net.Addr {
	if tcp, ok := l.local.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		if name, err := syscall.Getsockname(fd); err == nil {
			return toAddr(name, l.local)
		}
	}
	return l.local
}

func (l *listener) Close() error {
	l.unlink() // first: once the socket is closed, the path may be somebody else's
	return l.descriptor.Close()
}

func (l *listener) unlink() {
	if l.path != "" {
		_ = unix.Unlink(l.path) // as package net, which does not mind if it has gone
		l.path = ""
	}
}
