package sim

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// This file makes offloaded work replay.
//
// A job starts only when the loop is about to wait for it, so it never runs beside a task, and it sees the same state, its
// ctx included, on every run. Real time comes in only when a job outlasts Patience or calls into the loop.
//
// Everything here belongs to the loop, except Job.Finish and Job.WaitFor.

// Patience is the real time for which a simulation waits on anything outside it.
const Patience = time.Second

const (
	// busyTurns is how long a loop that never falls idle, say because a task polls for the result, makes a job wait.
	busyTurns = 1024
	// earlyTurns bounds the turns after which a seed completes a job early.
	earlyTurns = 8
	// maxOvertaking bounds the older jobs that one job overtakes at a time.
	maxOvertaking = 16
)

// Jobs is the jobs of one simulation.
type Jobs struct {
	core    *turn.Core
	waker   *turn.ChanWaker
	choices *choice.Source
	note    func(describe func() string)

	open    []*Job // not yet completed on the loop, oldest first
	begun   int    // open[:begun] have started
	settled int    // open[:settled] have also finished, outlasted their hold, or are in waiting
	waiting []*Job // those that were found waiting for the loop; see job_wait.go
	nextDue uint64 // No job is due before this turn.
	picks   uint64

	// The end of any job renews every hold, since the others may have been queued behind that one.
	lastFinish atomic.Pointer[time.Time]

	// polls counts the turns that have begun, for a goroutine to see that the loop is not held.
	polls atomic.Uint64

	mu        sync.Mutex // guards unstarted, and orders the starts
	unstarted container.List[*Job]
}

func (q *Jobs) init(s *Simulation) {
	q.core, q.waker, q.choices, q.note = &s.Core, s.Waker, &s.Choices, s.Event
}

// Len returns how many jobs have not been completed.
func (q *Jobs) Len() int { return len(q.open) }

// Add holds the clock for a job. The caller goes on to Job.StartWith. A job overtakes no more of the older jobs of p than
// its workers allow. A nil p allows any order. While gate holds it up for in, the job neither starts nor holds the clock.
// point is where the seed chooses whether it completes early.
func (q *Jobs) Add(subject *sched.Task, point choice.Point, p *pool.Pool, gate *Gate, in *Incarnation) *Job {
	j := &Job{queue: q, subject: subject, point: point, pool: p}
	j.delayed = gate.HoldsFor(in, turn.Func(func() { q.enter(j) }))
	if !j.delayed {
		q.enter(j)
	}
	return j
}

func (q *Jobs) enter(j *Job) {
	j.due = q.core.Turns() + busyTurns
	if n := q.choices.Choose(j.point, earlyTurns+1, j.subject); n > 0 {
		j.due = q.core.Turns() + uint64(n-1)
	}
	q.open = append(q.open, j)
	q.nextDue = min(q.nextDue, j.due)
}

// CompleteDue completes the jobs whose turn has come, although callbacks may be ready. Every turn calls it.
func (q *Jobs) CompleteDue() {
	q.polls.Add(1)
	now := q.core.Turns()
	if len(q.open) == 0 || now < q.nextDue {
		return
	}
	q.nextDue, q.begun, q.settled = now+busyTurns, 0, 0
	kept := map[*pool.Pool][]*Job{}
	q.open = slices.DeleteFunc(q.open, func(j *Job) bool {
		if j.due <= now && q.awaitEnd(j, kept[j.pool]) {
			j.done.Run()
			return true
		}
		if j.due <= now {
			j.due = now + busyTurns
		}
		q.nextDue = min(q.nextDue, j.due)
		if j.pool != nil {
			kept[j.pool] = append(kept[j.pool], j)
		}
		return false
	})
}

// awaitEnd starts j, waits for it, and reports whether it may be completed before the older jobs of its pool.
func (q *Jobs) awaitEnd(j *Job, older []*Job) bool {
	if j.stuckBehind(older) {
		return false
	}
	j.begin()
	for j.holdLeft() > 0 && !q.core.Inbox.Pending() {
		q.core.WaitForPost(q.waker, j.holdLeft())
	}
	return j.finished.Load() && !j.stuckBehind(older)
}

// CompleteOne is for an idle loop. It starts every job and, once they have all finished, completes one. It reports false if
// no job is finished or holding the clock. Without wait set, no job holds the clock.
func (q *Jobs) CompleteOne(wait bool) bool {
	for ; q.begun < len(q.open); q.begun++ {
		q.open[q.begun].begin()
	}
	q.anyResumed()
	for ; wait && q.settled < len(q.open); q.settled++ {
		if left := q.open[q.settled].holdLeft(); left > 0 {
			q.core.WaitForPost(q.waker, left)
			return true // The turn ends here, since whatever cuts this wait short may have brought work.
		}
	}
	// A job sends the loop its call before it waits for the answer.
	if wait && len(q.waiting) > 0 && (q.anyResumed() || q.core.Inbox.Pending()) {
		return true
	}
	oldest := slices.IndexFunc(q.open, func(j *Job) bool { return j.finished.Load() })
	if oldest < 0 {
		return false
	}
	q.complete(oldest + q.overtaker(q.open[oldest:]))
	return true
}

// overtaker returns the index of the job that completes next. The first has finished, and is the default.
func (q *Jobs) overtaker(jobs []*Job) int {
	q.picks++
	n := q.choices.Choose(choice.Point{Kind: choice.JobOrder, N: q.picks}, min(len(jobs), maxOvertaking+1), jobs[0].subject)
	if !jobs[n].finished.Load() || jobs[n].stuckBehind(jobs[:n]) {
		return 0
	}
	return n
}

// complete removes open[i] by moving the older jobs up, since there are few of those.
func (q *Jobs) complete(i int) {
	done := q.open[i].done
	copy(q.open[1:], q.open[:i])
	q.open[0] = nil
	q.open = q.open[1:]
	q.begun--
	q.settled = max(q.settled-1, 0)
	done.Run()
}
