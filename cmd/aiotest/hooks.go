package main

// releases lists the releases of Go on which the patch has passed its checks.
var releases = []string{"go1.26", "go1.27"}

// hook is a change to one declaration in a file of the standard library. It never adds a line, so stack traces, coverage
// and debuggers still agree with the file on disk. What it calls is in the folder _patch.
type hook struct {
	file string // under GOROOT/src
	decl string // a function, a method as "T.m", or a struct type

	first, last string // code for the start and the end of its body
	old, new    string // text that it has exactly once, and what replaces that; in new, $0 stands for the old text

	why string
}

// hooks is every change that aiotest makes to a file of Go's.
var hooks = []hook{
	// A run, and its goroutines.
	{file: "runtime/runtime2.go", decl: "g", last: "aio aioG",
		why: "keep a goroutine's share of its run"},
	{file: "runtime/synctest.go", decl: "synctestBubble", last: "aio *aioRun",
		why: "find the run of a goroutine that a timer starts"},
	{file: "runtime/synctest.go", decl: "synctestRun", old: "gp.bubble = bubble", new: "$0; aioAdopt(gp)",
		why: "make a new bubble a run"},
	{file: "runtime/proc.go", decl: "newproc1",
		old: "gostartcallfn(&newg.sched, fn)", new: "gostartcallfn(&newg.sched, aioBorn(newg, callergp, fn, parked))",
		why: "number a new goroutine, and give it a point at its start"},
	{file: "runtime/panic.go", decl: "dopanic_m", first: "aioDying()",
		why: "print the seed when a goroutine kills the process"},

	// The token.
	{file: "runtime/proc.go", decl: "runqput", first: "if gp.aio.tokenless && aioReady(gp) { return }",
		why: "keep a goroutine that becomes ready from running before it has the token"},
	{file: "runtime/proc.go", decl: "ready", old: "wakep()", new: "if !gp.aio.queued { $0 }",
		why: "wake no thread for such a goroutine, which would cost a system call"},
	{file: "runtime/proc.go", decl: "newproc", old: "wakep()", new: "if !newg.aio.queued { $0 }",
		why: "wake no thread for a new one either"},
	{file: "runtime/proc.go", decl: "park_m", first: "aio := aioParking(gp)", old: "schedule()", new: "aio.pass(); $0",
		why: "pass the token on when a goroutine blocks"},
	{file: "runtime/proc.go", decl: "park_m", old: "execute(gp, true)", new: "gp.aio.tokenless = false; $0",
		why: "keep the token if it does not block after all"},
	{file: "runtime/proc.go", decl: "goyield_m", old: "runqput(pp, gp, false)", new: "if !aioYielded(gp) { $0 }",
		why: "pass the token on when a goroutine is preempted"},
	{file: "runtime/proc.go", decl: "gdestroy", first: "aioExited(gp)",
		why: "pass the token on when a goroutine ends"},
	{file: "runtime/proc.go", decl: "Gosched", first: "if aioCurrent() != nil && aioGosched(sys.GetCallerPC()) { return }",
		why: "let the others run while a goroutine polls"},
	{file: "runtime/proc.go", decl: "checkdead", old: "isSystemGoroutine(gp, false)", new: "$0 || gp.aio.queued",
		why: "allow a goroutine to be ready while every thread is idle"},

	// Channels, timers and the go statement.
	{file: "runtime/proc.go", decl: "newproc", last: `AioPoint("after a go statement")`,
		why: "let a new goroutine run before its parent goes on"},
	{file: "runtime/chan.go", decl: "chansend", first: `AioPoint("before a send")`,
		why: "preempt before any send, even one that cannot block"},
	{file: "runtime/chan.go", decl: "chansend1", last: `AioPoint("after a send")`,
		why: "let the receiver run first"},
	{file: "runtime/chan.go", decl: "chanrecv", first: `AioPoint("before a receive")`,
		why: "preempt before any receive, even one that cannot block"},
	{file: "runtime/chan.go", decl: "chanrecv1", last: `AioPoint("after a receive")`,
		why: "hold a receiver up once it has been woken"},
	{file: "runtime/chan.go", decl: "chanrecv2", old: "chanrecv(c, elem, true)", new: `$0; AioPoint("after a receive")`,
		why: "do the same for a receive with two results, and for a range"},
	{file: "runtime/chan.go", decl: "closechan", first: `AioPoint("before a close")`, last: `AioPoint("after a close")`,
		why: "preempt around a close"},
	{file: "runtime/select.go", decl: "selectgo", first: `AioPoint("before a select")`,
		old: "return casi, recvOK", new: `AioPoint("after a select"); $0`,
		why: "preempt around a select"},
	{file: "runtime/select.go", decl: "selectgo", old: "pollorder = pollorder[:norder]", new: "$0; aioOrderCases(scases, pollorder, nsends)",
		why: "choose among the ready cases"},
	{file: "runtime/time.go", decl: "timeSleep", last: `AioPoint("after a sleep")`, old: "t.isFake = true", new: "$0; aioOrderTimer(t)",
		why: "order sleeps that end together, and let one end late"},
	{file: "runtime/time.go", decl: "newTimer", old: "t.isFake = true", new: "$0; aioOrderTimer(&t.timer)",
		why: "order timers that are due together"},
	{file: "runtime/time.go", decl: "timer.maybeAdd", old: "t.rand = cheaprand()", new: "if getg().bubble.aio == nil { $0 }",
		why: "keep that order"},
	{file: "runtime/time.go", decl: "stopTimer", first: `AioPoint("before stopping a timer")`,
		why: "let a timer fire just before it is stopped"},
	{file: "runtime/time.go", decl: "resetTimer", first: `AioPoint("before resetting a timer")`,
		why: "let a timer fire just before it is reset"},

	// Mutexes.
	{file: "runtime/sema.go", decl: "semacquire1", old: "root.queue(addr, s, lifo)", new: "aioSemaWait(addr, reason); $0",
		why: "decide whether a wait for a mutex counts as blocked"},
	{file: "runtime/synctest.go", decl: "synctestBubble.changegstatus", old: "wasRunning := true",
		new: "$0; if oldval == _Gwaiting && aioBlocked(gp) { wasRunning = false }",
		why: "count the end of such a wait"},
	{file: "runtime/synctest.go", decl: "synctestBubble.changegstatus", old: "isRunning := true",
		new: "$0; if newval == _Gwaiting && aioBlocked(gp) { isRunning = false }",
		why: "let the clock move during such a wait"},
	{file: "runtime/traceback.go", decl: "goroutineheader", old: "gp.waitreason.isIdleInSynctest()", new: "aioBlocked(gp)",
		why: "call such a wait durable in a stack trace"},
	{file: "runtime/sema.go", decl: "internal_sync_nanotime", old: "return nanotime()", new: "return aioMutexTime()",
		why: "keep the real clock from deciding who gets a mutex"},
	{file: "sync/mutex.go", decl: "Mutex.Lock", first: `aioLocking(m, "before Lock")`, last: `aioLocked(false, "after Lock")`,
		why: "preempt around Lock, and know who has the mutex"},
	{file: "sync/mutex.go", decl: "Mutex.TryLock", first: `aioPoint("before TryLock")`, old: "m.mu.TryLock()", new: "aioTried(m, false, $0)",
		why: "do the same for TryLock"},
	{file: "sync/mutex.go", decl: "Mutex.Unlock", first: "aioUnlocking(m, false)", last: `aioPoint("after Unlock")`,
		why: "do the same for Unlock"},
	{file: "sync/rwmutex.go", decl: "RWMutex.RLock", first: `aioLocking(rw, "before RLock")`, last: `aioLocked(true, "after RLock")`,
		why: "do the same for a reader; a writer goes through Mutex"},
	{file: "sync/rwmutex.go", decl: "RWMutex.TryRLock", first: `aioPoint("before TryRLock")`, old: "return true", new: "return aioTried(rw, true, true)",
		why: "do the same for TryRLock"},
	{file: "sync/rwmutex.go", decl: "RWMutex.RUnlock", first: "aioUnlocking(rw, true)", last: `aioPoint("after RUnlock")`,
		why: "do the same for RUnlock"},
	{file: "sync/rwmutex.go", decl: "RWMutex.Lock", last: `aioLocked(false, "after Lock")`,
		why: "know that a writer no longer waits for the readers"},

	// The rest of package sync.
	{file: "sync/waitgroup.go", decl: "WaitGroup.Add", first: `aioPoint("before WaitGroup.Add or Done")`,
		why: "let Wait come before Add"},
	{file: "sync/waitgroup.go", decl: "WaitGroup.Done", last: `aioPoint("after WaitGroup.Done")`,
		why: "let a waiter run before what follows Done"},
	{file: "sync/waitgroup.go", decl: "WaitGroup.Wait", first: `aioPoint("before WaitGroup.Wait"); defer aioPoint("after WaitGroup.Wait")`,
		why: "preempt around Wait"},
	{file: "sync/cond.go", decl: "Cond.Wait", first: `aioPoint("before Cond.Wait")`,
		why: "let a signal come between a check and its Wait"},
	{file: "sync/cond.go", decl: "Cond.Signal", first: `aioPoint("before Cond.Signal")`,
		why: "let a waiter come first"},
	{file: "sync/cond.go", decl: "Cond.Broadcast", first: `aioPoint("before Cond.Broadcast")`,
		why: "let a waiter come first"},
	{file: "sync/pool.go", decl: "Pool.Put", first: "if runtime.AioInRun() { p.aioPut(x); return }",
		why: "give each run pools of its own"},
	{file: "sync/pool.go", decl: "Pool.Get", first: "if runtime.AioInRun() { return p.aioGet() }",
		why: "give each run pools of its own"},

	// Randomness.
	{file: "runtime/rand.go", decl: "rand", first: "if aioCurrent() != nil { if n, ok := AioRand(); ok { return n } }",
		why: "seed math/rand, hash/maphash, and where a range over a map starts"},
	{file: "crypto/internal/sysrand/rand.go", decl: "Read", first: "if sync.AioRead(b) { return }",
		why: "seed crypto/rand"},
	{file: "runtime/rand.go", decl: "bootstrapRand", first: "if aioHashKeys.on { return aioHashKey() }",
		why: "hash a key alike in every process"},
	{file: "runtime/proc.go", decl: "schedinit", old: "mallocinit()", new: "$0; aioHashKeys.on = true",
		why: "leave the heap's address random"},
	{file: "runtime/proc.go", decl: "schedinit", old: "mcommoninit(gp.m, -1)", new: "aioHashKeys.on = false; $0",
		why: "leave random numbers random outside a run"},
	{file: "internal/runtime/maps/map.go", decl: "NewMap", old: "uintptr(rand())", new: "0",
		why: "lay a map out alike in every process, even one that was made before the run"},
	{file: "internal/runtime/maps/map.go", decl: "NewEmptyMap", old: "uintptr(rand())", new: "0",
		why: "do the same for a map that starts small"},
	{file: "internal/runtime/maps/map.go", decl: "Map.Delete", old: "uintptr(rand())", new: "0",
		why: "do the same for a map that has become empty"},
	{file: "internal/runtime/maps/map.go", decl: "Map.Clear", old: "uintptr(rand())", new: "0",
		why: "do the same for a map that has been cleared"},
	{file: "internal/sync/hashtriemap.go", decl: "HashTrieMap.initSlow", old: "uintptr(runtime_rand())", new: "0",
		why: "do the same for a sync.Map"},
}
