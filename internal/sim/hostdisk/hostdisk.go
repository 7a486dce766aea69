// Package hostdisk gives each host of a simulation a disk from package simdisk, and joins that to the loop's clock and seed.
//
// Invariants:
//   - Any goroutine may use a disk, and never waits for the loop to do so.
//   - A task's call takes virtual time. A goroutine's takes none, within the limit that pacer sets.
package hostdisk

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/simdisk"
	"github.com/aio/aio/internal/sim/simhooks"
	"github.com/aio/aio/internal/sim/simhost"
)

var (
	// Fault is the choice that a write or a Sync fails.
	Fault = choice.NewOptInKind("disk fault", choice.Rarely)
	// loss is the choice that a crash loses something that was not synced. Its rates run from nothing to everything.
	loss = choice.NewKind("disk loss", choice.Rates{0, 16, 64, 128, 128, 128, 192, 256})
)

// disks is the disks of one simulation.
type disks struct {
	mu      sync.Mutex
	byHost  map[*simhost.Host]*disk // nil is the default host
	crashed map[*simhost.Incarnation]*simdisk.Mount
}

var disksOf = sched.NewLocal[disks]()

type disk struct {
	*simdisk.Disk
	hostName string
	crashes  uint64
	pacer    pacer
}

// Mount is a host's disk, as one incarnation sees it.
type Mount struct {
	*simdisk.Mount
	loop *sched.Loop
	disk *disk
}

// Of returns the mount of ctx's incarnation, on the simulated loop l.
func Of(ctx context.Context, l *sched.Loop) *Mount {
	all := disksOf.Of(l)
	all.mu.Lock()
	defer all.mu.Unlock()
	in := simhost.Named(ctx)
	d := all.of(l, in)
	mount := all.crashed[in]
	if mount == nil {
		mount = d.Mount()
	}
	return &Mount{Mount: mount, loop: l, disk: d}
}

// of returns the disk of in's host, or of the default host if in is nil.
func (all *disks) of(l *sched.Loop, in *simhost.Incarnation) *disk {
	if all.byHost == nil {
		all.byHost = map[*simhost.Host]*disk{}
		all.crashed = map[*simhost.Incarnation]*simdisk.Mount{}
	}
	var host *simhost.Host
	name := simhost.DefaultName
	if in != nil {
		host = in.Host()
		name = host.Name()
	}
	if all.byHost[host] == nil {
		all.byHost[host] = &disk{Disk: simdisk.New(name, simdisk.Size, world{l}), hostName: name}
	}
	return all.byHost[host]
}

// Crash ends in's use of its disk, which loses what the seed picks of what was not synced. The caller is on l.
func Crash(l *sched.Loop, in *simhost.Incarnation) {
	all := disksOf.Of(l)
	all.mu.Lock()
	defer all.mu.Unlock()
	d := all.of(l, in)
	all.crashed[in] = d.Mount()
	d.crashes++
	d.Crash(cmp.Or(in.Host().Current().Stream, d.crashes))
}

// world implements simdisk.World.
type world struct{ loop *sched.Loop }

func (w world) Now() time.Time { return w.loop.Now() }

func (w world) Choose(c simdisk.Choice) int {
	kind := loss
	if c.Kind == simdisk.Fault {
		kind = Fault
	}
	point := choice.Point{Kind: kind, Stream: c.Stream, N: c.N}
	return simhooks.SimulationOf(w.loop).Choices.Choose(point, c.Options, choice.Description(c.Describe))
}
