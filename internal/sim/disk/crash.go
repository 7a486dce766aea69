package disk

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aio/aio/internal/sim/choice"
)

// Crash ends the current mount, and leaves on the disk what was synced and, of the rest, what the World does not choose to
// lose. id tells this crash's choices from those of the disk's other crashes.
func (d *device) Crash(id uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mount = &mount{disk: d}
	cr := crash{d, id}
	cr.settleFolders()
	for !d.undoable.Empty() {
		d.undoable.Remove(d.undoable.Front())
	}
	d.used, d.fileUndo = 0, 0
	cr.restore(d.root, "")
}

type crash struct {
	*device
	id uint64
}

// lose asks the nth question about a name.
func (cr crash) lose(name string, n int64, options int, what func(answer int) string) int {
	return cr.world.Choose(question{
		Point: choice.Point{Kind: loss, Stream: cr.stream(name) + cr.id, N: uint64(n)}, Options: options,
		Describe: func(answer int) string { return cr.host + " lost " + what(answer) },
	})
}

// settleFolders saves or loses each unsynced change to a folder.
func (cr crash) settleFolders() {
	asked := map[string]int64{}
	for !cr.changes.Empty() {
		c := cr.changes.Front().Value
		name := c.String()
		asked[name]++
		if c.applies(cr.root) && cr.lose(name, asked[name], 2, func(int) string { return "the unsynced " + name }) == 0 {
			cr.save(c)
		} else {
			cr.forget(c)
		}
	}
}

// restore makes the saved state of n, and of all that is under it, the current one.
func (cr crash) restore(n *node, path string) {
	n.opened, n.place[current] = 0, n.place[saved]
	if n.isFolder() {
		n.entries[current] = maps.Clone(n.entries[saved])
		for _, name := range n.names() {
			cr.restore(n.entries[current][name], path+"/"+name)
		}
	} else {
		cr.settleFile(&n.contents, path)
	}
	if n != cr.root {
		cr.used += n.sectors()
	}
}

func (cr crash) settleFile(c *contents, path string) {
	if len(c.lengths)+len(c.dirty)+len(c.skipped) == 0 {
		return
	}
	cr.settleLength(c, path)
	cr.settleSectors(c, path)
	*c = contents{saved: c.saved, current: image{c.saved.size, maps.Clone(c.saved.sectors)}}
}

// settleLength loses the last few changes of length. That is one choice, however many they are, so a report has one line.
func (cr crash) settleLength(c *contents, path string) {
	if len(c.lengths) == 0 {
		return
	}
	history := slices.Concat([]int64{c.saved.size}, c.lengths)
	lost := cr.lose(path, 0, len(history), func(lost int) string {
		changes := "unsynced change"
		if lost > 1 {
			changes = fmt.Sprint(lost, " unsynced changes")
		}
		from, to := history[len(c.lengths)-lost], c.current.size
		return fmt.Sprintf("the %s in the length of %s from %d to %d bytes", changes, path, from, to)
	})
	for _, size := range history[:len(history)-lost] {
		c.saved.resize(size)
	}
}

// settleSectors saves or loses each unsynced sector within the saved length. Its choices stay in place when a log is
// longer or shorter: the dirty sectors are numbered from the end of the file, and those that a Sync skipped from the start.
func (cr crash) settleSectors(c *contents, path string) {
	unsynced := map[int64]span{}
	maps.Copy(unsynced, c.dirty)
	maps.Copy(unsynced, c.skipped)
	indexes := slices.Sorted(maps.Keys(unsynced))
	for i, index := range indexes {
		bytes := unsynced[index]
		if bytes.start >= c.saved.size {
			return
		}
		describe := func(int) string {
			return fmt.Sprintf("the unsynced bytes %d to %d of %s", bytes.start, min(bytes.end, c.saved.size)-1, path)
		}
		n := int64(len(indexes) - i)
		if _, skipped := c.skipped[index]; skipped {
			n = -1 - index
		}
		if cr.lose(path, n, 2, describe) == 0 {
			kept := new(sector)
			copy(kept[:min(sectorSize, c.saved.size-index*sectorSize)], c.current.sectors[index][:])
			c.saved.put(index, kept)
		}
	}
}
