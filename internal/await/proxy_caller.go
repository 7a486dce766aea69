package await

import (
	"cmp"
	"context"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/turn"
)

// This file is the caller's side of a proxy task.

// answerLimit is how long a call whose Request.IfWaiting has ended lets the loop find out whether it has to wait.
const answerLimit = 100 * time.Millisecond

// await waits for p's outcome. f is the caller's fiber.
func (p *proxyTask) await(ctx context.Context, f *sched.Fiber, r Request) error {
	// The task also ends by a panic, and when closing gives up on it.
	p.task.Result().Listen(&sched.Listener{Notify: func(bool) { p.call.finish() }})
	if reason := p.waitUntilOver(ctx, f, r); reason != nil && p.call.withdraw(f, r.Op) {
		p.task.Cancel()
		return reason
	}
	if err := p.task.Result().Err(); err != nil {
		return err
	}
	return p.err
}

// guarded reports whether the caller, whose fiber is f, has more to watch than its ctx, which takes a goroutine. A Guard is for
// a loop that is held up. Virtual time stands still meanwhile, so a task can leave such a loop to end the call by itself.
func (r Request) guarded(f *sched.Fiber) bool {
	return r.IfWaiting != nil || r.Guard != nil && (f == nil || !r.Loop.VirtualClock())
}

// waitUntilOver returns nil once the call is over, or else a reason to withdraw it.
func (p *proxyTask) waitUntilOver(ctx context.Context, f *sched.Fiber, r Request) (reason error) {
	if !r.guarded(f) {
		return Signal(ctx, f, r.Op, &p.call.over)
	}
	if job := callersJob(f); job != nil {
		job.WaitFor(&p.call.over, ctx, r.IfWaiting)
		defer job.WaitFor(nil, nil, nil)
	}
	err := Block(ctx, f, r.Op, func(cancel <-chan struct{}) (ended bool) {
		ended, reason = p.watch(r, cancel)
		return ended
	})
	return cmp.Or(err, reason)
}

// watch blocks until the call is over, or there is a reason to withdraw it. It reports false if cancel is closed first.
func (p *proxyTask) watch(r Request, cancel <-chan struct{}) (ended bool, reason error) {
	var ifWaiting <-chan struct{}
	if r.IfWaiting != nil {
		ifWaiting = r.IfWaiting.Done()
	}
	var overdue <-chan time.Time
	for {
		changed, due, err := check(r.Guard)
		if err != nil {
			return true, err
		}
		select {
		case <-p.call.over.Channel():
			return true, nil
		case <-cancel:
			return false, nil
		case <-overdue:
			if r.AlwaysParks { // A call that cannot be withdrawn ends only by this.
				p.cancelAfterFirstStep(scope.ReasonOf(r.IfWaiting))
			}
			return true, r.IfWaiting.Err()
		case <-ifWaiting:
			ifWaiting, overdue = nil, time.After(answerLimit)
			if !r.AlwaysParks {
				p.cancelAfterFirstStep(scope.ReasonOf(r.IfWaiting))
			}
		case <-changed:
		case <-due:
		}
	}
}

// check is g.Check, with the time to ask again as a channel. g may be nil.
func check(g Guard) (changed <-chan struct{}, due <-chan time.Time, err error) {
	if g == nil {
		return nil, nil, nil
	}
	changed, within, err := g.Check()
	if err == nil && within != turn.Never {
		due = time.After(within)
	}
	return changed, due, err
}

// cancelAfterFirstStep lets a call that need not wait succeed. Its first step is in the ready deque, or has run.
func (p *proxyTask) cancelAfterFirstStep(reason *scope.Reason) {
	l := p.task.Result().Loop()
	l.Send(turn.Func(func() {
		l.CallSoon(turn.Func(func() { p.task.Scope().Cancel(reason) }))
	}))
}
