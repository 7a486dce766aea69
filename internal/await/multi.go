package await

import (
	"context"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// Goal is what a MultiWait waits for.
type Goal uint8

// The goals. Each is also met when every result is done.
const (
	All          Goal = iota
	AllRead           // All, for a caller that goes on to read every error
	First             // any result
	FirstError        // a result with an error, cancelled or not, which the caller goes on to read
	FirstFailure      // a result with a real error
	Each              // every result in turn; see Next
)

// MultiWait waits for several results, and never cancels them.
//
// asyncio does this with a callback on each input. Here the inputs are counted as they settle, and only the deciding
// callback goes through the ready deque: the others have no effect that anybody could see.
type MultiWait struct {
	op     string
	goal   Goal
	fiber  *sched.Fiber // the caller's
	inputs []input

	left     int
	decisive int   // the input that met the goal early, or -1
	met      bool  // The goal has been met.
	order    []int // for Each: the inputs that are done and have not been handed out

	waiter  sched.WaitList
	reached bool // The goal was met while the task still waited.

	races  []*CancelRace // one for each input, or nil if none needs one
	remote *remote       // nil if every result is of the calling task's loop
}

// input is a MultiWait on one result's list of waiters.
type input struct {
	node   container.Node[sched.Waiter]
	wait   *MultiWait
	result *sched.Result
	index  int
}

// Several begins the awaiting call op on handles, under ctx. Unless it fails, the caller defers Stop.
func Several[H sched.Sealed](ctx context.Context, op string, goal Goal, handles []H) (*MultiWait, error) {
	w := &MultiWait{op: op, goal: goal, inputs: make([]input, len(handles)), left: len(handles), decisive: -1}
	for i, h := range handles {
		in := &w.inputs[i]
		in.wait, in.result, in.index = w, sched.ResultOf(h), i
		if in.result == nil {
			return nil, errs.NilHandle(op, i)
		}
	}
	return w, w.start(ctx)
}

func (w *MultiWait) start(ctx context.Context) (err error) {
	l, oneLoop := w.loopOfInputs()
	if ctx == nil {
		return errs.NilContext(w.op)
	}
	w.fiber, err = sched.Begin(l, w.op)
	if err != nil {
		return err
	}
	if w.needsCaller() {
		return errs.SelfAwait(w.op)
	}
	w.met = w.left == 0
	if oneLoop && w.fiber != nil && (l == nil || w.fiber.Loop() == l) {
		w.register(ctx)
	} else {
		w.listen(ctx)
	}
	return nil
}

// loopOfInputs returns the first loop among the inputs, and reports whether every input that is pending is of that loop.
func (w *MultiWait) loopOfInputs() (l *sched.Loop, oneLoop bool) {
	oneLoop = true
	for i := range w.inputs {
		r := w.inputs[i].result
		if l == nil {
			l = r.Loop()
		}
		oneLoop = oneLoop && (r.Loop() == l || r.IsDone())
	}
	return l, oneLoop
}

// needsCaller reports whether the goal includes the end of the task that would wait for it.
func (w *MultiWait) needsCaller() bool {
	if w.fiber == nil {
		return false
	}
	self, times := w.fiber.Task().Result(), 0
	for i := range w.inputs {
		if w.inputs[i].result == self {
			times++
		}
	}
	return times > 0 && (w.goal != First || times == len(w.inputs))
}

// register puts w on the list of each pending input.
func (w *MultiWait) register(ctx context.Context) {
	for i := range w.inputs {
		in := &w.inputs[i]
		if in.result.IsDone() {
			w.count(in)
			continue
		}
		in.node.Value = in
		in.result.Waiters().Add(&in.node)
		if race := WatchCancelRace(ctx, in.result); race != nil {
			if w.races == nil {
				w.races = make([]*CancelRace, len(w.inputs))
			}
			w.races[i] = race
		}
	}
}

// Stop takes w off every result.
func (w *MultiWait) Stop() {
	if w.remote != nil {
		w.stopListening()
		return
	}
	for _, race := range w.races {
		race.Stop()
	}
	if w.left == 0 {
		return
	}
	for i := range w.inputs {
		if in := &w.inputs[i]; in.node.Linked() {
			in.result.Waiters().Remove(&in.node)
		}
	}
}

// count notes an input that is done, and reports whether that has met the goal.
func (w *MultiWait) count(in *input) bool {
	w.left--
	if w.goal == Each {
		w.order = append(w.order, in.index)
	}
	if w.met {
		return false
	}
	if w.decides(in.result) {
		w.decisive = in.index
	}
	w.met = w.left == 0 || w.decisive >= 0 || w.goal == Each
	return w.met
}

// decides reports whether r, which is done, meets the goal by itself.
func (w *MultiWait) decides(r *sched.Result) bool {
	return w.goal == First || w.goal == FirstError && r.Peek() != nil || w.goal == FirstFailure && r.Failed()
}

// Wake implements sched.Waiter.
func (in *input) Wake(decided bool) bool {
	if w := in.wait; w.count(in) && !w.waiter.Empty() && !in.cancelledFirst(decided) {
		w.reached = true
		w.fiber.Loop().CallSoon(&w.waiter)
	}
	return true
}

// cancelledFirst reports whether the waiting task's ctx had ended before the input was done.
func (in *input) cancelledFirst(decided bool) bool {
	if !decided {
		return in.wait.fiber.WaitCancelled()
	}
	return in.wait.races != nil && in.wait.races[in.index].CancelledFirst()
}

// Wait waits until the goal is met or limit has passed, and otherwise returns ctx's error. The limit may be turn.Never.
// With alwaysYield set it suspends even if the goal is met, as asyncio.wait does.
func (w *MultiWait) Wait(ctx context.Context, limit time.Duration, alwaysYield bool) error {
	if w.remote != nil {
		return w.waitRemote(ctx, limit)
	}
	l := w.fiber.Loop()
	if w.met {
		if alwaysYield && len(w.inputs) > 0 {
			l.CallSoon(&w.waiter)
			w.fiber.ParkUntilWoken(&w.waiter, w.op)
		}
		return nil
	}
	if limit != turn.Never {
		defer l.StopTimer(l.StartTimer(l.After(max(limit, 0)), &w.waiter))
	}
	w.reached = false
	if err := w.fiber.Park(ctx, &w.waiter, w.op); err != nil && !w.reached {
		return err
	}
	return nil
}

// Decisive returns the index of the result that met the goal before all were done, or -1. Wait has returned nil.
func (w *MultiWait) Decisive() int { return w.decisive }

// Next returns the index of the next result to be done. The goal is Each, and a result is left.
func (w *MultiWait) Next(ctx context.Context) (int, error) {
	if _, err := sched.Begin(w.fiber.Loop(), w.op); err != nil {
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

func (w *MultiWait) take() (i int, ok bool) {
	if r := w.remote; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
	}
	w.met = len(w.order) > 0
	if !w.met {
		return 0, false
	}
	i, w.order = w.order[0], w.order[1:]
	return i, true
}
