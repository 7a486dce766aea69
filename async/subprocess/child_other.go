//go:build !linux

package subprocess

import (
	"os"
	"os/exec"

	"github.com/aio/aio/internal/sched"
)

// fork calls cmd.Start. Only Linux ties a child to the thread that forked it.
func fork(cmd *exec.Cmd, _ <-chan struct{}) error { return cmd.Start() }

// awaitExit leaves the waiting to exec.Cmd.Wait, which blocks a thread for each child.
func awaitExit(*sched.Fiber, *os.Process) {}
