// A point is a place where the seed may preempt a goroutine, or hold it up while time passes. There is one before and one
// after each operation by which goroutines communicate, and the goroutine itself takes the departure and logs it.

package runtime

import "internal/stringslite"

// A goroutine that passes aioBusy points, during which no goroutine blocks, sleeps. Otherwise one that polls would stop
// the clock and the loop. The first such sleep is short, and each further one is twice as long, up to a limit.
const (
	aioBusy     = 1 << 16
	aioFirstNap = 1e6
	aioMaxNap   = 10e6 // or MaxDelay, if that is longer
)

// AioPoint is a point. where says which, in the words of a report.
func AioPoint(where string) {
	if r := aioCurrent(); r != nil {
		r.point(where, r.site())
	}
}

func (r *aioRun) point(where string, site aioSite) {
	gp := getg()
	a := &gp.aio
	if a.moved != 0 {
		r.log(aioOrder, a.movedKey, where, int64(a.moved), 0)
		a.moved = 0
	}
	if site&aioSteady != 0 {
		return
	}
	key, _ := a.number(site, where)
	r.beats++
	r.sincePass++
	r.sincePark++
	switch {
	case r.sincePark >= aioBusy:
		r.nap = min(max(2*r.nap, aioFirstNap), max(r.settings.MaxDelay, aioMaxNap))
		r.hold(r.nap)
	case r.sincePass >= aioFairness && key%8 == 0: // At a fixed count, a loop could yield only while it holds its mutex.
		aioYield(aioLateBack)
	case r.settings.Rates[aioDelay] != 0 && !a.harness && !a.coro && r.delay(where, aioMix(key, aioDelay)):
	default:
		r.preempt(where, aioMix(key, aioPreempt))
	}
}

// propose reports whether the seed departs at key, and returns random bits for how.
func (r *aioRun) propose(kind uint8, key uint64) (bits uint64, departs bool) {
	h := aioMix(r.seed, key)
	if uint32(uint16(h)) >= r.settings.Rates[kind] {
		return 0, false
	}
	only := r.settings.Only
	for len(only) > 1 {
		if half := len(only) / 2; only[half] <= key {
			only = only[half:]
		} else {
			only = only[:half]
		}
	}
	return h >> 16, r.settings.Only == nil || len(only) == 1 && only[0] == key
}

// log keeps a departure that the caller has taken for aioRun.Next. It takes no aioDeparture, which would double the
// stack that a goroutine needs.
func (r *aioRun) log(kind uint8, key uint64, where string, value, of int64) {
	if r.settings.Log == aioLogNothing {
		return
	}
	gp := getg()
	l := new(aioLogged)
	l.Kind, l.Key, l.Where, l.Value, l.Of = kind, key, where, value, of
	l.Now, l.Entry = gp.bubble.now-r.began, gp.startpc
	if r.settings.Log == aioLogStacks {
		callers(1, l.Stack[:])
	}
	if gp.aio.origin != nil {
		l.Origin = *gp.aio.origin
	}
	lock(&r.mu)
	if r.first == nil {
		r.first = l
	} else {
		r.last.next = l
	}
	r.last = l
	unlock(&r.mu)
}

func (r *aioRun) preempt(where string, key uint64) {
	bits, departs := r.propose(aioPreempt, key)
	if !departs {
		return
	}
	lock(&r.mu)
	others := r.othersReady()
	unlock(&r.mu)
	if others {
		place := [...]aioPlace{aioBack, aioBack, aioLateFront, aioLateBack}[bits%4]
		r.log(aioPreempt, key, where, int64(place), 0)
		aioYield(place)
	}
}

// aioGosched reports whether it has done the work of Gosched, which was called from pc.
//
//go:yeswritebarrierrec
func aioGosched(pc uintptr) bool {
	r := aioCurrent()
	if r == nil || stringslite.HasPrefix(funcname(findfunc(pc)), "runtime.") { // The collector calls it any number of times.
		return false
	}
	r.point("before Gosched", r.site())
	aioYield(aioLateBack)
	return true
}

// delay reports whether the seed has held the caller up.
func (r *aioRun) delay(where string, key uint64) bool {
	bits, departs := r.propose(aioDelay, key)
	if !departs {
		return false
	}
	gp := getg()
	gp.aio.inHook = true
	length := r.settings.Delay(bits, gp.bubble.now-r.began, r.untilNextTimer(gp.bubble))
	gp.aio.inHook = false
	if length > 0 {
		r.log(aioDelay, key, where, length, 0)
		r.hold(length)
	}
	return length > 0
}

// SetLoopTimer tells r how long after the beginning of the run the loop's next timer is due.
func (r *aioRun) SetLoopTimer(at int64) { r.loopTimer = at }

// untilNextTimer leaves out the library's own timers, whose lengths depend on the real clock.
func (r *aioRun) untilNextTimer(b *synctestBubble) int64 {
	gap := r.loopTimer - (b.now - r.began)
	b.timers.lock()
	for _, tw := range b.timers.heap {
		if t := tw.timer; t.when > 0 && t.rand&aioHarnessTimer == 0 {
			gap = min(gap, t.when-b.now)
		}
	}
	b.timers.unlock()
	return max(gap, 0)
}

// aioHeld is an entry in the list of the goroutines that are held up.
type aioHeld struct {
	gp   *g // nil once it has gone on
	next *aioHeld
}

// hold has the caller sleep.
func (r *aioRun) hold(length int64) {
	gp := getg()
	h := &aioHeld{gp: gp}
	lock(&r.mu)
	for r.held != nil && r.held.gp == nil {
		r.held = r.held.next
	}
	h.next, r.held = r.held, h
	r.heldUntil = max(r.heldUntil, gp.bubble.now+length)
	unlock(&r.mu)
	gp.aio.inHook = true
	timeSleep(length)
	gp.aio.inHook, h.gp = false, nil
}

// HeldFor returns how long it will be until no goroutine is held up, which is negative if none is or has just been.
func (r *aioRun) HeldFor() int64 {
	lock(&r.mu)
	until := r.heldUntil
	unlock(&r.mu)
	return until - getg().bubble.now
}

// StopDelays ends the delays that are under way, and allows no more. Every goroutine but the caller is blocked.
func (r *aioRun) StopDelays() {
	lock(&r.mu)
	h := r.held
	r.held, r.heldUntil, r.settings.Rates[aioDelay], r.settings.MaxDelay = nil, 0, 0, 0
	unlock(&r.mu)
	for ; h != nil; h = h.next {
		if h.gp != nil && h.gp.timer.stop() {
			goready(h.gp, 0)
		}
	}
}

// aioInOrder is how many times a goroutine takes the first of several ready cases at one site. From then on it takes any,
// or a loop could starve a case for ever.
const aioInOrder = 8

// aioOrderCases sets the order in which a select tries its cases. order holds the indexes of those that have a channel.
func aioOrderCases(cases []scase, order []uint16, sends int) {
	r := aioCurrent()
	if r == nil {
		return
	}
	// The default is the sends and then the receives, each as they are written. The compiler lists receives backwards.
	n, ready := 0, 0
	for i := range cases {
		if i >= sends {
			i = len(cases) - 1 - (i - sends)
		}
		if cases[i].c == nil {
			continue
		}
		order[n] = uint16(i)
		if aioCaseReady(cases[i].c, i < sends) {
			order[ready], order[n] = order[n], order[ready]
			ready++
		}
		n++
	}
	if ready < 2 {
		return
	}
	site := r.site()
	key, count := getg().aio.number(site, "select")
	chosen := uint64(0)
	if count > aioInOrder {
		chosen = key % uint64(ready)
	}
	if bits, departs := r.propose(aioSelect, key); departs && site&aioSteady == 0 {
		chosen = (chosen + 1 + bits%uint64(ready-1)) % uint64(ready)
		r.log(aioSelect, key, "", int64(chosen)+1, int64(ready))
	}
	order[0], order[chosen] = order[chosen], order[0]
}

func aioCaseReady(c *hchan, send bool) bool {
	lock(&c.lock)
	ready, partners := c.qcount > 0, &c.sendq
	if send {
		ready, partners = c.qcount < c.dataqsiz, &c.recvq
	}
	ready = ready || c.closed != 0
	for sg := partners.first; sg != nil && !ready; sg = sg.next {
		ready = !sg.isSelect || sg.g.selectDone.Load() == 0 // A select that has been woken leaves its entries until it runs.
	}
	unlock(&c.lock)
	return ready
}
