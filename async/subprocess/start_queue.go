package subprocess

import (
	"context"
	"runtime"
	"sync"

	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/internal/sched"
)

// startQueue lets a loop start only a few children at a time. A fork keeps its processor, in the sense of GOMAXPROCS, until
// the child has called exec, so a thousand at once would leave none for the loop.
//
// Each loop has its own, because a loop that has stopped must not hold up another's children.
type startQueue struct {
	slots *lock.Semaphore
	users int
}

var (
	startQueuesMu sync.Mutex
	startQueues   = map[*sched.Loop]*startQueue{} // only those that are in use
)

// queueStart calls start once ctx's loop has a free slot, unless ctx ends first. The caller is a task of that loop.
func queueStart(ctx context.Context, start func() error) error {
	queue, leave := joinStartQueue(ctx)
	defer leave()
	if err := queue.slots.Acquire(ctx); err != nil {
		return err
	}
	defer queue.slots.Release()
	return start()
}

func joinStartQueue(ctx context.Context) (queue *startQueue, leave func()) {
	l := sched.Of(ctx)
	startQueuesMu.Lock()
	defer startQueuesMu.Unlock()
	queue = startQueues[l]
	if queue == nil {
		queue = &startQueue{slots: lock.NewSemaphore(ctx, max(1, runtime.GOMAXPROCS(0)/2))}
		startQueues[l] = queue
	}
	queue.users++
	return queue, func() {
		startQueuesMu.Lock()
		defer startQueuesMu.Unlock()
		queue.users--
		if queue.users == 0 {
			delete(startQueues, l)
		}
	}
}
