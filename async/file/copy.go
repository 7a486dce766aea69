package file

import (
	"context"
	"errors"
	"io"
)

// copyPiece is how much WriteTo has the system copy between two looks at the caller's scope.
const copyPiece = 8 << 20

// WriteTo writes the rest of f to w, and is what [io.Copy] calls. If w is a File too, the system copies the bytes where it
// can, as it does between two of package os's files. If the task's innermost scope ends first, WriteTo stops between two
// pieces, and returns that error with the count so far.
func (f *File) WriteTo(w io.Writer) (written int64, err error) {
	to, _ := w.(*File)
	source, target := f.onDisk(), to.onDisk()
	if source == nil || target == nil {
		return io.Copy(w, struct{ io.Reader }{f})
	}
	to.underWay.Add(1)
	defer to.underWay.Add(-1)
	for err == nil {
		var n int64
		n, err = onFile(f, "file.File.WriteTo", callTime, func(context.Context) (int64, error) {
			return io.CopyN(target.File, source.File, copyPiece)
		})
		written += n
	}
	if errors.Is(err, io.EOF) {
		return written, nil
	}
	return written, err
}

// onDisk returns f's handle if that is a real file which waits only for its disk, and otherwise nil. f may be nil.
func (f *File) onDisk() *diskFile {
	if f == nil {
		return nil
	}
	d, _ := f.handle.(*diskFile)
	return d
}

const (
	// maxOnLoop is the most that a task reads from the system's cache on the loop. It takes some microseconds to copy.
	maxOnLoop = 64 << 10
	// atPosition is the offset of a Read.
	atPosition = -1
)

// fillFromCache fills p without waiting, or reports false and has no effect.
func (f *File) fillFromCache(p []byte, offset int64) bool {
	d := f.onDisk()
	// The system locks a file's position for the whole of a call that uses it, so a Read must be the only call.
	alone := offset != atPosition || f.underWay.Load() == 1
	return d != nil && alone && len(p) > 0 && len(p) <= maxOnLoop && d.cache.fill(p, offset)
}
