package sim

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/internal/turn"
)

const (
	// busyTurns is how long a loop that never falls idle, say because a task polls for the result, makes a job wait.
	busyTurns = 1024
	// earlyTurns bounds the turns after which a seed completes a job early.
	earlyTurns = 8
	// maxOvertaking bounds the older jobs that one job overtakes at a time.
	maxOvertaking = 16
)

// jobs makes offloaded work replay. A job starts only when the loop is about to wait for it, so it never runs beside a
// task, and it sees the same state, its ctx included, on every run. Real time comes in only when a job outlasts
// simcap.Patience or calls into the loop.
type jobs struct {
	loop    *Loop
	open    []*job // not yet completed on the loop, oldest first
	begun   int    // open[:begun] have started
	settled int    // open[:settled] have also finished, or outlasted their hold
	nextDue uint64 // no job is due before this turn
	added   uint64
	picks   uint64
}

type job struct {
	jobs      *jobs
	subject   any
	start     func()
	fallback  *time.Timer // starts the job if a step holds the loop, perhaps waiting for this very job
	due       uint64      // the turn at which it completes, if the loop has not fallen idle before
	holdUntil time.Time   // real time; zero until the loop starts the job
	done      turn.Callback
	finished  atomic.Bool // publishes done
}

func (js *jobs) add(subject any) *job {
	js.added++
	j := &job{jobs: js, subject: subject, due: js.loop.turns + busyTurns}
	if n := js.loop.choices.Choose(simcap.Point{Kind: simcap.JobTime, N: js.added}, earlyTurns+1, subject); n > 0 {
		j.due = js.loop.turns + uint64(n-1)
	}
	js.open, js.nextDue = append(js.open, j), min(js.nextDue, j.due)
	return j
}

func (j *job) StartWith(start func()) {
	j.start = sync.OnceFunc(start)
	j.fallback = time.AfterFunc(simcap.Patience, j.start)
}

func (j *job) Finish(done turn.Callback) {
	j.done = done
	j.finished.Store(true)
	j.jobs.loop.bell.Wake()
}

func (j *job) Renew() {
	if !j.holdUntil.IsZero() && !j.finished.Load() {
		j.holdUntil, j.jobs.settled = time.Now().Add(simcap.Patience), 0
	}
}

func (j *job) begin() {
	if j.holdUntil.IsZero() {
		j.holdUntil = time.Now().Add(simcap.Patience)
		j.fallback.Stop()
		j.start()
	}
}

// holding reports whether the loop still owes j a wait.
func (j *job) holding() bool { return !j.finished.Load() && time.Now().Before(j.holdUntil) }

// completeDue completes the jobs whose turn has come, although callbacks may be ready.
func (js *jobs) completeDue() {
	l := js.loop
	if len(js.open) == 0 || l.turns < js.nextDue {
		return
	}
	js.nextDue, js.begun, js.settled = l.turns+busyTurns, 0, 0
	js.open = slices.DeleteFunc(js.open, func(j *job) bool {
		if j.due <= l.turns {
			for j.begin(); j.holding() && !l.core.Inbox.Pending(); {
				l.waitOutside(time.Until(j.holdUntil))
			}
			if j.finished.Load() {
				l.core.CallSoon(j.done)
				return true
			}
			j.due = l.turns + busyTurns
		}
		js.nextDue = min(js.nextDue, j.due)
		return false
	})
}

// completeOne is for an idle loop. It starts every job and, once they have all finished, completes one. It reports
// false if no job is finished or holding the clock.
func (js *jobs) completeOne(wait bool) bool {
	for ; js.begun < len(js.open); js.begun++ {
		js.open[js.begun].begin()
	}
	for ; wait && js.settled < len(js.open); js.settled++ {
		if j := js.open[js.settled]; j.holding() {
			// End the turn here: whatever cuts this wait short may have brought work.
			js.loop.waitOutside(time.Until(j.holdUntil))
			return true
		}
	}
	i := slices.IndexFunc(js.open, func(j *job) bool { return j.finished.Load() })
	if i < 0 {
		return false
	}
	js.picks++
	rivals := js.open[i:min(i+maxOvertaking+1, len(js.open))]
	point := simcap.Point{Kind: simcap.JobOrder, N: js.picks}
	if n := js.loop.choices.Choose(point, len(rivals), rivals[0].subject); rivals[n].finished.Load() {
		i += n
	}
	js.loop.core.CallSoon(js.open[i].done)
	copy(js.open[1:], js.open[:i])
	js.open[0] = nil
	js.open, js.begun, js.settled = js.open[1:], js.begun-1, max(js.settled-1, 0)
	return true
}
