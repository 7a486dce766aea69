package pool

import (
	"time"

	"github.com/aio/aio/internal/container"
)

// reclaimLimit is how long workers wait in vain for their places before one goes over the limit. The work that took their
// places may be waiting for them, for example on a mutex.
const reclaimLimit = time.Second

// Lend lets other work run in the place of the caller, who is a worker of p, until it calls reclaim. A worker that
// waits for the loop must do so, because what it waits for may need this very pool.
func (p *Pool) Lend() (reclaim func()) {
	p.handOver()
	return p.reclaim
}

func (p *Pool) reclaim() {
	place := &container.Node[chan struct{}]{Value: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy < p.limit {
		p.busy++
		return
	}
	p.returning.PushBack(place)
	for place.Linked() {
		before := p.readmitted
		p.mu.Unlock()
		select {
		case <-place.Value:
		case <-time.After(reclaimLimit):
		}
		p.mu.Lock()
		if place.Linked() && p.readmitted == before {
			p.returning.Remove(place)
			p.readmitted++
			p.busy++
		}
	}
}
