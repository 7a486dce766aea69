package file

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// pageCache reads what the system has in memory, by a call that refuses to wait for the disk. A task makes that call on the
// loop, which saves a small read the trip to a goroutine, and so most of its time.
type pageCache struct {
	file    *os.File
	refused atomic.Bool // The system cannot make such a read of this file.
}

func (c *pageCache) init(f *os.File, flag int) {
	c.file = f
	c.refused.Store(flag&unix.O_DIRECT != 0) // That read would wait for the disk all the same.
}

// fill fills all of p from offset, which may be atPosition, or else reports false and leaves the position where it was.
func (c *pageCache) fill(p []byte, offset int64) (filled bool) {
	if c.refused.Load() {
		return false
	}
	control(c.file, func(fd int) {
		n, err := unix.Preadv2(fd, [][]byte{p}, offset, unix.RWF_NOWAIT)
		switch {
		case err != nil:
			c.refused.Store(!errors.Is(err, unix.EAGAIN))
		case n == len(p):
			filled = true
		case n > 0 && offset == atPosition: // A short read means the end to many programs, and this one may not be there.
			_, _ = unix.Seek(fd, -int64(n), io.SeekCurrent)
		}
	})
	return filled
}
