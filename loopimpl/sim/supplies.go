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
type hookMaker struct{ sim *sim.Simulation }

func (m hookMaker) HooksFor(l *sched.Loop) sched.Hooks {
	return &supplies{Hooks: hooks.New(l, m.sim), Disks: disk.New(m.sim)}
}
