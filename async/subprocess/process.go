// Package subprocess runs child processes from tasks, on top of exec.Cmd.
//
// It refuses to run on a simulated loop, where a real process could neither follow the clock nor replay.
package subprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/task"
	"github.com/aio/aio/threadpool"
)

const opStart, opWait = "subprocess.Start", "subprocess.Process.Wait"

// Process is a child that has been started. Any goroutine may use it.
//
// Reads and writes of its pipes suspend the task, and obey its innermost scope as those of a stream.Conn do. Stdin closes
// when the child exits. Stdout and Stderr close when they have been read to their end; close one that you leave unread.
type Process struct {
	Stdin          io.WriteCloser // nil without PipeStdin
	Stdout, Stderr io.ReadCloser  // nil without PipeStdout, PipeStderr

	cmd    *exec.Cmd
	reaper *task.Task[struct{}]
	err    error // of cmd.Wait, once reaper is done
}

// Start starts cmd, with a pipe for each of pipes. Leave cmd's own Start and Wait alone.
//
// The child lives no longer than ctx: when that ends or the loop closes, it is killed and reaped. A task's ctx ends when
// the task returns, so start a child that is to outlive it under context.WithoutCancel. If ctx has already ended, Start
// returns its error and starts nothing.
func Start(ctx context.Context, cmd *exec.Cmd, pipes ...Pipe) (*Process, error) {
	l := sched.Of(ctx)
	f, err := l.Begin(opStart)
	switch {
	case err != nil:
		return nil, err
	case l == nil:
		return nil, sched.NoLoop(opStart)
	case cmd == nil:
		return nil, errors.New(opStart + ": cmd is nil; pass one from exec.Command")
	case l.Simulator() != nil:
		return nil, sched.Misuse(opStart, errors.ErrUnsupported, "a simulated loop cannot run a real process, so use the default loop")
	}
	p := &Process{cmd: cmd}
	if err := l.InTask(ctx, f, opStart, func(_ context.Context, _ *sched.Fiber, guest *sched.Guest) error {
		if !guest.Commit() {
			return nil
		}
		return p.start(ctx, l, pipes)
	}); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) start(ctx context.Context, l *sched.Loop, pipes []Pipe) error {
	var plumbing plumbing
	defer plumbing.closeChildEnds()
	err := plumbing.connect(l, p, pipes)
	if err == nil { // fork and exec take about a millisecond, and more on a slow disk
		_, err = threadpool.ToGoroutine(ctx, func(context.Context) (struct{}, error) { return struct{}{}, p.cmd.Start() })
	}
	if err != nil {
		plumbing.undo(p.cmd)
		return fmt.Errorf("%s: %w", opStart, err)
	}
	// A standard child of ctx, because a task started on a task's own ctx would outlive its end.
	ctx, release := context.WithCancel(ctx)
	p.reaper = task.Spawn(ctx, func(ctx context.Context) error {
		defer release()
		defer context.AfterFunc(ctx, func() { _ = p.Kill() })()
		p.reap(l)
		return nil
	}, task.Named(fmt.Sprintf("subprocess %d", p.Pid())))
	return nil
}

func (p *Process) reap(l *sched.Loop) {
	f := l.Running()
	awaitExit(f, p.cmd.Process)
	_ = f.Block(context.Background(), opWait, func(<-chan struct{}) bool { // that context never ends
		p.err = p.cmd.Wait()
		return true
	})
	if p.Stdin != nil {
		_ = p.Stdin.Close()
	}
}

// Wait waits for the child to exit and returns what exec.Cmd.Wait does, as often as it is called. It leaves Stdout and
// Stderr readable. If ctx ends first, Wait returns ctx's error and does nothing to the child.
func (p *Process) Wait(ctx context.Context) error {
	cell := sched.CellOf(p.reaper)
	if err := cell.Await(ctx, opWait); err != nil {
		return err
	} else if err := cell.Err(); err != nil {
		return err
	}
	return p.err
}

// Pid returns the child's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends sig to the child. Once that has been reaped, it returns os.ErrProcessDone and signals nothing.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill makes the child exit at once, but not the processes that it has started. It does not wait.
func (p *Process) Kill() error { return p.cmd.Process.Kill() }
