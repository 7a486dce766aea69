// Package filecap is the interface under package file. The system's disk has it, and a loop may supply another.
package filecap

import (
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/aio/aio/internal/sched"
)

// Supplier is supplied by a loop that has disks of its own.
type Supplier interface {
	// Disk returns the disk of the host that ctx names. Any goroutine may call it.
	Disk(ctx context.Context) Disk
}

// Disk is a file system. All methods but Perform are package os's functions of the same names, and block. A ctx ends
// only a wait for a named pipe or a device.
type Disk interface {
	// Perform makes the call c, by calling effect, and returns that error. If ctx ends before effect has begun, it may return
	// ctx's error instead. caller is the calling task's fiber, or nil on a plain goroutine. If the outcome of effect no longer
	// holds, as after a crash, it may call effect again.
	Perform(ctx context.Context, caller *sched.Fiber, c Call, effect sched.Body) error

	OpenFile(ctx context.Context, name string, flag int, perm fs.FileMode) (Handle, error)
	ReadFile(ctx context.Context, name string) ([]byte, error)
	CreateTemp(dir, pattern string) (Handle, error)
	MkdirTemp(dir, pattern string) (string, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Stat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	MkdirAll(name string, perm fs.FileMode) error
	Rename(oldName, newName string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// Handle is an open file. Its methods are those of os.File, and block.
type Handle interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
	Name() string
	ReadDir(n int) ([]fs.DirEntry, error)
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

// Call describes a call on a disk.
type Call struct {
	Op    string
	Name  string        // of the file
	Limit time.Duration // the most virtual time that it takes, apart from a delay
}
