package disk

// A crash can bring back what an unsynced change has removed or overwritten, so the disk keeps that in memory. To bound it,
// the disk saves its oldest changes unasked, as a real system's write-back does. That only takes away some of the outcomes
// that a much later crash could have.

// maxUndo is how many sectors are kept for undoing changes to folders, and again how many for undoing changes to files.
const maxUndo = 64 << 20 / sectorSize

// lengthsPerSector is how many entries of contents.lengths take the memory of a sector.
const lengthsPerSector = sectorSize / 8

// undoSize returns at least the number of sectors that c keeps only for a crash.
func (c *contents) undoSize() int64 {
	return min(c.replaced, int64(len(c.saved.sectors))) + int64(len(c.lengths)/lengthsPerSector)
}

// changeContents calls fn, which changes or syncs the contents of the file n, and keeps the disk's counts up to date.
func (d *device) changeContents(n *node, fn func(*contents)) {
	used, undo := n.sectors(), n.contents.undoSize()
	fn(&n.contents)
	d.used += n.sectors() - used
	d.fileUndo += n.contents.undoSize() - undo
	switch {
	case n.contents.undoSize() == 0:
		d.undoable.Remove(&n.inUndoable)
	case !n.inUndoable.Linked():
		n.inUndoable.Value = n
		d.undoable.PushBack(&n.inUndoable)
	}
}

// keepForUndo moves the memory of n, which calls can no longer reach, to the account of the change that dropped it.
func (d *device) keepForUndo(n *node) {
	d.fileUndo -= n.contents.undoSize()
	d.undoable.Remove(&n.inUndoable)
	if c := n.droppedBy; c != nil {
		size := n.sectors() + n.contents.undoSize()
		c.undoSize += size
		d.folderUndo += size
	}
}

// writeBack saves the oldest changes until the rest fit in maxUndo.
func (d *device) writeBack() {
	for d.folderUndo > maxUndo {
		d.save(d.changes.Front().Value)
	}
	for d.fileUndo > maxUndo {
		d.changeContents(d.undoable.Front().Value, (*contents).sync)
	}
}
