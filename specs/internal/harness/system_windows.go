package harness

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"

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

// handleEntry is SYSTEM_HANDLE_TABLE_ENTRY_INFO_EX.
type handleEntry struct {
	_               uintptr
	process, handle uintptr
	_               uint32
	_               uint16
	kind            uint16
	_, _            uint32
}

// countDescriptors counts the handles of files, pipes and sockets, which are all of one kind. The others, such as threads and
// events, come and go with Go's runtime.
func countDescriptors() (n int) {
	sample := Must(os.Open(os.DevNull))
	defer sample.Close()
	process := uintptr(os.Getpid())
	own := slices.DeleteFunc(allHandles(), func(e handleEntry) bool { return e.process != process })
	fileKind := own[slices.IndexFunc(own, func(e handleEntry) bool { return e.handle == sample.Fd() })].kind
	for _, e := range own {
		if e.kind == fileKind {
			n++
		}
	}
	return n
}

// allHandles lists the handles of every process.
func allHandles() []handleEntry {
	const wordSize = int(unsafe.Sizeof(uintptr(0)))
	for words := 1 << 14; ; words *= 2 {
		table := make([]uintptr, words) // It gets a count, a reserved word, and then the entries.
		err := windows.NtQuerySystemInformation(windows.SystemExtendedHandleInformation,
			unsafe.Pointer(&table[0]), uint32(words*wordSize), nil)
		if err == nil {
			return unsafe.Slice((*handleEntry)(unsafe.Pointer(&table[2])), table[0])
		}
		if !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			panic(err)
		}
	}
}
