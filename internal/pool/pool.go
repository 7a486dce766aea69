// Package pool runs work on a bounded number of goroutines.
//
// A worker is started when there is work for it and exits when there is none, so an idle pool holds nothing. Starting
// a goroutine costs about as much as waking one.
package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
)

// Work is run by a worker. If it calls runtime.Goexit, another worker takes over.
type Work interface{ Work() }

// Ticket is the place of its Value in a pool's queue.
type Ticket = list.Node[Work]

// Pool is a first-in, first-out queue of work with a limit on how much of it runs at once.
type Pool struct {
	mu         sync.Mutex
	limit      int
	busy       int // workers, less those that have lent their place
	queue      list.List[Work]
	queued     int
	returning  list.List[chan struct{}] // workers that want their place back
	readmitted uint64
	resting    []*worker
	closed     atomic.Bool
}

// New returns a pool of at most limit workers.
func New(limit int) *Pool { return &Pool{limit: limit} }

// Limit returns how much work runs at once.
func (p *Pool) Limit() int { return p.limit }

// Submit runs t.Value as soon as a worker is free.
func (p *Pool) Submit(t *Ticket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy < p.limit {
		p.busy++
		p.startWorker(t.Value)
		return
	}
	p.queue.PushBack(t)
	p.queued++
}

// Withdraw takes t out of the queue, and reports whether it was there.
func (p *Pool) Withdraw(t *Ticket) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !t.Linked() {
		return false
	}
	p.queue.Remove(t)
	p.queued--
	return true
}

// Queued returns how much work waits for a worker.
func (p *Pool) Queued() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.queued
}

// Close makes Closed report true. What has been submitted still runs.
func (p *Pool) Close() { p.closed.Store(true) }

// Closed reports whether Close has been called.
func (p *Pool) Closed() bool { return p.closed.Load() }

// next returns more work for w, or retires it and returns nil.
func (p *Pool) next(w *worker) Work {
	p.mu.Lock()
	defer p.mu.Unlock()
	work := p.takeOrVacate()
	if work == nil {
		p.resting = append(p.resting, w)
	}
	return work
}

// handOver gives the calling worker's place to a new one.
func (p *Pool) handOver() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if work := p.takeOrVacate(); work != nil {
		p.startWorker(work)
	}
}

// takeOrVacate finds the next use for a place that has fallen free. A worker that is back from a wait comes first.
func (p *Pool) takeOrVacate() Work {
	if back := p.returning.Front(); back != nil && p.busy <= p.limit {
		p.returning.Remove(back)
		p.readmitted++
		close(back.Value)
		return nil
	}
	t := p.queue.Front()
	if t == nil || p.busy > p.limit {
		p.busy--
		return nil
	}
	p.queue.Remove(t)
	p.queued--
	return t.Value
}

// Lend lets other work run in the caller's place, if the caller is a worker, until it calls reclaim. A worker that
// waits for the loop must do so: what it waits for may need this very pool.
func Lend() (reclaim func()) {
	w := workerOf(goid.Get())
	if w == nil {
		return func() {}
	}
	w.leave()
	w.pool.handOver()
	return func() {
		w.pool.readmit()
		w.enrol()
	}
}

// jamLimit is how long returning workers wait in vain before one goes over the limit. The work that took their places may
// be waiting for them, on a mutex for one.
const jamLimit = time.Second

func (p *Pool) readmit() {
	place := &list.Node[chan struct{}]{Value: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy < p.limit {
		p.busy++
		return
	}
	for p.returning.PushBack(place); place.Linked(); {
		before := p.readmitted
		p.mu.Unlock()
		select {
		case <-place.Value:
		case <-time.After(jamLimit):
		}
		if p.mu.Lock(); place.Linked() && p.readmitted == before {
			p.returning.Remove(place)
			p.readmitted++
			p.busy++
		}
	}
}
