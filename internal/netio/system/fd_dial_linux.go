//go:build !aio_poll && !aio_portable

package system

import (
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// This file makes the usual TCP connection on the loop. That saves a goroutine, two wake-ups and moving the descriptor out
// of Go's poller. Whatever is unusual is left to package net.

// connecting is a connect(2) that is under way.
type connecting struct {
	conn  *conn
	retry func() netcap.Dialing
	again netcap.Dialing // what retry has returned
}

// dialOnLoop starts a connection, or returns nil if package net is to make it. That is also so if a call fails at once:
// package net knows which of those failures are worth another try, and how to report the others.
func (n *Network) dialOnLoop(network string, local, remote net.Addr, done turn.Callback) netcap.Dialing {
	to, tcp := remote.(*net.TCPAddr)
	if !tcp || local != nil || to.IP == nil || to.IP.IsUnspecified() || to.Zone != "" {
		return nil
	}
	fd, err := startConnecting(to)
	if err != nil {
		return nil
	}
	c := &conn{remote: to, tcp: true}
	if err := c.register(n, c, fd, nil); err != nil {
		return nil
	}
	c.ready = 0
	c.Observe(done, done)
	return &connecting{conn: c, retry: func() netcap.Dialing { return n.dialOnGoroutine(network, nil, remote, done) }}
}

func startConnecting(to *net.TCPAddr) (int, error) {
	family, address := unix.AF_INET6, syscall.Sockaddr(nil)
	if ip := to.IP.To4(); ip != nil {
		family, address = unix.AF_INET, &syscall.SockaddrInet4{Port: to.Port, Addr: [net.IPv4len]byte(ip)}
	} else {
		address = &syscall.SockaddrInet6{Port: to.Port, Addr: [net.IPv6len]byte(to.IP)}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	for _, o := range tcpDefaults {
		_ = unix.SetsockoptInt(fd, o.level, o.name, o.value) // Package net does not mind such a failure either.
	}
	if err := syscall.Connect(fd, address); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

func (d *connecting) Result() (netcap.Conn, error) {
	if d.again != nil {
		return d.again.Result()
	}
	c := d.conn
	if c.ready&Writable == 0 {
		return nil, netcap.ErrPending
	}
	if err := c.finishConnecting(); err != nil {
		_ = c.Close()
		return nil, err
	}
	if sameEndpoint(c.local.(*net.TCPAddr), c.remote.(*net.TCPAddr)) {
		// Nobody listens there, and the system has picked that very port for this end.
		_ = c.Close()
		d.again = d.retry()
		return nil, netcap.ErrPending
	}
	return c, nil
}

// finishConnecting returns why the connection has failed, or else learns its local address.
func (c *conn) finishConnecting() error {
	if c.ready&Unusual != 0 {
		errno, err := unix.GetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_ERROR)
		if err != nil {
			return os.NewSyscallError("getsockopt", err)
		}
		if errno != 0 {
			return os.NewSyscallError("connect", syscall.Errno(errno))
		}
	}
	name, err := syscall.Getsockname(c.fd)
	c.local = c.network.toAddr(name, c.remote)
	return os.NewSyscallError("getsockname", err)
}

func sameEndpoint(a, b *net.TCPAddr) bool { return a.Port == b.Port && a.IP.Equal(b.IP) }

func (d *connecting) Abort() {
	if d.again != nil {
		d.again.Abort()
	} else {
		_ = d.conn.Close()
	}
}
