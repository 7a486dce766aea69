package subprocess

import (
	"os"
	"os/exec"
	"runtime"

	"github.com/aio/aio/internal/callbacks"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// fork calls cmd.Start. Linux sends Pdeathsig when the thread that forked ends, and Go ends a thread whose goroutine exits
// while locked to it. So the thread that forks such a child is kept from other goroutines until reaped is closed.
func fork(cmd *exec.Cmd, reaped <-chan struct{}) error {
	if cmd.SysProcAttr == nil || cmd.SysProcAttr.Pdeathsig == 0 {
		return cmd.Start()
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			<-reaped
		}
	}()
	return <-started
}

// awaitExit suspends the task until the child's pidfd says that it has exited. That spares a thread, which exec.Cmd.Wait
// would block for the child's whole life, and does block if the kernel or the loop cannot do this.
func awaitExit(f *sched.Fiber, child *os.Process) {
	_ = child.WithHandle(func(pidfd uintptr) {
		var exited sched.WaitList
		if watcher, err := callbacks.AddFD(f.Loop(), opWait, pidfd, exited.WakeAll, loopimpl.Descriptors.AddReader); err == nil {
			f.ParkUntilWoken(&exited, opWait)
			watcher.Cancel()
		}
	})
}
