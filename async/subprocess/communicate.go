package subprocess

import (
	"bytes"
	"context"
	"io"
	"os/exec"

	"github.com/aio/aio/task"
)

// Communicate runs cmd with input as its standard input, and returns its output and the error of its Wait. It collects
// each stream that cmd leaves unset, to its end. A child that leaves its input unread has not failed.
//
// If ctx ends first, Communicate kills and reaps the child, and returns the output so far with ctx's error.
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
	p, err := Start(ctx, cmd, pipes...)
	if err != nil {
		return nil, nil, err
	}
	var out, errOut bytes.Buffer
	err = task.WithGroup(ctx, func(ctx context.Context, g *task.Group) error {
		collect(g, &out, p.Stdout)
		collect(g, &errOut, p.Stderr)
		if p.Stdin != nil {
			_, _ = p.Stdin.Write(input) // fails if the child exits or ctx ends, and both show below
			_ = p.Stdin.Close()
		}
		_, err := p.reaper.Await(ctx)
		return err
	})
	if err != nil {
		_ = p.Kill()
	}
	if waitErr := p.Wait(context.Background()); err == nil {
		err = waitErr
	}
	return out.Bytes(), errOut.Bytes(), err
}

func collect(g *task.Group, into *bytes.Buffer, from io.ReadCloser) {
	if from == nil {
		return
	}
	g.Spawn(func(context.Context) error {
		defer from.Close()
		_, err := into.ReadFrom(from)
		return err
	})
}
