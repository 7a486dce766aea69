package sim

import (
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/offload/filecap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/disk"
	"github.com/aio/aio/internal/sim/gonet"
	"github.com/aio/aio/internal/sim/hooks"
)

// supplies is a loop's sched.Hooks, and so all that production code gets from the simulator.
type supplies struct {
	*hooks.Hooks
	*disk.Disks
	gonet.Supplier
}

var (
	_ filecap.Supplier        = supplies{}
	_ netcap.BlockingSupplier = supplies{}
)

// hookMaker implements sched.HookMaker.
type hookMaker struct{ first *Loop }

// HooksFor serves the scheduler above the first loop, and later that above each loop which is started in the simulation.
func (m hookMaker) HooksFor(l *sched.Loop) sched.Hooks {
	first := m.first
	if place, _ := l.Capability(sim.LoopKey{}).(*sim.Loop); place.Started() {
		return &supplies{Hooks: first.hooks.ForStarted(l, place), Disks: first.disks}
	}
	first.hooks = hooks.New(l, &first.sim)
	return &supplies{Hooks: first.hooks, Disks: first.disks}
}
