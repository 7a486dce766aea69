package file

import (
	"context"
	"io/fs"
	"runtime"
	"sync/atomic"
	"time"
	"weak"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
)

// File is an open file or folder. Its methods are os.File's, so it works with io.Copy, bufio and the encoders. Closing the
// loop closes it. Outside a simulation, so does the garbage collector once nothing refers to it.
//
// Each method but Name and Close obeys the calling task's innermost scope: if that has ended, the method does nothing and
// returns its error. A call that has begun finishes, except that the scope's end interrupts a Read or a Write that waits on a
// named pipe or a terminal. Calls that several tasks have under way happen in any order.
type File struct {
	disk   disk
	handle handle
	hook   *closeHook

	cleanup  runtime.Cleanup
	underWay atomic.Int32 // counts the calls
}

func newFile(op string, d disk, h handle) (*File, error) {
	hook := &closeHook{handle: h}
	var open bool
	hook.remove, open = runner.Of(d.loop).OnClose(hook.run)
	if !open {
		_ = h.Close()
		return nil, errs.Closed(op)
	}
	f := &File{disk: d, handle: h, hook: hook}
	if d.loop.UsesCollector() {
		// The pointer is weak because the loop may refer to f, and must not be kept for good by f's own cleanup.
		f.cleanup = runtime.AddCleanup(f, closeDropped, weak.Make(hook))
	}
	return f, nil
}

// closeHook is a file's place among the things that its loop closes. It does not refer to the File.
type closeHook struct {
	handle handle
	remove func()
}

func (c *closeHook) run() { _ = c.handle.Close() }

// closeDropped closes a file that nothing refers to, unless its loop has. It runs on the collector's goroutine.
func closeDropped(hook weak.Pointer[closeHook]) {
	if c := hook.Value(); c != nil {
		c.remove()
		c.run()
	}
}

// Name returns the name that f was opened under. It does not await.
func (f *File) Name() string { return f.handle.Name() }

// Read reads up to len(p) bytes, and returns io.EOF at the end of the file. Under an ended scope it reads nothing.
func (f *File) Read(p []byte) (int, error) { return f.read("file.File.Read", p, atPosition) }

// ReadAt reads len(p) bytes at offset, or fewer with an error. Under an ended scope it reads nothing.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	const op = "file.File.ReadAt"
	if offset < 0 { // The handle refuses it.
		return onFile(f, op, callTime, func(context.Context) (int, error) { return f.handle.ReadAt(p, offset) })
	}
	return f.read(op, p, offset)
}

// Write writes p, or returns an error with the count that it did write. Under an ended scope that is zero.
func (f *File) Write(p []byte) (int, error) {
	return onFile(f, "file.File.Write", callTime, func(ctx context.Context) (int, error) { return write(ctx, f.handle, p) })
}

// WriteAt is Write at offset, for a file that was not opened with os.O_APPEND. Under an ended scope it writes nothing.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	return onFile(f, "file.File.WriteAt", callTime, func(context.Context) (int, error) { return f.handle.WriteAt(p, offset) })
}

// Seek sets where the next Read or Write starts, as io.Seeker says. Under an ended scope it does nothing.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	return onFile(f, "file.File.Seek", callTime, func(context.Context) (int64, error) { return f.handle.Seek(offset, whence) })
}

// Truncate cuts the file to size, or extends it with zeros. Under an ended scope it does nothing.
func (f *File) Truncate(size int64) error {
	_, err := onFile(f, "file.File.Truncate", callTime, func(context.Context) (none, error) { return none{}, f.handle.Truncate(size) })
	return err
}

// Sync makes a file's contents last through a crash, but not its name: for that, open its folder and sync it. On Windows,
// Sync on a folder does nothing and returns nil. Under an ended scope Sync does nothing and returns the scope's error.
//
// If the disk fails a Sync, calling it again is no cure. The bytes can still be read, but no later Sync saves them unless
// they are written again. Every other File that is open on the same file reports the failure too, at its next Sync.
func (f *File) Sync() error {
	_, err := onFile(f, "file.File.Sync", syncTime, func(context.Context) (none, error) {
		return none{}, f.handle.Sync()
	})
	return err
}

// Stat describes the file. Under an ended scope it returns that error.
func (f *File) Stat() (fs.FileInfo, error) {
	return onFile(f, "file.File.Stat", callTime, func(context.Context) (fs.FileInfo, error) { return f.handle.Stat() })
}

// Close closes the file, without syncing it. It awaits, but no cancellation affects it. In a plain callback, which cannot
// await, it holds the loop for as long as the system takes.
func (f *File) Close() error {
	const op = "file.File.Close"
	if f == nil || f.handle == nil {
		return fs.ErrInvalid
	}
	defer f.hook.remove()
	defer f.cleanup.Stop()
	closed := false
	closeHandle := func(context.Context) (none, error) {
		closed = true
		return none{}, f.handle.Close()
	}
	caller, err := sched.Begin(f.disk.loop, op)
	if err == nil {
		_, err = perform(context.Background(), caller, f.disk, call(op, f.Name()), closeHandle)
	}
	if !closed { // This is a plain callback, or the loop began to close before the job started.
		_, err = closeHandle(context.Background())
	}
	return err
}

// onFile is an awaiting call on f.
func onFile[T any](f *File, op string, limit time.Duration, fn func(context.Context) (T, error)) (zero T, _ error) {
	caller, err := f.begin(op)
	if err != nil {
		return zero, err
	}
	defer f.end()
	return perform(caller.Context(), caller, f.disk, filecap.Call{Op: op, Name: f.Name(), Limit: limit}, fn)
}

// begin starts the awaiting call op, and returns the caller's fiber. Unless it fails, the caller calls end.
func (f *File) begin(op string) (*sched.Fiber, error) {
	if f == nil || f.handle == nil {
		return nil, errs.Misuse(op, fs.ErrInvalid, "the File is nil or zero, so check the error of file.Open")
	}
	caller, err := sched.Begin(f.disk.loop, op)
	if err == nil {
		f.underWay.Add(1)
	}
	return caller, err
}

// end also keeps the collector from closing f during the call.
func (f *File) end() { f.underWay.Add(-1) }

// read is Read, or ReadAt unless offset is atPosition. A task first tries the system's cache.
func (f *File) read(op string, p []byte, offset int64) (int, error) {
	caller, err := f.begin(op)
	if err != nil {
		return 0, err
	}
	defer f.end()
	ctx := caller.Context()
	if caller != nil && ctx.Err() == nil && f.fillFromCache(p, offset) {
		return len(p), nil
	}
	return perform(ctx, caller, f.disk, call(op, f.Name()), func(ctx context.Context) (int, error) {
		if offset == atPosition {
			return read(ctx, f.handle, p)
		}
		return f.handle.ReadAt(p, offset)
	})
}
