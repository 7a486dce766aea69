package disk

import (
	"fmt"

	"github.com/aio/aio/internal/container"
)

// change is a creation, a removal or a rename that has not been synced. Each moves one node, from or to nowhere for the
// first two, which is why none can be half done.
type change struct {
	node             *node
	from, to         place
	replaced         *node  // what was at to
	fromPath, toPath string // as they were then
	undoSize         int64  // the sectors of memory that it keeps for a crash

	inDisk, inFrom, inTo container.Node[*change]
}

// move puts n at another place in the current tree, and records the change.
func (d *device) move(n *node, to place) {
	from := n.place[current]
	c := &change{node: n, from: from, to: to, replaced: to.occupant(current), fromPath: from.path(), toPath: to.path(), undoSize: 1}
	d.folderUndo += c.undoSize
	c.inDisk.Value, c.inFrom.Value, c.inTo.Value = c, c, c
	d.changes.PushBack(&c.inDisk)
	if from.folder != nil {
		from.folder.changes.PushBack(&c.inFrom)
		from.folder.modified = d.world.Now()
	}
	if to.folder != nil && to.folder != from.folder {
		to.folder.changes.PushBack(&c.inTo)
		to.folder.modified = d.world.Now()
	}
	n.move(current, to)
	if dropped := c.dropped(); dropped != nil {
		dropped.droppedBy = c
		d.release(dropped)
	}
}

// dropped returns the node that c leaves without a name, or nil.
func (c *change) dropped() *node {
	if c.to.folder == nil {
		return c.node
	}
	return c.replaced
}

// forget takes c off every list of unsynced changes.
func (d *device) forget(c *change) {
	d.changes.Remove(&c.inDisk)
	d.folderUndo -= c.undoSize
	if dropped := c.dropped(); dropped != nil {
		dropped.droppedBy = nil
	}
	if c.inFrom.Linked() {
		c.from.folder.changes.Remove(&c.inFrom)
	}
	if c.inTo.Linked() {
		c.to.folder.changes.Remove(&c.inTo)
	}
}

func (d *device) save(c *change) {
	c.node.move(saved, c.to)
	d.forget(c)
}

// syncFolder saves the changes to a folder's entries.
func (d *device) syncFolder(folder *node) {
	for !folder.changes.Empty() {
		c := folder.changes.Front().Value
		if c.betweenFolders() {
			// It may rest on changes to any other folder. As a journal would, it takes all the earlier ones with it.
			for d.changes.Front().Value != c {
				d.save(d.changes.Front().Value)
			}
		} else if c.removesFolder() {
			d.syncFolder(c.node)
		}
		d.save(c)
	}
}

func (c *change) betweenFolders() bool {
	return c.from.folder != nil && c.to.folder != nil && c.from.folder != c.to.folder
}

func (c *change) removesFolder() bool { return c.to.folder == nil && c.node.isFolder() }

// applies reports whether the saved tree has all that c rests on. If not, c is lost with the earlier change that it needs:
// keeping it would drop a node that nobody removed, or tie folders in a ring.
func (c *change) applies(root *node) bool {
	switch {
	case c.node.place[saved] != c.from || c.to.occupant(saved) != c.replaced:
		return false
	case c.removesFolder():
		return len(c.node.entries[saved]) == 0
	case c.betweenFolders():
		return c.to.folder.within(saved, root) && !c.to.folder.within(saved, c.node)
	}
	return true
}

func (c *change) String() string {
	switch {
	case c.from.folder == nil:
		return "creation of " + c.toPath
	case c.to.folder == nil:
		return "removal of " + c.fromPath
	}
	return fmt.Sprintf("rename of %s to %s", c.fromPath, c.toPath)
}
