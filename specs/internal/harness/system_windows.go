package harness

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// SocketError returns the error that a socket gives on this system where it gives errno on Linux.
func SocketError(errno syscall.Errno) syscall.Errno {
	switch errno {
	case syscall.EADDRINUSE:
		return windows.WSAEADDRINUSE
	case syscall.EADDRNOTAVAIL:
		return windows.WSAEADDRNOTAVAIL
	case syscall.ECONNREFUSED, syscall.ENOENT:
		return windows.WSAECONNREFUSED
	case syscall.ECONNRESET:
		return windows.WSAECONNRESET
	case syscall.EHOSTUNREACH:
		return windows.WSAEHOSTUNREACH
	case syscall.EMSGSIZE:
		return windows.WSAEMSGSIZE
	case syscall.ENOTCONN:
		return windows.WSAENOTCONN
	case syscall.EPIPE:
		return windows.WSAESHUTDOWN
	case syscall.EPROTOTYPE:
		return windows.WSAEPROTOTYPE
	}
	return errno
}

// countDescriptors counts the handles of files, pipes and sockets. The others, such as threads and events, come and go with
// Go's runtime. Windows numbers handles in steps of four and reuses freed numbers, so a long gap is taken for the end.
func countDescriptors() (n int) {
	const step, longGap = 4, 1024
	for handle, gap := windows.Handle(step), 0; gap < longGap; handle, gap = handle+step, gap+1 {
		if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_UNKNOWN {
			n, gap = n+1, 0
		}
	}
	return n
}
