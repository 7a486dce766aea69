package file

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/hostdisk"
	"github.com/aio/aio/internal/sim/simdisk"
)

// disk is where a call goes: to package os, or to the disk of a simulated host.
type disk struct {
	system
	loop      *sched.Loop
	simulated *hostdisk.Mount // nil on a real loop
}

// system is the functions of package os that this package uses. They block.
type system interface {
	OpenFile(name string, flag int, perm fs.FileMode) (handle, error)
	ReadFile(name string) ([]byte, error)
	Stat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	MkdirAll(name string, perm fs.FileMode) error
	Rename(oldName, newName string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// handle is an *os.File or a *simdisk.File.
type handle interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
	Name() string
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

func diskOf(ctx context.Context, l *sched.Loop) disk {
	if !l.Simulated() {
		return disk{system: realSystem{}, loop: l}
	}
	mount := hostdisk.Of(ctx, l)
	return disk{system: simulatedSystem{mount.Mount}, loop: l, simulated: mount}
}

type realSystem struct{}

func (realSystem) OpenFile(name string, flag int, perm fs.FileMode) (handle, error) {
	return os.OpenFile(name, flag, perm)
}

func (realSystem) ReadFile(name string) ([]byte, error)         { return os.ReadFile(name) }
func (realSystem) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (realSystem) ReadDir(name string) ([]fs.DirEntry, error)   { return os.ReadDir(name) }
func (realSystem) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (realSystem) Rename(oldName, newName string) error         { return os.Rename(oldName, newName) }
func (realSystem) Remove(name string) error                     { return os.Remove(name) }
func (realSystem) RemoveAll(name string) error                  { return os.RemoveAll(name) }

type simulatedSystem struct{ *simdisk.Mount }

func (s simulatedSystem) OpenFile(name string, flag int, perm fs.FileMode) (handle, error) {
	return s.Mount.OpenFile(name, flag, perm)
}
