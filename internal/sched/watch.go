package sched

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/turn"
)

// Goal is what a Watch waits for.
type Goal uint8

// The goals. Each is also met when every cell is done.
const (
	All          Goal = iota
	Results           // All, for a caller that goes on to read every error
	First             // any cell
	FirstError        // a cell with an error, cancelled or not, which the caller goes on to read
	FirstFailure      // a cell with a real error
	Each              // every cell in turn; see Next
)

// Watch waits for several cells, and never cancels them.
//
// asyncio does this with a callback on each input. Here the inputs are counted as they settle, and only the deciding
// callback goes through the ready deque: the others have no effect that anybody could see.
type Watch struct {
	op     string
	goal   Goal
	fiber  *Fiber
	inputs []input

	left     int
	decisive int   // the input that met the goal early, or -1
	met      bool  // the goal
	order    []int // for Each: done, and not yet handed out

	waiter  WaitList
	reached bool // the goal was met while the task still waited

	remote *remoteWatch // nil if every cell is of the calling task's loop
}

type input struct {
	place list.Node[waiter]
	watch *Watch
	cell  *Cell
	index int
}

// remoteWatch is the part of a Watch whose cells settle on other goroutines.
type remoteWatch struct {
	mu     sync.Mutex // guards gaveUp, and the Watch's left, decisive, met and order
	gaveUp bool
	places []list.Node[func()]
	signal chan struct{}
}

// Start begins the awaiting call op on handles. Unless it fails, the caller defers Stop.
func Start[H Sealed](ctx context.Context, op string, goal Goal, handles []H) (*Watch, error) {
	w := &Watch{op: op, goal: goal, inputs: make([]input, len(handles)), left: len(handles), decisive: -1}
	var l *Loop
	oneLoop := true
	for i, h := range handles {
		c := CellOf(h)
		if c == nil {
			return nil, NilHandle(op, i)
		}
		if l == nil {
			l = c.loop
		}
		oneLoop = oneLoop && (c.loop == l || c.IsDone())
		in := &w.inputs[i]
		in.watch, in.cell, in.index = w, c, i
	}
	var err error
	if ctx == nil {
		return nil, NilContext(op)
	} else if w.fiber, err = l.Begin(op); err != nil {
		return nil, err
	}
	if w.needsCaller() {
		return nil, selfAwait(op)
	}
	if w.met = w.left == 0; oneLoop && w.fiber != nil && (l == nil || w.fiber.loop == l) {
		w.link()
	} else {
		w.listen()
	}
	return w, nil
}

// needsCaller reports whether the goal includes the end of the task that would wait for it.
func (w *Watch) needsCaller() bool {
	if w.fiber == nil {
		return false
	}
	self, times := &w.fiber.task.Load().cell, 0
	for i := range w.inputs {
		if w.inputs[i].cell == self {
			times++
		}
	}
	return times > 0 && (w.goal != First || times == len(w.inputs))
}

func (w *Watch) link() {
	for i := range w.inputs {
		if in := &w.inputs[i]; in.cell.IsDone() {
			w.count(in)
		} else {
			in.place.Value = in
			in.cell.waiters.waiters.PushBack(&in.place)
		}
	}
}

func (w *Watch) listen() {
	r := &remoteWatch{places: make([]list.Node[func()], len(w.inputs)), signal: make(chan struct{}, 1)}
	w.remote = r
	for i := range w.inputs {
		r.places[i].Value = func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if w.count(&w.inputs[i]) {
				if !r.gaveUp {
					w.readAhead(w.inputs[i].cell.books())
				}
				select {
				case r.signal <- struct{}{}:
				default:
				}
			}
		}
		w.inputs[i].cell.listen(&r.places[i])
	}
}

// readAhead marks as read the errors that the caller is now sure to read, since a loop that is closing would report them
// first. It runs under b's lock.
func (w *Watch) readAhead(b *books) {
	for i := range w.inputs {
		if c := w.inputs[i].cell; c.books() == b && (w.goal == Results || w.goal == FirstError && i == w.decisive) {
			c.markReadLocked()
		}
	}
}

// Stop takes w off every cell.
func (w *Watch) Stop() {
	if w.remote == nil && w.left == 0 {
		return
	}
	for i := range w.inputs {
		if in := &w.inputs[i]; w.remote != nil {
			in.cell.unlisten(&w.remote.places[i])
		} else if in.place.Linked() {
			in.cell.waiters.waiters.Remove(&in.place)
		}
	}
}

// count notes a cell that is done, and reports whether that has met the goal.
func (w *Watch) count(in *input) bool {
	if w.left--; w.goal == Each {
		w.order = append(w.order, in.index)
	}
	if w.met {
		return false
	}
	if w.goal == First || w.goal == FirstError && in.cell.err != nil || w.goal == FirstFailure && in.cell.Failed() {
		w.decisive = in.index
	}
	w.met = w.left == 0 || w.decisive >= 0 || w.goal == Each
	return w.met
}

func (in *input) wake() bool {
	if w := in.watch; w.count(in) && !w.waiter.Empty() {
		if !(*parked)(w.fiber).cancelledFirst() {
			w.reached = true
			w.fiber.loop.soon(&w.waiter)
		}
	}
	return true
}

// Wait waits until the goal is met or limit has passed, and otherwise returns ctx's error. The limit may be turn.Never.
// With alwaysYield set it suspends even if the goal is met, as asyncio.wait does.
func (w *Watch) Wait(ctx context.Context, limit time.Duration, alwaysYield bool) error {
	if w.remote != nil {
		return w.waitOutside(ctx, limit)
	}
	l := w.fiber.loop
	if w.met {
		if alwaysYield && len(w.inputs) > 0 {
			l.soon(&w.waiter)
			w.fiber.ParkUntilWoken(&w.waiter, w.op)
		}
		return nil
	}
	if limit != turn.Never {
		defer l.StopTimer(l.StartTimer(l.after(max(limit, 0)), &w.waiter))
	}
	w.reached = false
	if err := w.fiber.Park(ctx, &w.waiter, w.op); err != nil && !w.reached {
		return err
	}
	return nil
}

// metOutside reports whether the goal is met. With last set, the caller gives up unless it is.
func (w *Watch) metOutside(last bool) bool {
	w.remote.mu.Lock()
	defer w.remote.mu.Unlock()
	w.remote.gaveUp = last
	return w.met
}

func (w *Watch) waitOutside(ctx context.Context, limit time.Duration) error {
	if w.metOutside(false) {
		return nil
	}
	wait := func(ctx context.Context) error {
		// A select that finds both the signal and the end of ctx picks either, whichever came first.
		if err := w.fiber.await(ctx, w.op, w.remote.signal); err != nil && !w.metOutside(true) {
			return err
		}
		return nil
	}
	if limit == turn.Never {
		return wait(ctx)
	}
	limited := ctx
	if l := w.inputs[0].cell.loop; l != nil && Of(ctx) == nil {
		limited = l.Bind(ctx) // for its clock
	}
	if Timeout(limited, limit, wait) != nil {
		return ctx.Err()
	}
	return nil
}

// Decisive returns the index of the cell that met the goal before all were done, or -1. Wait has returned nil.
func (w *Watch) Decisive() int { return w.decisive }

// Next returns the index of the next cell to be done. The goal is Each, and a cell is left.
func (w *Watch) Next(ctx context.Context) (int, error) {
	if _, err := w.fiber.Loop().Begin(w.op); err != nil {
		return 0, err
	}
	for {
		if i, ok := w.take(); ok {
			return i, nil
		}
		if err := w.Wait(ctx, turn.Never, false); err != nil {
			return 0, err
		}
	}
}

func (w *Watch) take() (i int, ok bool) {
	if r := w.remote; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
	}
	if w.met = len(w.order) > 0; !w.met {
		return 0, false
	}
	i, w.order = w.order[0], w.order[1:]
	return i, true
}
