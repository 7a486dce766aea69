package sim

import (
	"context"
	"slices"
	"time"

	"github.com/aio/aio/internal/sched"
)

// A job that waits in one of aio's calls, such as the Put of a full queue, cannot go on until the loop does. So it does not hold
// the clock meanwhile. The loop sees the end of such a wait for itself, before the job's goroutine has woken.

// jobWait is one wait of a job. It is never used again, so the loop can tell whether a job has run between two looks.
type jobWait struct {
	signal   *sched.Signal
	contexts []context.Context
}

// WaitFor says that j does nothing until s is set or ctx or other ends. With a nil s, it says that the wait is over. The
// job's goroutine calls it.
func (j *Job) WaitFor(s *sched.Signal, ctx, other context.Context) {
	if s == nil {
		j.wait.Store(nil)
		return
	}
	j.wait.Store(&jobWait{s, []context.Context{ctx, other}})
	j.queue.waker.Wake()
}

// isIn reports whether j is in the wait w, which may be nil, and nothing has ended that yet.
func (j *Job) isIn(w *jobWait) bool {
	ended := func(ctx context.Context) bool { return ctx != nil && ctx.Err() != nil }
	// The pointer is compared last, because the job may reset the signal once it has left w.
	return w != nil && !w.signal.IsSet() && !slices.ContainsFunc(w.contexts, ended) && j.wait.Load() == w
}

// waitsForLoop reports whether j has been found in a wait. If so, it is in Jobs.waiting.
func (j *Job) waitsForLoop() bool {
	q := j.queue
	if j.seenWait != nil {
		return true // If that wait has ended, anyResumed finds out before the clock moves.
	}
	w := j.wait.Load()
	if !j.isIn(w) {
		return false
	}
	j.seenWait, j.seenSince = w, q.core.Clock.Elapsed()
	q.waiting = append(q.waiting, j)
	return true
}

// anyResumed reports whether a job in q.waiting has left the wait that it was found in. Such a job holds the clock again.
func (q *Jobs) anyResumed() bool {
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(j *Job) bool {
		if j.isIn(j.seenWait) {
			return false
		}
		// Its patience starts afresh only if the clock has moved, or a job that calls the loop without end would stop time.
		if j.seenSince != q.core.Clock.Elapsed() {
			j.heldSince, j.outlasted = time.Now(), false
		}
		j.seenWait, q.settled = nil, 0
		return true
	})
	return len(q.waiting) < before
}
