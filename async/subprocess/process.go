package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
)

const opStart, opWait = "subprocess.Start", "subprocess.Process.Wait"

// Process is a child that has been started. Any goroutine may use it.
//
// Reads and writes of its pipes suspend the task, and obey its innermost scope as those of a stream.Conn do. Stdin closes
// when the child exits. Stdout and Stderr close when they have been read to their end; close one that you leave unread.
// Read two piped outputs in two tasks, or the child can stall on the one that you are not reading.
type Process struct {
	Stdin          io.WriteCloser // nil without PipeStdin
	Stdout, Stderr io.ReadCloser  // nil without PipeStdout, PipeStderr

	cmd    *exec.Cmd
	reaper *task.Task[struct{}]
	copier *copier
	reaped chan struct{} // closed when cmd.Wait has returned
	err    error         // of cmd.Wait, once reaper is done
}

// Start starts cmd, with a pipe for each of pipes. Leave cmd's own Start and Wait alone.
//
// The child lives no longer than ctx: when that ends or the loop closes, it is killed and reaped. A task's ctx ends when
// the task returns, so start a child that is to outlive it under context.WithoutCancel. If ctx has already ended, Start
// returns its error and starts nothing.
//
// If cmd has both a Cancel and a WaitDelay, the child is not killed at once: Cancel is called, and the child has WaitDelay
// to exit. Start wraps cmd.Cancel so that it runs once, although the ctx of exec.CommandContext may end too.
//
// A cmd.Stdin, cmd.Stdout or cmd.Stderr that is not an *os.File is copied on a goroutine, as under os/exec, and [Process.Wait]
// waits for that. The child's exit interrupts a read of one of aio's sockets or files, which then has consumed nothing. Any
// other copying may go on until cmd.WaitDelay has passed or, once ctx has ended, for a quarter of a second. It is then
// interrupted, and Wait returns the child's error, or else [exec.ErrWaitDelay] or ctx's error. A Read or a Write that nothing
// can interrupt is left under way.
func Start(ctx context.Context, cmd *exec.Cmd, pipes ...Pipe) (*Process, error) {
	l := sched.Of(ctx)
	f, err := sched.Begin(l, opStart)
	switch {
	case err != nil:
		return nil, err
	case l == nil:
		return nil, errs.NoLoop(opStart)
	case cmd == nil:
		return nil, errors.New(opStart + ": cmd is nil; pass one from exec.Command")
	}
	if err := l.CheckSandbox(opStart, "a simulated loop cannot run a real process, so use the default loop"); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, reaped: make(chan struct{})}
	if err := await.ByProxy(ctx, l, f, opStart, func(context.Context, *sched.Fiber) error {
		return queueStart(ctx, l, func() error { return p.start(ctx, l, pipes) })
	}); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) start(ctx context.Context, l *sched.Loop, pipes []Pipe) error {
	var ends pipeSet
	defer ends.closeChildEnds()
	err := ends.connect(l, p, pipes)
	if err == nil {
		// Fork and exec run off the loop, because they take about a millisecond, and more on a slow disk.
		_, err = threadpool.ToGoroutine(ctx, func(context.Context) (struct{}, error) { return struct{}{}, p.launch() })
	}
	if err != nil {
		ends.undo(p.cmd)
		return fmt.Errorf("%s: %w", opStart, err)
	}
	// The reaper must be cancelled when ctx ends. A task started directly on another task's ctx would outlive that task.
	ctx, release := context.WithCancel(ctx)
	p.reaper = task.Spawn(ctx, func(ctx context.Context) error {
		defer release()
		p.reap(ctx, l)
		return nil
	}, task.Named(fmt.Sprintf("subprocess %d", p.Pid())), opaque.Value[task.Option](sched.LaunchedBy(await.CleanUp{})))
	return nil
}

func (p *Process) launch() (err error) {
	if p.hasGrace() {
		p.cmd.Cancel = sync.OnceValue(p.cmd.Cancel) // Many programs take a second interrupt as an order to quit at once.
	}
	p.copier, err = startCopying(p.cmd, func() error { return fork(p.cmd, p.reaped) })
	return err
}

// hasGrace reports whether the child is asked to exit, and given time for it, before it is killed.
func (p *Process) hasGrace() bool { return p.cmd.Cancel != nil && p.cmd.WaitDelay > 0 }

// stop ends the child. It runs on a goroutine of its own, as Cancel does under os/exec.
func (p *Process) stop() {
	// Signal 0 only checks that the child exists. Cancel may use the process id, which is free for reuse once it has been reaped.
	if p.hasGrace() && !errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		_ = p.cmd.Cancel() // If it fails, the child is killed after the delay all the same.
		select {
		case <-p.reaped:
		case <-time.After(p.cmd.WaitDelay):
		}
	}
	_ = p.Kill()
}

func (p *Process) reap(ctx context.Context, l *sched.Loop) {
	stopped := make(chan struct{})
	preventStop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		p.stop()
	})
	f := l.Running()
	awaitExit(f, p.cmd.Process)
	_ = await.Block(context.Background(), f, opWait, func(<-chan struct{}) bool { // That context never ends.
		p.err = p.cmd.Wait()
		close(p.reaped)
		if !preventStop() {
			<-stopped // A signal that is being sent keeps the child's descriptor open.
		}
		p.err = cmp.Or(p.err, p.copier.finish(ctx, p.hasGrace()))
		return true
	})
	if p.Stdin != nil {
		_ = p.Stdin.Close()
	}
}

// Wait waits for the child to exit and returns what exec.Cmd.Wait does, as often as it is called. It leaves Stdout and
// Stderr readable. If ctx ends first, Wait returns ctx's error and does nothing to the child.
func (p *Process) Wait(ctx context.Context) error {
	r := sched.ResultOf(p.reaper)
	if err := await.Result(ctx, opWait, r); err != nil {
		return err
	}
	if err := r.Err(); err != nil {
		return err
	}
	return p.err
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends sig to the child. Once that has been reaped, it returns os.ErrProcessDone and signals nothing.
func (p *Process) Signal(sig os.Signal) error {
	err := p.cmd.Process.Signal(sig)
	if runtime.GOOS == "windows" && errors.Is(err, syscall.EINVAL) { // This is how package os says it there.
		return os.ErrProcessDone
	}
	return err
}

// Kill makes the child exit at once, but not the processes that it has started. It does not wait.
func (p *Process) Kill() error { return p.Signal(os.Kill) }
