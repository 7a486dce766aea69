package introspect

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/internal/proxy"
	"github.com/aio/aio/internal/sched"
)

// patience is how long a request waits for the loop.
const patience = 100 * time.Millisecond

// requests lets all who wait for a loop share one request, so that a stalled loop is owed one however often it is asked.
type requests struct {
	mu   sync.Mutex
	next *request // nil once the loop has begun to answer it
	last Counts   // those of the last answer

	runningMu sync.Mutex // It is held while the world is stopped to fill running.
	running   runningStep
}

var requestsOf = sched.NewLocal[requests]()

type request struct {
	loop    *sched.Loop
	waiting [WithStacks + 1]int // by detail, under requests.mu
	done    chan struct{}
	answer  *Snapshot
}

// runningStep is what was last found to hold the loop.
type runningStep struct {
	fiber  *sched.Fiber
	taskID uint64
	stack  []byte
	at     time.Time
}

// Take describes l, from any goroutine. A task of another loop is suspended meanwhile.
func Take(ctx context.Context, l *sched.Loop, op string, detail Detail) (s *Snapshot, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if l.OnLoop() {
		return take(l, detail), nil
	}
	err = proxy.Block(ctx, l.Caller(), op, func(cancel <-chan struct{}) bool {
		s = ask(l, detail, cancel)
		return s != nil
	})
	return s, err
}

// Count is Take for the counters alone. It never switches tasks.
func Count(l *sched.Loop) *Snapshot {
	if l.OnLoop() {
		return take(l, CountsOnly)
	}
	return ask(l, CountsOnly, nil)
}

// ask has the loop make a snapshot, or else makes a partial one. It returns nil if cancel is closed first.
func ask(l *sched.Loop, detail Detail, cancel <-chan struct{}) *Snapshot {
	began, r := time.Now(), joinRequest(l, detail)
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-r.done:
		return r.answer
	case <-cancel:
		r.leave(detail)
		return nil
	case <-timer.C:
	}
	if r.leave(detail) {
		return partialSnapshot(l, detail, began)
	}
	<-r.done // The loop is at it, and runs none of the user's code until it has finished.
	return r.answer
}

func joinRequest(l *sched.Loop, detail Detail) *request {
	all := requestsOf.Of(l)
	all.mu.Lock()
	first := all.next == nil
	if first {
		all.next = &request{loop: l, done: make(chan struct{})}
	}
	r := all.next
	r.waiting[detail]++
	all.mu.Unlock()
	if first {
		l.Do(r)
	}
	return r
}

// leave reports false if the loop has already begun to answer.
func (r *request) leave(detail Detail) bool {
	all := requestsOf.Of(r.loop)
	all.mu.Lock()
	defer all.mu.Unlock()
	r.waiting[detail]--
	return all.next == r
}

// Run answers r between two steps, in as much detail as anybody still waits for.
func (r *request) Run() {
	all, detail := requestsOf.Of(r.loop), WithStacks
	all.mu.Lock()
	all.next = nil
	for detail > CountsOnly && r.waiting[detail] == 0 {
		detail--
	}
	all.mu.Unlock()
	r.loop.EndStep() // Otherwise the watchdog would blame the last step for the time that this takes.
	r.answer = take(r.loop, detail)
	close(r.done)
}

func (all *requests) remember(c Counts) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.last = c
}

func (all *requests) lastCounts() Counts {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.last
}

// partialSnapshot describes a loop that has not answered since began.
func partialSnapshot(l *sched.Loop, detail Detail, began time.Time) *Snapshot {
	all := requestsOf.Of(l)
	s := newSnapshot(l, all.lastCounts())
	s.Partial = true
	if detail == CountsOnly {
		return s
	}
	all.runningMu.Lock()
	defer all.runningMu.Unlock()
	f := l.Current()
	if f == nil {
		return s
	}
	r := record{task: f.Task(), state: sched.Running}
	var id uint64
	switch {
	case r.task != nil:
		id = r.task.ID()
	case !f.RunsCallbacks(): // Its task has just ended.
		return s
	}
	// Requests that overlap share one pause of the world.
	if last := all.running; last.fiber != f || last.taskID != id || last.at.Before(began) {
		all.running = runningStep{f, id, stackOf(f), time.Now()}
	}
	s.records, s.runningStack = []record{r}, all.running.stack
	return s
}
