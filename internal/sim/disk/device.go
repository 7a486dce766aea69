package disk

import (
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
)

// This file and those beside it are the device: a file system in memory that answers as package os does on Linux, and
// that keeps what has been synced apart from what a crash may lose. It knows nothing of loops, tasks or how long a call
// takes.
//
// Invariants:
//   - Any goroutine may call anything. One mutex guards a disk, and nothing waits while holding it.
//   - A map is walked in sorted order wherever the order could reach a choice or a result.
//   - Applying every unsynced change to the saved state gives the current state. So a crash at which every choice is the
//     default loses nothing.

const (
	// sectorSize is the unit in which a crash loses bytes, and in which space is counted.
	sectorSize = 512
	// Size is how many bytes a host's disk holds. A file or folder takes one sector beside its contents, and a hole none.
	deviceSize = 256 << 20

	umask = 0o022
)

// world is what a disk needs from its simulation. It is called with the disk's mutex held.
type world interface {
	// Now is the time for a file's ModTime.
	Now() time.Time
	// Choose returns a number below c.Options. Zero is the default: nothing is lost, and nothing fails.
	Choose(c question) int
}

// question is one question to the world. Its Point depends on as little of the rest of the run as
// it can, so that taking one departure away leaves the others in place.
type question struct {
	choice.Point
	Options int
	// Describe says what an answer other than zero does, as a sentence. It is valid until Choose returns.
	Describe func(answer int) string
}

// device is one host's disk. Its contents outlast a crash.
type device struct {
	mu       sync.Mutex
	host     string
	world    world
	capacity int64 // in sectors
	used     int64 // in sectors
	root     *node
	mount    *mount
	changes  container.List[*change] // the unsynced changes to all folders, oldest first
	attempts map[string]attempts     // the writes and Syncs so far, by the name that the file was opened under
	temps    map[string]uint64       // the temporary names so far, by pattern

	// These bound the memory that is kept for a crash; see writeback.go.
	folderUndo, fileUndo int64                 // in sectors
	undoable             container.List[*node] // the files that count in fileUndo, oldest first
}

// newDevice returns an empty disk of size bytes for the named host.
func newDevice(host string, size int64, world world) *device {
	d := &device{host: host, world: world, capacity: size / sectorSize, attempts: map[string]attempts{}, temps: map[string]uint64{}}
	d.root = d.newNode(fs.ModeDir | fs.ModePerm)
	d.mount = &mount{disk: d}
	return d
}

// mount is a disk as its host sees it from one start to the next crash. Its methods are package os's functions of the same
// names. After the crash they all fail with ErrCrashed, as do those of its files.
type mount struct {
	disk *device
}

// Mount returns the disk's current mount.
func (d *device) Mount() *mount {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mount
}

// Crashed reports whether a crash has ended m.
func (m *mount) Crashed() bool { return m.disk.Mount() != m }

// do calls fn under the disk's mutex, unless m has crashed.
func (m *mount) do(fn func(*device) error) error {
	d := m.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mount != m {
		return errCrashed
	}
	defer d.writeBack()
	return fn(d)
}

// errCrashed is the cause of every failure after a crash.
var errCrashed error = sim.CrashError{Like: syscall.EIO}

func pathError(op, name string, cause error) error {
	if cause == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: cause}
}

// stream numbers the choices about one name on this disk.
func (d *device) stream(name string) uint64 { return choice.Stream(choice.Stream(0, d.host), name) }
