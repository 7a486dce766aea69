package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Nothing can interrupt an open(2) that waits for the other end of a named pipe, and nothing signals that the other end has
// been opened. So a file is opened with O_NONBLOCK, and the wait is made of tries at growing intervals.
const (
	firstRetry = 100 * time.Microsecond
	lastRetry  = 20 * time.Millisecond
)

// openReal is os.OpenFile, except that ctx ends a wait for the other end of a named pipe.
func openReal(ctx context.Context, name string, flag int, perm fs.FileMode) (f *os.File, err error) {
	if flag&unix.O_NONBLOCK != 0 {
		return os.OpenFile(name, flag, perm)
	}
	for pause := firstRetry; ; {
		f, err = os.OpenFile(name, flag|unix.O_NONBLOCK, perm)
		if err == nil || !wouldWait(name, err) {
			break
		}
		if err := backOff(ctx, &pause); err != nil {
			return nil, err
		}
	}
	switch {
	case err != nil:
		return nil, err
	case !hasDeadlines(f):
		// This takes O_NONBLOCK away again. It fails only under O_PATH, when the file can be neither read nor written.
		control(f, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flag) })
	case flag&unix.O_ACCMODE == os.O_RDONLY && isPipe(f.Stat()):
		if err := awaitWriter(ctx, f); err != nil {
			_ = f.Close()
			return nil, err
		}
	}
	return f, nil
}

// wouldWait reports whether an open has failed only because another process has a lease on the file, or a pipe has no reader.
func wouldWait(name string, err error) bool {
	return errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.ENXIO) && isPipe(os.Stat(name))
}

func isPipe(info fs.FileInfo, err error) bool { return err == nil && info.Mode()&fs.ModeNamedPipe != 0 }

// awaitWriter waits until a named pipe has, or has had, a writer. Before that, a read would report the end.
func awaitWriter(ctx context.Context, pipe *os.File) error {
	var scratch [2]int
	if err := unix.Pipe2(scratch[:], unix.O_CLOEXEC); err != nil {
		return &fs.PathError{Op: "open", Path: pipe.Name(), Err: err}
	}
	defer unix.Close(scratch[0])
	defer unix.Close(scratch[1])
	for pause := firstRetry; !hasHadWriter(pipe, scratch[1]); {
		if err := backOff(ctx, &pause); err != nil {
			return err
		}
	}
	return nil
}

// hasHadWriter consumes nothing from pipe. scratch is the writing end of another.
func hasHadWriter(pipe *os.File, scratch int) (found bool) {
	control(pipe, func(fd int) {
		// tee(2) returns 0 only if the pipe is empty and has no writer. A writer that has come and gone shows as a hang-up.
		n, err := unix.Tee(fd, scratch, 1, unix.SPLICE_F_NONBLOCK)
		polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, _ = unix.Poll(polled, 0)
		found = n > 0 || err != nil && !errors.Is(err, unix.EINTR) || polled[0].Revents != 0
	})
	return found
}

// backOff waits for pause and makes that longer, or returns ctx's error.
func backOff(ctx context.Context, pause *time.Duration) error {
	select {
	case <-time.After(*pause):
		*pause = min(2**pause, lastRetry)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// control calls fn with f's descriptor, unless f is closed.
func control(f *os.File, fn func(fd int)) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { fn(int(fd)) })
	}
}
