// Package sched is the core of the scheduler: it runs untyped tasks on a loopimpl.Loop, and parks and wakes them. The
// public packages add the types. docs/architecture.md follows an await through it.
//
// Invariants:
//   - One goroutine at a time is on a Loop: its owner (see owner.go), or the fiber that the owner has switched to.
//     Fields and methods are for that goroutine, unless their comments say otherwise.
//   - A task waits only in Fiber.Park and its variants (park.go), and control moves only in switch.go.
//   - Waking only queues. The user's code runs from the ready deque and nowhere else.
//   - The simulator reaches the core only through Hooks, which are nil in production.
package sched

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/watchdog"
	"github.com/aio/aio/internal/sched/coro"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// Config is how a Loop is set up.
type Config struct {
	Impl    loopimpl.Loop
	OnError func(error)
	Name    string // If it is not empty, the label of each task has it.
	Debug   bool   // Tasks record where they start and where they wait.
}

// Loop schedules tasks.
type Loop struct {
	current  atomic.Pointer[Fiber] // the fiber that began the last step, or nil if the loop may be idle
	cfg      Config
	hooks    Hooks      // nil unless Impl is simulated
	core     *turn.Core // Impl's, unless Impl is decorated; it spares the hot paths an interface call
	clock    *turn.Clock
	watchdog watchdog.Watchdog
	tree     scope.Tree
	owner    Owner

	switcher
	tasks  container.List[*Task] // the live ones, oldest first
	counts Counts

	callbacks callbacks
	futures   futureRegistry // the pending ones that closing has to fail
	unread    unreadErrors
	locals    [maxLocals]atomic.Value // see local.go
}

// switcher is the state of switch.go and fiber.go.
type switcher struct {
	driver     coro.Driver
	direct     *turn.Core // core, if fibers may take steps from it without going through the driver
	fastAwaits int        // how many awaits in a row may take the fast path of Begin
	goal       goal
	spare      container.Spares[*Fiber]
}

// Counts is a loop's counters.
type Counts struct {
	Tasks   int // the live ones, of every kind
	Proxies int // the live proxy tasks
	Fibers  int // those in use and the spare ones
	Started uint64
	Turns   uint64
}

// Init readies the zero Loop, which then owns cfg.Impl.
func (l *Loop) Init(cfg Config) {
	l.cfg = cfg
	l.setUpHooks()
	l.setUpClock()
	if l.hooks == nil {
		l.direct = l.core
		l.fastAwaits = awaitBudget
		l.spare.Init(l.postShrink)
	}
	l.owner.init(cfg.Impl, l.hooks != nil && l.hooks.RunsSentWorkSingly())
	l.tree.Init(treeHost{l}, l.clock)
	l.callbacks.fiber.loop = l
	l.unread.Report = l.report
	// A synctest bubble's clock has no monotonic reading, and the collector's goroutine may not touch its channels.
	if l.hooks == nil && turn.Monotonic(time.Now()) {
		l.unread.Collected = func(e *unreadError) { l.SendBefore(PhaseSealed, turn.Func(e.Report)) }
	}
}

// Of returns the loop that ctx names, or nil. Any goroutine may call it.
func Of(ctx context.Context) *Loop {
	if s, ours := ctx.(*scope.Scope); ours { // This is the usual case, and takes no further call.
		return OfTree(s.Tree())
	}
	if t := scope.TreeOf(ctx); t != nil {
		return OfTree(t)
	}
	return nil
}

// OfTree returns the loop whose cancellation tree t is. Any goroutine may call it.
func OfTree(t *scope.Tree) *Loop { return t.Host().(treeHost).loop }

// Bind returns ctx, but naming l. Any goroutine may call it.
func (l *Loop) Bind(ctx context.Context) context.Context { return l.tree.Bind(ctx) }

// Capability returns an optional feature of the underlying loop.
func (l *Loop) Capability(key any) any { return l.cfg.Impl.Capability(key) }

// Debug reports whether l's tasks record where they start and where they wait. Any goroutine may call it.
func (l *Loop) Debug() bool { return l.cfg.Debug }

// Tree returns l's cancellation tree. Any goroutine may call it.
func (l *Loop) Tree() *scope.Tree { return &l.tree }

// Owner returns what guards l. Any goroutine may call it.
func (l *Loop) Owner() *Owner { return &l.owner }

// Name returns the name that l was given, or "".
func (l *Loop) Name() string { return l.cfg.Name }

// Watchdog returns the watchdog that l tells of each step. Any goroutine may call it.
func (l *Loop) Watchdog() *watchdog.Watchdog { return &l.watchdog }

// Phase returns how far l has got with closing. Any goroutine may call it.
func (l *Loop) Phase() Phase { return l.owner.Phase() }

// IsClosed reports whether l has finished closing. Any goroutine may call it.
func (l *Loop) IsClosed() bool { return l.Phase() == PhaseClosed }

// Done returns a channel that is closed once l has closed and has no driver. Any goroutine may call it.
func (l *Loop) Done() <-chan struct{} { return l.owner.done }

// Driven reports whether a goroutine is driving l. Any goroutine may call it.
func (l *Loop) Driven() bool { return l.owner.Driven() }

// DoneListeners returns the listeners that are told when Done is closed. Any goroutine may call it.
func (l *Loop) DoneListeners() *Listeners { return &l.owner.closed }

// Counts returns l's counters.
func (l *Loop) Counts() Counts { return l.counts }

// Tasks yields the live tasks, oldest first. The caller starts or ends none meanwhile.
func (l *Loop) Tasks() iter.Seq[*Task] { return l.tasks.All() }

// CallSoon appends cb to the ready deque. It is for aio's own code: QueueCallback is for the user's.
func (l *Loop) CallSoon(cb loopimpl.Callback) {
	if l.core != nil {
		l.core.CallSoon(cb)
	} else {
		l.cfg.Impl.CallSoon(cb)
	}
}

// AbandonResults fails every result that is still pending and that somebody waits for. The loop is sealed.
func (l *Loop) AbandonResults() {
	for t := range l.Tasks() {
		t.result.Abandon()
	}
	l.futures.Close()
}

// ReportUnread reports the errors that are still unread, oldest first.
func (l *Loop) ReportUnread() { l.unread.reportAll() }

// treeHost connects a Loop to its cancellation tree.
type treeHost struct{ loop *Loop }

func (h treeHost) Deliver(b scope.Batch) { h.loop.Send(b) }

func (h treeHost) ForeignEnded(root *scope.ForeignRoot) {
	if hooks := h.loop.hooks; hooks != nil {
		hooks.ForeignEnded(root)
	} else {
		root.Poll()
	}
}
