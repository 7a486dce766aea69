package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// OpenFile is os.OpenFile.
func (m *mount) OpenFile(name string, flag int, perm fs.FileMode) (*file, error) {
	f := &file{mount: m, name: name, flag: flag}
	err := m.do(func(d *device) (err error) {
		f.node, err = d.findOrCreate(name, flag, perm)
		switch {
		case err != nil:
			return err
		case f.node.isFolder() && (f.access() != os.O_RDONLY || flag&(os.O_CREATE|os.O_TRUNC) != 0):
			return syscall.EISDIR
		case flag&os.O_TRUNC != 0:
			f.truncate(d, 0)
		}
		f.attach(f.node)
		return nil
	})
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return f, nil
}

func (d *device) findOrCreate(name string, flag int, perm fs.FileMode) (*node, error) {
	if flag&os.O_CREATE == 0 {
		return d.lookup(name)
	}
	t, err := d.locate(name)
	if err != nil {
		return nil, err
	}
	if t.slash && !t.special() {
		return nil, syscall.EISDIR
	}
	n, err := d.create(t, perm.Perm())
	if errors.Is(err, syscall.EEXIST) && flag&os.O_EXCL == 0 {
		return t.find()
	}
	return n, err
}

func (d *device) create(t target, mode fs.FileMode) (*node, error) {
	_, err := t.find()
	switch {
	case err == nil:
		return nil, syscall.EEXIST
	case !errors.Is(err, syscall.ENOENT):
		return nil, err
	case d.used >= d.capacity:
		return nil, syscall.ENOSPC
	}
	n := d.newNode(mode)
	d.used += n.sectors()
	d.move(n, t.place)
	return n, nil
}

// ReadFile is os.ReadFile, except that it refuses with EFBIG a file that its holes make larger than the disk.
func (m *mount) ReadFile(name string) ([]byte, error) {
	f, err := m.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.readAll()
}

// Stat is os.Stat.
func (m *mount) Stat(name string) (info fs.FileInfo, err error) {
	err = m.do(func(d *device) error {
		n, err := d.lookup(name)
		if err == nil {
			info = n.info(filepath.Base(name))
		}
		return err
	})
	return info, pathError("stat", name, err)
}

// Lstat is os.Lstat. It is Stat, since there are no links.
func (m *mount) Lstat(name string) (fs.FileInfo, error) {
	info, err := m.Stat(name)
	return info, pathError("lstat", name, errors.Unwrap(err))
}

// Readlink is os.Readlink. It always fails, since there are no links.
func (m *mount) Readlink(name string) (string, error) {
	_, err := m.Stat(name)
	return "", pathError("readlink", name, cmp.Or(errors.Unwrap(err), error(syscall.EINVAL)))
}

// ReadDir is os.ReadDir, except that an entry's Info is from the time of this call.
func (m *mount) ReadDir(name string) (entries []fs.DirEntry, err error) {
	err = m.do(func(d *device) error {
		folder, err := d.lookup(name)
		if err != nil {
			return err
		}
		if !folder.isFolder() {
			return syscall.ENOTDIR
		}
		entries = make([]fs.DirEntry, 0, len(folder.entries[current]))
		for _, name := range folder.names() {
			entries = append(entries, fs.FileInfoToDirEntry(folder.entries[current][name].info(name)))
		}
		return nil
	})
	return entries, pathError("open", name, err)
}

// MkdirAll is os.MkdirAll.
func (m *mount) MkdirAll(name string, perm fs.FileMode) error {
	failed := name
	err := m.do(func(d *device) (err error) {
		failed, err = d.mkdirAll(name, perm)
		return err
	})
	return pathError("mkdir", failed, err)
}

// mkdirAll returns, with an error, the part of name that it failed at.
func (d *device) mkdirAll(name string, perm fs.FileMode) (failed string, err error) {
	n, err := d.lookup(name)
	if err == nil {
		if !n.isFolder() {
			return name, syscall.ENOTDIR
		}
		return "", nil
	}
	parentEnd := strings.LastIndex(strings.TrimRight(filepath.ToSlash(name), "/"), "/")
	if parentEnd > 0 {
		failed, err = d.mkdirAll(name[:parentEnd], perm)
		if err != nil {
			return failed, err
		}
	}
	t, err := d.locate(name)
	if err == nil && !t.special() {
		_, err = d.create(t, fs.ModeDir|perm.Perm())
	}
	if errors.Is(err, syscall.EEXIST) && t.occupant(current).isFolder() { // as for "new/../old"
		return "", nil
	}
	return name, err
}

// Rename is os.Rename.
func (m *mount) Rename(oldName, newName string) error {
	err := m.do(func(d *device) error {
		if err := d.refuseFolder(oldName, newName); err != nil {
			return err
		}
		return d.rename(oldName, newName)
	})
	if err != nil {
		return &os.LinkError{Op: "rename", Old: oldName, New: newName, Err: err}
	}
	return nil
}

// refuseFolder is the check that package os adds to the system call: nothing replaces a folder, even an empty one.
func (d *device) refuseFolder(oldName, newName string) error {
	replaced, _ := d.lookup(newName)
	if replaced == nil || !replaced.isFolder() {
		return nil
	}
	n, err := d.lookup(oldName)
	if err == nil && (n != replaced || oldName == newName) {
		return syscall.EEXIST
	}
	return err
}

// rename makes its checks in Linux's order, which decides the error when there are several faults.
func (d *device) rename(oldName, newName string) error {
	if strings.Contains(newName, "\x00") {
		return syscall.EINVAL
	}
	from, err := d.locate(oldName)
	if err != nil {
		return err
	}
	to, err := d.locate(newName)
	if err != nil {
		return err
	}
	if from.special() || to.special() {
		return syscall.EBUSY
	}
	n, err := from.find()
	if err != nil {
		return err
	}
	replaced, err := to.find()
	switch {
	case errors.Is(err, syscall.ENAMETOOLONG):
		return err
	case !n.isFolder() && (from.slash || to.slash):
		return syscall.ENOTDIR
	case to.folder.within(current, n):
		return syscall.EINVAL
	case replaced == n:
		return nil
	case replaced != nil && n.isFolder():
		return syscall.ENOTDIR
	}
	d.move(n, to.place)
	return nil
}

// Remove is os.Remove.
func (m *mount) Remove(name string) error {
	return pathError("remove", name, m.do(func(d *device) error {
		n, err := d.lookup(name)
		if err != nil {
			return err
		}
		t, _ := d.locate(name)
		switch {
		case t.name == "":
			return syscall.EBUSY
		case t.name == ".":
			return syscall.EINVAL
		case t.name == ".." || len(n.entries[current]) > 0:
			return syscall.ENOTEMPTY
		}
		d.move(n, place{})
		return nil
	}))
}

// RemoveAll is os.RemoveAll. Its error always has that operation and name, where package os gives those of the system
// call that failed. It refuses the root, and a name that ends in ".." or has a NUL, before it does anything.
func (m *mount) RemoveAll(name string) error {
	return pathError("RemoveAll", name, m.do(func(d *device) error {
		if name == "." || strings.HasSuffix(filepath.ToSlash(name), "/.") {
			return syscall.EINVAL
		}
		t, err := d.locate(name)
		var n *node
		if err == nil {
			n, err = t.find()
		}
		switch {
		case errors.Is(err, syscall.ENOENT):
			return nil
		case err != nil:
			return err
		case t.special():
			return syscall.EINVAL
		}
		d.removeAll(n)
		return nil
	}))
}

func (d *device) removeAll(n *node) {
	for _, name := range n.names() {
		d.removeAll(n.entries[current][name])
	}
	d.move(n, place{})
}
