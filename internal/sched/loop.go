// Package sched runs untyped tasks on a loopimpl.Loop. The public packages add the types.
//
// Invariants:
//   - One goroutine at a time holds a Loop: its driver, the fiber that the driver has switched to, or, while nobody
//     drives it, a visitor (see visit.go). A field is the holder's unless it is atomic or its comment names a lock.
//   - Everything that waits, waits in Fiber.Park (see park.go), or in Block if it is not a task of the loop.
//   - Waking only queues. Users' code runs from the ready deque and nowhere else.
package sched

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/coro"
	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/pool"
	"github.com/aio/aio/internal/scope"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// Config is how a Loop is set up. Start from DefaultConfig.
type Config struct {
	Impl          loopimpl.Loop // nil for the default
	OnError       func(error)
	Pool          *pool.Pool // nil for one of GOMAXPROCS workers
	ShutdownLimit time.Duration
	StallLimit    time.Duration // zero for no watchdog
	Debug         bool
	Observer      Observer // may be nil
}

// DefaultConfig returns the documented defaults.
func DefaultConfig() Config {
	return Config{OnError: logError, ShutdownLimit: 30 * time.Second, StallLimit: time.Second}
}

func logError(err error) { slog.Error("aio: unhandled error", "error", err) }

// phase is how far a Loop has got with closing.
type phase = uint32

const (
	open     phase = iota
	closing        // tasks are cancelled; other goroutines can start no more
	evicting       // only guests are left; they are cancelled, and no more may come
	sealed         // no task is left, and none can start; pending futures have failed
	closed
)

// Loop schedules tasks.
type Loop struct {
	current   atomic.Pointer[Fiber] // the running fiber; see Fiber.publish
	direct    *turn.Core            // impl's core if impl is not decorated, which spares the hot paths an interface call
	impl      loopimpl.Loop
	sim       simcap.Simulator // nil on a real loop
	seeded    bool
	threshold int  // the streak at which Begin leaves its fast path
	observed  bool // Debug or an Observer
	clock     *turn.Clock
	realClock bool
	watchdog  watchdog
	tree      scope.Tree
	cfg       Config
	ownPool   *pool.Pool // cfg.Pool, if that is the default

	driver     coro.Driver
	goal       goal
	awaited    *Cell            // of the current run, or the one that closed the loop; it returns this cell's error
	tasks      list.List[*Task] // live, oldest first
	census     census
	spare      []*Fiber
	fibers     int // in use or spare
	inCallback Fiber
	queued     int  // plain callbacks in the ready deque
	lateResult bool // see the type
	rand       *rand.Rand
	shutdown   shutdown

	holder  atomic.Uintptr // the goid.ID of the driver or visitor
	phase   atomic.Uint32  // changes under mu
	request atomic.Uint32  // stopRequest and closeRequest
	done    chan struct{}  // closed with the loop, after closeErr is set

	mu       sync.Mutex  // held by a visitor
	driven   atomic.Bool // changes under mu
	thread   goid.Header
	inbox    inbox
	process  list.Node[*Loop]
	closeErr error

	books books
}

// census counts what tasks do.
type census struct {
	tasks, guests, jobs int // live; tasks includes the other two
	outside             int // tasks that wait for a channel or another loop
	started, turns      uint64
}

// New returns a loop that owns cfg.Impl.
func New(cfg Config) (l *Loop, err error) {
	if cfg.Impl == nil {
		if cfg.Impl, err = loopimpl.New(); err != nil {
			return nil, err
		}
	}
	l = &Loop{impl: cfg.Impl, cfg: cfg, threshold: budget, done: make(chan struct{})}
	if cfg.Pool == nil {
		l.ownPool = pool.New(runtime.GOMAXPROCS(0))
		l.cfg.Pool = l.ownPool
	}
	l.observed = cfg.Debug || cfg.Observer != nil
	l.process.Value, l.inCallback.loop = l, l
	if l.sim, _ = l.impl.Capability(simcap.Key{}).(simcap.Simulator); l.sim != nil && l.sim.Seeded() {
		l.seeded, l.threshold = true, 0
	}
	l.setUpClock()
	l.tree.Init((*treeHost)(l), l.clock.Epoch)
	l.watchdog.init(l)
	return l, nil
}

// Of returns the loop that ctx names, or nil.
func Of(ctx context.Context) *Loop {
	if t := scope.TreeOf(ctx); t != nil {
		return loopOf(t)
	}
	return nil
}

func loopOf(t *scope.Tree) *Loop { return (*Loop)(t.Host().(*treeHost)) }

// Bind returns ctx, but naming l.
func (l *Loop) Bind(ctx context.Context) context.Context { return l.tree.Bind(ctx) }

// Capability returns an optional feature of the underlying loop. The caller holds l.
func (l *Loop) Capability(key any) any { return l.impl.Capability(key) }

// Simulator returns the simulation that l runs on, or nil.
func (l *Loop) Simulator() simcap.Simulator { return l.sim }

// Rand returns l's random source. The caller holds l.
func (l *Loop) Rand() *rand.Rand {
	if l.rand == nil {
		if l.sim != nil {
			l.rand = rand.New(rand.NewPCG(l.sim.Draw(0, 0), l.sim.Draw(0, 1)))
		} else {
			l.rand = rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
		}
	}
	return l.rand
}

// IsClosed reports whether l has finished closing.
func (l *Loop) IsClosed() bool { return l.phase.Load() == closed }

// soon appends cb to the ready deque.
func (l *Loop) soon(cb loopimpl.Callback) {
	if l.direct != nil {
		l.direct.CallSoon(cb)
	} else {
		l.impl.CallSoon(cb)
	}
}

// treeHost is a Loop as its cancellation tree sees it.
type treeHost Loop

func (h *treeHost) Deliver(b scope.Batch) { (*Loop)(h).visit(b) }

func (h *treeHost) ForeignEnded(notice func()) {
	if h.sim == nil {
		notice()
	} else if !(*Loop)(h).VisitIdle(notice) { // in one piece, or a run that starts meanwhile could move the clock first
		h.sim.Wake()
	}
}
