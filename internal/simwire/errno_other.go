//go:build !windows

package simwire

import "syscall"

// systemErrno returns the error that this system gives where Linux gives errno.
func systemErrno(errno syscall.Errno) syscall.Errno { return errno }
