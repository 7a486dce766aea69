package introspect

import (
	"context"
	"slices"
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
func Take(ctx context.Context, l *sched.Loop, op string, detail Detail) (*Snapshot, error) {
	all, err := TakeAll(ctx, []*sched.Loop{l}, op, detail)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// TakeAll is Take for several loops, each at a moment of its own.
func TakeAll(ctx context.Context, loops []*sched.Loop, op string, detail Detail) ([]*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	snapshots := make([]*Snapshot, len(loops))
	var toAsk []int
	for i, l := range loops {
		if snapshots[i] = takeAtOnce(l, detail); snapshots[i] == nil {
			toAsk = append(toAsk, i)
		}
	}
	if len(toAsk) == 0 {
		return snapshots, nil
	}
	// All are asked before any is waited for, so several stalled loops take no longer than one. With stacks they take turns,
	// since each stops the world, and the others would seem stalled.
	together := len(toAsk)
	if detail == WithStacks {
		together = 1
	}
	err := await.Block(ctx, loops[toAsk[0]].Caller(), op, func(cancel <-chan struct{}) bool {
		for batch := range slices.Chunk(toAsk, together) {
			began, asked := time.Now(), make([]*request, len(batch))
			for j, i := range batch {
				asked[j] = joinRequest(loops[i], detail)
			}
			for j, i := range batch {
				snapshots[i] = asked[j].wait(detail, began, cancel)
			}
		}
		return !slices.Contains(snapshots, nil)
	})
	return snapshots, err
}

// takesTurns is supplied by each of several loops of which only one runs at a time.
type takesTurns interface {
	// First returns the same loop for all of them.
	First() *sched.Loop
}

// takeAtOnce returns nil unless the caller may read l: on l, or on a loop that takes turns with it.
func takeAtOnce(l *sched.Loop, detail Detail) *Snapshot {
	if l.OnLoop() {
		return take(l, detail, l.Running())
	}
	if theirs, ok := sched.Supplied[takesTurns](l); ok {
		if ours, ok := sched.Supplied[takesTurns](sched.CallersLoop()); ok && ours.First() == theirs.First() {
			return take(l, detail, nil)
		}
	}
	return nil
}

// Count is Take for the counters alone. It never switches tasks.
func Count(l *sched.Loop) *Snapshot {
	if s := takeAtOnce(l, CountsOnly); s != nil {
		return s
	}
	return ask(l, CountsOnly, nil)
}

// ask has the loop make a snapshot, or else makes a partial one. It returns nil if cancel is closed first.
func ask(l *sched.Loop, detail Detail, cancel <-chan struct{}) *Snapshot {
	began := time.Now()
	return joinRequest(l, detail).wait(detail, began, cancel)
}

// wait is the second half of ask, for a caller that joined r at began.
func (r *request) wait(detail Detail, began time.Time, cancel <-chan struct{}) *Snapshot {
	timer := time.NewTimer(answerLimit - time.Since(began))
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
	return ask(r.loop, detail, cancel)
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
