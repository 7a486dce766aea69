// Package pool runs work on a bounded number of goroutines.
//
// A worker is started when there is work for it and exits when there is none, so an idle pool holds no goroutine. Keeping
// workers would save a little on each round trip, but an idle one would hold on to a thread that its last job had locked.
package pool

import (
	"sync"
	"sync/atomic"

	"github.com/aio/aio/internal/container"
)

// Work is run by a worker. If it calls runtime.Goexit, another worker takes over.
type Work interface{ Work() }

// Ticket is the place of its Value in a pool's queue.
type Ticket = container.Node[Work]

// Pool is a first-in, first-out queue of work with a limit on how much of it runs at once.
type Pool struct {
	mu         sync.Mutex
	limit      int
	busy       int // workers, less those that have lent their place
	queue      container.List[Work]
	queued     int
	returning  container.List[chan struct{}] // workers that want their place back
	readmitted uint64
	spare      []*worker
	closed     atomic.Bool
}

// worker is a goroutine of a pool. The records are reused, so that starting one allocates nothing.
type worker struct {
	pool  *Pool
	first Work
	main  func()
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

// Holds reports whether t waits for a worker.
func (p *Pool) Holds(t *Ticket) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return t.Linked()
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

// startWorker runs under p.mu.
func (p *Pool) startWorker(first Work) {
	var w *worker
	if last := len(p.spare) - 1; last >= 0 {
		w, p.spare = p.spare[last], p.spare[:last]
	} else {
		w = &worker{pool: p}
		w.main = w.run
	}
	w.first = first
	go w.main()
}

func (w *worker) run() {
	work := w.first
	w.first = nil
	defer func() {
		if work != nil { // The work has called runtime.Goexit.
			w.pool.handOver()
		}
	}()
	for ; work != nil; work = w.pool.next(w) {
		work.Work()
	}
}

// next returns more work for w, or retires it and returns nil.
func (p *Pool) next(w *worker) Work {
	p.mu.Lock()
	defer p.mu.Unlock()
	work := p.fillPlace()
	if work == nil {
		p.spare = append(p.spare, w)
	}
	return work
}

// handOver gives the calling worker's place to a new one.
func (p *Pool) handOver() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if work := p.fillPlace(); work != nil {
		p.startWorker(work)
	}
}

// fillPlace finds the next use for a place that has fallen free. It returns the work to run there, or nil if the place has
// gone to a worker that is back from a wait, or stays free.
func (p *Pool) fillPlace() Work {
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
