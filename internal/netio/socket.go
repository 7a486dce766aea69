// Package netio turns the sockets of package netcap into awaiting calls, with deadlines, for tasks and goroutines alike.
// Its errors are bare causes, which packages stream and subprocess wrap.
package netio

import (
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// Socket is what connections, listeners and datagram sockets share. Any goroutine may call its methods.
type Socket struct {
	loop        *sched.Loop
	raw         netcap.Socket
	closed      atomic.Bool
	read, write side

	abort        func() int // ends a pending write and returns its late count
	writePending bool
	writtenLate  int
}

// side is one direction of a socket.
type side struct {
	turn     sched.Permits  // lets calls through one at a time
	ready    sched.WaitList // the call whose turn it is, while it is pending
	deadline atomic.Int64   // since the loop's epoch
}

func (s *Socket) init(l *sched.Loop, raw netcap.Socket, abort func() int) {
	s.loop, s.raw, s.abort = l, raw, abort
	s.read.turn, s.write.turn = sched.NewPermits(1), sched.NewPermits(1)
	s.read.deadline.Store(int64(turn.Never))
	s.write.deadline.Store(int64(turn.Never))
	raw.Observe(&s.read.ready, &s.write.ready)
}

// Loop returns the loop that s belongs to.
func (s *Socket) Loop() *sched.Loop { return s.loop }

// LocalAddr returns the address that s is bound to.
func (s *Socket) LocalAddr() net.Addr { return s.raw.LocalAddr() }

// enter waits for the call's turn. Unless it fails, the caller gives that up with d.turn.Release.
func (s *Socket) enter(f *sched.Fiber, d *side, op string) error {
	if s.closed.Load() {
		return net.ErrClosed
	}
	if err := d.turn.Acquire(f.Context(), f, op); err != nil {
		return Interrupted(err)
	}
	err := s.obstacle(d)
	if err != nil {
		d.turn.Release()
	}
	return err
}

func (s *Socket) obstacle(d *side) error {
	if s.closed.Load() {
		return net.ErrClosed
	}
	if at := time.Duration(d.deadline.Load()); at != turn.Never && at <= s.loop.Elapsed() {
		return os.ErrDeadlineExceeded
	}
	return nil
}

// wait returns nil when a pending call is worth another try. It gets that try even if its deadline or its ctx has ended
// since it was woken. The timer lives only as long as the wait, so moving a deadline costs no work on the heap.
func (s *Socket) wait(f *sched.Fiber, d *side, op string) error {
	if err := s.obstacle(d); err != nil {
		return err
	}
	if at := time.Duration(d.deadline.Load()); at != turn.Never {
		defer s.loop.StopTimer(s.loop.StartTimer(at, &d.ready))
	}
	if err := f.Park(f.Context(), &d.ready, op); err != nil {
		return Interrupted(err)
	}
	if s.closed.Load() {
		return net.ErrClosed
	}
	return nil
}

// waitToWrite is wait for a pending write. If it fails, it also returns how much went out at the last moment.
func (s *Socket) waitToWrite(f *sched.Fiber, op string) (late int, err error) {
	s.writePending, s.writtenLate = true, 0
	if err = s.wait(f, &s.write, op); err != nil {
		s.abortWrite()
	}
	s.writePending = false
	return s.writtenLate, err
}

func (s *Socket) abortWrite() {
	if s.writePending {
		s.writePending, s.writtenLate = false, s.abort()
	}
}

// Close closes s, and fails the calls that wait on it with net.ErrClosed. It suspends only a task of another loop.
func (s *Socket) Close(op string) (err error) {
	if s.closed.Swap(true) {
		return net.ErrClosed
	}
	s.loop.VisitAndWait(op, func() {
		s.abortWrite()
		err = s.raw.Close()
		s.read.ready.WakeAll()
		s.write.ready.WakeAll()
	})
	return err
}

// SetDeadline sets the deadline of either side or both. The zero time means none.
func (s *Socket) SetDeadline(t time.Time, read, write bool) error {
	at := turn.Never
	switch {
	case s.closed.Load() || s.loop.IsClosed():
		return net.ErrClosed
	case s.loop.CheckDeadline(t) != nil:
		return sched.ErrRealDeadline
	case !t.IsZero():
		at = s.loop.Offset(t)
	}
	if read {
		s.moveDeadline(&s.read, at)
	}
	if write {
		s.moveDeadline(&s.write, at)
	}
	return nil
}

func (s *Socket) moveDeadline(d *side, at time.Duration) {
	// A waiting call that is woken by its old deadline looks again, so it needs waking only for an earlier one.
	if old := d.deadline.Swap(int64(at)); int64(at) < old {
		s.loop.VisitCallback(&d.ready)
	}
}
