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

// Disk is a file system. All methods but Perform are package os's functions of the same names, and block.
type Disk interface {
	// Perform makes the call c, whose effect is fn, and returns fn's error. If ctx ends before fn has begun, it may return ctx's
	// error instead. caller is the calling task's fiber, or nil on a plain goroutine. After a call of fn whose outcome no longer
	// holds, as after a crash, it may call fn again.
	Perform(ctx context.Context, caller *sched.Fiber, c Call, fn func() error) error

	OpenFile(name string, flag int, perm fs.FileMode) (Handle, error)
	ReadFile(name string) ([]byte, error)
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
