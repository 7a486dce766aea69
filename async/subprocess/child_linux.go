package subprocess

import (
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
	"os"
	"os/exec"
	"runtime"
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

// awaitExit suspends the task until the child's pidfd says that it has exited. If the kernel or the loop cannot do
// that, it returns at once, and exec.Cmd.Wait then blocks a thread for the child's whole life.
func awaitExit(f *sched.Fiber, child *os.Process) {
	_ = child.WithHandle(func(pidfd uintptr) {
		var exited sched.WaitList
		reader, err := sched.AddFD(f.Loop(), opWait, pidfd, exited.WakeAll, loopimpl.Descriptors.AddReader)
		if err == nil {
			f.ParkUntilWoken(&exited, opWait)
			reader.Cancel()
		}
	})
}
