package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aio/aio/internal/errs"
)

// FS returns the files under dir as an [fs.FS], as [os.DirFS] does, on the disk of ctx's loop and host. It serves
// [fs.WalkDir], [fs.Glob], templates and an HTTP file server, in a task or on any goroutine. Like os.DirFS, it follows a
// symbolic link that leads out of dir.
//
// The end of ctx does nothing to the result. Each of its calls, and of its files and entries, obeys the calling task's
// innermost scope, as the methods of a [File] do. If ctx names no loop or dir is empty, each call fails and says so.
func FS(ctx context.Context, dir string) fs.FS {
	const op = "file.FS"
	d, err := find(ctx, op)
	if err == nil && dir == "" {
		err = errors.New(op + `: the folder's name is empty; pass "." for the working folder`)
	}
	return &folder{disk: d, dir: dir, err: err}
}

// folder is the result of FS.
type folder struct {
	disk disk
	dir  string
	err  error // the mistake in the call of FS
}

var _ interface {
	fs.ReadFileFS
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
} = (*folder)(nil)

// Open implements fs.FS.
func (t *folder) Open(name string) (fs.File, error) {
	const op = "file.FS.Open"
	return inFolder(t, op, "open", name, func(ctx context.Context, path string) (fs.File, error) {
		f, err := t.disk.open(ctx, op, path, os.O_RDONLY, 0)
		if err != nil {
			return nil, err
		}
		return listable{f}, nil
	})
}

// ReadFile implements fs.ReadFileFS.
func (t *folder) ReadFile(name string) ([]byte, error) {
	return inFolder(t, "file.FS.ReadFile", "readfile", name, func(ctx context.Context, path string) ([]byte, error) {
		return t.disk.ReadFile(ctx, path)
	})
}

// ReadDir implements fs.ReadDirFS.
func (t *folder) ReadDir(name string) ([]fs.DirEntry, error) {
	return inFolder(t, "file.FS.ReadDir", "readdir", name, func(_ context.Context, path string) ([]fs.DirEntry, error) {
		return t.disk.awaiting(t.disk.ReadDir(path))
	})
}

// Stat implements fs.StatFS.
func (t *folder) Stat(name string) (fs.FileInfo, error) {
	return inFolder(t, "file.FS.Stat", "stat", name, func(_ context.Context, path string) (fs.FileInfo, error) {
		return t.disk.Stat(path)
	})
}

// Lstat implements fs.ReadLinkFS.
func (t *folder) Lstat(name string) (fs.FileInfo, error) {
	return inFolder(t, "file.FS.Lstat", "lstat", name, func(_ context.Context, path string) (fs.FileInfo, error) {
		return t.disk.Lstat(path)
	})
}

// ReadLink implements fs.ReadLinkFS.
func (t *folder) ReadLink(name string) (string, error) {
	return inFolder(t, "file.FS.ReadLink", "readlink", name, func(_ context.Context, path string) (string, error) {
		return t.disk.Readlink(path)
	})
}

// inFolder calls fn with the path that name stands for, as the awaiting call op. An error has name in place of that path.
func inFolder[T any](t *folder, op, verb, name string, fn func(context.Context, string) (T, error)) (zero T, _ error) {
	if t.err == nil && t.disk.loop.IsClosed() {
		return zero, &fs.PathError{Op: verb, Path: name, Err: errs.Closed(op)}
	}
	local, err := filepath.Localize(name)
	if t.err != nil || err != nil {
		return zero, &fs.PathError{Op: verb, Path: name, Err: cmp.Or(t.err, fs.ErrInvalid)}
	}
	path := t.dir + string(filepath.Separator) + local // filepath.Join would clean a ".." in dir away, and with it a link.
	if os.IsPathSeparator(t.dir[len(t.dir)-1]) {
		path = t.dir + local
	}
	result, err := inScope(t.disk, call(op, path), func(ctx context.Context) (T, error) { return fn(ctx, path) })
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = name
	} else if err != nil {
		err = &fs.PathError{Op: verb, Path: name, Err: err}
	}
	return result, err
}

// listable is a File as an fs.ReadDirFile.
type listable struct{ *File }

// ReadDir implements fs.ReadDirFile.
func (l listable) ReadDir(n int) ([]fs.DirEntry, error) {
	return onFile(l.File, "file.FS.ReadDir", callTime, func(context.Context) ([]fs.DirEntry, error) {
		return l.disk.awaiting(l.handle.ReadDir(n))
	})
}

// entry is an fs.DirEntry whose Info suspends the task, since package os asks the system only then.
type entry struct {
	fs.DirEntry
	disk *disk
}

// awaiting passes on the results of a listing, with each entry wrapped.
func (d *disk) awaiting(entries []fs.DirEntry, err error) ([]fs.DirEntry, error) {
	for i, e := range entries {
		entries[i] = entry{e, d}
	}
	return entries, err
}

// Info implements fs.DirEntry.
func (e entry) Info() (fs.FileInfo, error) {
	return inScope(*e.disk, call("file.FS.Info", e.Name()), func(context.Context) (fs.FileInfo, error) { return e.DirEntry.Info() })
}

func (e entry) String() string { return fs.FormatDirEntry(e) }
