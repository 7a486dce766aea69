//go:build !linux

package subprocess

import (
	"os"

	"github.com/aio/aio/internal/sched"
)

// awaitExit leaves the waiting to exec.Cmd.Wait, which blocks a thread for each child.
func awaitExit(*sched.Fiber, *os.Process) {}
