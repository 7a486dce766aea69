package web

import (
	"net/http"
	"time"
	"unsafe"

	"github.com/aio/aio/internal/http1"
	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// copyLimit is the most of one write that is copied to the output at a time. A task lends the socket a larger write's own bytes.
const copyLimit = 64 << 10

// loopWriter is the ResponseWriter of one of ServeOn's requests. It encodes on the caller's goroutine, and needs the loop only
// to send.
type loopWriter loopExchange

// Header implements http.ResponseWriter.
func (w *loopWriter) Header() http.Header {
	if w.header == nil {
		w.header = http.Header{}
	}
	return w.header
}

// WriteHeader implements http.ResponseWriter. Only an informational status is sent at once, and so may suspend the task.
func (w *loopWriter) WriteHeader(status int) {
	if x := (*loopExchange)(w); x.setStatus(status) {
		_ = x.send(opWriteHeader) // As in net/http, a failure shows at the next write.
	}
}

func (x *loopExchange) setStatus(status int) (informational bool) {
	c := x.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if x.checkWritable() != nil || x.response.Status() != 0 {
		return false
	}
	checkStatus(status)
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		x.beginResponse(status)
		return false
	}
	x.mayContinue = x.mayContinue && status != http.StatusContinue
	x.response.Inform(&c.out, status, x.header)
	return true
}

// checkWritable returns an error if nothing can be added to the response.
func (x *loopExchange) checkWritable() error {
	switch c := x.conn; {
	case x.hijacked:
		return http.ErrHijacked
	case x.over:
		return errFinished
	case c.writeErr != nil:
		return c.opError("write", c.writeErr)
	}
	return nil
}

// WriteString implements io.StringWriter.
func (w *loopWriter) WriteString(s string) (int, error) {
	return w.Write(unsafe.Slice(unsafe.StringData(s), len(s))) // Write only reads its argument.
}

// Write implements http.ResponseWriter.
func (w *loopWriter) Write(p []byte) (int, error) {
	x := (*loopExchange)(w)
	c := x.conn
	c.mu.Lock()
	held, err := x.hold(p)
	c.mu.Unlock()
	switch {
	case err != nil:
		return 0, err
	case held:
		return len(p), nil
	}
	n, err := x.writeThrough(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	x.writers--
	if err != nil {
		x.writeErr = err
	}
	return n, err
}

// hold admits p to the response, and keeps it if there is room. Otherwise it counts the caller among the writers.
func (x *loopExchange) hold(p []byte) (held bool, err error) {
	if err := x.checkWritable(); err != nil {
		return false, err
	}
	if x.writeErr != nil {
		return false, x.writeErr
	}
	x.beginResponse(http.StatusOK)
	if err := x.response.Admit(len(p)); err != nil {
		return false, err
	}
	// A flush on a goroutine does not wait for the client, so the output has to count too.
	c := x.conn
	if x.response.Held()+len(p) <= bufferLimit && (!x.response.Sent() || c.unsent() <= bufferLimit+c.server.writeAhead) {
		x.response.Hold(p)
		return true, nil
	}
	x.writers++
	return false, nil
}

// writeThrough sends what is held, and p.
func (x *loopExchange) writeThrough(p []byte) (written int, err error) {
	if err := x.beforeSending(opWrite); err != nil {
		return 0, err
	}
	if s := x.conn.server; len(p) > copyLimit && s.writeAhead == 0 && s.loop.Running() != nil {
		return x.lend(p)
	}
	for more := true; more && err == nil; more = written < len(p) {
		piece := p[written:min(len(p), written+copyLimit)]
		if err := x.addToOutput(piece); err != nil {
			return written, err
		}
		written += len(piece)
		err = x.awaitRoom(opWrite)
	}
	return written, err
}

// beforeSending is the start of a call that sends. It deals with the rest of the request's body, if the head is due.
func (x *loopExchange) beforeSending(op string) error {
	if err := x.interrupted(); err != nil {
		return err
	}
	c := x.conn
	c.mu.Lock()
	due := !x.response.Sent() && x.checkWritable() == nil && c.server.loop.Running() != nil
	if due {
		x.beginResponse(http.StatusOK)
		x.noteLimit()
	}
	// A body that somebody else may be reading is left to them, as a proxy's is.
	due = due && !x.body.Ended() && !x.fullDuplex && !x.bodyShared && x.readers == 0 && !x.discardArrived()
	c.mu.Unlock()
	if !due {
		return nil
	}
	return x.await(op, (*loopExchange).discardBeforeHead)
}

// addToOutput moves what is held to the output, and p after it.
func (x *loopExchange) addToOutput(p []byte) error {
	c := x.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := x.frame(p)
	http1.Append(&c.out, p)
	return err
}

// frame moves what is held to the output, and returns the part of p that is to follow.
func (x *loopExchange) frame(p []byte) ([]byte, error) {
	if err := x.checkWritable(); err != nil {
		return nil, err
	}
	var date string
	if !x.response.Sent() {
		x.beginResponse(http.StatusOK)
		date = x.prepareHead(x.conn.server.loop.Elapsed())
	}
	return x.response.Send(&x.conn.out, date, p), nil
}

// lend sends p without a copy, for a task of the server's loop.
func (x *loopExchange) lend(p []byte) (int, error) {
	if err := x.await(opWrite, (*loopExchange).awaitSent); err != nil {
		return 0, err
	}
	c := x.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	rest, err := x.frame(p)
	if err != nil {
		return 0, err
	}
	if len(rest) > 0 {
		c.sending, c.out, c.lent = c.out, http1.Buffer{}, rest
	}
	err = x.awaitSent(c.server.loop.Running(), opWrite)
	if err == nil {
		return len(p), nil
	}
	if c.lent == nil {
		return 0, err
	}
	written := len(p) - len(c.lent)
	c.close(errConnClosed) // The socket must let go of p, and the response cannot be completed.
	return written, err
}

// awaitRoom sends the output, and waits until the client is no further behind than it may be.
func (x *loopExchange) awaitRoom(op string) error {
	c := x.conn
	if ahead := c.server.writeAhead; ahead > 0 {
		c.mu.Lock()
		room := c.unsent() <= ahead
		c.mu.Unlock()
		if room {
			c.kick()
			return nil
		}
	}
	return x.await(op, (*loopExchange).awaitSent)
}

// awaitSent returns nil when the socket has taken all the output.
func (x *loopExchange) awaitSent(f *sched.Fiber, op string) error {
	for {
		if err := x.checkWritable(); err != nil || x.conn.pump() {
			return err
		}
		if x.conn.writeErr == nil {
			if err := x.park(f, op); err != nil {
				return err
			}
		}
	}
}

// send is awaitRoom for a call that adds little to the output. On a goroutine that runs no job, it does not wait even for the
// loop: httputil.ReverseProxy makes such calls under a mutex that the task takes too.
func (x *loopExchange) send(op string) error {
	if x.conn.server.loop.Caller() == nil && !blocking.InJob() {
		x.conn.kick()
		return nil
	}
	return x.awaitRoom(op)
}

// Flush implements http.Flusher.
func (w *loopWriter) Flush() { _ = w.FlushError() }

// FlushError is what http.ResponseController.Flush calls.
func (w *loopWriter) FlushError() error {
	x := (*loopExchange)(w)
	if err := x.beforeSending(opFlush); err != nil {
		return err
	}
	if err := x.addToOutput(nil); err != nil {
		return err
	}
	return x.send(opFlush)
}

// SetReadDeadline is what the method of http.ResponseController calls.
func (w *loopWriter) SetReadDeadline(t time.Time) error { return w.setDeadline(&w.readDeadline, t) }

// SetWriteDeadline is what the method of http.ResponseController calls.
func (w *loopWriter) SetWriteDeadline(t time.Time) error { return w.setDeadline(&w.writeDeadline, t) }

func (w *loopWriter) setDeadline(d *deadline, t time.Time) error {
	l, at := w.conn.server.loop, turn.Never
	if err := l.CheckDeadline(t); err != nil {
		return w.conn.opError("set", err)
	}
	if !t.IsZero() {
		at = l.Offset(t)
	}
	defer w.conn.kick()
	return w.control(func() { *d = deadline{at, true} })
}

// EnableFullDuplex is what the method of http.ResponseController calls.
func (w *loopWriter) EnableFullDuplex() error { return w.control(func() { w.fullDuplex = true }) }

// CloseNotify implements the deprecated http.CloseNotifier, which gin's Context.Stream requires.
func (w *loopWriter) CloseNotify() (gone <-chan bool) {
	_ = w.control(func() {
		if w.gone == nil {
			w.gone = make(chan bool, 1)
			if w.left {
				w.gone <- true
			}
		}
		gone = w.gone
	})
	return gone
}

// control makes a change under the connection's mutex, unless the handler has returned.
func (w *loopWriter) control(change func()) error {
	w.conn.mu.Lock()
	defer w.conn.mu.Unlock()
	if w.over {
		return errFinished
	}
	change()
	return nil
}
