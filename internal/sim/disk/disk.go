// Package disk gives each host of a simulation a disk. device.go has the file system, and this file and call.go join
// that to the loop's clock and seed.
//
// Invariants:
//   - Any goroutine may use a disk, and never waits for the loop to do so.
//   - A task's call takes virtual time. A goroutine's takes none, within the limit that pacer sets.
package disk

import (
	"cmp"
	"context"
	"io/fs"
	"sync"
	"time"

	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
)

var (
	// Fault is the choice that a write or a Sync fails.
	Fault = choice.NewOptInKind("disk fault", choice.Rarely)
	// loss is the choice that a crash loses something that was not synced. Its rates run from nothing to everything.
	loss = choice.NewKind("disk loss", choice.Rates{0, 16, 64, 128, 128, 128, 192, 256})
)

// Disks is the disks of one simulation. It implements filecap.Supplier.
type Disks struct {
	sim *sim.Simulation

	mu      sync.Mutex
	byHost  map[*sim.Host]*hostDisk // nil is the default host
	crashed map[*sim.Incarnation]*mount
}

// New returns the disks of s, which are empty.
func New(s *sim.Simulation) *Disks {
	return &Disks{sim: s, byHost: map[*sim.Host]*hostDisk{}, crashed: map[*sim.Incarnation]*mount{}}
}

type hostDisk struct {
	*device
	hostName string
	crashes  uint64
	pacer    pacer
}

// hostMount is a host's disk, as one incarnation sees it.
type hostMount struct {
	*mount
	sim         *sim.Simulation
	disk        *hostDisk
	incarnation *sim.Incarnation // nil on the default host
}

// OpenFile implements filecap.Disk.
func (m *hostMount) OpenFile(_ context.Context, name string, flag int, perm fs.FileMode) (filecap.Handle, error) {
	return m.mount.OpenFile(name, flag, perm)
}

// ReadFile implements filecap.Disk.
func (m *hostMount) ReadFile(_ context.Context, name string) ([]byte, error) {
	return m.mount.ReadFile(name)
}

// CreateTemp implements filecap.Disk.
func (m *hostMount) CreateTemp(dir, pattern string) (filecap.Handle, error) {
	return m.mount.CreateTemp(dir, pattern)
}

// Disk returns the mount of ctx's incarnation.
func (all *Disks) Disk(ctx context.Context) filecap.Disk {
	all.mu.Lock()
	defer all.mu.Unlock()
	in := sim.IncarnationOf(ctx)
	d := all.of(in)
	m := all.crashed[in]
	if m == nil {
		m = d.Mount()
	}
	return &hostMount{mount: m, sim: all.sim, disk: d, incarnation: in}
}

// of returns the disk of in's host, or of the default host if in is nil.
func (all *Disks) of(in *sim.Incarnation) *hostDisk {
	var host *sim.Host
	name := sim.DefaultHostName
	if in != nil {
		host = in.Host()
		name = host.Name()
	}
	if all.byHost[host] == nil {
		all.byHost[host] = &hostDisk{device: newDevice(name, deviceSize, simulation{all.sim}), hostName: name}
	}
	return all.byHost[host]
}

// Crash ends in's use of its disk, which loses what the seed picks of what was not synced. The caller is on l.
func Crash(l *sched.Loop, in *sim.Incarnation) {
	all, _ := sched.Supplied[interface{ crash(*sim.Incarnation) }](l)
	all.crash(in)
}

func (all *Disks) crash(in *sim.Incarnation) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d := all.of(in)
	all.crashed[in] = d.Mount()
	d.crashes++
	d.Crash(cmp.Or(in.Host().Current().Stream, d.crashes))
}

// simulation implements world.
type simulation struct{ *sim.Simulation }

func (s simulation) Now() time.Time { return s.Core.Clock.Now() }

func (s simulation) Choose(q question) int {
	return s.Choices.Choose(q.Point, q.Options, choice.Description(q.Describe))
}
