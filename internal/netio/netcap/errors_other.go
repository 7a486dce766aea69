//go:build !windows

package netcap

import "syscall"

// SystemError returns the error that this system gives where Linux gives errno.
func SystemError(errno syscall.Errno) syscall.Errno { return errno }
