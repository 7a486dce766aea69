package pool

import (
	"sync"

	"github.com/aio/aio/internal/goid"
)

// workers maps the goroutine of every worker in the process to its pool.
var workers = struct {
	sync.Mutex
	pools map[goid.ID]*Pool
}{pools: map[goid.ID]*Pool{}}

type worker goid.ID

func enrol(p *Pool) worker {
	id := goid.Get()
	workers.Lock()
	defer workers.Unlock()
	workers.pools[id] = p
	return worker(id)
}

func (w worker) leave() {
	workers.Lock()
	defer workers.Unlock()
	delete(workers.pools, goid.ID(w))
}

func poolOf(id goid.ID) *Pool {
	workers.Lock()
	defer workers.Unlock()
	return workers.pools[id]
}
