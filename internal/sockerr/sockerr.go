// Package sockerr gives the simulated network the socket errors of the system that it runs on, so that an errors.Is that holds
// in a test also holds in production. Callers name each error as Linux does.
package sockerr

import (
	"os"
	"syscall"
)

// New returns the error of a system call that has failed with errno.
func New(call string, errno syscall.Errno) error { return os.NewSyscallError(call, System(errno)) }
