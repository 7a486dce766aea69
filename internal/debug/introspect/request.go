package introspect

import (
	"context"
	"sync"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/sched"
)

// answerLimit is how long a request waits for the loop.
const answerLimit = 100 * time.Millisecond

// requests lets all who wait for a loop share one request, so that a stalled loop is owed one however often it is asked.
type requests struct {
	mu   sync.Mutex
	next *request // nil once the loop has begun to answer it
}

var requestsOf = sched.NewLocal[requests]()

type request struct {
	loop    *sched.Loop
	made    time.Time
	waiting [WithStacks + 1]int // by detail, under requests.mu
	done    chan struct{}
	answer  *Snapshot
	stalled stackCache
}

// Take describes l, from any goroutine. A task of another loop is suspended meanwhile.
func Take(ctx context.Context, l *sched.Loop, op string, detail Detail) (s *Snapshot, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if l.OnLoop() {
		return take(l, detail, l.Running()), nil
	}
	err = await.Block(ctx, l.Caller(), op, func(cancel <-chan struct{}) bool {
		s = ask(l, detail, cancel)
		return s != nil
	})
	return s, err
}

// Count is Take for the counters alone. It never switches tasks.
func Count(l *sched.Loop) *Snapshot {
	if l.OnLoop() {
		return take(l, CountsOnly, nil)
	}
	return ask(l, CountsOnly, nil)
}

// ask has the loop make a snapshot, or else makes a partial one. It returns nil if cancel is closed first.
func ask(l *sched.Loop, detail Detail, cancel <-chan struct{}) *Snapshot {
	began, r := time.Now(), joinRequest(l, detail)
	timer := time.NewTimer(answerLimit)
	defer timer.Stop()
	select {
	case <-r.done:
		return r.answer
	case <-cancel:
		r.leave(detail)
		return nil
	case <-timer.C:
	}
	if !r.leave(detail) {
		<-r.done // The loop is at it, and runs none of the user's code until it has finished.
		return r.answer
	}
	if s := r.partialSnapshot(detail, began); s != nil {
		return s
	}
	return ask(l, detail, cancel)
}

func joinRequest(l *sched.Loop, detail Detail) *request {
	all := requestsOf.Of(l)
	all.mu.Lock()
	first := all.next == nil
	if first {
		all.next = &request{loop: l, made: time.Now(), done: make(chan struct{})}
		l.Watchdog().Interrupt()
	}
	r := all.next
	r.waiting[detail]++
	all.mu.Unlock()
	if first {
		l.Send(r)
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

// pending reports whether the loop has yet to begin its answer. If so, no step has begun since r was made.
func (r *request) pending() bool {
	all := requestsOf.Of(r.loop)
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.next == r
}

// Run answers a loop that has no step to run, and so was not interrupted.
func (r *request) Run() {
	r.loop.EndStep() // Otherwise the watchdog would blame the last step for the time that this takes.
	requestsOf.Of(r.loop).answer(r.loop)
}

// answer answers the next request, if there is one, in as much detail as anybody still waits for. No step is under way.
func (all *requests) answer(l *sched.Loop) {
	all.mu.Lock()
	r, detail := all.next, WithStacks
	all.next = nil
	for r != nil && detail > CountsOnly && r.waiting[detail] == 0 {
		detail--
	}
	all.mu.Unlock()
	if r != nil {
		r.answer = take(l, detail, nil)
		close(r.done)
	}
}
