package netio

import (
	"runtime"

	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

// backEnd is the part of a socket that the loop refers to. Nothing leads from here to the Socket, so the collector can tell
// when the program has dropped that. A task that waits on one of the lists has the Socket on its stack.
type backEnd struct {
	loop               *sched.Loop
	raw                netcap.Socket
	readable, writable sched.WaitList
}

// joinBackEnd has s.raw wake the calls that wait on s, and close if s is collected.
func (s *Socket) joinBackEnd() {
	b := &backEnd{loop: s.loop, raw: s.raw}
	s.read.ready, s.write.ready = &b.readable, &b.writable
	s.raw.Observe(s.read.ready, s.write.ready)
	if raw, ok := s.raw.(netcap.Collectable); ok && s.loop.UsesCollector() {
		raw.StopOnClose(runtime.AddCleanup(s, (*backEnd).collected, b))
	}
}

// collected runs on the collector's goroutine.
func (b *backEnd) collected() { b.loop.SendBefore(sched.PhaseSealed, b) }

// Run closes the socket, on the loop. Nobody is left to read the error.
func (b *backEnd) Run() { _ = b.raw.Close() }
