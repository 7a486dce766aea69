package file

import (
	"context"
	"io/fs"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/runner"
)

// File is an open file or folder. Its methods are os.File's, so it works with io.Copy, bufio and the encoders. Closing the
// loop closes it; being collected does not.
//
// Each method but Name and Close obeys the calling task's innermost scope: if that has ended, the method does nothing and
// returns its error. A call that has begun finishes. Calls that several tasks have under way happen in any order.
type File struct {
	disk   disk
	handle handle
	forget func() // takes it off the list of what the loop closes
}

func newFile(op string, d disk, h handle) (*File, error) {
	forget, open := runner.Of(d.loop).OnClose(func() { _ = h.Close() })
	if !open {
		_ = h.Close()
		return nil, errs.Closed(op)
	}
	return &File{disk: d, handle: h, forget: forget}, nil
}

// Name returns the name that f was opened under. It does not await.
func (f *File) Name() string { return f.handle.Name() }

// Read reads up to len(p) bytes, and returns io.EOF at the end of the file. Under an ended scope it reads nothing.
func (f *File) Read(p []byte) (int, error) {
	return onFile(f, "file.File.Read", callTime, func() (int, error) { return f.handle.Read(p) })
}

// ReadAt reads len(p) bytes at offset, or fewer with an error. Under an ended scope it reads nothing.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	return onFile(f, "file.File.ReadAt", callTime, func() (int, error) { return f.handle.ReadAt(p, offset) })
}

// Write writes p, or returns an error with the count that it did write. Under an ended scope that is zero.
func (f *File) Write(p []byte) (int, error) {
	return onFile(f, "file.File.Write", callTime, func() (int, error) { return f.handle.Write(p) })
}

// WriteAt is Write at offset, for a file that was not opened with os.O_APPEND. Under an ended scope it writes nothing.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	return onFile(f, "file.File.WriteAt", callTime, func() (int, error) { return f.handle.WriteAt(p, offset) })
}

// Seek sets where the next Read or Write starts, as io.Seeker says. Under an ended scope it does nothing.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	return onFile(f, "file.File.Seek", callTime, func() (int64, error) { return f.handle.Seek(offset, whence) })
}

// Truncate cuts the file to size, or extends it with zeros. Under an ended scope it does nothing.
func (f *File) Truncate(size int64) error {
	_, err := onFile(f, "file.File.Truncate", callTime, func() (none, error) { return none{}, f.handle.Truncate(size) })
	return err
}

// Sync makes a file's contents last through a crash, but not its name: for that, open its folder and sync it. On Windows,
// Sync on a folder does nothing and returns nil. Under an ended scope Sync does nothing and returns the scope's error.
//
// If the disk fails a Sync, calling it again is no cure. The bytes can still be read, but no later Sync saves them unless
// they are written again.
func (f *File) Sync() error {
	_, err := onFile(f, "file.File.Sync", syncTime, func() (none, error) {
		return none{}, f.handle.Sync()
	})
	return err
}

// Stat describes the file. Under an ended scope it returns that error.
func (f *File) Stat() (fs.FileInfo, error) {
	return onFile(f, "file.File.Stat", callTime, func() (fs.FileInfo, error) { return f.handle.Stat() })
}

// Close closes the file, without syncing it. It awaits, but no cancellation affects it. In a plain callback, which cannot
// await, it holds the loop for as long as the system takes.
func (f *File) Close() error {
	const op = "file.File.Close"
	if f == nil || f.handle == nil {
		return fs.ErrInvalid
	}
	defer f.forget()
	closed := false
	closeHandle := func() (none, error) {
		closed = true
		return none{}, f.handle.Close()
	}
	caller, err := f.disk.loop.Begin(op)
	if err == nil {
		_, err = perform(context.Background(), caller, f.disk, call(op, f.Name()), closeHandle)
	}
	if !closed { // This is a plain callback, or the loop began to close before the job started.
		_, err = closeHandle()
	}
	return err
}

// onFile is an awaiting call that has no ctx.
func onFile[T any](f *File, op string, limit time.Duration, fn func() (T, error)) (zero T, err error) {
	if f == nil || f.handle == nil {
		return zero, errs.Misuse(op, fs.ErrInvalid, "the File is nil or zero, so check the error of file.Open")
	}
	caller, err := f.disk.loop.Begin(op)
	if err != nil {
		return zero, err
	}
	return perform(caller.Context(), caller, f.disk, filecap.Call{Op: op, Name: f.Name(), Limit: limit}, fn)
}
