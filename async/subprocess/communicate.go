package subprocess

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
)

const opCommunicate = "subprocess.Communicate"

// Communicate runs cmd with input as its standard input, and returns its output and the error of its Wait. It collects
// each stream that cmd leaves unset, to its end and in memory. A child that leaves its input unread has not failed, and
// one that exits with another status than 0 gives an *exec.ExitError.
//
// If ctx ends first, Communicate stops the child as Start describes, reaps it, and returns the output so far with ctx's
// error. A process that the child has started may keep an output open, and Communicate then waits for that too. If
// cmd.WaitDelay passes after the child's exit, it returns the output so far with the child's error, or else exec.ErrWaitDelay.
func Communicate(ctx context.Context, cmd *exec.Cmd, input []byte) (stdout, stderr []byte, err error) {
	var pipes []Pipe
	if len(input) > 0 {
		pipes = append(pipes, PipeStdin)
	}
	if cmd != nil && cmd.Stdout == nil {
		pipes = append(pipes, PipeStdout)
	}
	if cmd != nil && cmd.Stderr == nil {
		pipes = append(pipes, PipeStderr)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	p, err := Start(running, cmd, pipes...)
	if err != nil {
		return nil, nil, err
	}
	var out, errOut bytes.Buffer
	err = p.exchange(ctx, input, &out, &errOut)
	if err != nil {
		stop()
	}
	waitErr := p.Wait(context.Background())
	if waitErr != nil && (err == nil || errors.Is(err, exec.ErrWaitDelay)) {
		err = waitErr
	}
	return out.Bytes(), errOut.Bytes(), err
}

// exchange feeds and drains the pipes until the child has exited and they have ended, or until ctx ends or WaitDelay passes.
func (p *Process) exchange(ctx context.Context, input []byte, out, errOut *bytes.Buffer) error {
	if p.cmd.WaitDelay <= 0 {
		return p.copyPipes(ctx, input, out, errOut, func() {})
	}
	parent := ctx
	if p.hasGrace() { // A child that is cleaning up may still write.
		parent = context.WithoutCancel(ctx)
	}
	copyCtx, giveUp := context.WithCancelCause(parent)
	defer giveUp(nil)
	delay := sync.OnceValue(func() *time.Timer {
		return time.AfterFunc(p.cmd.WaitDelay, func() { giveUp(exec.ErrWaitDelay) })
	})
	startDelay := func() { delay() }
	defer context.AfterFunc(ctx, startDelay)()

	err := p.copyPipes(copyCtx, input, out, errOut, startDelay)
	delay().Stop()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && copyCtx.Err() != nil:
		return context.Cause(copyCtx)
	}
	return err
}

// copyPipes writes input and collects the outputs. It calls onExit once it has stopped waiting for the child.
func (p *Process) copyPipes(ctx context.Context, input []byte, out, errOut *bytes.Buffer, onExit func()) error {
	return await.WithGroup(ctx, opCommunicate, func(ctx context.Context, g *await.Group) error {
		g.AllowCleanUp()
		collect(g, out, p.Stdout)
		collect(g, errOut, p.Stderr)
		if p.Stdin != nil {
			_, _ = p.Stdin.Write(input) // This fails if the child exits or ctx ends, and Await reports both.
			_ = p.Stdin.Close()
		}
		_, err := p.reaper.Await(ctx)
		onExit()
		return err
	})
}

func collect(g *await.Group, into *bytes.Buffer, from io.ReadCloser) {
	if from == nil {
		return
	}
	g.Go(opCommunicate, callsite.Address(collect), func(context.Context) error {
		defer from.Close()
		_, err := into.ReadFrom(from)
		return err
	})
}
