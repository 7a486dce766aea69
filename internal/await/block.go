package await

import (
	"context"
	"sync"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// OutsideWaits counts the tasks of a loop that wait for something which that loop knows nothing of.
type OutsideWaits struct {
	Blocked   int // those for which a helper goroutine waits, as in Block
	Signalled int // those that wait for another loop, in Signal
}

var outsideWaits = sched.NewLocal[OutsideWaits]()

// OutsideWaitsOf returns l's counts. The caller is on l.
func OutsideWaitsOf(l *sched.Loop) OutsideWaits { return *outsideWaits.Of(l) }

// Block waits for something that the caller's loop knows nothing of, such as a channel. wait blocks until that has
// happened and returns true, or until cancel is closed and returns false. A plain goroutine, whose f is nil, calls wait
// itself. A task is suspended while another goroutine does.
//
// Block returns nil exactly when wait returned true, so nothing is lost to a cancellation that comes at the same time.
func Block(ctx context.Context, f *sched.Fiber, op string, wait func(cancel <-chan struct{}) bool) error {
	var happened bool
	if f == nil {
		happened = blockGoroutine(ctx, wait)
	} else {
		happened = blockTask(ctx, f, op, wait)
	}
	if !happened {
		return ctx.Err()
	}
	return nil
}

func blockGoroutine(ctx context.Context, wait func(cancel <-chan struct{}) bool) bool {
	if job := sched.CurrentGoroutine().Job; job != nil {
		reclaim := job.Lend()
		defer reclaim()
	}
	return wait(ctx.Done())
}

// Exchange is Block for an operation on the user's channel. For a caller that is not one of its tasks, the close of ctx's loop
// ends the wait too: wait is then given a channel that is closed with the loop.
func Exchange(ctx context.Context, f *sched.Fiber, op string, wait func(cancel, closed <-chan struct{}) bool) error {
	closed, happened := closedChannel(sched.Of(ctx), f), false
	if f == nil {
		happened = blockGoroutine(ctx, func(cancel <-chan struct{}) bool { return wait(cancel, closed) })
	} else {
		happened = blockTask(ctx, f, op, func(cancel <-chan struct{}) bool { return wait(cancel, closed) })
	}
	if happened {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errs.Closed(op)
}

// helper is a goroutine that blocks for a task.
type helper struct {
	wait              func(cancel <-chan struct{}) bool
	cancel            <-chan struct{}
	happened          bool
	panicked          any
	done              sched.Signal
	started, finished sync.WaitGroup
}

func blockTask(ctx context.Context, f *sched.Fiber, op string, wait func(cancel <-chan struct{}) bool) bool {
	h := &helper{wait: wait, cancel: ctx.Done()}
	h.done.Init(f)
	h.finished.Add(1)
	h.started.Add(1)
	go h.run()
	h.started.Wait() // Without this, all that the next steps do would be there before wait looks, and its select would pick at random.
	// The task parks even if the helper has finished, so that the order of the steps does not depend on that.
	defer CountBlocked(f.Loop())()
	_ = f.Park(ctx, h.done.Waiters(), op)
	h.finished.Wait() // This takes no time: either wait has returned, or it has been told to.
	if h.panicked != nil {
		panic(h.panicked)
	}
	return h.happened
}

func (h *helper) run() {
	defer func() {
		h.panicked = recover() // A send on a closed channel is the task's panic, not the process's.
		h.finished.Done()
		h.done.Set()
	}()
	h.started.Done()
	h.happened = h.wait(h.cancel)
}

// CountBlocked counts a task of l as Blocked, until it calls the function that is returned.
func CountBlocked(l *sched.Loop) (undo func()) {
	count := &outsideWaits.Of(l).Blocked
	*count++
	return func() { *count-- }
}

// CountSignalled counts a task of l as Signalled, until it calls the function that is returned.
func CountSignalled(l *sched.Loop) (undo func()) {
	count := &outsideWaits.Of(l).Signalled
	*count++
	return func() { *count-- }
}

// Signal waits until s is set and returns nil, or returns ctx's error. f is the caller's fiber.
func Signal(ctx context.Context, f *sched.Fiber, op string, s *sched.Signal) (err error) {
	if s.IsSet() {
		return nil
	}
	if s.Channel() != nil {
		if job := callersJob(f); job != nil {
			job.WaitFor(s, ctx, nil)
			defer job.WaitFor(nil, nil, nil)
		}
		return Block(ctx, f, op, func(cancel <-chan struct{}) bool { return receive(s, cancel) })
	}
	defer CountSignalled(f.Loop())()
	for err == nil && !s.IsSet() {
		err = f.Park(ctx, s.Waiters(), op)
	}
	return err
}

// callersJob returns the job that the caller, whose fiber is f, runs, or nil.
func callersJob(f *sched.Fiber) sched.RunningJob {
	if f != nil {
		return nil
	}
	return sched.CurrentGoroutine().Job
}

// receive blocks until s is set and reports true, or until cancel is closed.
func receive(s *sched.Signal, cancel <-chan struct{}) bool {
	for !s.IsSet() {
		if cancel == nil { // A plain receive takes a third less time than a select.
			<-s.Channel()
			continue
		}
		select {
		case <-s.Channel():
		case <-cancel:
			return false
		}
	}
	return true
}

// LoopDone waits until l has closed and returns nil, or returns ctx's error. The caller, whose fiber is f, is off l.
func LoopDone(ctx context.Context, f *sched.Fiber, op string, l *sched.Loop) error {
	var done sched.Signal
	done.Init(f)
	listener := &sched.Listener{Notify: func(bool) { done.Set() }}
	l.DoneListeners().Add(listener)
	defer l.DoneListeners().Remove(listener)
	return Signal(ctx, f, op, &done)
}

// closedChannel returns a channel that is closed once l is, for a wait that the caller makes from outside. It is nil if f is the
// fiber of one of l's own tasks, which closing cancels, and if l is nil.
func closedChannel(l *sched.Loop, f *sched.Fiber) <-chan struct{} {
	if l == nil || f.Loop() == l {
		return nil
	}
	return l.Done()
}
