package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/aio/aio/async"
)

// Once a job is over, each of its pipes gets this much waiting and reading. A pipe holds 64 KiB on Linux, and a job can
// raise that to 1 MiB.
const lastWait, lastBytes = 250 * time.Millisecond, 1 << 20

// output is one of a job's pipes. It ends soon after the job, even if a process that escaped killAll keeps the pipe open
// or goes on writing. Only time spent in Read counts, so a slow console loses nothing that the job has written.
type output struct {
	io.ReadCloser
	ctx       context.Context
	running   context.Context // ends when the job is over
	waitLeft  time.Duration
	bytesLeft int
}

func newOutput(ctx, running context.Context, pipe io.ReadCloser) *output {
	return &output{ReadCloser: pipe, ctx: ctx, running: running, waitLeft: lastWait, bytesLeft: lastBytes}
}

func (o *output) Read(p []byte) (n int, err error) {
	err = async.Scope(o.running, func(context.Context) error {
		n, err = o.ReadCloser.Read(p)
		return err
	})
	if errors.Is(err, context.Canceled) {
		return o.readRest(p)
	}
	return n, err
}

func (o *output) readRest(p []byte) (int, error) {
	if o.bytesLeft <= 0 {
		return 0, io.EOF
	}
	began := async.Now(o.ctx)
	n, err := async.Timeout(o.ctx, o.waitLeft, func(context.Context) (int, error) { return o.ReadCloser.Read(p) })
	o.waitLeft -= async.Now(o.ctx).Sub(began)
	o.bytesLeft -= n
	if errors.Is(err, context.DeadlineExceeded) {
		return n, io.EOF
	}
	return n, err
}
