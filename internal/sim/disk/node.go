package disk

import (
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/aio/aio/internal/container"
)

// A node is in two trees, which these index.
const (
	current = iota // what calls see
	saved          // what a crash is sure to keep
)

// node is a file or a folder. There are no links, so it has at most one place in each tree.
type node struct {
	mode     fs.FileMode
	modified time.Time
	place    [2]place
	opened   int // how many Files are open on it

	droppedBy *change // the unsynced change that has left it without a name, if any

	failedSyncs int   // how many Syncs the disk has failed
	syncFailure error // the cause of the last one

	contents   contents // a file's
	inUndoable container.Node[*node]

	entries [2]map[string]*node     // a folder's
	changes container.List[*change] // the unsynced changes to a folder's entries, oldest first
}

// place is a name in a folder. The zero value is nowhere, which is also where the root is.
type place struct {
	folder *node
	name   string
}

func (d *device) newNode(mode fs.FileMode) *node {
	n := &node{mode: mode &^ umask, modified: d.world.Now()}
	if n.isFolder() {
		n.entries = [2]map[string]*node{{}, {}}
	}
	return n
}

func (n *node) isFolder() bool { return n.mode.IsDir() }

// sectors returns the space that n takes.
func (n *node) sectors() int64 { return 1 + int64(len(n.contents.current.sectors)) }

// names returns a folder's current entries, sorted.
func (n *node) names() []string { return slices.Sorted(maps.Keys(n.entries[current])) }

// occupant returns what is at p in a tree, or nil.
func (p place) occupant(tree int) *node {
	if p.folder == nil {
		return nil
	}
	return p.folder.entries[tree][p.name]
}

// move puts n at another place in a tree. What was there is then nowhere.
func (n *node) move(tree int, to place) {
	from := n.place[tree]
	if from.folder != nil {
		delete(from.folder.entries[tree], from.name)
	}
	if replaced := to.occupant(tree); replaced != nil {
		replaced.place[tree] = place{}
	}
	if to.folder != nil {
		to.folder.entries[tree][to.name] = n
	}
	n.place[tree] = to
}

// within reports whether n is folder, or lies under it in a tree.
func (n *node) within(tree int, folder *node) bool {
	for n != nil && n != folder {
		n = n.place[tree].folder
	}
	return n != nil
}

// path returns the current absolute name of p, which is empty for nowhere.
func (p place) path() string {
	if p.folder == nil {
		return ""
	}
	return p.folder.place[current].path() + "/" + p.name
}

// release frees n's space if nothing can reach it any more.
func (d *device) release(n *node) {
	if n.opened == 0 && n.place[current].folder == nil && n != d.root {
		d.used -= n.sectors()
		d.keepForUndo(n)
	}
}

// info is an fs.FileInfo.
type info struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
}

func (n *node) info(name string) fs.FileInfo {
	return info{name: name, size: n.contents.current.size, mode: n.mode, modified: n.modified}
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }
