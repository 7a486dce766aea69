//go:build unix && !solaris

package system

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func setReusePort(_, _ string, raw syscall.RawConn) error {
	return setOption(raw, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
}

func setOption(raw syscall.RawConn, level, name, value int) (err error) {
	controlErr := raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), level, name, value) })
	if controlErr != nil {
		return controlErr
	}
	return os.NewSyscallError("setsockopt", err)
}
