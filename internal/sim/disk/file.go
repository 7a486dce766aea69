package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// These have the texts of package os's, which it does not export.
var (
	errNegativeOffset = errors.New("negative offset")
	errWriteAtAppend  = errors.New("os: invalid use of WriteAt on file opened with O_APPEND")
)

// file is an open file or folder. Its methods are os.File's.
type file struct {
	mount  *mount
	node   *node
	name   string
	flag   int
	offset int64
	closed bool

	failedSyncs int      // how many of the node's it has reported, or came before it was opened
	unlisted    []string // the names that ReadDir has yet to return, if listing is set
	listing     bool
}

// attach opens f on n.
func (f *file) attach(n *node) {
	f.node, f.failedSyncs = n, n.failedSyncs
	n.opened++
}

func (f *file) access() int { return f.flag & (os.O_RDONLY | os.O_WRONLY | os.O_RDWR) }

func (f *file) readable() bool { return f.access() == os.O_RDONLY || f.access() == os.O_RDWR }

func (f *file) writable() bool { return f.access() == os.O_WRONLY || f.access() == os.O_RDWR }

// do calls fn under the disk's mutex if f is still open, and adds op and f's name to the error.
func (f *file) do(op string, fn func(*device) error) error {
	return pathError(op, f.name, f.mount.do(func(d *device) error {
		if f.closed {
			return fs.ErrClosed
		}
		return fn(d)
	}))
}

// Name returns the name that f was opened under.
func (f *file) Name() string { return f.name }

// Read is os.File.Read.
func (f *file) Read(p []byte) (n int, err error) {
	err = f.do("read", func(*device) (err error) {
		n, err = f.readAt(p, f.offset)
		f.offset += int64(n)
		return err
	})
	if err == nil && n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

// ReadAt is os.File.ReadAt.
func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, pathError("readat", f.name, errNegativeOffset)
	}
	if len(p) == 0 {
		return 0, nil
	}
	err = f.do("read", func(*device) (err error) {
		n, err = f.readAt(p, offset)
		return err
	})
	if err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, err
}

func (f *file) readAt(p []byte, offset int64) (int, error) {
	switch {
	case len(p) == 0:
		return 0, nil
	case !f.readable():
		return 0, syscall.EBADF
	case overflows(p, offset):
		return 0, syscall.EINVAL
	case f.node.isFolder():
		return 0, syscall.EISDIR
	}
	return f.node.contents.current.readAt(p, offset), nil
}

func overflows(p []byte, offset int64) bool { return int64(len(p)) > math.MaxInt64-offset }

func (f *file) readAll() (data []byte, err error) {
	err = f.do("read", func(d *device) error {
		contents := &f.node.contents.current
		if contents.size > d.capacity*sectorSize {
			return syscall.EFBIG
		}
		data = make([]byte, contents.size)
		if f.node.isFolder() {
			return syscall.EISDIR
		}
		contents.readAt(data, 0)
		return nil
	})
	return data, err
}

// Write is os.File.Write.
func (f *file) Write(p []byte) (n int, err error) {
	err = f.do("write", func(d *device) (err error) {
		offset := f.offset
		if f.flag&os.O_APPEND != 0 {
			offset = f.node.contents.current.size
		}
		n, err = f.writeAt(d, p, offset)
		if n > 0 {
			f.offset = offset + int64(n)
		}
		return err
	})
	return n, err
}

// WriteAt is os.File.WriteAt.
func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	switch {
	case f.flag&os.O_APPEND != 0:
		return 0, errWriteAtAppend
	case offset < 0:
		return 0, pathError("writeat", f.name, errNegativeOffset)
	case len(p) == 0:
		return 0, nil
	}
	err = f.do("write", func(d *device) (err error) {
		n, err = f.writeAt(d, p, offset)
		return err
	})
	return n, err
}

func (f *file) writeAt(d *device, p []byte, offset int64) (int, error) {
	switch {
	case !f.writable():
		return 0, syscall.EBADF
	case overflows(p, offset):
		return 0, syscall.EINVAL
	case len(p) == 0:
		return 0, nil
	}
	allowed, err := f.fault(d, "a write to", len(p))
	var n int
	d.changeContents(f.node, func(c *contents) { n = c.writeAt(p[:allowed], offset, d.capacity-d.used) })
	if n > 0 {
		f.node.modified = d.world.Now()
	}
	switch {
	case n < allowed:
		err = syscall.ENOSPC
	case err == nil && f.flag&os.O_SYNC != 0:
		err = f.sync(d)
	}
	return n, err
}

// Seek is os.File.Seek.
func (f *file) Seek(offset int64, whence int) (position int64, err error) {
	err = f.do("seek", func(*device) error {
		switch whence {
		case io.SeekStart:
		case io.SeekCurrent:
			offset += f.offset
		case io.SeekEnd:
			offset += f.node.contents.current.size
		default:
			return syscall.EINVAL
		}
		if offset < 0 { // which an overflow is too
			return syscall.EINVAL
		}
		f.offset, position, f.listing = offset, offset, false
		return nil
	})
	return position, err
}

// Truncate is os.File.Truncate.
func (f *file) Truncate(size int64) error {
	return f.do("truncate", func(d *device) error {
		if size < 0 || !f.writable() {
			return syscall.EINVAL
		}
		f.truncate(d, size)
		return nil
	})
}

func (f *file) truncate(d *device, size int64) {
	d.changeContents(f.node, func(c *contents) { c.truncate(size) })
	f.node.modified = d.world.Now()
}

// Sync saves a file's bytes and length, but not its name; or a folder's entries, but not what is in them.
func (f *file) Sync() error { return f.do("sync", f.sync) }

func (f *file) sync(d *device) error {
	_, err := f.fault(d, "a Sync of", 0)
	switch {
	case err != nil:
		f.node.contents.failSync()
		f.node.failedSyncs++
		f.node.syncFailure = err
	case f.node.isFolder():
		d.syncFolder(f.node)
	default:
		d.changeContents(f.node, (*contents).sync)
	}
	// As on Linux, each File that was open at a failure reports it once, since the bytes that were lost may be its own.
	if f.failedSyncs == f.node.failedSyncs {
		return nil
	}
	f.failedSyncs = f.node.failedSyncs
	return f.node.syncFailure
}

// ReadDir is os.File.ReadDir. As on a real disk, the entries are not sorted by name.
func (f *file) ReadDir(n int) ([]fs.DirEntry, error) {
	entries := []fs.DirEntry{}
	err := f.do("readdirent", func(d *device) error {
		if !f.node.isFolder() {
			return syscall.ENOTDIR
		}
		if !f.listing {
			f.listing, f.unlisted = true, f.node.names()
			slices.SortStableFunc(f.unlisted, func(a, b string) int { return cmp.Compare(d.stream(a+"/"), d.stream(b+"/")) })
		}
		for ; len(f.unlisted) > 0 && (n <= 0 || len(entries) < n); f.unlisted = f.unlisted[1:] {
			if found := f.node.entries[current][f.unlisted[0]]; found != nil {
				entries = append(entries, fs.FileInfoToDirEntry(found.info(f.unlisted[0])))
			}
		}
		return nil
	})
	if err == nil && n > 0 && len(entries) == 0 {
		return entries, io.EOF
	}
	return entries, err
}

// Stat is os.File.Stat.
func (f *file) Stat() (info fs.FileInfo, err error) {
	err = f.do("stat", func(*device) error {
		info = f.node.info(filepath.Base(f.name))
		return nil
	})
	return info, err
}

// Close is os.File.Close. It saves nothing.
func (f *file) Close() error {
	return f.do("close", func(d *device) error {
		f.closed = true
		f.node.opened--
		d.release(f.node)
		return nil
	})
}
