package netcap

import (
	"os"
	"syscall"
)

// This file gives the simulated network the socket errors of the system that it runs on, so that an errors.Is that holds
// in a test also holds in production. Callers name each error as Linux does.

// NewError returns the error of a system call that has failed with errno.
func NewError(call string, errno syscall.Errno) error {
	return os.NewSyscallError(call, SystemError(errno))
}
