package sched

import (
	"sync"

	"github.com/aio/aio/internal/goid"
	"github.com/aio/aio/internal/list"
)

// process lists the loops that are being driven, so that an await finds its task whatever ctx it was given. Each loop
// publishes its running fiber, so tasks need no entries of their own.
var process struct {
	sync.RWMutex
	loops list.List[*Loop]
}

func (l *Loop) enterProcess() {
	process.Lock()
	defer process.Unlock()
	process.loops.PushBack(&l.process)
}

func (l *Loop) leaveProcess() {
	process.Lock()
	defer process.Unlock()
	process.loops.Remove(&l.process)
}

// caller returns the fiber that the calling goroutine is, or else reports whether it is running a plain callback.
func caller() (f *Fiber, inCallback bool) {
	self := goid.Get()
	process.RLock()
	defer process.RUnlock()
	for l := range process.loops.All() { // the last match wins: a task may be driving a loop of its own
		if running := l.current.Load(); running != nil && running.id == self {
			f, inCallback = running, false
		} else if goid.ID(l.holder.Load()) == self {
			f, inCallback = nil, true
		}
	}
	return f, inCallback
}

// Running returns the calling task's fiber if that is one of l's, and otherwise nil. l may be nil.
func (l *Loop) Running() *Fiber {
	if l != nil {
		if f := l.current.Load(); f != nil && f.id == goid.Get() {
			return f
		}
	}
	return nil
}

// Caller returns the calling task's fiber, whichever loop it is of, or nil. l is the likely one, and may be nil.
func (l *Loop) Caller() *Fiber {
	f := l.Running()
	if f == nil {
		f, _ = caller()
	}
	return f
}
