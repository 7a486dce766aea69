package bubble

import "runtime"

// maxLooks bounds the wait of contended for goroutines that keep running.
const maxLooks = 2000

// look is one call of contended. Its result is set when done is closed.
type look struct {
	done   chan struct{}
	result bool
}

// contended lets the other goroutines run until they block, and reports whether one then keeps the clock from moving, as it
// does while it waits for a mutex. If so, the caller may hold that mutex, and must not sleep. Callers that overlap share one
// answer, since each would otherwise wait for the others.
func (b *Bubble) contended() bool {
	if b.scheduler != nil {
		return false // On aiotest's runtime the clock moves during a wait for a mutex.
	}
	mine := &look{done: make(chan struct{})}
	for !b.look.CompareAndSwap(nil, mine) {
		if other := b.look.Load(); other != nil {
			<-other.done
			return other.result
		}
	}
	mine.result = b.findContention()
	b.look.Store(nil)
	close(mine.done)
	return mine.result
}

func (b *Bubble) findContention() bool {
	for range maxLooks {
		if all := b.goroutines(); len(all.filter(goroutine.computes)) <= 1 { // That one is the caller.
			return all.any(func(g goroutine) bool { return g.waitsForMutex() && !g.durable() })
		}
		runtime.Gosched()
	}
	return true
}
