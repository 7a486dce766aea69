// Package simdisk is the disk of a simulated host: a file system in memory that answers as package os does on Linux, and
// that keeps what has been synced apart from what a crash may lose. It knows nothing of loops, tasks or how long a call
// takes.
//
// Invariants:
//   - Any goroutine may call anything. One mutex guards a disk, and nothing waits while holding it.
//   - A map is walked in sorted order wherever the order could reach a choice or a result.
//   - Applying every unsynced change to the saved state gives the current state. So a crash at which every choice is the
//     default loses nothing.
package simdisk

import (
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sim/simhost"
)

const (
	// SectorSize is the unit in which a crash loses bytes, and in which space is counted.
	SectorSize = 512
	// Size is how many bytes a host's disk holds. A file or folder takes one sector beside its contents, and a hole none.
	Size = 256 << 20

	umask = 0o022
)

// World is what a disk needs from its simulation. It is called with the disk's mutex held.
type World interface {
	// Now is the time for a file's ModTime.
	Now() time.Time
	// Choose returns a number below c.Options. Zero is the default: nothing is lost, and nothing fails.
	Choose(c Choice) int
}

// Kind is something that a disk can vary.
type Kind uint8

// The kinds of choice.
const (
	Loss  Kind = iota // a crash loses something that was not synced
	Fault             // a write or a Sync fails
)

// Choice is one question to the World. Kind, Stream and N identify it, and depend on as little of the rest of the run as
// they can, so that taking one departure away leaves the others in place.
type Choice struct {
	Kind      Kind
	Stream, N uint64
	Options   int
	// Describe says what an answer other than zero does, as a sentence. It is valid until Choose returns.
	Describe func(answer int) string
}

// Disk is one host's disk. Its contents outlast a crash.
type Disk struct {
	mu       sync.Mutex
	host     string
	world    World
	capacity int64 // in sectors
	used     int64 // in sectors
	root     *node
	mount    *Mount
	changes  container.List[*change] // the unsynced changes to all folders, oldest first
	attempts map[string]uint64       // the writes and Syncs so far, by the name that the file was opened under
}

// New returns an empty disk of size bytes for the named host.
func New(host string, size int64, world World) *Disk {
	d := &Disk{host: host, world: world, capacity: size / SectorSize, attempts: map[string]uint64{}}
	d.root = d.newNode(fs.ModeDir | fs.ModePerm)
	d.mount = &Mount{disk: d}
	return d
}

// Mount is a disk as its host sees it from one start to the next crash. Its methods are package os's functions of the same
// names. After the crash they all fail with ErrCrashed, as do those of its files.
type Mount struct {
	disk *Disk
}

// Mount returns the disk's current mount.
func (d *Disk) Mount() *Mount {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mount
}

// Crashed reports whether a crash has ended m.
func (m *Mount) Crashed() bool { return m.disk.Mount() != m }

// do calls fn under the disk's mutex, unless m has crashed.
func (m *Mount) do(fn func(*Disk) error) error {
	d := m.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mount != m {
		return ErrCrashed
	}
	return fn(d)
}

// ErrCrashed is the cause of every failure after a crash.
var ErrCrashed error = simhost.CrashError{Like: syscall.EIO}

func pathError(op, name string, cause error) error {
	if cause == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: cause}
}

// stream numbers the choices about one name on this disk. The hash is FNV-1a.
func (d *Disk) stream(name string) uint64 {
	h := uint64(14695981039346656037)
	for _, text := range [...]string{d.host, ":", name} {
		for i := range len(text) {
			h = (h ^ uint64(text[i])) * 1099511628211
		}
	}
	return h
}
