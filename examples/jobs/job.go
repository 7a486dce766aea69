package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/subprocess"
	"github.com/aio/aio/timeout"
)

const maxLine = 64 << 10

type job struct {
	prefix, command string
	out             *console
}

// run puts the limit on the shell alone: the time that its last lines take to be printed is not the job's.
func (j job) run(ctx context.Context, limit time.Duration) error {
	p, err := subprocess.Start(ctx, shell(j.command), subprocess.PipeStdout, subprocess.PipeStderr)
	if err != nil {
		return err
	}
	var exit error // kept from the group, which would cancel the relays before they have the last lines
	err = async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		running, over := context.WithCancel(ctx)
		defer over()
		g.Spawn(func(ctx context.Context) error { return j.relay(ctx, newOutput(ctx, running, p.Stdout), os.Stdout) })
		g.Spawn(func(ctx context.Context) error { return j.relay(ctx, newOutput(ctx, running, p.Stderr), os.Stderr) })
		exit = timeout.Do(ctx, limit, p.Wait)
		killAll(p)
		return nil
	})
	if err != nil {
		return err
	} else if errors.Is(exit, context.DeadlineExceeded) {
		return fmt.Errorf("timed out after %v", limit)
	}
	return exit
}

func (j job) relay(ctx context.Context, from io.ReadCloser, to io.Writer) error {
	defer from.Close()
	for lines := bufio.NewReaderSize(from, maxLine); ; {
		line, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := j.out.print(ctx, to, j.prefix+string(line)); err != nil {
			return err
		}
	}
}
