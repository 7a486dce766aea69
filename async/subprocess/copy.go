package subprocess

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/aio/aio/internal/sched"
)

// copyGrace is how long the copying may go on once the child has exited and its ctx has ended. It is also how long a reader
// or a writer then has to return, before it is left behind.
const copyGrace = 250 * time.Millisecond

// copier moves bytes between a child and those of the command's streams that are not files. Package os/exec would do that
// itself, but nothing can interrupt its goroutines, and its Wait waits for them.
type copier struct {
	cmd            *exec.Cmd
	stdin          io.Reader // These three are the command's own.
	stdout, stderr io.Writer

	ours, childEnds []*os.File
	copies          []func() error
	results         chan error

	// A call on one of aio's sockets or files obeys these. The first ends when the child has exited.
	reading, writing         context.Context
	stopReading, stopWriting context.CancelFunc
}

// startCopying calls start while cmd has a pipe in place of each stream that is not a file.
func startCopying(cmd *exec.Cmd, start func() error) (*copier, error) {
	c := &copier{cmd: cmd, stdin: cmd.Stdin, stdout: cmd.Stdout, stderr: cmd.Stderr}
	err := c.connect()
	if err == nil {
		err = start()
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, c.stdout, c.stderr
	closeAll(c.childEnds)
	if err != nil {
		closeAll(c.ours)
		return nil, err
	}
	c.writing, c.stopWriting = context.WithCancel(context.Background())
	c.reading, c.stopReading = context.WithCancel(c.writing)
	c.results = make(chan error, len(c.copies))
	for _, run := range c.copies {
		go func() { c.results <- run() }()
	}
	return c, nil
}

func (c *copier) connect() (err error) {
	if c.cmd.Stdin, err = c.input(c.stdin); err != nil {
		return err
	}
	if c.cmd.Stdout, err = c.output(c.stdout); err != nil {
		return err
	}
	if sameWriter(c.stdout, c.stderr) { // One pipe keeps the child's writes in order, and the writer to one goroutine.
		c.cmd.Stderr = c.cmd.Stdout
		return nil
	}
	c.cmd.Stderr, err = c.output(c.stderr)
	return err
}

// input returns what the child reads in place of from.
func (c *copier) input(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c.add(ours, theirs, func() error {
		err := copyUnder(c.reading, childInput{ours}, from)
		if errors.Is(err, errInputClosed) || c.reading.Err() != nil && errors.Is(err, context.Canceled) {
			return nil // A child that leaves its input unread has not failed.
		}
		return err
	})
	return theirs, nil
}

// output returns what the child writes in place of to.
func (c *copier) output(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c.add(ours, theirs, func() error { return copyUnder(c.writing, to, ours) })
	return theirs, nil
}

func (c *copier) add(ours, theirs *os.File, run func() error) {
	c.ours, c.childEnds = append(c.ours, ours), append(c.childEnds, theirs)
	c.copies = append(c.copies, func() error {
		defer ours.Close()
		return run()
	})
}

// finish blocks until the copying has ended, and returns its first error. The child has exited, and ctx is the one of Start.
func (c *copier) finish(ctx context.Context, hasGrace bool) error {
	defer c.stopWriting()
	c.stopReading()
	if len(c.copies) == 0 {
		return nil
	}
	var delayed <-chan time.Time
	if c.cmd.WaitDelay > 0 {
		delayed = time.After(c.cmd.WaitDelay)
	}
	var cancelled <-chan struct{}
	if !hasGrace {
		cancelled = ctx.Done()
	}
	var overdue <-chan time.Time
	var first error
	for left := len(c.copies); left > 0; {
		select {
		case err := <-c.results:
			left--
			if first == nil {
				first = err
			}
		case <-cancelled:
			cancelled, overdue = nil, time.After(copyGrace)
		case <-overdue:
			c.interrupt(left)
			return ctx.Err()
		case <-delayed:
			c.interrupt(left)
			return exec.ErrWaitDelay
		}
	}
	return first
}

// interrupt ends the copies that are left, and waits for them unless they are stuck in a call that nothing interrupts.
func (c *copier) interrupt(left int) {
	c.stopWriting()
	for _, end := range c.ours {
		go end.Close() // On Windows, this can wait for a read.
	}
	limit := time.After(copyGrace)
	for range left {
		select {
		case <-c.results: //nolint:errcheck // It only says that the copy was interrupted.
		case <-limit:
			return
		}
	}
}

// copyUnder is io.Copy with ctx as the goroutine's innermost scope.
func copyUnder(ctx context.Context, to io.Writer, from io.Reader) error {
	defer sched.SetGoroutine(sched.SetGoroutine(&sched.Goroutine{Scope: ctx}))
	_, err := io.Copy(to, from)
	return err
}

var errInputClosed = errors.New("the child has closed its standard input")

// childInput is the pipe to a child. Its error tells a failed write from a failed read.
type childInput struct{ pipe *os.File }

func (in childInput) Write(p []byte) (int, error) {
	n, err := in.pipe.Write(p)
	if err != nil {
		return n, errInputClosed
	}
	return n, nil
}

// sameWriter is a == b, but false for a type that cannot be compared.
func sameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }()
	return a == b
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
