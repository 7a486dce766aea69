package web

import (
	"context"
	"net/http"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/http1"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// loopExchange is one of ServeOn's requests, with its response and its task, in one allocation. It is never reused, since a
// handler may keep its Request, and a late write must not reach another's response.
type loopExchange struct {
	requestTask
	conn    *loopConn
	request http1.Request
	header  http.Header // the handler's, or nil if that has not asked for it

	// These belong to the loop.
	begun         bool // The task has taken its first step.
	owesAttention bool // The connection has put something off until then.

	// The connection's mutex guards the rest.
	response                    http1.Response
	body                        http1.Body
	readDeadline, writeDeadline deadline
	writeErr                    error     // A write has failed, so bytes are missing from the response.
	gone                        chan bool // that of CloseNotify
	discarded                   int32     // how much of the body the server has dropped
	writers, readers            int16     // the calls that wait for the socket

	over        bool // The handler has returned.
	ended       bool // The whole response has been added to the output.
	left        bool // The client has closed its side.
	fullDuplex  bool
	hijacked    bool
	mayContinue bool // A read of the body would send "100 Continue".
	bodyTouched bool // The handler has read from the body.
	bodyShared  bool // A goroutine has, and may do so again at any time.
	bodyAwaited bool // A read has had to wait, and the body has not ended since.
	bodyClosed  bool
	bodyBroken  bool // A read has met the end of the input, or its error.
	bodyGivenUp bool // The last read was interrupted, so the server does not wait for the rest either.
}

// start starts the task, for a request whose head has been parsed.
func (x *loopExchange) start() {
	c, s, r := x.conn, x.conn.server, &x.request
	r.RemoteAddr, r.Body = c.remote, http.NoBody
	if r.ContentLength != 0 {
		x.body.Init(&r.Request)
		r.Body, x.mayContinue = (*loopBody)(x), r.ExpectsContinue
	}
	x.response.Init(r)
	x.owesAttention = c.unsent() > 0 || c.readErr != nil
	spec := x.spec(s.service, x, s.origin, r.Method, r.URL.Path)
	spec.Parent = s.taskID
	if !x.task.StartOn(c.parent, s.loop, &spec) {
		c.close(errConnClosed)
		return
	}
	s.handlers++
}

// Call is the body of the task.
func (x *loopExchange) Call(context.Context) error {
	c, r := x.conn, &x.request.Request
	x.begun = true
	if x.owesAttention {
		c.schedule() // By the time that runs, the handler is suspended or has returned.
	}
	ctx, admitted := x.begin(c.server.service)
	defer x.finish(admitted)
	if !admitted {
		refuse((*loopWriter)(x))
		return nil
	}
	*r = *r.WithContext(ctx) // WithContext is inlined, so its copy stays on the stack.
	x.serveHTTP(c.server.handler, (*loopWriter)(x), r)
	return nil
}

// finish passes the connection back to its callbacks, when the handler has returned.
func (x *loopExchange) finish(ran bool) {
	c := x.conn
	if form := x.request.MultipartForm; form != nil {
		_ = form.RemoveAll() // net/http ignores the error too.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	x.over = true
	c.server.handlers--
	c.waiters.WakeAll()
	aborted := ran && x.aborted(x.response.Status()) || x.writeErr != nil || x.writers > 0
	switch {
	case c.phase == givenAway && !aborted:
		c.forget()
	case c.phase == givenAway || c.phase == closed || c.lent != nil:
		x.response.Abandon()
		c.close(errConnClosed)
	case aborted:
		x.response.Abandon()
		c.phase, c.unsynced = closing, !x.body.Ended()
	default:
		x.beginResponse(http.StatusOK)
		x.noteLimit()
		x.bodyGivenUp = x.bodyGivenUp || x.readers > 0
		c.phase = discarding
	}
	c.advance()
	c.server.noteChange()
}

// beginResponse fixes the status and the header, unless that has happened.
func (x *loopExchange) beginResponse(status int) {
	if x.response.Status() == 0 {
		x.mayContinue = false
		x.response.Begin(status, x.header)
	}
}

// noteLimit has the connection close if the handler has refused the body as too large.
func (x *loopExchange) noteLimit() {
	if !x.bodyTouched {
		return
	}
	if status := x.response.Status(); status == http.StatusRequestEntityTooLarge || !x.bodyShared && overLimit(&x.request.Request, status) {
		x.response.Close = true
	}
}

// endResponse adds the rest of the response to the output, unless that has happened.
func (x *loopExchange) endResponse() {
	if !x.ended {
		x.ended = true
		x.response.Finish(&x.conn.out, x.prepareHead(x.conn.now), x.header)
	}
}

// prepareHead makes the last decisions before the head of the response is sent. It returns the date.
func (x *loopExchange) prepareHead(now time.Duration) string {
	s := x.conn.server
	// A client that expects "100 Continue" may or may not send its body without it.
	if x.request.ExpectsContinue && !x.body.Ended() || s.stopping.Load() {
		x.response.Close = true
	}
	return s.dateAt(now)
}

// clientLeft ends the request's ctx.
func (x *loopExchange) clientLeft() {
	if x.left || x.over {
		return
	}
	x.left = true
	x.end(clientLeft)
	if x.gone != nil {
		x.gone <- true
	}
}

// A socketWait is the part of a handler's call that needs the loop. It runs in a task, under the connection's mutex. It may
// be run again after it has been interrupted.
type socketWait func(x *loopExchange, f *sched.Fiber, op string) error

// await runs wait in the calling task, or else in a proxy task. The caller does not hold the connection's mutex.
func (x *loopExchange) await(op string, wait socketWait) error {
	l := x.conn.server.loop
	f, err := sched.Begin(l, op)
	switch {
	case err != nil:
		return err
	case f.Loop() == l:
		return x.runLocked(f, op, wait)
	}
	return x.awaitByProxy(callersContext(f), f, op, wait)
}

// callersContext returns the ctx that a call without one obeys: the innermost scope, or else that of the caller's job.
func callersContext(f *sched.Fiber) context.Context {
	if job := sched.UnscopedJob(); f == nil && job != nil {
		return job.Context()
	}
	return f.Context()
}

func (x *loopExchange) awaitByProxy(ctx context.Context, f *sched.Fiber, op string, wait socketWait) error {
	inProxy := func(_ context.Context, proxy *sched.Fiber) error {
		innermost := proxy.EnterScope(ctx)
		defer innermost.Leave()
		return x.runLocked(proxy, op, wait)
	}
	l := x.conn.server.loop
	err := await.ByProxy(ctx, l, f, op, inProxy)
	if err != nil && ctx.Err() != nil && x.onlyClientLeft(ctx) {
		// The caller has withdrawn the call, which the client's close is no reason for.
		err = await.ByProxy(scope.WithoutCancel(ctx), l, f, op, inProxy)
	}
	if err == context.Canceled || err == context.DeadlineExceeded { //nolint:errorlint // Only a bare one has yet to be wrapped.
		return netio.Interrupted(err)
	}
	return err
}

func (x *loopExchange) runLocked(f *sched.Fiber, op string, wait socketWait) error {
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	return wait(x, f, op)
}

// park releases the connection's mutex until there is news of the socket, or the call has to stop waiting.
func (x *loopExchange) park(f *sched.Fiber, op string) error {
	c := x.conn
	c.mu.Unlock()
	defer c.mu.Lock()
	if !x.leftBefore() {
		err := await.Park(f.Context(), f, &c.waiters, op)
		if err == nil || x.leftBefore() && x.interruption(f) == nil && await.Resume(f) {
			return nil
		}
		return netio.Interrupted(err)
	}
	defer x.enterIO(f)()
	if err := await.Park(f.Context(), f, &c.waiters, op); err != nil {
		return netio.Interrupted(err)
	}
	return nil
}

// leftBefore reports whether the client's close has ended the request's ctx. Until then a wait can obey the innermost scope
// as it is, which saves opening another.
func (x *loopExchange) leftBefore() bool { return x.endedBy.Load() != nil }

// interrupted returns the error with which a call of the body or the writer must fail, if a task of the server's loop makes it.
func (x *loopExchange) interrupted() error {
	if f := x.conn.server.loop.Running(); f != nil {
		if err := x.interruption(f); err != nil {
			return netio.Interrupted(err)
		}
	}
	return nil
}

// kick has the loop look at the connection, without waiting for that. The caller does not hold the connection's mutex.
func (c *loopConn) kick() { c.server.loop.SendBefore(sched.PhaseSealed, (*connWaker)(c)) }

type connWaker loopConn

func (w *connWaker) Run() { (*loopConn)(w).wake() }
