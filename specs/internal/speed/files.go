package speed

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/aio/aio/async/file"
)

const (
	smallFile = 3000
	largeFile = 32 << 20
	lineSize  = 200
)

// Files lists the work on files, which are in the system's cache. Each loop has a listener open.
var Files = []Pair{
	filePair("append", "Append 200 bytes with `file`", 3, 0, appendLine),
	filePair("readfile", "`file.ReadFile` of 3 KB", 1.5, smallFile, readWhole(smallFile)),
	filePair("readlarge", "`file.ReadFile` of 32 MiB", 0, largeFile, readWhole(largeFile)),
	filePair("scan", "Scan the lines of a 32 MiB file", 0, largeFile, scanFile),
	filePair("copy", "`io.Copy` of 32 MiB between files", 0, largeFile, copyFile),
}

// fileSystem is the calls of package os, or those of package file.
type fileSystem struct {
	open func(name string, flag int) (io.ReadWriteCloser, error)
	read func(name string) ([]byte, error)
}

// fileWork does n operations on the named file.
type fileWork func(fs fileSystem, name string, n int)

// filePair times work on a file that starts with size bytes of lines.
func filePair(name, description string, target float64, size int, work fileWork) Pair {
	onFile := func(t Timer, n int, fs fileSystem) {
		folder, err := os.MkdirTemp("", "speed")
		must(err)
		defer os.RemoveAll(folder)
		name := filepath.Join(folder, "file")
		must(os.WriteFile(name, bytes.Repeat(line(), size/lineSize+1)[:size], 0o600))
		t.StartTimer()
		defer t.StopTimer()
		work(fs, name, n)
	}
	inTask := func(t Timer, n int) {
		onLoop(func(ctx context.Context) {
			defer listen(ctx).Close()
			onFile(t, n, fileSystem{
				func(name string, flag int) (io.ReadWriteCloser, error) { return file.OpenFile(ctx, name, flag, 0o600) },
				func(name string) ([]byte, error) { return file.ReadFile(ctx, name) },
			})
		})
	}
	withOS := func(t Timer, n int) {
		onFile(t, n, fileSystem{
			func(name string, flag int) (io.ReadWriteCloser, error) { return os.OpenFile(name, flag, 0o600) }, os.ReadFile,
		})
	}
	return Pair{name, description, "`os`", target, inTask, withOS}
}

func line() []byte { return append(bytes.Repeat([]byte("x"), lineSize-1), '\n') }

func (fs fileSystem) mustOpen(name string, flag int) io.ReadWriteCloser {
	f, err := fs.open(name, flag)
	must(err)
	return f
}

func appendLine(fs fileSystem, name string, n int) {
	f, text := fs.mustOpen(name, os.O_WRONLY|os.O_APPEND), line()
	for range n {
		_, err := f.Write(text)
		must(err)
	}
	must(f.Close())
}

func readWhole(size int) fileWork {
	return func(fs fileSystem, name string, n int) {
		for range n {
			data, err := fs.read(name)
			must(err)
			expect(len(data), size)
		}
	}
}

func scanFile(fs fileSystem, name string, n int) {
	for range n {
		f, count := fs.mustOpen(name, os.O_RDONLY), 0
		for lines := bufio.NewScanner(f); lines.Scan(); {
			count++
		}
		expect(count, largeFile/lineSize+1)
		must(f.Close())
	}
}

func copyFile(fs fileSystem, name string, n int) {
	for range n {
		from, to := fs.mustOpen(name, os.O_RDONLY), fs.mustOpen(name+".copy", os.O_WRONLY|os.O_CREATE)
		copied, err := io.Copy(to, from)
		must(err)
		expect(copied, largeFile)
		must(from.Close())
		must(to.Close())
	}
}
