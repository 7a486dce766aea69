package random_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/future"
	"github.com/aio/aio/loopimpl/sim"
	"github.com/aio/aio/threadpool"
)

type driver int

const (
	byRun driver = iota
	untilComplete
	forever
	turnByTurn // with no turns, the loop is closed without ever having run
)

var drivers = []string{"Run", "RunUntilComplete", "RunForever", "RunOnce"}

type ending int

const (
	stop ending = iota
	cancelThenStop
	closeInCallback
	closeFromOutside
)

var endings = []string{"Stop", "cancel, then Stop", "Close in a callback", "Close from a goroutine"}

const shutdownLimit = 15 * time.Second

// A world is one run of a program: its loop, what its steps share, and the faults found.
type world struct {
	*program
	loop       *async.Loop
	cancel     context.CancelFunc
	closing    atomic.Bool // set before the loop can start to close
	goroutines sync.WaitGroup

	queue        *queue.Queue[*step]
	otherQueue   *queue.Queue[*step] // Only Select uses it.
	broadcast    *queue.Broadcast[*step]
	subscription *queue.Subscription[*step]
	halfTime     *async.Future[int] // It is settled halfway through the program's lifetime.
	rwMutex      *lock.RWMutex
	channel      chan *step
	semaphore    *lock.Semaphore
	mutex        *lock.Mutex
	cond         *lock.Cond
	event        *lock.Event
	address      string // of the echo server, if there is one

	// Tasks share these without a lock.
	permitsHeld, locksHeld int
	readers, writers       int
	audited                bool

	mu     sync.Mutex
	faults []string
}

func (w *world) fault(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

// run runs p to its end, and returns the faults that it shows.
func run(p *program) []string {
	w := &world{program: p}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	w.cancel = cancel
	opts := []async.Option{
		async.WithErrorHandler(w.reported), async.WithShutdownTimeout(shutdownLimit),
		async.WithStallLimit(time.Hour), async.WithThreadPool(threadpool.New(p.capacity)),
	}
	if p.simulated {
		opts = append(opts, async.WithLoop(sim.New(sim.WithSeed(p.seed))))
	}
	p.main.due.Store(true)
	if p.driver == byRun {
		_ = w.caught(ctx, async.Run(ctx, w.start, opts...))
	} else if l, err := async.NewLoop(opts...); err != nil {
		w.fault("NewLoop: %v", err)
	} else {
		w.drive(l.Bind(ctx), l)
	}
	w.goroutines.Wait()
	w.audit()
	return w.faults
}

func (w *world) drive(ctx context.Context, l *async.Loop) {
	main := async.Spawn(ctx, w.start)
	var err error
	switch w.driver {
	case untilComplete:
		if failure := l.RunUntilComplete(main); !errors.Is(failure, future.ErrPending) {
			_ = w.caught(ctx, failure)
		}
	case forever:
		err = l.RunForever()
	default:
		for i := 0; i < w.turns && err == nil && !l.IsClosed(); i++ {
			err = l.RunOnce()
			if w.closing.Load() && (errors.Is(err, async.ErrClosed) || errors.Is(err, async.ErrRunning)) {
				err = nil // a goroutine has closed the loop between two turns, or is closing it
			}
		}
	}
	w.closing.Store(true)
	if err := errors.Join(err, l.Close()); err != nil {
		w.fault("driving and closing: %v", err)
	}
}

// start is the main task.
func (w *world) start(ctx context.Context) error {
	if w.driver == byRun {
		defer w.closing.Store(true)
	}
	w.loop = async.RunningLoop(ctx)
	w.queue, w.channel = queue.New[*step](ctx, w.capacity), make(chan *step, w.capacity-1)
	w.semaphore, w.mutex, w.event = lock.NewSemaphore(ctx, w.capacity), lock.NewMutex(ctx), lock.NewEvent(ctx)
	w.cond, w.rwMutex = lock.NewCond(w.mutex), lock.NewRWMutex(ctx)
	w.otherQueue, w.broadcast = queue.New[*step](ctx, w.capacity), queue.NewBroadcast[*step](ctx)
	w.subscription, w.halfTime = w.broadcast.Subscribe(w.capacity), async.NewFuture[int](ctx)
	w.loop.CallLater(w.duration(w.lifetime/2), func() { _ = w.halfTime.SetResult(0) })
	// Closing fails this future when the last task has ended, which is the moment to count permits.
	async.NewFuture[int](ctx).OnDone(func(int, error) { w.auditPermits() })
	w.loop.CallLater(w.duration(w.lifetime), w.end)
	if w.networked {
		w.serve(ctx)
	}
	return w.proc(w.main)(ctx)
}

// end brings about the program's ending. Programs may deadlock, and this is what ends them then.
func (w *world) end() {
	w.closing.Store(true)
	closeLoop := func() {
		if err := w.loop.Close(); err != nil {
			w.fault("Close: %v", err)
		}
	}
	switch w.ending {
	case stop:
		w.loop.Stop()
	case cancelThenStop:
		w.cancel()
		w.loop.CallLater(w.duration(1), w.loop.Stop)
	case closeInCallback:
		w.loop.CallSoon(closeLoop)
	case closeFromOutside:
		w.goroutines.Go(closeLoop)
		w.loop.CallLater(w.duration(maxTicks), w.loop.Stop) // a simulation would call the wait for it a deadlock
	}
}

// do runs b for the program itself.
func (w *world) do(ctx context.Context, b *block) (err error) {
	b.ran.Add(1)
	defer func() {
		b.err = err
		b.ended.Add(1)
	}()
	for _, s := range b.steps {
		s.ran.Store(true)
		if err := s.kind.run(w, ctx, s); err != nil && !s.stubborn {
			return err
		}
	}
	b.succeeded.Store(true)
	return nil
}

// proc returns b as a function for the library, which then owes the program its failures.
func (w *world) proc(b *block) func(context.Context) error {
	return func(ctx context.Context) error { return thrown(w.do(ctx, b)) }
}

// fn is proc with a value, which is b itself.
func (w *world) fn(b *block) func(context.Context) (*block, error) {
	return func(ctx context.Context) (*block, error) { return b, thrown(w.do(ctx, b)) }
}

func (w *world) fns(blocks []*block) (fns []func(context.Context) (*block, error)) {
	for _, b := range blocks {
		fns = append(fns, w.fn(b))
	}
	return fns
}
