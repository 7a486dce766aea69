package web

import (
	"bufio"
	"net"
	"net/http"
	"slices"

	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
)

// Hijack implements http.Hijacker. It first sends what the handler has written.
func (w *loopWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if err := refuseRelay(); err != nil {
		return nil, nil, err
	}
	var conn net.Conn
	var received []byte
	err := (*loopExchange)(w).await(opHijack, func(x *loopExchange, f *sched.Fiber, op string) error {
		if x.response.Status() != 0 {
			if _, err := x.frame(nil); err != nil {
				return err
			}
		}
		if err := x.awaitSent(f, op); err != nil {
			return err
		}
		await.Keep(f)
		c := x.conn
		var taken *stream.Conn
		taken, received = c.giveAway(http.ErrHijacked)
		c.phase, c.taken, x.hijacked, conn = givenAway, taken, true, taken
		if x.left {
			conn = halfClosedConn{taken, x}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return conn, hijackedBuffers(conn, received), nil
}

// giveAway returns the socket for somebody else to use, with the input that has been read from it and not consumed.
func (c *loopConn) giveAway(err error) (*stream.Conn, []byte) {
	received := slices.Clone(c.in.Bytes())
	c.letGo(err)
	return netio.Streams.Adopt(c.server.listener, c.raw).(*stream.Conn), received
}

// halfClosedConn is a connection that was hijacked after its client had closed its side. That has ended the request's ctx,
// but must not stop the handler's reads and writes.
type halfClosedConn struct {
	*stream.Conn
	x *loopExchange
}

func (c halfClosedConn) Read(p []byte) (int, error)  { return c.transfer(c.Conn.Read, p) }
func (c halfClosedConn) Write(p []byte) (int, error) { return c.transfer(c.Conn.Write, p) }

func (c halfClosedConn) transfer(call func([]byte) (int, error), p []byte) (int, error) {
	f := c.x.conn.server.loop.Caller()
	switch {
	case c.x.finished.Load():
	case f != nil:
		defer c.x.enterIO(f)()
	case c.x.onlyClientLeft(callersContext(f)):
		innermost := f.EnterScope(c.x.task.Scope())
		defer innermost.Leave()
	}
	return call(p)
}
