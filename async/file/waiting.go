package file

import (
	"context"
	"errors"
	"os"
	"time"
)

// waitingFile is a file whose reads and writes can wait for somebody else without end, such as a named pipe or a terminal.
// Go's poller watches it, so a deadline can interrupt them.
type waitingFile struct {
	*os.File
	reading, writing direction
}

// direction makes the reads of a waitingFile, or its writes, one at a time, since they share a deadline.
type direction struct {
	turn        chan struct{}
	transfer    func([]byte) (int, error)
	setDeadline func(time.Time) error
}

func hasDeadlines(f *os.File) bool { return f.SetDeadline(time.Time{}) == nil }

func newWaitingFile(f *os.File) *waitingFile {
	return &waitingFile{
		File:    f,
		reading: direction{make(chan struct{}, 1), f.Read, f.SetReadDeadline},
		writing: direction{make(chan struct{}, 1), f.Write, f.SetWriteDeadline},
	}
}

// read is h.Read, except that ctx ends a wait for data.
func read(ctx context.Context, h handle, p []byte) (int, error) {
	if f, ok := h.(*waitingFile); ok {
		return f.reading.do(ctx, p)
	}
	return h.Read(p)
}

// write is h.Write, except that ctx ends a wait for room.
func write(ctx context.Context, h handle, p []byte) (int, error) {
	if f, ok := h.(*waitingFile); ok {
		return f.writing.do(ctx, p)
	}
	return h.Write(p)
}

func (d *direction) do(ctx context.Context, p []byte) (int, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = d.setDeadline(time.Unix(1, 0)) // This fails only on a closed file, whose calls have ended too.
		close(interrupted)
	})
	n, err := d.transfer(p)
	if stop() {
		return n, err
	}
	<-interrupted
	_ = d.setDeadline(time.Time{})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = ctx.Err()
	}
	return n, err
}
