package main

import (
	"context"
	"fmt"
	"io"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// console prints whole lines from a goroutine of its own. Writing to a full pipe or a paused terminal blocks, and on the
// loop that would stop every job's timeout.
type console struct {
	lines   *queue.Queue[line]
	printer *async.Task[struct{}]
}

type line struct {
	to   io.Writer
	text string
}

func newConsole(ctx context.Context) *console {
	c := &console{lines: queue.New[line](ctx, 64)}
	c.printer = async.Spawn(context.WithoutCancel(ctx), func(ctx context.Context) error {
		defer c.lines.Close()
		return async.DoInGoroutine(ctx, c.drain)
	})
	return c
}

func (c *console) drain(ctx context.Context) error {
	for l, err := range c.lines.All(ctx) {
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(l.to, l.text); err != nil {
			return err
		}
	}
	return nil
}

// print queues a line, even if ctx has ended: the last words of a job that timed out are the ones to read.
func (c *console) print(ctx context.Context, to io.Writer, text string) error {
	return c.lines.Put(context.WithoutCancel(ctx), line{to, text})
}

// close returns when every line is out, or one could not be written.
func (c *console) close(ctx context.Context) error {
	c.lines.Close()
	_, err := c.printer.Await(context.WithoutCancel(ctx))
	return err
}
