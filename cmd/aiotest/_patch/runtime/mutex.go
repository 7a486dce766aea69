// A wait for a mutex counts as blocked if another goroutine of the run has that mutex. If one outside has it, such as a
// parallel test that is logging, the waiter keeps the token and the clock stands still.

package runtime

import "unsafe"

// aioMutex is what a run knows of a Mutex or an RWMutex, for as long as some goroutine of the run uses it.
type aioMutex struct {
	// users counts those that wait for it too, since a mutex can be handed to a goroutine that has yet to run.
	users          int
	writer, reader *g // the last to get it, until that one gives it up
}

const (
	aioMutexSize = 24 // of an RWMutex, whose Mutex comes first
	aioMaxCycle  = 64
	aioStarving  = 2e6 // A mutex is handed to a waiter that has waited for longer than a millisecond.
	// aioCycleBeats is for how many beats a cycle of waits must last to be a deadlock. Any goroutine may unlock a mutex, so
	// a cycle alone is no proof.
	aioCycleBeats = 10_000
)

// AioWant notes that the caller is about to lock m.
func AioWant(m unsafe.Pointer) {
	if r := aioCurrent(); r != nil {
		e := r.mutexes.get(uint64(uintptr(m)))
		e.value.users++
		getg().aio.mutex = e
	}
}

// AioGot notes that the caller has the mutex that it wanted.
func AioGot(shared bool) {
	if gp := getg(); aioCurrent() != nil {
		*gp.aio.mutex.value.holder(shared), gp.aio.holder = gp, nil
	}
}

// AioUnlock notes that the caller is about to unlock m.
func AioUnlock(m unsafe.Pointer, shared bool) {
	r := aioCurrent()
	if r == nil {
		return
	}
	e := r.mutexes.get(uint64(uintptr(m)))
	if holder := e.value.holder(shared); !shared || *holder == getg() {
		*holder = nil
	}
	e.value.users--
	if e.value.users <= 0 {
		r.mutexes.remove(e)
	}
}

func (m *aioMutex) holder(shared bool) **g {
	if shared {
		return &m.reader
	}
	return &m.writer
}

// aioSemaWait is called when the caller is about to park on a semaphore. It holds a lock of the runtime.
func aioSemaWait(sema *uint32, reason waitReason) {
	gp := getg()
	a := &gp.aio
	if a.run == nil {
		return
	}
	a.durable = reason.isMutexWait() && !a.run.released.Load() && a.mutex != nil && a.mutex.value.users > 1 &&
		uint64(uintptr(unsafe.Pointer(sema)))-a.mutex.key < aioMutexSize
	if !a.durable {
		if reason.isMutexWait() {
			a.starved += aioStarving
		}
		return
	}
	a.holder = a.mutex.value.holder(reason == waitReasonSyncRWMutexLock) // That writer waits for the readers.
	if aioWaitsForItself(gp) && !aioWaitsForItself(a.run.cycle) {
		a.run.cycle, a.run.cycleAt = gp, a.run.beats
	}
}

// aioMutexTime is the clock by which a mutex finds that a waiter starves. The bubble's stands still during a wait for a
// goroutine outside, so each such wait counts as long, or that goroutine could keep the mutex to itself.
func aioMutexTime() int64 {
	if gp := getg(); AioInRun() {
		return gp.bubble.now + gp.aio.starved
	}
	return nanotime()
}

func aioWaitsForItself(gp *g) bool {
	next := gp
	for range aioMaxCycle {
		if next == nil || next.aio.holder == nil {
			return false
		}
		if next = *next.aio.holder; next == gp {
			return true
		}
	}
	return false
}

// Deadlocked reports whether some goroutines have waited for each other's mutexes while the others did a lot of work.
func (r *aioRun) Deadlocked() bool {
	return aioCurrent() == r && aioWaitsForItself(r.cycle) && r.beats-r.cycleAt >= aioCycleBeats
}
