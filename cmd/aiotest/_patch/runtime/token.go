// A run has one token. Go's scheduler knows only the goroutine that has it, and the others that are ready wait in the
// run's queues. A goroutine keeps the token through time slices, collections, system calls and waits for a mutex that is
// held outside the run, so none of these changes the order.

package runtime

import "unsafe"

// aioFairness is how many points a goroutine passes before it lets the others run, and how many times in a row the late
// goroutines are passed over.
const aioFairness = 1000

// aioPlace is where a goroutine joins those that are ready.
type aioPlace uint8

const (
	aioBack      aioPlace = 1 + iota // behind those that are ready now, which is the default
	aioFront                         // ahead of them
	aioLateFront                     // behind those that become ready later too, but ahead of the other late ones
	aioLateBack
)

// aioG is a field of g.
type aioG struct {
	run *aioRun
	id  uint64 // a hash of its ancestry, which the order of other goroutines does not change

	harness bool // It was there before aioRun.Start.
	coro    bool // It runs on the token of the goroutine that resumes it.
	inHook  bool // What it calls on behalf of a hook is no part of the program.

	tokenless bool     // It needs the token before it may run.
	queued    bool     // It is in one of the run's queues.
	yields    aioPlace // where it is about to go
	moved     aioPlace // where the seed put it when it became ready, until that is logged
	movedKey  uint64

	entry  *funcval
	origin *aioStack

	children, wakes, timers uint64
	choices                 aioTable[uint64] // how many it has made at each site

	mutex   *aioEntry[aioMutex] // the last that it has asked for
	durable bool                // Its latest wait on a semaphore counts as blocked.
	starved int64               // what aioMutexTime adds to the clock
	holder  **g                 // who has the mutex that it waits for
}

// aioBorn makes gp a goroutine of its parent's run, if there is one, and returns the function to start it with.
func aioBorn(gp, parent *g, fn *funcval, coro bool) *funcval {
	if parent.bubble == nil || parent.bubble.aio == nil {
		return fn
	}
	gp.startpc = fn.fn
	if isSystemGoroutine(gp, false) {
		return fn
	}
	r := parent.bubble.aio
	gp.aio = aioG{run: r, harness: !r.started, coro: coro, tokenless: !coro}
	switch {
	case r.released.Load():
	case parent.aio.run == nil: // A timer starts it, on the system stack.
		r.fromTimers++
		gp.aio.id = aioMix(1, r.fromTimers)
	default:
		parent.aio.children++
		gp.aio.id = aioMix(parent.aio.id, parent.aio.children)
		if r.settings.Log == aioLogStacks {
			gp.aio.origin = new(aioStack)
			gcallers(parent, 0, gp.aio.origin[:])
		}
	}
	if coro {
		return fn
	}
	gp.aio.entry = fn
	start := aioStart
	return *(**funcval)(unsafe.Pointer(&start))
}

// aioStart is the outermost frame of a goroutine of a run. It gives the seed a point before the first statement.
func aioStart() {
	gp := getg()
	fn := *(*func())(unsafe.Pointer(&gp.aio.entry))
	gp.aio.entry = nil
	if r := aioCurrent(); r != nil {
		var site aioSite
		site.add(r.frameAt(gp.startpc + 1))
		r.point("at its start", site)
	}
	fn()
}

// aioExited passes the token on, unless gp hands it straight to the goroutine that resumed it.
func aioExited(gp *g) {
	r, coro := gp.aio.run, gp.aio.coro
	if r == nil {
		return
	}
	gp.aio = aioG{}
	if !coro {
		r.pass()
	}
}

// aioParking returns gp's run if gp gives the token up for the wait that it is beginning. That is so if another goroutine
// of the run may be the one to end the wait.
func aioParking(gp *g) *aioRun {
	r := gp.aio.run
	if r == nil || gp.bubble == nil || r.released.Load() {
		return nil
	}
	switch gp.waitreason {
	case waitReasonChanReceive, waitReasonChanSend, waitReasonSelect, waitReasonSyncWaitGroupWait: // made outside the run
	default:
		if !aioBlocked(gp) {
			return nil
		}
	}
	gp.aio.tokenless, r.sincePark = true, 0
	return r
}

// aioBlocked reports whether the bubble's clock may move during gp's wait.
func aioBlocked(gp *g) bool {
	return gp.waitreason.isIdleInSynctest() || gp.aio.durable && gp.waitreason.isMutexWait()
}

// aioReady reports whether gp, which has become ready, now waits for the token. If not, it is Go's to run.
func aioReady(gp *g) bool {
	a := &gp.aio
	r := a.run
	lock(&r.mu)
	a.queued = r.taken && !r.released.Load()
	r.disturbed = r.disturbed || !r.released.Load() && aioWokenFromOutside(gp)
	a.wakes++
	place := aioBack
	if r.settings.Rates[aioOrder] != 0 && !a.harness && !a.inHook && a.moved == 0 {
		key := aioMix(aioMix(a.id, a.wakes), aioOrder)
		if bits, departs := r.propose(aioOrder, key); departs && a.queued {
			place = [...]aioPlace{aioFront, aioFront, aioLateFront, aioLateBack}[bits%4]
			a.moved, a.movedKey = place, key
		}
	}
	queued := a.queued
	if queued {
		r.enqueue(gp, place)
	} else {
		r.taken, a.tokenless = true, false
	}
	unlock(&r.mu)
	return queued
}

func aioWokenFromOutside(gp *g) bool {
	if gp.waitreason == waitReasonSynctestRun || gp.waitreason == waitReasonSynctestWait {
		return false // The bubble has fallen idle.
	}
	waker := getg()
	if waker.bubble == nil && waker.m.curg != nil { // A timer runs on the system stack, which has the bubble meanwhile.
		waker = waker.m.curg
	}
	return waker.bubble != gp.bubble
}

// aioYield lets the other goroutines of the caller's run go first.
func aioYield(place aioPlace) {
	getg().aio.yields = place
	goyield()
}

// aioYielded reports whether gp, which has just left its thread, now waits for the token.
func aioYielded(gp *g) bool {
	r, place := gp.aio.run, gp.aio.yields
	if place == 0 {
		return false
	}
	gp.aio.yields, gp.aio.queued = 0, true
	lock(&r.mu)
	r.enqueue(gp, place)
	unlock(&r.mu)
	r.pass()
	return true
}

// enqueue and othersReady need r.mu.
func (r *aioRun) enqueue(gp *g, place aioPlace) {
	switch place {
	case aioBack:
		r.ready.pushBack(gp)
	case aioFront:
		r.ready.push(gp)
	case aioLateFront:
		r.late.push(gp)
	case aioLateBack:
		r.late.pushBack(gp)
	}
}

func (r *aioRun) othersReady() bool { return !r.ready.empty() || !r.late.empty() }

// pass gives the token to the next goroutine, and reports whether there was one. That goroutine runs next on the caller's
// processor. A nil run has no token.
func (r *aioRun) pass() bool {
	if r == nil {
		return false
	}
	lock(&r.mu)
	var gp *g
	switch {
	case r.late.empty():
		gp = r.ready.pop()
	case r.ready.empty() || r.overtaken >= aioFairness:
		gp, r.overtaken = r.late.pop(), 0
	default:
		gp = r.ready.pop()
		r.overtaken++
	}
	r.taken, r.sincePass = gp != nil, 0
	r.beats++
	unlock(&r.mu)
	if gp == nil {
		return false
	}
	gp.aio.tokenless, gp.aio.queued = false, false
	runqput(getg().m.p.ptr(), gp, true)
	return true
}
