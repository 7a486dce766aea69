// This file is compiled into package sync by aiotest. hooks.go says where it is called from.

package sync

import (
	"internal/race"
	"runtime"
	"unsafe"
)

// The runtime takes an RWMutex and the Mutex in it for one, by their address.
var _ [0]struct{} = [unsafe.Offsetof(RWMutex{}.w)]struct{}{}

func aioPoint(where string) { runtime.AioPoint(where) }

func aioLocking[M any](m *M, where string) {
	runtime.AioPoint(where)
	runtime.AioWant(unsafe.Pointer(m))
}

func aioLocked(shared bool, where string) {
	runtime.AioGot(shared)
	runtime.AioPoint(where)
}

// aioTried returns locked, which is the result of an attempt to lock m.
func aioTried[M any](m *M, shared, locked bool) bool {
	if locked {
		runtime.AioWant(unsafe.Pointer(m))
		runtime.AioGot(shared)
	}
	return locked
}

func aioUnlocking[M any](m *M, shared bool) { runtime.AioUnlock(unsafe.Pointer(m), shared) }

func (p *Pool) aioPut(x any) {
	if x == nil {
		return
	}
	if race.Enabled {
		race.ReleaseMerge(poolRaceAddr(x))
	}
	runtime.AioPoolPut(unsafe.Pointer(p), x)
}

func (p *Pool) aioGet() any {
	x := runtime.AioPoolGet(unsafe.Pointer(p))
	if race.Enabled && x != nil {
		race.Acquire(poolRaceAddr(x))
	}
	if x == nil && p.New != nil {
		return p.New()
	}
	return x
}

// AioRead fills b from the seed, if the caller is in a run. It is for crypto/internal/sysrand, which imports this package
// but not runtime.
func AioRead(b []byte) (ok bool) {
	var n uint64
	for i := range b {
		if i%8 == 0 {
			if n, ok = runtime.AioRand(); !ok {
				return false
			}
		}
		b[i], n = byte(n), n>>8
	}
	return ok
}
