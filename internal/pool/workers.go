package pool

import (
	"sync"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
)

// worker is a goroutine of a pool. The records are reused, so that starting one allocates nothing.
type worker struct {
	node  list.Node[*worker]
	id    goid.ID // under workers
	pool  *Pool
	first Work
	main  func()
}

// workers lists the busy workers of the process: a few for each pool.
var workers struct {
	sync.Mutex
	list.List[*worker]
}

// startWorker runs under p.mu.
func (p *Pool) startWorker(first Work) {
	var w *worker
	if last := len(p.resting) - 1; last >= 0 {
		w, p.resting = p.resting[last], p.resting[:last]
	} else {
		w = &worker{pool: p}
		w.node.Value, w.main = w, w.run
	}
	w.first = first
	go w.main()
}

func (w *worker) run() {
	work := w.first
	w.first = nil
	defer func() {
		if work != nil { // runtime.Goexit
			w.leave()
			w.pool.handOver()
		}
	}()
	for ; work != nil; work = w.pool.next(w) {
		w.enrol()
		work.Work()
		w.leave()
	}
}

func (w *worker) enrol() {
	id := goid.Get()
	workers.Lock()
	w.id = id
	workers.PushBack(&w.node)
	workers.Unlock()
}

func (w *worker) leave() {
	workers.Lock()
	workers.Remove(&w.node)
	workers.Unlock()
}

func workerOf(id goid.ID) *worker {
	workers.Lock()
	defer workers.Unlock()
	for w := range workers.All() {
		if w.id == id {
			return w
		}
	}
	return nil
}
