//go:build (amd64 || arm64) && !race && !aio_portable

package sockets

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls are faster than read and write in two ways. A raw system call does not tell Go's scheduler, which is safe
// because it cannot block, and recvfrom and sendto skip the kernel's file layer. They are not used under the race detector,
// which treats I/O as synchronisation only when it goes through read and write.

func (c *conn) receive(p []byte) (int, error) {
	if c.pipe {
		return unix.Read(c.fd, p)
	}
	return transfer(unix.SYS_RECVFROM, c.fd, p, 0)
}

func (c *conn) send(p []byte) (int, error) {
	if c.pipe {
		return unix.Write(c.fd, p)
	}
	return transfer(unix.SYS_SENDTO, c.fd, p, unix.MSG_NOSIGNAL)
}

func transfer(call uintptr, fd int, p []byte, flags uintptr) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
