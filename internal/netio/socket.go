// Package netio turns the sockets of package netcap into awaiting calls, with deadlines, for tasks and goroutines alike.
// Its errors are bare causes, which packages stream and subprocess wrap.
package netio

import (
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// Socket is what connections, listeners and datagram sockets share. Any goroutine may call its methods.
type Socket struct {
	loop        *sched.Loop
	raw         netcap.Socket
	closed      atomic.Bool
	read, write side

	abort        func() int // It ends a pending write, and returns how much of that went out after all.
	writePending bool
	writtenLate  int // what abort has returned
}

// side is one direction of a socket.
type side struct {
	lock     await.Permits                 // It lets calls through one at a time, in order.
	ready    *sched.WaitList               // The call that holds the lock waits here for the back end.
	deadline atomic.Int64                  // a time.Duration since the loop's epoch
	changed  atomic.Pointer[chan struct{}] // nil unless a caller off the loop has waited; see guard.go
}

func (s *Socket) init(l *sched.Loop, raw netcap.Socket, abort func() int) {
	s.loop, s.raw, s.abort = l, raw, abort
	s.read.lock, s.write.lock = await.NewPermits(1), await.NewPermits(1)
	s.read.deadline.Store(int64(turn.Never))
	s.write.deadline.Store(int64(turn.Never))
	s.joinBackEnd()
}

// Loop returns the loop that s belongs to.
func (s *Socket) Loop() *sched.Loop { return s.loop }

// LocalAddr returns the address that s is bound to.
func (s *Socket) LocalAddr() net.Addr { return s.raw.LocalAddr() }

// lockSide waits for the earlier calls on d. Unless it fails, the caller holds d.lock and must release it.
func (s *Socket) lockSide(f *sched.Fiber, d *side, op string) error {
	if s.closed.Load() {
		return net.ErrClosed
	}
	if err := Acquire(f, &d.lock, op); err != nil {
		return err
	}
	err := s.checkUsable(d)
	if err != nil {
		d.lock.Release()
	}
	return err
}

// checkUsable returns an error if s is closed or the deadline of d has passed.
func (s *Socket) checkUsable(d *side) error {
	if s.closed.Load() {
		return net.ErrClosed
	}
	if at := time.Duration(d.deadline.Load()); at != turn.Never && at <= s.loop.Elapsed() {
		return os.ErrDeadlineExceeded
	}
	return nil
}

// wait returns nil when a pending call is worth another try. It gets that try even if its deadline or its ctx has ended
// since it was woken. The timer lives only as long as the wait, so moving a deadline costs no work on the timer heap.
func (s *Socket) wait(f *sched.Fiber, d *side, op string) error {
	if err := s.checkUsable(d); err != nil {
		return err
	}
	if at := time.Duration(d.deadline.Load()); at != turn.Never {
		defer s.loop.StopTimer(s.loop.StartTimer(at, d.ready))
	}
	if err := await.Park(f.Context(), f, d.ready, op); err != nil {
		return Interrupted(err)
	}
	if s.closed.Load() {
		return net.ErrClosed
	}
	return nil
}

// waitToRead calls wait for a pending read, and aborts the read if that fails.
func (s *Socket) waitToRead(f *sched.Fiber, op string) error {
	err := s.wait(f, &s.read, op)
	if err != nil {
		if raw, ok := s.raw.(netcap.ReadAborter); ok {
			raw.AbortRead()
		}
	}
	return err
}

// retryRead locks the reading side, and calls try until that is no longer pending.
func (s *Socket) retryRead(f *sched.Fiber, op string, try func() error) error {
	if err := s.lockSide(f, &s.read, op); err != nil {
		return err
	}
	defer s.read.lock.Release()
	for {
		if err := try(); !pending(err) {
			return s.translate(err)
		}
		if err := s.waitToRead(f, op); err != nil {
			return err
		}
	}
}

// waitToWrite calls wait for a pending write. If that fails, it aborts the write and returns how much went out after all.
func (s *Socket) waitToWrite(f *sched.Fiber, op string) (late int, err error) {
	if s.raw.Backend() != netcap.Readiness {
		await.Keep(f) // The back end goes on writing meanwhile.
	}
	s.writePending, s.writtenLate = true, 0
	err = s.wait(f, &s.write, op)
	if err != nil {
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

// translate returns the error of a call that has ended. A Close on another goroutine makes the system fail a call in various
// ways, which all become net.ErrClosed.
func (s *Socket) translate(err error) error {
	if err != nil && s.closed.Load() {
		return net.ErrClosed
	}
	return err
}

// Close closes s, and fails the calls that wait on it with net.ErrClosed. It never waits for the loop.
func (s *Socket) Close() error {
	if s.closed.Swap(true) {
		return net.ErrClosed
	}
	s.read.announceChange()
	s.write.announceChange()
	return s.doWithoutWaiting(s.closeOnLoop, func() {
		if raw, ok := s.raw.(netcap.Releaser); ok {
			raw.Release()
		}
	})
}

func (s *Socket) closeOnLoop() error {
	s.abortWrite()
	err := s.raw.Close()
	s.read.ready.WakeAll()
	s.write.ready.WakeAll()
	return err
}

// doWithoutWaiting calls fn on the loop, and returns its error if that can happen at once. Otherwise it calls meanwhile,
// leaves fn to the loop, and returns nil.
func (s *Socket) doWithoutWaiting(fn func() error, meanwhile func()) error {
	if s.loop.OnLoop() {
		return fn()
	}
	var err error
	if !s.loop.TryCall(func() { err = fn() }) {
		meanwhile()
		s.loop.Send(turn.Func(func() { _ = fn() }))
	}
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
		d.announceChange()
		s.loop.Send(d.ready)
	}
}
