package disk

import "maps"

type sector [sectorSize]byte

// image is a file's bytes. A sector that is missing is a hole, and the last sector is zero beyond size.
type image struct {
	size    int64
	sectors map[int64]*sector
}

// span is the bytes of a file from start up to end, within one sector.
type span struct{ start, end int64 }

// contents is a file's current and saved bytes, and the changes that lead from the one to the other. The two images share
// the sectors that they agree on, and a write copies a shared sector first.
type contents struct {
	current, saved image
	replaced       int64          // at least how many of the saved sectors the current image no longer shares
	lengths        []int64        // each length that the file has been given since the last Sync
	dirty          map[int64]span // by sector, what the next Sync saves
	skipped        map[int64]span // by sector, what a Sync failed to save, and no later one will
}

func (m *image) put(index int64, s *sector) {
	if m.sectors == nil {
		m.sectors = map[int64]*sector{}
	}
	m.sectors[index] = s
}

// readAt fills p as far as the file goes, and returns the count.
func (m *image) readAt(p []byte, offset int64) int {
	p = p[:max(min(int64(len(p)), m.size-offset), 0)]
	for rest := p; len(rest) > 0; {
		start := offset % sectorSize
		piece := rest[:min(int64(len(rest)), sectorSize-start)]
		if s := m.sectors[offset/sectorSize]; s != nil {
			copy(piece, s[start:])
		} else {
			clear(piece)
		}
		rest = rest[len(piece):]
		offset += int64(len(piece))
	}
	return len(p)
}

// resize changes the length. It writes to no sector, since the other image may share it.
func (m *image) resize(size int64) {
	if size < m.size {
		dropSectors(m.sectors, size, m.size)
		if last := m.sectors[size/sectorSize]; last != nil {
			cut := new(sector)
			copy(cut[:size%sectorSize], last[:])
			m.sectors[size/sectorSize] = cut
		}
	}
	m.size = size
}

// dropSectors deletes the sectors that a file loses when it is cut from oldSize to size. Either the range or the map can
// be huge, so it walks the smaller.
func dropSectors[V any](sectors map[int64]V, size, oldSize int64) {
	first, last := size/sectorSize, (oldSize-1)/sectorSize
	if size%sectorSize != 0 {
		first++
	}
	if last-first > int64(len(sectors)) {
		maps.DeleteFunc(sectors, func(index int64, _ V) bool { return index >= first })
		return
	}
	for index := first; index <= last; index++ {
		delete(sectors, index)
	}
}

// writeAt writes as much of p as fits if the file may take free more sectors, and returns the count.
func (c *contents) writeAt(p []byte, offset, free int64) (n int) {
	for n < len(p) {
		index := offset / sectorSize
		s := c.current.sectors[index]
		if s == nil {
			if free <= 0 {
				break
			}
			free--
			s = new(sector)
		} else if s == c.saved.sectors[index] {
			s = new(*s)
			c.replaced++
		}
		c.current.put(index, s)
		count := copy(s[offset%sectorSize:], p[n:])
		c.markDirty(index, span{offset, offset + int64(count)})
		n += count
		offset += int64(count)
	}
	if n > 0 && offset > c.current.size {
		c.truncate(offset)
	}
	return n
}

func (c *contents) markDirty(index int64, written span) {
	earlier, found := c.dirty[index]
	if !found {
		earlier, found = c.skipped[index]
		delete(c.skipped, index)
	}
	if found {
		written = span{min(written.start, earlier.start), max(written.end, earlier.end)}
	}
	if c.dirty == nil {
		c.dirty = map[int64]span{}
	}
	c.dirty[index] = written
}

func (c *contents) truncate(size int64) {
	old := c.current.size
	if size == old {
		return
	}
	if size < old {
		dropSectors(c.dirty, size, old)
		dropSectors(c.skipped, size, old)
	}
	before := len(c.current.sectors)
	c.current.resize(size)
	if size < old {
		c.replaced += int64(before-len(c.current.sectors)) + 1 // The sector that is cut in two is a copy.
	}
	c.lengths = append(c.lengths, size)
}

// sync saves the length and the dirty sectors. Its cost depends on those alone, not on the size of the file.
func (c *contents) sync() {
	for _, size := range c.lengths {
		c.saved.resize(size)
	}
	for index := range c.dirty {
		c.saved.put(index, c.current.sectors[index])
	}
	c.lengths, c.dirty, c.replaced = nil, nil, 0
}

// failSync does what Linux does after a failed write-back: the sectors stay in memory, but count as clean.
func (c *contents) failSync() {
	if c.skipped == nil {
		c.skipped = map[int64]span{}
	}
	maps.Copy(c.skipped, c.dirty)
	c.dirty = nil
}
