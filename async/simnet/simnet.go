package simnet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/disk"
	"github.com/aio/aio/internal/sim/hooks"
	"github.com/aio/aio/internal/sim/wire"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/task"
)

// Link is one direction between two hosts. The zero value, which every link starts as, is instant and loses nothing.
type Link struct {
	// Each write, datagram and step of a handshake takes a random time from MinDelay to MaxDelay. A stream's bytes stay
	// in order, and datagrams overtake each other.
	MinDelay, MaxDelay time.Duration
	// Loss is the chance, from 0 to 1, that a datagram is dropped. A stream loses nothing.
	Loss float64
	// Down drops the datagrams that leave or arrive meanwhile, and holds a stream's bytes, its end, a reset and its handshake
	// until the link heals.
	Down bool
}

// Host is a simulated machine, with a name, addresses and ports of its own.
type Host struct {
	loop    *sched.Loop
	machine *sim.Host
	wire    *wire.Host
	base    context.Context
	pauses  *pauses // This is a pointer so that a Host stays comparable.
}

// pauses has the pauses of one host.
type pauses struct {
	// ends has when the pauses of each call of Chaos end, on the loop's clock. Those of Pause are under nil.
	ends map[*chaos]time.Duration
}

// NewHost adds a host to the simulation that ctx runs in. Its tasks get the values of ctx; the end of ctx does nothing
// to it or them.
//
// It panics off the loop, on a loop that is not simulated, and if name is taken or is not a host name. As in DNS, case
// makes no difference.
func NewHost(ctx context.Context, name string) *Host {
	const op = "simnet.NewHost"
	l := sched.Of(ctx)
	l.MustBeOn(op)
	var network *wire.Network
	if hooks.Of(l) != nil {
		network, _ = l.Capability(netcap.Key{}).(*wire.Network)
	}
	if network == nil {
		panic(fmt.Errorf("%s: %w on a real loop; run it under asynctest.Run, or async.WithLoop(sim.New())",
			op, errors.ErrUnsupported))
	}
	machine, err := network.AddHost(name)
	if err != nil {
		panic(fmt.Errorf("%s: %w", op, err))
	}
	machine.Loop = sim.LoopOf(l)
	return &Host{
		loop: l, machine: machine, wire: network.HostOf(machine), base: context.WithoutCancel(ctx),
		pauses: &pauses{ends: map[*chaos]time.Duration{}},
	}
}

// Spawn starts fn as a task on h, named after it. The tasks that fn starts are on h too. After a crash, this is how h
// restarts.
//
// Spawn only queues the task, so a client that starts beside its server may dial first and be refused, as in production.
// fn's ctx ends on the task's Cancel, when h crashes, when the loop closes, or when fn returns.
func (h *Host) Spawn(fn func(context.Context) error) *task.Task[struct{}] {
	h.mustBeOnLoop("simnet.Host.Spawn")
	return task.Spawn(h.machine.Current().Bind(h.base), fn, task.Named(h.machine.Name()))
}

// Crash resets h's connections and frees its ports, and then cancels its tasks, detached ones too, and closes the loops that
// they have started. It does not wait for them: they run their defers, but can send nothing and open no socket, and what they
// start meanwhile is cancelled once they have ended. The error of their sockets and files counts as a cancellation, so returning
// it fails no test.
//
// A peer gets what was already written and then the reset, as the link allows, so take that down first to model a machine that
// vanishes without a word. A callback that h's tasks, jobs or callbacks have set with CallLater or CallAt never runs. The disk
// keeps what was synced, and of the rest what the seed picks; see package file. Memory is not wiped, so await the old task
// before you hand its state to a new one.
func (h *Host) Crash() {
	h.mustBeOnLoop("simnet.Host.Crash")
	h.event(func() string { return h.machine.Name() + " crashed" })
	h.crash(0, func() {})
}

// crash calls ended once the last of the crashed tasks has ended. stream is that of the next incarnation.
func (h *Host) crash(stream uint64, ended func()) {
	crashed := h.machine.Current()
	clear(h.pauses.ends)
	h.machine.Crash()
	h.machine.Current().Stream = stream
	disk.Crash(h.loop, crashed)
	h.cancelTasks(crashed, ended)
}

func (h *Host) cancelTasks(crashed *sim.Incarnation, ended func()) {
	// A task that closing has given up on is live, but done.
	doomed := slices.DeleteFunc(hooks.Of(h.loop).TasksOn(crashed), func(t *sched.Task) bool { return t.Result().IsDone() })
	for _, t := range doomed {
		t.Cancel()
	}
	if len(doomed) == 0 {
		ended()
		return
	}
	// A cancelled task still runs, and may start a detached one, which must not live on beside the restart.
	afterAll(doomed, func() { h.loop.Send(turn.Func(func() { h.cancelTasks(crashed, ended) })) })
}

// afterAll calls fn once tasks are done, on the loop of any of them. It reads none of their errors.
func afterAll(tasks []*sched.Task, fn func()) {
	for i, t := range tasks {
		if !t.Result().IsDone() {
			sched.OnDone(t.Result(), func() { afterAll(tasks[i+1:], fn) })
			return
		}
	}
	fn()
}

// Pause stops h for d, as a long garbage collection or a frozen virtual machine does: none of its tasks runs, and its
// sockets deliver nothing. Its timeouts still expire. Afterwards the tasks go on in their order, and nothing is lost.
//
// A task of h that calls Pause runs on until it is next suspended. Pauses that overlap end with the latest; a crash or the
// closing of the loop ends them all. The timers that h has set with CallLater or CallAt wait too. It panics if d is negative.
//
// A pause cannot stop a job, a goroutine, or a callback that is ready. So under asynctest.Goroutines a library's timers still
// fire, and what it writes still leaves the host: a paused leader goes on sending heartbeats, but hears no answer. Add a
// [Partition] to silence it.
func (h *Host) Pause(d time.Duration) {
	const op = "simnet.Host.Pause"
	h.mustBeOnLoop(op)
	if d < 0 {
		panic(fmt.Errorf("%s: %v is negative; pass how long the host is to stand still", op, d))
	}
	h.event(func() string { return h.describePause(d) })
	h.pause(nil, d)
}

func (h *Host) pause(by *chaos, d time.Duration) {
	h.pauses.ends[by] = max(h.pauses.ends[by], h.loop.After(d))
	hooks.SimulationOf(h.loop).Delays.Shut(&h.machine.Pause, d)
}

// resume ends the pauses of one call of Chaos. Any others go on.
func (h *Host) resume(by *chaos) {
	until, paused := h.pauses.ends[by]
	delete(h.pauses.ends, by)
	if !paused || h.machine.Pause.Until() != until {
		return
	}
	var others time.Duration
	for _, until := range h.pauses.ends {
		others = max(others, until)
	}
	h.machine.Pause.Shorten(others)
}

func (h *Host) describePause(d time.Duration) string {
	return fmt.Sprintf("%s was paused for %v", h.machine.Name(), d)
}

// event puts what the test does to h among the steps of a report.
func (h *Host) event(describe func() string) { hooks.SimulationOf(h.loop).Event(describe) }

// SetLink sets the direction from h to another host, or to itself, for open connections too. What is already on its way
// keeps its delay, but does not arrive while the link is down.
//
// It panics unless 0 <= MinDelay <= MaxDelay and 0 <= Loss <= 1, and if the hosts are of different simulations.
func (h *Host) SetLink(to *Host, l Link) {
	const op = "simnet.Host.SetLink"
	h.mustBeOnLoop(op)
	switch {
	case to == nil || to.loop != h.loop:
		panic(fmt.Errorf("%s: the other host is not of this simulation; pass one that NewHost made on this loop", op))
	case l.MinDelay < 0:
		panic(fmt.Errorf("%s: MinDelay %v is negative; use 0 for no delay", op, l.MinDelay))
	case l.MinDelay > l.MaxDelay:
		panic(fmt.Errorf("%s: MinDelay %v is above MaxDelay %v; for a fixed delay, set both to it",
			op, l.MinDelay, l.MaxDelay))
	case !(l.Loss >= 0 && l.Loss <= 1): // written so to refuse NaN
		panic(fmt.Errorf("%s: Loss %v is outside 0 to 1; for one datagram in ten, use 0.1", op, l.Loss))
	}
	h.wire.SetLink(to.wire, wire.Link(l))
}

func (h *Host) mustBeOnLoop(op string) {
	if err := checkHosts(op, h); err != nil {
		panic(err)
	}
}

// checkHosts returns an error unless the hosts are distinct, and all of the simulation that the caller is on.
func checkHosts(op string, hosts ...*Host) error {
	seen := map[*Host]bool{}
	for _, h := range hosts {
		switch {
		case h == nil || h.loop == nil:
			return fmt.Errorf("%s: the host is nil or zero; make one with simnet.NewHost", op)
		case h.loop != hosts[0].loop:
			return fmt.Errorf("%s: the hosts are of different simulations; pass those that NewHost made on this loop", op)
		case !h.loop.OnLoop():
			return errs.OffLoop(op)
		case seen[h]:
			return fmt.Errorf("%s: host %s is there twice; pass each host once", op, h.machine.Name())
		}
		seen[h] = true
	}
	return nil
}
