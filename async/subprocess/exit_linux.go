package subprocess

import (
	"os"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// awaitExit suspends the task until the child's pidfd says that it has exited. That spares a thread, which exec.Cmd.Wait
// would block for the child's whole life, and does block if the kernel or the loop cannot do this.
func awaitExit(f *sched.Fiber, child *os.Process) {
	_ = child.WithHandle(func(pidfd uintptr) {
		var exited sched.WaitList
		if watcher, err := f.Loop().AddWatcher(opWait, pidfd, exited.WakeAll, loopimpl.Descriptors.AddReader); err == nil {
			f.ParkUntilWoken(&exited, opWait)
			watcher.Cancel()
		}
	})
}
