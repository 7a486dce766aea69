package gonet

import (
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/hooks"
)

// maxUnsent bounds what a socket has been given to send and the network has not taken. It is high because a write that
// waits there may hold a mutex. Without a bound, a goroutine that writes for ever would never let the clock move.
const maxUnsent = hooks.MaxUnsent

// socket is what connections, listeners and datagram sockets share.
type socket struct {
	home          *home
	network       string
	local, remote net.Addr // remote is nil unless the socket is connected

	// These belong to the loop.
	raw         netcap.Socket // nil once it has been closed
	incarnation *sim.Incarnation
	node        container.Node[*socket]

	mu          sync.Mutex
	closed      bool  // Close has been called.
	failure     error // The host has crashed, or the loop has closed.
	read, write side
}

// side is one direction of a socket. As a callback it is the step that serves that direction.
type side struct {
	socket  *socket
	serve   func() // runs on the loop, under the socket's mutex
	request sim.Request
	queued  bool // The side is in the ready deque. This belongs to the loop.

	changed  sync.Cond
	waiters  int
	deadline time.Time
}

// init makes s own raw. receive and send serve its two directions. It runs on the loop.
func (s *socket) init(h *home, network string, raw netcap.Socket, receive, send func()) {
	s.home, s.network, s.raw, s.local = h, network, raw, raw.LocalAddr()
	s.incarnation = h.sim.Hosts.Of(h.ctx)
	id := h.register(s)
	s.write.init(s, 2*id, send)
	s.read.init(s, 2*id+1, receive)
	raw.Observe((*observer)(&s.read), (*observer)(&s.write))
}

func (d *side) init(s *socket, id uint64, serve func()) {
	d.socket, d.serve, d.changed.L = s, serve, &s.mu
	d.request = sim.Request{Class: sim.Transfer, ID: id, Work: d}
}

// observer is a side as the callback that the network runs when the socket is ready, which may only queue work.
type observer side

func (o *observer) Run() { (*side)(o).schedule() }

// schedule is how the loop asks for a step that serves d.
func (d *side) schedule() {
	if !d.queued {
		d.queued = true
		d.socket.home.loop.CallSoon(d)
	}
}

// ask is how a goroutine asks for a step that serves d.
func (d *side) ask() { d.socket.home.sim.Goroutines.Submit(&d.request) }

// Run serves d.
func (d *side) Run() {
	s := d.socket
	d.queued = false
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raw != nil {
		d.serve()
	}
}

// wait blocks until something may have changed. The caller holds the mutex, and has just called checkUsable.
func (d *side) wait() error {
	s := d.socket
	if err := checkOffLoop("a wait for a socket"); err != nil {
		return err
	}
	if !d.deadline.IsZero() {
		timer := time.AfterFunc(time.Until(d.deadline), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			d.wake()
		})
		defer timer.Stop()
	}
	d.waiters++
	d.changed.Wait()
	d.waiters--
	return nil
}

// wake runs under the mutex. It leaves the goroutines of an abandoned run alone, since the caller may be a test's clean-up,
// and waking them from outside their bubble would kill the process.
func (d *side) wake() {
	if d.waiters > 0 && !d.socket.home.sim.Goroutines.Closed() {
		d.changed.Broadcast()
	}
}

// checkUsable returns an error if the socket is closed or has failed, or the deadline of d has passed. The caller holds the
// mutex.
func (d *side) checkUsable() error {
	switch s := d.socket; {
	case s.closed:
		return net.ErrClosed
	case s.failure != nil:
		return s.failure
	case !d.deadline.IsZero() && !time.Now().Before(d.deadline):
		return os.ErrDeadlineExceeded
	}
	return nil
}

// await returns nil once ready reports true. The caller holds the mutex.
func (d *side) await(ready func() bool) error {
	for {
		if err := d.checkUsable(); err != nil || ready() {
			return err
		}
		if err := d.wait(); err != nil {
			return err
		}
	}
}

// fail makes every call on s fail for good. It runs on the loop, under the mutex.
func (s *socket) fail(err error) {
	s.failure = err
	s.release()
	s.read.wake()
	s.write.wake()
}

// release closes the network's socket. It runs on the loop.
func (s *socket) release() {
	if s.raw != nil {
		_ = s.raw.Close() // A simulated socket always closes.
		s.raw = nil
		socketsOf.Of(s.home.loop).open.Remove(&s.node)
	}
}

// Close fails the calls that wait on s, and leaves the rest to the loop. What has been written is still sent.
func (s *socket) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return s.wrap("close", net.ErrClosed)
	}
	s.closed = true
	s.read.wake()
	s.write.wake()
	if s.home.sim.Inside() && s.raw != nil {
		s.write.serve() // A task may listen on the same address in this very step.
	} else {
		s.write.ask()
	}
	return nil
}

// LocalAddr returns the address that s is bound to.
func (s *socket) LocalAddr() net.Addr { return s.local }

// SetDeadline sets both deadlines.
func (s *socket) SetDeadline(t time.Time) error { return s.setDeadline(t, &s.read, &s.write) }

// SetReadDeadline is net.Conn's.
func (s *socket) SetReadDeadline(t time.Time) error { return s.setDeadline(t, &s.read) }

// SetWriteDeadline is net.Conn's.
func (s *socket) SetWriteDeadline(t time.Time) error { return s.setDeadline(t, &s.write) }

func (s *socket) setDeadline(t time.Time, sides ...*side) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return s.wrap("set", net.ErrClosed)
	}
	for _, d := range sides {
		d.deadline = t
		d.wake()
	}
	return nil
}

// wrap gives err the form that it has in package net.
func (s *socket) wrap(op string, err error) error {
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // io.Reader promises a bare io.EOF.
		return err
	case s.remote == nil:
		return &net.OpError{Op: op, Net: s.network, Addr: s.local, Err: err}
	}
	return &net.OpError{Op: op, Net: s.network, Source: s.local, Addr: s.remote, Err: err}
}

func pending(err error) bool { return err == netcap.ErrPending } //nolint:errorlint // It is never wrapped.
