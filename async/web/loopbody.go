package web

import (
	"io"
	"net/http"
	"os"
	"time"

	"github.com/aio/aio/internal/http1"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// loopBody is the body of one of ServeOn's requests. What has arrived is decoded on the caller's goroutine.
type loopBody loopExchange

func (b *loopBody) Read(p []byte) (int, error) {
	x := (*loopExchange)(b)
	// In production the bytes may be late. So this is an awaiting call although they are here, at which a seed can switch tasks.
	if l := x.conn.server.loop; l.Running() != nil {
		_, _ = sched.Begin(l, opRead) // It fails only in a plain callback.
	}
	n, readmit, err := x.read(p)
	// A handler does its work once it has its body, so a flood of requests whose bodies come late is admitted here again.
	if f := x.conn.server.loop.Running(); readmit && f != nil {
		admit(f.Context(), f)
	}
	return n, err
}

// read also reports whether it has ended a body that had to be waited for.
func (x *loopExchange) read(p []byte) (_ int, endedLate bool, _ error) {
	c := x.conn
	interrupted := x.interrupted()
	c.mu.Lock()
	defer c.mu.Unlock()
	x.bodyTouched = true
	x.bodyShared = x.bodyShared || c.server.loop.Running() == nil
	for err := interrupted; ; err = x.awaitAsReader() {
		if x.bodyClosed || x.over {
			return 0, false, http.ErrBodyReadAfterClose
		}
		x.bodyGivenUp = err != nil
		if err != nil {
			return 0, false, err
		}
		if n, err := x.readArrived(p); n > 0 || err != nil || len(p) == 0 {
			endedLate = x.bodyAwaited && x.body.Ended()
			x.bodyAwaited = x.bodyAwaited && !endedLate
			return n, endedLate, err
		}
	}
}

// Close does not wait. The server reads the rest of the body later, if that is worth it.
func (b *loopBody) Close() error {
	c := b.conn
	c.mu.Lock()
	b.bodyClosed = true
	waiting := b.readers > 0
	c.mu.Unlock()
	if waiting {
		c.kick()
	}
	return nil
}

// readArrived is Read without waiting. It returns 0 and nil if the call has to.
func (x *loopExchange) readArrived(p []byte) (n int, err error) {
	c := x.conn
	if x.hijacked {
		return 0, http.ErrHijacked
	}
	kick := x.mayContinue
	if x.mayContinue {
		x.mayContinue = false
		http1.Append(&c.out, http1.Continue)
	}
	endedBefore := x.body.Ended()
	n, err = x.body.Read(&c.in, p)
	switch {
	case x.body.Ended():
		kick = kick || !endedBefore && !c.watching
	case n > 0 || err != nil || c.readErr == nil || len(p) == 0:
	case c.readErr == io.EOF: //nolint:errorlint // It is always bare.
		err, x.bodyBroken, kick = io.ErrUnexpectedEOF, true, true
	default:
		err, x.bodyBroken, kick = c.opError("read", c.readErr), true, true
	}
	if kick {
		c.mu.Unlock()
		c.kick()
		c.mu.Lock()
	}
	return n, err
}

func (x *loopExchange) awaitAsReader() error {
	x.readers++
	x.bodyAwaited = true
	x.conn.mu.Unlock()
	err := x.await(opRead, (*loopExchange).awaitInput)
	x.conn.mu.Lock()
	x.readers--
	return err
}

// awaitInput returns nil when the socket has given more bytes or an error, or the body has been closed.
func (x *loopExchange) awaitInput(f *sched.Fiber, op string) error {
	c, s := x.conn, x.conn.server
	stalls := turn.Never
	closedBefore := x.bodyClosed && x.readers == 0 // The server itself is reading.
	for !x.over && x.bodyClosed == closedBefore && !x.hijacked && c.readErr == nil {
		expired := x.readDeadline.set && x.readDeadline.at <= s.loop.Elapsed()
		if !expired && (c.fill(x.readSize()) || c.readErr != nil) {
			break
		}
		now := s.loop.Elapsed()
		stalls = min(stalls, s.stallsAt(now))
		at := x.readDeadline.or(stalls)
		if at <= now {
			c.readErr = os.ErrDeadlineExceeded
			break
		}
		if err := x.parkUntil(at, f, op); err != nil {
			return err
		}
	}
	return nil
}

func (x *loopExchange) parkUntil(at time.Duration, f *sched.Fiber, op string) error {
	if l := f.Loop(); at != turn.Never {
		defer l.StopTimer(l.StartTimer(at, &x.conn.waiters))
	}
	return x.park(f, op)
}

// readSize returns how much room a read of the socket needs for the body.
func (x *loopExchange) readSize() int {
	if left := x.body.Left(); left >= 0 && left < largeRead {
		return max(int(left), smallRead)
	}
	return largeRead
}

// discardArrived drops what has arrived of a body that the handler has left. It reports false if more has to come before it
// is known whether the connection can be kept.
func (x *loopExchange) discardArrived() (decided bool) {
	c := x.conn
	if x.body.Ended() {
		return true
	}
	worthIt := !x.response.Closes() && !x.request.ExpectsContinue && x.body.Left() < http1.MaxDiscard
	for worthIt {
		x.bodyClosed = true
		n, err := x.body.Discard(&c.in, http1.MaxDiscard+1-int(x.discarded))
		x.discarded += int32(n)
		switch {
		case x.discarded > http1.MaxDiscard:
			worthIt = false
		case err == io.EOF: //nolint:errorlint // It is always bare.
			return true
		case err == nil && c.fill(x.readSize()):
		case err == nil && c.readErr == nil && !x.bodyGivenUp:
			return false
		default:
			worthIt = false
		}
	}
	x.response.Close = true
	return true
}

// discardBeforeHead is the wait of a handler that begins to send while some of the body is unread. As in net/http, the rest
// is dropped first, since a client may read nothing until it has written everything.
func (x *loopExchange) discardBeforeHead(f *sched.Fiber, op string) error {
	for !x.over && !x.hijacked && !x.discardArrived() {
		if err := x.awaitInput(f, op); err != nil {
			return err
		}
	}
	return nil
}
