package netcap

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// winsockErrors maps Linux's errors to those that Windows gives instead. Package syscall's constants of the same names are
// made up there, and no socket call returns them. EINVAL is absent because package syscall itself gives it for a bad address.
var winsockErrors = map[syscall.Errno]syscall.Errno{
	syscall.EADDRINUSE:    windows.WSAEADDRINUSE,
	syscall.EADDRNOTAVAIL: windows.WSAEADDRNOTAVAIL,
	syscall.EAFNOSUPPORT:  windows.WSAEAFNOSUPPORT,
	syscall.EAGAIN:        windows.WSAECONNREFUSED, // A listener's backlog is full.
	syscall.ECONNREFUSED:  windows.WSAECONNREFUSED,
	syscall.ECONNRESET:    windows.WSAECONNRESET,
	syscall.EHOSTUNREACH:  windows.WSAEHOSTUNREACH,
	syscall.EMSGSIZE:      windows.WSAEMSGSIZE,
	syscall.ENETUNREACH:   windows.WSAENETUNREACH,
	syscall.ENOENT:        windows.WSAECONNREFUSED, // No Unix socket has the path.
	syscall.ENOTCONN:      windows.WSAENOTCONN,
	syscall.EPIPE:         windows.WSAESHUTDOWN,
	syscall.EPROTOTYPE:    windows.WSAEPROTOTYPE,
}

// SystemError returns the error that this system gives where Linux gives errno.
func SystemError(errno syscall.Errno) syscall.Errno {
	if own, differs := winsockErrors[errno]; differs {
		return own
	}
	return errno
}
