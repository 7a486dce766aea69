package disk

import (
	"path/filepath"
	"strings"
	"syscall"
)

// Linux's NAME_MAX and PATH_MAX. The second counts the NUL that ends a path.
const (
	maxName = 255
	maxPath = 4096
)

// target is a name that has been followed as far as its last element, which need not exist.
type target struct {
	place      // the name may be "." or "..", and is empty for the root
	slash bool // the name ended in a slash, so it must be a folder's
}

// locate follows name as Linux does, one element at a time. The working folder is the root.
func (d *device) locate(name string) (target, error) {
	switch {
	case name == "":
		return target{}, syscall.ENOENT
	case strings.Contains(name, "\x00"):
		return target{}, syscall.EINVAL
	case len(name) >= maxPath:
		return target{}, syscall.ENAMETOOLONG
	}
	name = filepath.ToSlash(name)
	t := target{place: place{folder: d.root}, slash: strings.HasSuffix(name, "/")}
	for element := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		folder, err := t.find()
		if err != nil {
			return target{}, err
		}
		if !folder.isFolder() {
			return target{}, syscall.ENOTDIR
		}
		t.place = place{folder, element}
	}
	return t, nil
}

// special reports whether t names a folder by other means than an entry, so that it cannot be made, moved or removed.
func (t target) special() bool { return t.name == "" || t.name == "." || t.name == ".." }

// find returns the node at t, whatever t.slash says.
func (t target) find() (*node, error) {
	parent := t.folder.place[current].folder
	switch {
	case t.name == ".." && parent != nil:
		return parent, nil
	case t.special():
		return t.folder, nil
	case len(t.name) > maxName:
		return nil, syscall.ENAMETOOLONG
	case t.occupant(current) == nil:
		return nil, syscall.ENOENT
	}
	return t.occupant(current), nil
}

// lookup returns the node that has name.
func (d *device) lookup(name string) (*node, error) {
	t, err := d.locate(name)
	if err != nil {
		return nil, err
	}
	n, err := t.find()
	if err == nil && t.slash && !n.isFolder() {
		return nil, syscall.ENOTDIR
	}
	return n, err
}
