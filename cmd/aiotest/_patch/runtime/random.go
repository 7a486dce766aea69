// This file gives the seed what is random or left to chance, other than the order of goroutines. None of it is a
// departure, since there is no default to shrink to.

package runtime

import "unsafe"

// AioRand returns the caller's next random number, if the caller is in a run. The scheduler never is, so no write barrier
// runs when that asks.
//
//go:yeswritebarrierrec
func AioRand() (n uint64, ok bool) {
	r := aioCurrent()
	if r == nil {
		return 0, false
	}
	key, _ := getg().aio.number(r.site(), "rand")
	return aioMix(^r.seed, key), true
}

// aioHashKeys is on while the runtime starts, from when it has chosen the heap's address until it makes its first thread.
// The numbers that it draws in between are the keys of the hash functions.
var aioHashKeys struct {
	on    bool
	drawn uint64
}

func aioHashKey() uint64 {
	aioHashKeys.drawn++
	return aioMix(0, aioHashKeys.drawn)
}

// aioHarnessTimer is set in timer.rand if one of the library's own goroutines has made the timer.
const aioHarnessTimer = 1

// aioOrderTimer gives a new timer of a bubble its place among those that are due at the same time. The seed orders those
// that have a channel, since a select takes the first to fire. The others only make a goroutine ready, which the seed may
// then move, so they fire in the order in which they were made.
//
// The place is fixed here because a select starts its timers in the order of their channels' addresses.
func aioOrderTimer(t *timer) {
	a := &getg().aio
	switch r := a.run; {
	case r == nil || r.released.Load():
		t.rand = cheaprand()
	case a.harness:
		r.timers += 2
		t.rand = r.timers | aioHarnessTimer
	case t.isChan:
		a.timers++
		t.rand = uint32(aioMix(aioMix(r.seed, a.id), a.timers)) &^ aioHarnessTimer
	default:
		r.timers += 2
		t.rand = r.timers
	}
}

// aioPool stands in for a sync.Pool during one run. What a real pool holds depends on the collector and on earlier runs,
// and a timer or a channel that it took from one bubble to another would kill the process.
type aioPool struct {
	pool unsafe.Pointer // keeps the address from being used for another
	top  *aioPooled
	size int
}

type aioPooled struct {
	value any
	next  *aioPooled
}

const aioMaxPooled = 256

// AioInRun reports whether the caller is a goroutine of a run, even of one that has been released.
func AioInRun() bool {
	gp := getg()
	return gp.aio.run != nil && gp.bubble != nil
}

// AioPoolPut keeps value for the caller's run, or drops it.
func AioPoolPut(pool unsafe.Pointer, value any) {
	if r := aioCurrent(); r != nil {
		if p := &r.pools.get(uint64(uintptr(pool))).value; p.size < aioMaxPooled {
			*p = aioPool{pool, &aioPooled{value, p.top}, p.size + 1}
		}
	}
}

// AioPoolGet returns what the caller's run has put in a pool last, or nil.
func AioPoolGet(pool unsafe.Pointer) (value any) {
	if r := aioCurrent(); r != nil {
		if p := &r.pools.get(uint64(uintptr(pool))).value; p.size > 0 {
			value, p.top, p.size = p.top.value, p.top.next, p.size-1
		}
	}
	return value
}
