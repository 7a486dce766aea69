// This file and those beside it are compiled into package runtime by aiotest. hooks.go says where they are called from.
//
// A run is a synctest bubble whose goroutines are ordered by a seed.
//
//	run.go     what the library calls
//	token.go   one goroutine at a time
//	point.go   where the seed departs from the default order
//	site.go    how a choice is numbered
//	random.go  random numbers, maps, timers and pools
//	mutex.go   which waits for a mutex count as blocked
//	table.go   a hash table
//
// Invariants:
//   - Outside a run every hook leaves the runtime's behaviour as it is, except that the hash of a map's key is fixed.
//   - Nothing here uses append, copy or a map, and the library is given values, never memory. The race detector would
//     see those, and passing the token must neither order two goroutines for it nor look like a race.
//   - The scheduler's hooks may run without write barriers, so they store no pointer.

package runtime

import "internal/runtime/atomic"

// The kinds of departure from the default order. The library has the same list.
const (
	aioPreempt = iota
	aioOrder
	aioSelect
	aioDelay
	aioKinds
)

// How much a run records of its departures.
const (
	aioLogNothing = iota
	aioLogKeys
	aioLogStacks
)

// aioSettings is what a seed may do. It is an alias of an unnamed type, as aioDeparture is, so the library can spell it.
type aioSettings = struct {
	Rates    [aioKinds]uint32 // chances, in 65,536ths
	Only     []uint64         // if not nil, the sorted keys of the departures that may be taken
	Log      uint8
	MaxDelay int64
	// Delay makes the length of a delay out of random bits. gap is the time until the next timer.
	Delay func(bits uint64, now, gap int64) int64
}

type aioStack = [32]uintptr

// aioDeparture is one departure that a run has taken.
type aioDeparture = struct {
	Kind          uint8
	Key           uint64
	Where         string // as "before a send"
	Value, Of     int64  // an aioPlace, a length, or which of how many ready cases
	Now           int64  // since the run began
	Stack, Origin aioStack
	Entry         uintptr // the goroutine's function; Origin is the stack of its go statement
}

type aioLogged struct {
	aioDeparture
	next *aioLogged
}

type aioRun struct {
	// These are set before the goroutines of the program start.
	seed      uint64
	classify  func(pc uintptr) uint32
	lastWords string
	began     int64
	settings  aioSettings
	started   bool

	released atomic.Bool // Go's scheduler has taken over.

	mu          mutex
	taken       bool // Some goroutine has the token.
	ready, late gQueue
	overtaken   int  // how often in a row the token has passed the late goroutines over
	disturbed   bool // A goroutine was woken from outside, or the run was released while one was ready.
	first, last *aioLogged
	held        *aioHeld
	heldUntil   int64

	// These belong to the goroutine that has the token.
	beats                uint64 // counts points, and passes of the token; Status reads it too, and minds no race
	sincePass, sincePark int    // points
	nap                  int64
	loopTimer            int64
	timers               uint32
	fromTimers           uint64
	mutexes              aioTable[aioMutex]
	pools                aioTable[aioPool]
	cycle                *g // its wait closed a cycle of waits for mutexes
	cycleAt              uint64
}

// AioPatch returns a new run. It is a method so that the library can look for it with a type assertion.
func (*Frames) AioPatch() any { return new(aioRun) }

// Version1 changes its name whenever the library and the patch come to mean something else by the same call.
func (*aioRun) Version1() {}

// Begin makes the next bubble that the caller starts r's. classify returns the aioSite of one return address, and must
// neither block nor write to shared memory. lastWords is printed if a goroutine of the run kills the process.
func (r *aioRun) Begin(seed uint64, classify func(pc uintptr) uint32, lastWords string) {
	r.seed, r.classify, r.lastWords, r.taken = seed, classify, lastWords, true
	getg().aio = aioG{run: r, harness: true}
}

// Start lets the seed depart from the default order. The goroutines that exist already are the library's own, and are
// never moved or held up.
func (r *aioRun) Start(s aioSettings) { r.settings, r.started = s, true }

// End is for the caller of Begin, once the bubble has ended.
func (r *aioRun) End() {
	getg().aio = aioG{}
	r.Release()
}

// Next returns the oldest departure that it has not returned yet.
func (r *aioRun) Next() (d aioDeparture, ok bool) {
	lock(&r.mu)
	l := r.first
	if l != nil {
		r.first = l.next
	}
	unlock(&r.mu)
	if l == nil {
		return d, false
	}
	return l.aioDeparture, true
}

// Status is for the watchdog. A run whose beats stand still while goroutines wait for the token needs Release.
func (r *aioRun) Status() (beats uint64, waiting, disturbed bool) {
	lock(&r.mu)
	waiting, disturbed = r.othersReady(), r.disturbed
	unlock(&r.mu)
	return r.beats, waiting, disturbed
}

// Release hands the run over to Go's scheduler for good. Any goroutine may call it.
func (r *aioRun) Release() {
	systemstack(func() {
		lock(&r.mu)
		r.released.Store(true)
		r.disturbed = r.disturbed || r.othersReady()
		unlock(&r.mu)
		for r.pass() {
			wakep()
		}
	})
}

// aioAdopt joins the bubble that root has just made to the run that root has begun, if there is one.
func aioAdopt(root *g) {
	if r := root.aio.run; r != nil {
		root.bubble.aio, r.began = r, root.bubble.now
	}
}

// aioCurrent returns the run whose token the caller has, unless the caller is the runtime at its own work.
//
//go:nosplit
func aioCurrent() *aioRun {
	gp := getg()
	r := gp.aio.run
	if r == nil || gp.bubble == nil || gp.aio.inHook || gp.m.locks != 0 || gp.m.preemptoff != "" || r.released.Load() {
		return nil
	}
	return r
}

// aioDying names the seed when a goroutine of a run kills the process.
func aioDying() {
	if gp := getg().m.curg; gp != nil && gp.aio.run != nil {
		print("\n", gp.aio.run.lastWords, "\n")
	}
}
