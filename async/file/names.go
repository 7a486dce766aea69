package file

import (
	"cmp"
	"context"
	"io/fs"
	"os"

	"github.com/aio/aio/internal/offload/filecap"
)

// Open opens a file, or a folder, for reading. If ctx has ended it opens nothing; once begun, it finishes, unless it has to
// wait for a named pipe to get a writer.
func Open(ctx context.Context, name string) (*File, error) {
	return open(ctx, "file.Open", name, os.O_RDONLY, 0)
}

// Create opens a file for reading and writing. It empties one that exists, and makes one that does not. If ctx has ended
// it does nothing; once begun, it finishes.
func Create(ctx context.Context, name string) (*File, error) {
	return open(ctx, "file.Create", name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile opens a file with package os's flags, such as os.O_APPEND. If ctx has ended it does nothing; once begun, it
// finishes, unless it has to wait for the other end of a named pipe.
func OpenFile(ctx context.Context, name string, flag int, perm fs.FileMode) (*File, error) {
	return open(ctx, "file.OpenFile", name, flag, perm)
}

func open(ctx context.Context, op, name string, flag int, perm fs.FileMode) (*File, error) {
	return byName(ctx, call(op, name), func(ctx context.Context, d disk) (*File, error) {
		return d.open(ctx, op, name, flag, perm)
	})
}

// open opens a file, and blocks meanwhile.
func (d disk) open(ctx context.Context, op, name string, flag int, perm fs.FileMode) (*File, error) {
	h, err := d.OpenFile(ctx, name, flag, perm)
	if err != nil {
		return nil, err
	}
	return newFile(op, d, h)
}

// CreateTemp makes a new file in dir and opens it for reading and writing, as [os.CreateTemp] does. Its name is pattern, with
// a number in place of the last "*" or else at the end. If dir is empty, the file is in [os.TempDir]. The caller removes it.
// If ctx has ended CreateTemp does nothing; once begun, it finishes.
//
// On a simulated disk the names are the same each time that a run is replayed, and an empty dir stands for /tmp, which is
// made if it is missing.
func CreateTemp(ctx context.Context, dir, pattern string) (*File, error) {
	const op = "file.CreateTemp"
	return byName(ctx, call(op, pattern), func(_ context.Context, d disk) (*File, error) {
		h, err := d.CreateTemp(dir, pattern)
		if err != nil {
			return nil, err
		}
		f, err := newFile(op, d, h)
		if err != nil {
			_ = d.Remove(h.Name()) // The caller never learns the name.
		}
		return f, err
	})
}

// MkdirTemp makes a new folder in dir, as [os.MkdirTemp] does, and returns its name, which is chosen as by [CreateTemp]. The
// caller removes it. If ctx has ended MkdirTemp does nothing; once begun, it finishes.
func MkdirTemp(ctx context.Context, dir, pattern string) (string, error) {
	return byName(ctx, call("file.MkdirTemp", pattern), func(_ context.Context, d disk) (string, error) {
		return d.MkdirTemp(dir, pattern)
	})
}

// ReadFile returns the contents of a file. If ctx has ended it reads nothing; once begun, it finishes. Only the
// reading of a named pipe or a device ends with ctx, and ReadFile then returns what it has read with ctx's error.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	return byName(ctx, call("file.ReadFile", name), func(ctx context.Context, d disk) ([]byte, error) {
		return d.ReadFile(ctx, name)
	})
}

// WriteFile empties or makes a file, and writes data to it. It does not sync, and a crash or an error can leave any part of
// data there. If ctx has ended it does nothing; once begun, it finishes.
func WriteFile(ctx context.Context, name string, data []byte, perm fs.FileMode) error {
	// A simulation takes it in two steps, so that others can see the file empty, as they can in production.
	step := filecap.Call{Op: "file.WriteFile", Name: name, Limit: callTime / 2}
	_, err := byName(ctx, step, func(ctx context.Context, d disk) (none, error) {
		h, err := d.OpenFile(ctx, name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
		if err != nil {
			return none{}, err
		}
		return perform(context.Background(), d.loop.Caller(), d, step, func(context.Context) (none, error) {
			_, err := write(ctx, h, data)
			return none{}, cmp.Or(err, h.Close())
		})
	})
	return err
}

// Stat describes a file or a folder. If ctx has ended it returns that error; once begun, it finishes.
func Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	return byName(ctx, call("file.Stat", name), func(_ context.Context, d disk) (fs.FileInfo, error) { return d.Stat(name) })
}

// ReadDir returns a folder's entries, sorted by name. An entry's Info method may ask the system without suspending the
// task, so use Stat or [FS] for that. If ctx has ended ReadDir returns that error; once begun, it finishes.
func ReadDir(ctx context.Context, name string) ([]fs.DirEntry, error) {
	return byName(ctx, call("file.ReadDir", name), func(_ context.Context, d disk) ([]fs.DirEntry, error) { return d.ReadDir(name) })
}

// MkdirAll makes a folder, and those above it that are missing. Each lasts through a crash once the folder that holds it
// has been synced. If ctx has ended MkdirAll does nothing; once begun, it finishes.
func MkdirAll(ctx context.Context, name string, perm fs.FileMode) error {
	return change(ctx, "file.MkdirAll", name, func(d disk) error { return d.MkdirAll(name, perm) })
}

// Rename moves a file or a folder, and replaces a file that has the new name. The change lasts through a crash once the
// folder has been synced. If ctx has ended Rename does nothing; once begun, it finishes.
func Rename(ctx context.Context, oldName, newName string) error {
	return change(ctx, "file.Rename", oldName, func(d disk) error { return d.Rename(oldName, newName) })
}

// Remove removes a file or an empty folder. If ctx has ended it does nothing; once begun, it finishes.
func Remove(ctx context.Context, name string) error {
	return change(ctx, "file.Remove", name, func(d disk) error { return d.Remove(name) })
}

// RemoveAll removes name and all that is under it, and returns nil if there is no such name. If ctx has ended it does
// nothing; once begun, it finishes.
func RemoveAll(ctx context.Context, name string) error {
	return change(ctx, "file.RemoveAll", name, func(d disk) error { return d.RemoveAll(name) })
}

func change(ctx context.Context, op, name string, fn func(disk) error) error {
	_, err := byName(ctx, call(op, name), func(_ context.Context, d disk) (none, error) { return none{}, fn(d) })
	return err
}
