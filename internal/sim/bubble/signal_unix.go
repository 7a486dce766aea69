//go:build unix

package bubble

import "syscall"

// harmlessSignal is one that a process ignores by default, so listening for it for a moment changes nothing.
const harmlessSignal = syscall.SIGWINCH
