package web

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/http1"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// This file is the life of one of ServeOn's connections.
//
// Invariants:
//   - A connection is a state machine that callbacks drive. It has a task only while a handler runs, and a buffer only while
//     that holds bytes. So an idle, slow or silent client costs little more than its socket.
//   - Only the loop touches the socket and the timer.
//   - loopConn.mu guards the buffers and the exchange, since a handler may use its writer and its body on any goroutine.
//     Nobody holds it while waiting, or while the user's code runs. Methods expect it to be held, unless they are callbacks or
//     a handler's calls.

const (
	// freeHead is how large any request's head may be. The bytes beyond that, of all of a server's heads, share sharedHeads.
	freeHead    = 32 << 10
	sharedHeads = 16 << 20
	// heldAnswers is how much of the answers to pipelined requests may wait for the next one, to share a system call.
	heldAnswers = 16 << 10
	// lingerTime is how long a client that is still sending has to read its answer. Closing then resets the connection.
	lingerTime = 500 * time.Millisecond
)

// phase is what a connection is doing.
type phase uint8

const (
	awaitingHead phase = iota
	handling           // A handler's task has been started.
	discarding         // The handler has returned, and the rest of the request's body is being read.
	flushing           // The response is complete, and going out.
	handingOff         // The output is going out, and then net/http gets the connection.
	closing            // The output is going out, and then the connection closes.
	lingering          // The output has ended, and the input is being dropped.
	givenAway          // A handler or net/http has the socket, and the server still answers for it.
	closed             // The socket is closed, or somebody else's.
)

type loopConn struct {
	server *loopServer
	raw    netcap.Conn
	parent context.Context // that of its requests' tasks
	remote string
	node   container.Node[*loopConn]

	mu       sync.Mutex
	exchange *loopExchange // nil between requests
	in       http1.Buffer
	scanner  http1.Scanner
	readErr  error // It comes after the bytes of in.
	// The output is sending, then lent, then out. The socket may be using the first two.
	sending, out http1.Buffer
	lent         []byte // a large write's own bytes
	writeErr     error
	watching     bool     // The last read of the socket was left pending.
	taken        net.Conn // the socket, if it has been given away

	// These belong to the loop.
	waiters  sched.WaitList // the handler's calls that wait for the socket
	timer    loopimpl.Timer
	timerAt  time.Duration // when that fires, or 0
	now      time.Duration // the time, as it was read at the end of the response
	readBy   time.Duration // when the wait for input ends, in the phases in which the connection itself waits for some
	movedAt  time.Duration // when the socket last took output, if it is blocked
	charged  int32         // its part of sharedHeads
	phase    phase
	queued   bool // Run is in the ready deque.
	drained  bool // A read is pending, so the socket will say when there is more.
	blocked  bool // A write is.
	idle     bool // No request has begun since the last response.
	unsynced bool // The client may be in the middle of a request that will not be read.
}

// readable and writable are the socket's observers, which may only queue work.
type (
	readable loopConn
	writable loopConn
)

func (r *readable) Run() {
	c := (*loopConn)(r)
	c.drained = false
	c.wake()
}

func (w *writable) Run() {
	if c := (*loopConn)(w); c.blocked {
		c.wake()
	}
}

// wake has the waiting calls, and then the connection, look again.
func (c *loopConn) wake() {
	c.waiters.WakeAll()
	c.schedule()
}

func (c *loopConn) schedule() {
	if !c.queued {
		c.queued = true
		c.server.loop.CallSoon(c)
	}
}

// Run is the callback that schedule queues.
func (c *loopConn) Run() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queued = false
	c.advance()
}

// advance does all that can be done without waiting.
func (c *loopConn) advance() {
	for {
		before := c.phase
		switch c.phase {
		case awaitingHead:
			c.readHead()
			if c.phase == handling {
				return
			}
		case handling:
			c.attend()
		case discarding:
			c.discard()
		case flushing:
			c.flush()
		case handingOff:
			c.handOff()
		case closing:
			c.endOutput()
		case lingering:
			c.linger()
		case givenAway, closed:
			return
		}
		if c.phase == before {
			c.armTimer()
			return
		}
	}
}

func (c *loopConn) readHead() {
	head, verdict := c.scanner.Scan(&c.in)
	for verdict == http1.Incomplete && c.charge(c.in.Len()) && c.fill(smallRead) {
		head, verdict = c.scanner.Scan(&c.in)
	}
	switch {
	case verdict == http1.Malformed:
		c.phase = handingOff
	case verdict == http1.Complete && c.charge(head.Weight()):
		c.startRequest(head)
	case verdict != http1.Incomplete || !c.charge(c.in.Len()):
		c.refuse(http.StatusRequestHeaderFieldsTooLarge)
	case c.readErr == io.EOF && c.scanner.Begun(&c.in): //nolint:errorlint // It is always bare.
		c.refuse(http.StatusBadRequest)
	case c.readErr != nil:
		c.phase = closing
	default:
		if c.idle && c.scanner.Begun(&c.in) {
			c.idle, c.readBy = false, c.server.loop.After(readHeaderTimeout)
		}
		c.pump()
	}
}

// charge reports whether the server has room for a head of the given size, and if so counts it in place of the last.
func (c *loopConn) charge(size int) bool {
	more := max(size-freeHead, 0) - int(c.charged)
	if more == 0 {
		return true
	}
	if c.server.headBytes+more > sharedHeads {
		return false
	}
	c.server.headBytes += more
	c.charged += int32(more)
	return true
}

func (c *loopConn) refuse(status int) {
	http1.Refuse(&c.out, status)
	c.phase, c.unsynced = closing, true
}

func (c *loopConn) startRequest(head http1.Head) {
	x := &loopExchange{conn: c}
	if !http1.ParseHead(head, &x.request) {
		c.phase = handingOff
		return
	}
	c.in.Consume(head.Len())
	c.scanner.Next(&x.request.Request)
	c.exchange, c.phase = x, handling
	c.readAhead()
	x.start()
}

// attend serves the socket while a handler is suspended.
func (c *loopConn) attend() {
	x := c.exchange
	if !x.begun && !c.blocked {
		x.owesAttention = true
		return // The handler runs next, and its answer may go out with those before it.
	}
	c.pump()
	// As in net/http, a client's close counts only once all that it sent of this request has been read.
	if c.phase == handling && (x.body.Ended() || x.bodyBroken) {
		c.readAhead()
		if c.readErr != nil {
			x.clientLeft()
		}
	}
}

// discard reads the rest of the body, and ends the response. The head waits for that, since it says whether the connection
// is kept.
func (c *loopConn) discard() {
	x := c.exchange
	c.now = c.server.loop.Elapsed()
	if x.response.Sent() || x.fullDuplex {
		x.endResponse()
	}
	if !x.discardArrived() {
		c.readBy = x.readDeadline.or(c.server.stallsAt(c.now))
		c.pump()
		return
	}
	x.endResponse()
	c.phase = flushing
	if x.response.Close {
		c.phase, c.unsynced = closing, !x.body.Ended()
	}
}

func (c *loopConn) flush() {
	pipelined := c.in.Len() > 0 && c.unsent() < heldAnswers && !c.blocked && !c.exchange.writeDeadline.set
	waited := c.blocked
	if !pipelined && !c.pump() {
		return
	}
	if waited {
		c.now = c.server.loop.Elapsed()
	}
	if c.server.stopping.Load() {
		c.phase = closing
		return
	}
	c.phase, c.exchange = awaitingHead, nil
	c.idle, c.readBy = true, c.now+idleTimeout
}

// endOutput closes the connection once the output has gone. Closing with unread input would reset it, and the client could
// lose its answer.
func (c *loopConn) endOutput() {
	unread := c.unsynced || c.in.Len() > 0
	c.unsynced = unread
	c.in.Reset()
	c.charge(0)
	if !c.pump() {
		return
	}
	if !unread || c.readErr != nil || c.cutShort() || c.raw.CloseWrite() != nil {
		c.close(errConnClosed)
		return
	}
	c.phase, c.readBy = lingering, c.server.loop.After(lingerTime)
}

func (c *loopConn) linger() {
	more := c.fill(largeRead)
	c.in.Reset()
	if more {
		c.schedule()
	} else if c.readErr != nil {
		c.close(errConnClosed)
	}
}

// cutShort reports whether a close would pass for the end of a response that is not whole.
func (c *loopConn) cutShort() bool {
	x := c.exchange
	return x != nil && x.response.EndsWithConnection() && !x.ended
}

// close closes the socket, and fails the handler's calls with err.
func (c *loopConn) close(err error) {
	if c.phase == closed {
		return
	}
	switch raw, resets := c.raw.(netcap.Resetter); {
	case c.phase == givenAway:
		_ = c.taken.Close()
	case resets && (c.unsent() > 0 || c.cutShort()):
		raw.Reset()
	default:
		_ = c.raw.Close()
	}
	if c.exchange != nil {
		c.exchange.clientLeft()
	}
	c.letGo(err)
	c.forget()
}

// letGo ends all use of the socket, which has been closed or given away.
func (c *loopConn) letGo(err error) {
	c.blocked, c.lent = false, nil
	c.readErr, c.writeErr = err, err
	c.in.Reset()
	c.sending.Reset()
	c.out.Reset()
	c.server.loop.StopTimer(c.timer)
	c.waiters.WakeAll()
}

// forget ends the server's care for the connection, and frees its share of the server's limits.
func (c *loopConn) forget() {
	c.phase = closed
	c.charge(0)
	c.server.acceptor.Release()
	c.server.conns.Remove(&c.node)
	c.server.noteChange()
}
