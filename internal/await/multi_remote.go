package await

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// remote is the part of a MultiWait whose results are settled on other goroutines than the caller's.
type remote struct {
	signal    sched.Signal
	listeners []sched.Listener // one for each input
	onlyLoop  *sched.Loop      // nil unless nothing but this loop can meet the goal

	mu     sync.Mutex // It also guards the MultiWait's left, decisive, met and order.
	gaveUp bool       // The caller's wait ended before the goal was met.
}

// listen has each input tell w when it is done.
func (w *MultiWait) listen(ctx context.Context) {
	w.remote = &remote{listeners: make([]sched.Listener, len(w.inputs)), onlyLoop: w.onlyLoop()}
	w.remote.signal.Init(w.fiber)
	for i := range w.inputs {
		in, listener := &w.inputs[i], &w.remote.listeners[i]
		listener.Context, listener.Notify = ctx, func(cancelledFirst bool) { w.countRemote(in, cancelledFirst) }
		in.result.Listen(listener)
	}
}

func (w *MultiWait) stopListening() {
	for i := range w.inputs {
		w.inputs[i].result.Listeners().Remove(&w.remote.listeners[i])
	}
}

func (w *MultiWait) countRemote(in *input, cancelledFirst bool) {
	r := w.remote
	r.mu.Lock()
	defer r.mu.Unlock()
	if !w.count(in) {
		return
	}
	r.gaveUp = r.gaveUp || cancelledFirst
	if r.gaveUp {
		return
	}
	w.readAhead()
	r.signal.Set()
}

// readAhead marks as read the errors that the caller is now sure to read. A loop that is closing would report them first.
func (w *MultiWait) readAhead() {
	switch {
	case w.goal == FirstError && w.decisive >= 0:
		_ = w.inputs[w.decisive].result.Err()
	case w.goal == AllRead:
		for i := range w.inputs {
			_ = w.inputs[i].result.Err()
		}
	}
}

// startWaiting reports false if the goal has been met already.
func (w *MultiWait) startWaiting() bool {
	w.remote.mu.Lock()
	defer w.remote.mu.Unlock()
	w.remote.gaveUp = false
	w.remote.signal.Reset()
	return !w.met
}

// giveUp reports false if the goal was met in time after all.
func (w *MultiWait) giveUp() bool {
	w.remote.mu.Lock()
	defer w.remote.mu.Unlock()
	w.remote.gaveUp = w.remote.gaveUp || !w.met
	return w.remote.gaveUp
}

func (w *MultiWait) waitRemote(ctx context.Context, limit time.Duration) error {
	if !w.startWaiting() {
		return nil
	}
	wait := func(ctx context.Context) error {
		// A select that finds both the signal and the end of ctx picks either, whichever came first.
		if err := Signal(ctx, w.fiber, w.op, &w.remote.signal); err != nil && w.giveUp() {
			return err
		}
		return nil
	}
	if limit == turn.Never {
		if l := w.remote.onlyLoop; l != nil {
			if err := CheckReachable(l, w.op); err != nil {
				return err
			}
		}
		return wait(ctx)
	}
	limited := ctx
	if l := w.inputs[0].result.Loop(); l != nil && sched.Of(ctx) == nil {
		limited = l.Bind(ctx) // The limit is on that loop's clock.
	}
	if sched.Timeout(limited, limit, wait) != nil {
		return ctx.Err()
	}
	return nil
}

// onlyLoop returns the loop whose tasks the inputs all are, or nil.
func (w *MultiWait) onlyLoop() (l *sched.Loop) {
	for i := range w.inputs {
		r := w.inputs[i].result
		if r.Bare() || i > 0 && r.Loop() != l {
			return nil
		}
		l = r.Loop()
	}
	return l
}
