package sim

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/turn"
)

// Job is offloaded work that holds the simulated clock.
type Job struct {
	queue   *Jobs
	subject *sched.Task
	point   choice.Point
	pool    *pool.Pool // nil if it may overtake any job
	due     uint64     // the turn at which it completes, if the loop has not fallen idle before

	delayed bool // A gate has put off its start.

	start     func()
	node      container.Node[*Job] // in Queue.unstarted
	fallback  *time.Timer          // starts the job if a step holds the loop, perhaps waiting for this very job
	pollsSeen uint64               // Queue.polls, when fallback was last set

	heldSince time.Time // in real time; zero until the loop has begun to wait for the job
	outlasted bool      // The loop has stopped waiting for it.
	done      turn.Callback
	finished  atomic.Bool // publishes done

	wait      atomic.Pointer[jobWait] // nil unless the job waits for the loop
	seenWait  *jobWait                // nil unless the job is in Jobs.waiting
	seenSince time.Duration           // when it was put there, on the loop's clock
}

// StartWith has start called once: when the loop is ready to wait for j, or else after Patience.
//
// A delayed job waits on virtual time, which may cost any amount of real time. So it starts early only if a whole Patience
// passes without a turn of the loop.
func (j *Job) StartWith(start func()) {
	q := j.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	j.start, j.node.Value = start, j
	q.unstarted.PushBack(&j.node)
	j.pollsSeen = q.polls.Load()
	j.fallback = time.AfterFunc(Patience, j.startWithOlder)
}

func (j *Job) startWithOlder() {
	q := j.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if polls := q.polls.Load(); j.delayed && j.node.Linked() && polls != j.pollsSeen {
		j.pollsSeen = polls
		j.fallback.Reset(Patience)
		return
	}
	for j.node.Linked() {
		q.unstarted.Front().Value.startLocked()
	}
}

func (j *Job) startLocked() {
	if j.node.Linked() {
		j.queue.unstarted.Remove(&j.node)
		j.fallback.Stop()
		j.start()
	}
}

// Finish says that j has ended. The loop runs done, which only queues work, at a point that the seed decides. Any
// goroutine may call it.
func (j *Job) Finish(done turn.Callback) {
	now := time.Now()
	j.queue.lastFinish.Store(&now)
	j.done = done
	j.finished.Store(true)
	j.queue.waker.Wake()
}

// Renew holds the clock again for a job that has just been told to stop.
func (j *Job) Renew() {
	if j.running() {
		j.heldSince, j.outlasted = time.Now(), false
		j.queue.settled = 0
	}
}

// begin starts j and its hold on the clock, unless that has happened.
func (j *Job) begin() {
	if !j.heldSince.IsZero() {
		return
	}
	j.heldSince = time.Now()
	j.queue.mu.Lock()
	defer j.queue.mu.Unlock()
	j.startLocked()
}

func (j *Job) running() bool { return !j.heldSince.IsZero() && !j.finished.Load() }

// holdLeft returns how much longer the loop must wait for j, which has begun.
func (j *Job) holdLeft() time.Duration {
	if j.finished.Load() || j.waitsForLoop() || j.outlasted {
		return 0
	}
	since := j.heldSince
	if last := j.queue.lastFinish.Load(); last != nil && last.After(since) {
		since = *last
	}
	left := max(Patience-time.Since(since), 0)
	if left == 0 {
		j.outlasted = true
		j.queue.note(func() string {
			return fmt.Sprintf("a job of %s has run for %v of real time, so the clock goes on without it; if it waits on a "+
				"channel, a mutex or package time, run the test with asynctest.Goroutines", j.subject.Label(), Patience)
		})
	}
	return left
}

// stuckBehind reports whether the older jobs would take up every worker of j's pool. Those that are running do not
// count: the pool itself sees to them.
func (j *Job) stuckBehind(older []*Job) bool {
	if j.pool == nil || j.running() {
		return false
	}
	free := j.pool.Limit()
	for _, o := range older {
		if o.pool == j.pool && !o.running() {
			free--
		}
		if free == 0 {
			return true
		}
	}
	return false
}
