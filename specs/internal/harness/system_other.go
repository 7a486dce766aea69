//go:build !windows

package harness

import (
	"os"
	"syscall"
)

// SocketError returns the error that a socket gives on this system where it gives errno on Linux.
func SocketError(errno syscall.Errno) syscall.Errno { return errno }

func countDescriptors() int {
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
}
