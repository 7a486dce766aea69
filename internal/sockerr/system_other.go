//go:build !windows

package sockerr

import "syscall"

// System returns the error that this system gives where Linux gives errno.
func System(errno syscall.Errno) syscall.Errno { return errno }
