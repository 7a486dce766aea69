//go:build unix && !solaris

package sockets

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func setReusePort(_, _ string, raw syscall.RawConn) (err error) {
	if closed := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }); closed != nil {
		return closed
	}
	return os.NewSyscallError("setsockopt", err)
}
