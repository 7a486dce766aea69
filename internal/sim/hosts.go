package sim

import (
	"context"
	"math/rand/v2"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// This file is the machines of a simulation, apart from what they have: sockets, a disk, tasks.
//
// Invariants:
//   - A host has one current incarnation. A crash ends that for good, and begins the next.
//   - A ctx names an incarnation, not a host, so code from before a crash never acts for the restarted host.
//   - Everything here belongs to the loop, unless its comment says otherwise.

// DefaultHostName is the name of the host of a ctx that names none.
const DefaultHostName = "localhost"

// Hosts is the hosts of one simulation. The zero value has only the default host.
type Hosts struct {
	defaultHost *Host
	count       uint64
}

// Default returns the host of a ctx that names none. Its ID is 1.
func (r *Hosts) Default() *Host {
	if r.defaultHost == nil {
		r.defaultHost = r.newHost(DefaultHostName)
	}
	return r.defaultHost
}

// Add returns a new host.
func (r *Hosts) Add(name string) *Host {
	r.Default()
	return r.newHost(name)
}

func (r *Hosts) newHost(name string) *Host {
	r.count++
	h := &Host{registry: r, name: name, id: r.count}
	h.current = &Incarnation{host: h}
	return h
}

// Of returns the incarnation that ctx runs in.
func (r *Hosts) Of(ctx context.Context) *Incarnation {
	if in := IncarnationOf(ctx); in != nil && in.host.registry == r {
		return in
	}
	return r.Default().current
}

// Host is a machine. It outlasts a crash.
type Host struct {
	// Pause is shut while the host is paused. Its tasks' steps and what arrives for its sockets wait there.
	Pause Gate
	// Loop is the loop on which the host was added. Any goroutine may read it.
	Loop *Loop

	registry *Hosts
	name     string
	id       uint64
	current  *Incarnation
}

// Name returns the name that h was given. Any goroutine may call it.
func (h *Host) Name() string { return h.name }

// ID numbers h among the hosts of its simulation, from 1. Any goroutine may call it.
func (h *Host) ID() uint64 { return h.id }

// Current returns h's current incarnation.
func (h *Host) Current() *Incarnation { return h.current }

// Crash ends h's current incarnation, with all its resources, oldest first, and begins the next, which is not paused.
func (h *Host) Crash() {
	old := h.current
	old.crashed = true
	h.current = &Incarnation{host: h}
	for n := old.resources.Front(); n != nil; n = old.resources.Front() {
		old.resources.Remove(n)
		n.Value.Crash()
	}
	h.Pause.Open()
}

// Incarnation is a host from one start to the next crash.
type Incarnation struct {
	// Stream, if it is not zero, numbers the choices of what runs in the incarnation. They then stay as they are when an
	// earlier crash is taken away.
	Stream uint64
	// Rand is nil until async.Rand is called in an incarnation that has a Stream.
	Rand *rand.Rand

	host      *Host
	crashed   bool
	resources container.List[Resource]
}

// Resource is something that a crash takes with it, such as a socket.
type Resource interface {
	// Crash tells those who wait on the resource only through the ready deque, so that the cancellation which follows a
	// crash reaches them first.
	Crash()
}

// Host returns the host that in is of. Any goroutine may call it.
func (in *Incarnation) Host() *Host { return in.host }

// PlacesTasks implements sched.Placement.
func (*Incarnation) PlacesTasks() {}

// Crashed reports whether in has ended.
func (in *Incarnation) Crashed() bool { return in.crashed }

// Attach has n.Value crash with in, which has not crashed yet.
func (in *Incarnation) Attach(n *container.Node[Resource]) { in.resources.PushBack(n) }

// Detach undoes Attach, unless the resource has crashed.
func (in *Incarnation) Detach(n *container.Node[Resource]) { in.resources.Remove(n) }

// CrashError is what the sockets and files of a crashed incarnation fail with. It counts as a cancellation, since a task that
// meets it on its way out has not failed: in production it would not have run at all.
type CrashError struct {
	Like error // the system's error that it also matches
}

func (CrashError) Error() string { return "the simulated host has crashed" }

// Is matches context.Canceled and e.Like.
func (e CrashError) Is(target error) bool { return target == context.Canceled || target == e.Like }

type incarnationKey struct{}

// A simulation looks up the incarnation of every task that starts.
var rememberedKey = scope.Remember(incarnationKey{})

// Bind returns ctx, but running in in. Any goroutine may call it.
func (in *Incarnation) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, incarnationKey{}, in)
}

// IncarnationOf returns the incarnation that ctx runs in, or nil for the default host. Any goroutine may call it.
func IncarnationOf(ctx context.Context) *Incarnation {
	in, _ := rememberedKey.In(ctx).(*Incarnation)
	return LoopOf(sched.Of(ctx)).HostFor(in)
}

// HostFor returns where work runs on l if it comes from in. What runs on a started loop runs on that loop's host, unless in's
// host was added on that very loop. l and in may be nil, and any goroutine may call it.
func (l *Loop) HostFor(in *Incarnation) *Incarnation {
	if l.Started() && (in == nil || in.host.Loop != l) {
		return l.started.host
	}
	return in
}
