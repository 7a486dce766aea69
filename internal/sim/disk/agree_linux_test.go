package disk

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
)

var seeds = flag.Uint64("seeds", 80, "how many random programs to run on both disks")

// handle is what os.File and file have in common.
type handle interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
	Name() string
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(int64) error
}

// system is one of the two disks, with the files that a program has opened on it.
type system struct {
	openFile          func(string, int, fs.FileMode) (handle, error)
	readFile          func(string) ([]byte, error)
	stat              func(string) (fs.FileInfo, error)
	readDir           func(string) ([]fs.DirEntry, error)
	mkdirAll          func(string, fs.FileMode) error
	rename            func(string, string) error
	remove, removeAll func(string) error
	files             []handle
}

func realSystem() *system {
	return &system{
		openFile: func(name string, flag int, perm fs.FileMode) (handle, error) { return os.OpenFile(name, flag, perm) },
		readFile: os.ReadFile, stat: os.Stat, readDir: os.ReadDir, mkdirAll: os.MkdirAll,
		rename: os.Rename, remove: os.Remove, removeAll: os.RemoveAll,
	}
}

func simulatedSystem(m *mount) *system {
	return &system{
		openFile: func(name string, flag int, perm fs.FileMode) (handle, error) { return m.OpenFile(name, flag, perm) },
		readFile: m.ReadFile,
		stat:     m.Stat, readDir: m.ReadDir, mkdirAll: m.MkdirAll,
		rename: m.Rename, remove: m.Remove, removeAll: m.RemoveAll,
	}
}

// program makes random calls. Two with the same seed make the same calls for as long as they get the same results.
type program struct {
	*system
	*rand.Rand
	root string
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// name returns a name under the root. There are few, so that calls meet, and none leads out of the root.
func (p program) name() string {
	name := p.root
	for range pick(p.Rand, 1, 1, 1, 1, 2, 2, 3) {
		name += "/" + pick(p.Rand, "a", "b", "c")
	}
	if p.IntN(8) == 0 {
		name += pick(p.Rand, "/", "//a", "/.", "/./b", "/../c", "/../a/", "/x/..", "\x00", "/"+strings.Repeat("n", 256))
	}
	return name
}

func (p program) flags() int {
	flags := pick(p.Rand, os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR, os.O_RDWR)
	for _, flag := range []int{os.O_CREATE, os.O_CREATE, os.O_CREATE, os.O_EXCL, os.O_TRUNC, os.O_APPEND} {
		if p.IntN(4) == 0 {
			flags |= flag
		}
	}
	return flags
}

// amount returns a size or an offset, often at the edge of a sector.
func (p program) amount() int {
	return pick(p.Rand, 0, p.IntN(20), p.IntN(3000), sectorSize*(1+p.IntN(4))+p.IntN(3)-1)
}

func (p program) offset() int64 { return int64(p.amount() * pick(p.Rand, 1, 1, 1, 1, 1, 7, -1)) }

// bytes returns a buffer with no zeros, so that a hole shows.
func (p program) bytes() []byte {
	data := make([]byte, p.amount())
	for i := range data {
		data[i] = byte('a' + p.IntN(26))
	}
	return data
}

// step makes one call, and returns it and all that it gave as text.
func (p program) step() string {
	if len(p.files) > 0 && p.IntN(5) < 3 {
		i := len(p.files) - 1 - p.IntN(min(len(p.files), 4))
		return fmt.Sprintf("file %d, %s: %s", i, p.files[i].Name(), p.callOnFile(p.files[i]))
	}
	name := p.name()
	switch p.IntN(14) {
	case 0:
		info, err := p.stat(name)
		return show("Stat", name, showInfo(info), err)
	case 1:
		entries, err := p.readDir(name)
		return show("ReadDir", name, entries, err)
	case 2:
		data, err := p.readFile(name)
		return show("ReadFile", name, string(data), err)
	case 3, 4:
		return show("MkdirAll", name, p.mkdirAll(name, pick[fs.FileMode](p.Rand, 0o700, 0o777)))
	case 5, 6, 7:
		to := p.name()
		return show("Rename", name, to, p.rename(name, to))
	case 8:
		return show("Remove", name, p.remove(name))
	case 9:
		name = strings.TrimSuffix(strings.TrimSuffix(name, "/x/.."), "\x00") // its doc comment gives these differences
		return show("RemoveAll", name, errors.Unwrap(p.removeAll(name)))
	}
	flags := p.flags()
	f, err := p.openFile(name, flags, pick[fs.FileMode](p.Rand, 0o600, 0o666))
	if err == nil {
		p.files = append(p.files, f)
	}
	return show("OpenFile", name, flags, err)
}

func (p program) callOnFile(f handle) string {
	data, offset := p.bytes(), p.offset()
	switch p.IntN(16) {
	case 0, 1:
		n, err := f.Read(data)
		return show("Read", len(data), n, string(data[:n]), err)
	case 2, 3, 4:
		n, err := f.ReadAt(data, offset)
		return show("ReadAt", len(data), offset, n, string(data[:n]), err)
	case 5, 6, 7:
		n, err := f.Write(data)
		return show("Write", len(data), n, err)
	case 8, 9:
		n, err := f.WriteAt(data, offset)
		return show("WriteAt", len(data), offset, n, err)
	case 10, 11:
		whence := pick(p.Rand, io.SeekStart, io.SeekCurrent, io.SeekEnd, 9)
		if info, _ := f.Stat(); info != nil && info.IsDir() {
			return "no Seek: file systems differ on a folder's"
		}
		position, err := f.Seek(offset, whence)
		return show("Seek", offset, whence, position, err)
	case 12, 13:
		return show("Truncate", offset, f.Truncate(offset))
	case 14:
		info, err := f.Stat()
		return show("Stat", showInfo(info), err)
	}
	if p.IntN(4) == 0 { // rarely, since a real one is slow
		return show("Sync", f.Sync())
	}
	return show("Close", f.Close())
}

func show(values ...any) string {
	for i, v := range values {
		if err, ok := v.(error); ok {
			values[i] = fmt.Sprintf("%T(%v) of %T, closed: %t", err, err, errors.Unwrap(err), errors.Is(err, fs.ErrClosed))
		}
	}
	return fmt.Sprintln(values...)
}

func showInfo(info fs.FileInfo) string {
	switch {
	case info == nil:
		return "nil"
	case info.IsDir(): // file systems differ on a folder's size
		return show(info.Name(), info.Mode())
	}
	return show(info.Name(), info.Mode(), info.Size())
}

// tree returns all that is under name as text.
func (s *system) tree(name string) string {
	data, _ := s.readFile(name)
	text := show(name, string(data))
	entries, _ := s.readDir(name)
	for _, entry := range entries {
		text += s.tree(name + "/" + entry.Name())
	}
	return text
}

func TestAgreesWithARealFolder(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	base := t.TempDir()
	for seed := range *seeds {
		compare(t, seed, fmt.Sprint(base, "/", seed))
	}
}

func compare(t *testing.T, seed uint64, root string) {
	disk := newDevice("n1", deviceSize, &fakeWorld{})
	onReal := program{realSystem(), rand.New(rand.NewPCG(seed, 0)), root}
	simulated := program{simulatedSystem(disk.Mount()), rand.New(rand.NewPCG(seed, 0)), root}
	check(t, onReal.mkdirAll(root, 0o777))
	check(t, simulated.mkdirAll(root, 0o777))
	defer func() {
		for _, f := range onReal.files {
			f.Close()
		}
		check(t, os.RemoveAll(root))
	}()
	for step := range 200 {
		want, got := onReal.step(), simulated.step()
		if got != want {
			t.Fatalf("seed %d, step %d:\n     real: %.600q\nsimulated: %.600q", seed, step, want, got)
		}
	}
	want := onReal.tree(root)
	if got := simulated.tree(root); got != want {
		t.Fatalf("seed %d, at the end:\n     real: %q\nsimulated: %q", seed, want, got)
	}
	disk.Crash(1)
	if got := simulatedSystem(disk.Mount()).tree(root); got != want {
		t.Fatalf("seed %d, after a crash that loses nothing:\n     real: %q\nsimulated: %q", seed, want, got)
	}
}
