package file

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"

	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
)

// realSystem is package os as a filecap.Disk.
type realSystem struct{}

func (realSystem) Perform(ctx context.Context, caller *sched.Fiber, c filecap.Call, effect sched.Body) error {
	if caller != nil {
		call := offload.Call{Op: c.Op}
		_, err := call.Run(ctx, caller.Loop(), caller, effect)
		return err
	}
	if job := sched.UnscopedJob(); job != nil && ctx == context.Background() { // The call has no ctx of its own.
		ctx = job.Context()
	}
	return effect.Call(ctx)
}

func (realSystem) OpenFile(ctx context.Context, name string, flag int, perm fs.FileMode) (handle, error) {
	f, err := openReal(ctx, name, flag, perm)
	if err != nil {
		return nil, err
	}
	return realHandle(f, flag), nil
}

func realHandle(f *os.File, flag int) handle {
	if hasDeadlines(f) {
		return newWaitingFile(f)
	}
	return newDiskFile(f, flag)
}

// ReadFile is os.ReadFile, except that ctx ends the reading of anything but a regular file, which may have no end.
func (realSystem) ReadFile(ctx context.Context, name string) ([]byte, error) {
	f, err := openReal(ctx, name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	source, size := io.Reader(f), 0
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && !hasDeadlines(f) {
		size = int(min(info.Size(), math.MaxInt/2))
	} else {
		source = readerUnder{ctx, realHandle(f, os.O_RDONLY)}
	}
	// Buffer.Grow would round the size up, and clear memory that make gets from the system as zeros.
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = data.ReadFrom(source)
	return data.Bytes(), err
}

// readerUnder reads a file until a ctx ends.
type readerUnder struct {
	ctx  context.Context
	file handle
}

func (r readerUnder) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return read(r.ctx, r.file, p)
}

func (realSystem) CreateTemp(dir, pattern string) (handle, error) {
	f, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, err
	}
	return realHandle(f, os.O_RDWR), nil
}

func (realSystem) MkdirTemp(dir, pattern string) (string, error) { return os.MkdirTemp(dir, pattern) }
func (realSystem) Stat(name string) (fs.FileInfo, error)         { return os.Stat(name) }
func (realSystem) Lstat(name string) (fs.FileInfo, error)        { return os.Lstat(name) }
func (realSystem) Readlink(name string) (string, error)          { return os.Readlink(name) }
func (realSystem) ReadDir(name string) ([]fs.DirEntry, error)    { return os.ReadDir(name) }
func (realSystem) MkdirAll(name string, perm fs.FileMode) error  { return os.MkdirAll(name, perm) }
func (realSystem) Rename(oldName, newName string) error          { return os.Rename(oldName, newName) }
func (realSystem) Remove(name string) error                      { return os.Remove(name) }
func (realSystem) RemoveAll(name string) error                   { return os.RemoveAll(name) }

// diskFile is a real file that waits for nothing but its disk.
type diskFile struct {
	*os.File
	cache pageCache
}

func newDiskFile(f *os.File, flag int) *diskFile {
	d := &diskFile{File: f}
	d.cache.init(f, flag)
	return d
}

// Sync does nothing for a folder on Windows, which cannot sync one.
func (f *diskFile) Sync() error {
	if runtime.GOOS == "windows" {
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return nil
		}
	}
	return f.File.Sync()
}
