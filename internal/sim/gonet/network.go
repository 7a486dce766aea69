// Package gonet is package gonet's simulated side: sockets for goroutines, on the network of a loop in a bubble.
//
// A goroutine that waits for a mutex stops the whole simulation, and libraries write, close and set deadlines under
// mutexes. So those calls act on buffers of the socket's own and never wait for the loop, which moves the bytes between
// those buffers and the network in steps of its own.
//
// Invariants:
//   - Only the loop touches a netcap socket. A socket's mutex guards all else, and nobody waits while holding it.
//   - A step wakes the goroutines of one direction of one socket.
//   - The loop numbers the sockets, so the order in which it serves them does not depend on goroutines.
package gonet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/hooks"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

var errLoopClosed = fmt.Errorf("%w: %w", net.ErrClosed, loopimpl.ErrClosed)

// sockets is what a loop keeps for this package. It belongs to the loop, apart from homes.
type sockets struct {
	homes  atomic.Uint64
	opened uint64
	open   container.List[*socket]
	hooked bool
	buffer []byte
}

var socketsOf = sched.NewLocal[sockets]()

// home is where sockets are opened: a loop, and one incarnation of one of its hosts. Any goroutine may use it.
type home struct {
	ctx   context.Context // names the incarnation, and never ends
	loop  *sched.Loop
	sim   *sim.Simulation
	order uint64 // sorts the requests of goroutines that open sockets at the same moment
}

// Supplier implements netcap.BlockingSupplier.
type Supplier struct{}

// BlockingNetwork returns where ctx runs, which is on a simulated loop.
func (Supplier) BlockingNetwork(ctx context.Context) netcap.Blocking {
	l := hooks.Of(sched.Of(ctx)).First() // A goroutine's socket does not close with a started loop.
	h := &home{ctx: l.Bind(context.Background()), loop: l, sim: hooks.SimulationOf(l)}
	if in := sim.IncarnationOf(ctx); in != nil {
		h.ctx = in.Bind(h.ctx)
		h.order = in.Host().ID() << 32
	}
	if h.sim.Inside() { // Goroutines would take their numbers in any order.
		h.order += socketsOf.Of(l).homes.Add(1)
	}
	return h
}

// check returns why the call op cannot be made.
func (h *home) check(op string) error {
	switch {
	case h.sim.Goroutines == nil:
		return fmt.Errorf("%s: %w on this simulated loop; run the test with asynctest.Goroutines", op, errors.ErrUnsupported)
	case h.loop.IsClosed() || h.sim.Goroutines.Closed():
		return errs.Closed(op)
	}
	return nil
}

// noteCaller records whether a dependency of the program is about to get a connection.
func (h *home) noteCaller() {
	if !h.sim.ServedDependency.Load() && callsite.CalledByDependency() {
		h.sim.ServedDependency.Store(true)
	}
}

// network returns the simulated network. The caller is on the loop.
func (h *home) network() netcap.Network { return h.loop.Capability(netcap.Key{}).(netcap.Network) }

// submit has the loop run work, which opens a socket for the given address.
func (h *home) submit(address string, work func()) {
	h.sim.Goroutines.Submit(&sim.Request{Class: sim.Opening, ID: h.order, Name: address, Work: turn.Func(work)})
}

// do calls fn on the loop, and returns its error.
func (h *home) do(address string, fn func() error) error {
	if h.sim.Inside() {
		return fn()
	}
	result := make(chan error, 1)
	h.submit(address, func() { result <- fn() })
	select {
	case err := <-result:
		return err
	case <-h.loop.Done():
		return errLoopClosed
	}
}

// register numbers a new socket, and has it closed with the loop. The caller is on the loop.
func (h *home) register(s *socket) (id uint64) {
	all := socketsOf.Of(h.loop)
	if !all.hooked {
		all.hooked = true
		runner.Of(h.loop).OnClose(all.closeAll)
	}
	all.opened++
	s.node.Value = s
	all.open.PushBack(&s.node)
	return all.opened
}

func (all *sockets) closeAll() {
	for !all.open.Empty() {
		s := all.open.Front().Value
		all.open.Remove(&s.node)
		s.mu.Lock()
		s.fail(errLoopClosed)
		s.mu.Unlock()
	}
}

// scratch returns a buffer for one step to use. size is at most readAhead.
func (all *sockets) scratch(size int) []byte {
	if all.buffer == nil {
		all.buffer = make([]byte, readAhead)
	}
	return all.buffer[:size]
}
