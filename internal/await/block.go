package await

import (
	"context"

	"github.com/aio/aio/internal/sched"
)

// blocked counts the tasks of a loop that are in Block, or wait for a Signal.
var blocked = sched.NewLocal[int]()

// Blocked returns how many of l's tasks wait for something that l knows nothing of. The caller is on l.
func Blocked(l *sched.Loop) int { return *blocked.Of(l) }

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

func blockTask(ctx context.Context, f *sched.Fiber, op string, wait func(cancel <-chan struct{}) bool) (happened bool) {
	cancel := ctx.Done()
	Beside(f, func() { happened = wait(cancel) }, func(woken *sched.WaitList) { _ = f.Park(ctx, woken, op) })
	return happened
}

// Beside calls wait on a helper goroutine and park in f's task, and returns when both have returned. park is given a list
// that is woken once wait has returned. If it returns for another reason, it sees to it that wait returns at once.
func Beside(f *sched.Fiber, wait func(), park func(woken *sched.WaitList)) {
	l := f.Loop()
	var (
		woken    sched.WaitList
		panicked any
		started  = make(chan struct{})
		finished = make(chan struct{})
	)
	go func() {
		defer func() {
			panicked = recover() // A send on a closed channel is the task's panic, not the process's.
			close(finished)
			l.Send(&woken)
		}()
		close(started)
		wait()
	}()
	// Without this, all that the next steps do would be there before wait looks, and its select would pick at random.
	<-started
	count := blocked.Of(l)
	*count++
	park(&woken)
	*count--
	<-finished // This takes no time: either wait has returned, or it has been told to.
	if panicked != nil {
		panic(panicked)
	}
}

// Signal waits until s is set and returns nil, or returns ctx's error. f is the caller's fiber.
func Signal(ctx context.Context, f *sched.Fiber, op string, s *sched.Signal) (err error) {
	if s.IsSet() {
		return nil
	}
	if s.Channel() != nil {
		return Block(ctx, f, op, func(cancel <-chan struct{}) bool { return receive(s, cancel) })
	}
	count := blocked.Of(f.Loop())
	*count++
	for err == nil && !s.IsSet() {
		err = f.Park(ctx, s.Waiters(), op)
	}
	*count--
	return err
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

// Closed returns a channel that is closed once l is, for a wait that the caller makes from outside. It is nil if f is the
// fiber of one of l's own tasks, which closing cancels, and if l is nil.
func Closed(l *sched.Loop, f *sched.Fiber) <-chan struct{} {
	if l == nil || f.Loop() == l {
		return nil
	}
	return l.Done()
}
