package sim

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/pool"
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

	lastFinish atomic.Pointer[time.Time] // real time; it renews every hold, since a job may have been queued behind that one
	mu         sync.Mutex                // guards unstarted, and orders the starts
	unstarted  list.List[*job]
}

type job struct {
	jobs      *jobs
	subject   any
	pool      *pool.Pool // nil if it may overtake any job
	start     func()
	place     list.Node[*job]
	fallback  *time.Timer // starts the job if a step holds the loop, perhaps waiting for this very job
	due       uint64      // the turn at which it completes, if the loop has not fallen idle before
	heldSince time.Time   // real time; zero until the loop starts the job
	outlasted bool
	done      turn.Callback
	finished  atomic.Bool // publishes done
}

func (js *jobs) add(subject any, p *pool.Pool) *job {
	js.added++
	j := &job{jobs: js, subject: subject, pool: p, due: js.loop.turns + busyTurns}
	if n := js.loop.choices.Choose(simcap.Point{Kind: simcap.JobTime, N: js.added}, earlyTurns+1, subject); n > 0 {
		j.due = js.loop.turns + uint64(n-1)
	}
	js.open, js.nextDue = append(js.open, j), min(js.nextDue, j.due)
	return j
}

func (j *job) StartWith(start func()) {
	js := j.jobs
	js.mu.Lock()
	defer js.mu.Unlock()
	j.start, j.place.Value = start, j
	js.unstarted.PushBack(&j.place)
	j.fallback = time.AfterFunc(simcap.Patience, func() {
		js.mu.Lock()
		defer js.mu.Unlock()
		for j.place.Linked() {
			js.unstarted.Front().Value.startLocked()
		}
	})
}

func (j *job) startLocked() {
	if j.place.Linked() {
		j.jobs.unstarted.Remove(&j.place)
		j.fallback.Stop()
		j.start()
	}
}

func (j *job) Finish(done turn.Callback) {
	now := time.Now()
	j.jobs.lastFinish.Store(&now)
	j.done = done
	j.finished.Store(true)
	j.jobs.loop.bell.Wake()
}

func (j *job) Renew() {
	if j.running() {
		j.heldSince, j.outlasted, j.jobs.settled = time.Now(), false, 0
	}
}

func (j *job) begin() {
	if j.heldSince.IsZero() {
		j.heldSince = time.Now()
		j.jobs.mu.Lock()
		defer j.jobs.mu.Unlock()
		j.startLocked()
	}
}

func (j *job) running() bool { return !j.heldSince.IsZero() && !j.finished.Load() }

// owed returns how much longer the loop must wait for j, which has begun.
func (j *job) owed() time.Duration {
	if j.finished.Load() || j.outlasted {
		return 0
	}
	since := j.heldSince
	if last := j.jobs.lastFinish.Load(); last != nil && last.After(since) {
		since = *last
	}
	left := max(simcap.Patience-time.Since(since), 0)
	j.outlasted = left == 0
	return left
}

// stuckBehind reports whether the older jobs would take up every worker of j's pool. Those that are running do not
// count: the pool itself sees to them.
func (j *job) stuckBehind(older []*job) bool {
	if j.pool == nil || j.running() {
		return false
	}
	free := j.pool.Limit()
	for _, o := range older {
		if o.pool == j.pool && !o.running() {
			if free--; free == 0 {
				return true
			}
		}
	}
	return false
}

// completeDue completes the jobs whose turn has come, although callbacks may be ready.
func (js *jobs) completeDue() {
	l := js.loop
	if len(js.open) == 0 || l.turns < js.nextDue {
		return
	}
	js.nextDue, js.begun, js.settled = l.turns+busyTurns, 0, 0
	kept := map[*pool.Pool][]*job{}
	js.open = slices.DeleteFunc(js.open, func(j *job) bool {
		if j.due <= l.turns {
			if !j.stuckBehind(kept[j.pool]) {
				for j.begin(); j.owed() > 0 && !l.core.Inbox.Pending(); {
					l.waitOutside(j.owed())
				}
				if j.finished.Load() && !j.stuckBehind(kept[j.pool]) {
					l.core.CallSoon(j.done)
					return true
				}
			}
			j.due = l.turns + busyTurns
		}
		if js.nextDue = min(js.nextDue, j.due); j.pool != nil {
			kept[j.pool] = append(kept[j.pool], j)
		}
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
		if owed := js.open[js.settled].owed(); owed > 0 {
			// End the turn here: whatever cuts this wait short may have brought work.
			js.loop.waitOutside(owed)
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
	n := js.loop.choices.Choose(point, len(rivals), rivals[0].subject)
	if rivals[n].finished.Load() && !rivals[n].stuckBehind(rivals[:n]) {
		i += n
	}
	js.loop.core.CallSoon(js.open[i].done)
	copy(js.open[1:], js.open[:i])
	js.open[0] = nil
	js.open, js.begun, js.settled = js.open[1:], js.begun-1, max(js.settled-1, 0)
	return true
}
