package web

import (
	"net"
	"os"
	"time"

	"github.com/aio/aio/internal/http1"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/turn"
)

// This file moves a loopConn's bytes to and from its socket, and limits how long that may take. Nothing here waits.

const (
	// These are the least room that a read asks for: of a head, and of a large body.
	smallRead = 1 << 10
	largeRead = 64 << 10
	// watchedInput is how much input is read before anybody wants it, in order to see a close behind it.
	watchedInput = 3 << 10
	// stallProbes is how often in a StallTimeout a blocked write is tried again.
	stallProbes = 4
)

var errConnClosed = net.ErrClosed

func pending(err error) bool { return err == netcap.ErrPending } //nolint:errorlint // It is never wrapped.

// fill reads once, and reports whether that has added to the input.
func (c *loopConn) fill(size int) bool {
	if c.drained || c.readErr != nil {
		return false
	}
	room := c.in.Room(size)
	n, err := c.raw.Read(room[:cap(room)])
	c.in.Extend(n)
	c.drained = pending(err)
	c.watching = c.drained
	if !c.drained {
		c.readErr = err
	}
	return n > 0
}

// readAhead leaves a read pending, which is how any back end tells of the client's close. After a short read, that takes
// no system call.
func (c *loopConn) readAhead() {
	for c.in.Len() < watchedInput && c.fill(smallRead) {
	}
}

func (c *loopConn) unsent() int { return c.sending.Len() + len(c.lent) + c.out.Len() }

// pump writes what the socket will take. It reports whether all the output has gone, and the connection is still open.
func (c *loopConn) pump() bool {
	wasBlocked, moved := c.blocked, false
	for c.unsent() > 0 {
		if x := c.exchange; x != nil && x.writeDeadline.set && x.writeDeadline.at <= c.server.loop.Elapsed() {
			c.close(os.ErrDeadlineExceeded)
			return false
		}
		c.blocked = true // A simulated socket may call its observer before Write returns.
		n, err := c.raw.Write(c.nextOutput())
		c.consumeOutput(n)
		moved = moved || n > 0
		if pending(err) {
			if moved || !wasBlocked {
				c.movedAt = c.server.loop.Elapsed()
			}
			c.armTimer()
			return false
		}
		if err != nil {
			c.close(err)
			return false
		}
	}
	c.blocked = false
	if wasBlocked {
		c.waiters.WakeAll()
	}
	return c.writeErr == nil
}

func (c *loopConn) nextOutput() []byte {
	switch {
	case c.sending.Len() > 0:
	case len(c.lent) > 0:
		return c.lent
	default:
		c.sending, c.out = c.out, http1.Buffer{}
	}
	return c.sending.Bytes()
}

func (c *loopConn) consumeOutput(n int) {
	switch {
	case c.sending.Len() > 0:
		c.sending.Consume(n)
	case n < len(c.lent):
		c.lent = c.lent[n:]
	default:
		c.lent = nil
	}
}

// deadline is one that a handler may have set, in place of the StallTimeout.
type deadline struct {
	at  time.Duration
	set bool
}

func (d deadline) or(fallback time.Duration) time.Duration {
	if d.set {
		return d.at
	}
	return fallback
}

// stallsAt returns when a client that last moved a byte at the given time is dropped.
func (s *loopServer) stallsAt(moved time.Duration) time.Duration {
	if s.stall == 0 {
		return turn.Never
	}
	return turn.After(moved, s.stall)
}

// writeBy returns when a blocked write fails.
func (c *loopConn) writeBy() time.Duration {
	stalls := c.server.stallsAt(c.movedAt)
	if c.exchange != nil {
		return c.exchange.writeDeadline.or(stalls)
	}
	return stalls
}

func (c *loopConn) awaitsInput() bool {
	return c.phase == awaitingHead || c.phase == discarding || c.phase == lingering
}

// armTimer sees to it that the timer fires no later than it is needed. It never moves the timer to a later time, so a request
// costs no work on the timer heap. A timer that fires early sets itself again.
func (c *loopConn) armTimer() {
	l, at := c.server.loop, turn.Never
	if c.awaitsInput() {
		at = c.readBy
	}
	if c.blocked {
		at = min(at, c.writeBy())
		if stall := c.server.stall; stall > 0 {
			at = min(at, l.After(max(stall/stallProbes, 1)))
		}
	}
	if at != turn.Never && c.phase < givenAway && (c.timerAt == 0 || at < c.timerAt) {
		l.StopTimer(c.timer)
		c.timer, c.timerAt = l.StartTimer(at, (*connTimer)(c)), max(at, 1)
	}
}

type connTimer loopConn

func (t *connTimer) Run() {
	c := (*loopConn)(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timerAt = 0
	now := c.server.loop.Elapsed()
	if c.blocked {
		c.probeWrite(now)
	}
	if c.awaitsInput() && now >= c.readBy {
		if c.phase != discarding {
			c.close(os.ErrDeadlineExceeded)
			return
		}
		c.readErr = os.ErrDeadlineExceeded // The response still goes out.
	}
	if c.phase == discarding && c.readErr == nil && c.drained {
		c.armTimer() // Going through advance would count as progress.
		return
	}
	c.advance()
}

// probeWrite starts a blocked write afresh. A socket tells of room only when it has much, so that is the only way to learn
// that a slow client is reading.
func (c *loopConn) probeWrite(now time.Duration) {
	if n := c.raw.AbortWrite(); n > 0 {
		c.consumeOutput(n)
		c.movedAt = now
	}
	if !c.pump() && now >= c.writeBy() {
		c.close(os.ErrDeadlineExceeded)
	}
}

// opError wraps an error of the socket as package net does.
func (c *loopConn) opError(op string, err error) error {
	local := c.raw.LocalAddr()
	return &net.OpError{Op: op, Net: local.Network(), Source: local, Addr: c.raw.RemoteAddr(), Err: err}
}
