package file

import (
	"context"
	"io/fs"
	"os"
	"runtime"

	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
)

// disk is where a call goes: to package os, or to a disk that the loop supplies.
type disk struct {
	filecap.Disk
	loop *sched.Loop
}

type handle = filecap.Handle

func diskOf(ctx context.Context, l *sched.Loop) disk {
	if supplier, ok := sched.Supplied[filecap.Supplier](l); ok {
		return disk{supplier.Disk(ctx), l}
	}
	return disk{realSystem{}, l}
}

// realSystem is package os as a filecap.Disk.
type realSystem struct{}

func (realSystem) Perform(ctx context.Context, caller *sched.Fiber, c filecap.Call, fn func() error) error {
	if caller == nil {
		return fn()
	}
	return offload.Run(ctx, caller, c.Op, nil, sched.Proc(func(context.Context) error { return fn() }))
}

func (realSystem) OpenFile(name string, flag int, perm fs.FileMode) (handle, error) {
	f, err := os.OpenFile(name, flag, perm)
	return realFile{f}, err
}

func (realSystem) ReadFile(name string) ([]byte, error)         { return os.ReadFile(name) }
func (realSystem) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (realSystem) ReadDir(name string) ([]fs.DirEntry, error)   { return os.ReadDir(name) }
func (realSystem) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (realSystem) Rename(oldName, newName string) error         { return os.Rename(oldName, newName) }
func (realSystem) Remove(name string) error                     { return os.Remove(name) }
func (realSystem) RemoveAll(name string) error                  { return os.RemoveAll(name) }

type realFile struct{ *os.File }

// Sync does nothing for a folder on Windows, which cannot sync one.
func (f realFile) Sync() error {
	if runtime.GOOS == "windows" {
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return nil
		}
	}
	return f.File.Sync()
}
