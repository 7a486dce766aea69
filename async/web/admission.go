package web

import (
	"context"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
)

const (
	opAdmission = "web: queued behind other requests"

	// turnBudget is for how long after its first request a turn may begin more. A timer that falls due needs up to three
	// turns to resume its task, so under overload it is late by about three times this.
	turnBudget = 10 * time.Millisecond
	// wakeBatch is how many queued requests a turn wakes. Each finds out for itself whether the turn has time left for it.
	wakeBatch = 256
)

// admission keeps a flood of requests from filling one turn, which would hold up every timer and task until the last of them
// had run. Those that a turn has no time for wait in a queue, first come, first served. All servers of a loop share one.
type admission struct {
	loop      *sched.Loop
	turn      uint64        // the last turn that a request has asked to run in
	began     time.Duration // when the first did so
	queue     container.List[*ticket]
	scheduled bool // Run is in the ready deque.
}

// ticket is a request's place in the queue.
type ticket struct {
	node   container.Node[*ticket]
	parked sched.WaitList
}

var admissions = sched.NewLocal[admission]()

// admit suspends the task of f until a turn has time for it, or ctx ends.
func admit(ctx context.Context, f *sched.Fiber) {
	l := f.Loop()
	a := admissions.Of(l)
	a.loop = l
	if a.hasTime() && a.queue.Empty() {
		return
	}
	t := new(ticket)
	t.node.Value = t
	a.queue.PushBack(&t.node)
	defer a.queue.Remove(&t.node)
	a.schedule()
	for {
		if f.Park(ctx, &t.parked, opAdmission) != nil || a.hasTime() {
			return
		}
	}
}

func (a *admission) hasTime() bool {
	now := a.loop.Elapsed()
	if turn := a.loop.Counts().Turns; turn != a.turn {
		a.turn, a.began = turn, now
	}
	return now-a.began < turnBudget
}

func (a *admission) schedule() {
	if !a.scheduled && !a.queue.Empty() {
		a.scheduled = true
		a.loop.CallSoon(a)
	}
}

// Run wakes the front of the queue. It runs once in each turn, for as long as there is a queue.
func (a *admission) Run() {
	a.scheduled = false
	woken := 0
	for t := range a.queue.All() {
		if woken == wakeBatch {
			break
		}
		t.parked.WakeAll()
		woken++
	}
	a.schedule()
}
