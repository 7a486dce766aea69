package network_test

import (
	"context"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/subprocess"
	. "github.com/aio/aio/specs/internal/harness"
)

// endIdleThreads has many goroutines exit while locked to their threads, which makes Go end those.
func endIdleThreads() {
	const threads = 64
	var locked, ended sync.WaitGroup
	locked.Add(threads)
	for range threads {
		ended.Go(func() {
			runtime.LockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}

var _ = asyncspec.It("A subprocess with Pdeathsig lives on while the threads of other goroutines end", func(ctx context.Context) {
	for range 5 {
		cmd := exec.Command("cat")
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		p := Must(subprocess.Start(ctx, cmd, allPipes...))
		inJob(ctx, endIdleThreads)
		Pause(ctx, moment)
		WriteText(p.Stdin, "alive")
		ExpectText(p.Stdout, "alive")
	}
}, asyncspec.Real())
