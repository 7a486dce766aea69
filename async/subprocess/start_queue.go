package subprocess

import (
	"context"
	"runtime"

	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/internal/sched"
)

// startSlots lets a loop start only a few children at a time. A fork keeps its processor, in the sense of GOMAXPROCS, until
// the child has called exec, so a thousand at once would leave none for the loop.
//
// Each loop has its own, because a loop that has stopped must not hold up another's children.
var startSlots = sched.NewLocal[*lock.Semaphore]()

// queueStart calls start once l has a free slot, unless ctx ends first. The caller is a task of l, which ctx names.
func queueStart(ctx context.Context, l *sched.Loop, start func() error) error {
	slots := startSlots.Of(l)
	if *slots == nil {
		*slots = lock.NewSemaphore(ctx, max(1, runtime.GOMAXPROCS(0)/2))
	}
	if err := (*slots).Acquire(ctx); err != nil {
		return err
	}
	defer (*slots).Release()
	return start()
}
