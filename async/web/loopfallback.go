package web

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/task"
)

// fallback is the http.Server that decides on the requests which ServeOn is not sure of. It is also that server's listener.
type fallback struct {
	server  *server
	serving *task.Task[struct{}]
	addr    net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func newFallback(s *loopServer) *fallback {
	f := &fallback{addr: s.listener.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	srv := standardServer(s.handler)
	// A connection cannot come back to the loop. If it were kept, one unusual request would slow a proxy down for good.
	srv.SetKeepAlivesEnabled(false)
	srv.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, handedOffKey{}, c)
	}
	srv.ConnState = func(c net.Conn, state http.ConnState) { c.(*handedOff).hijacked = state == http.StateHijacked }
	f.server = newServer(s.requests, s.service, f, srv)
	srv.Handler = f
	f.serving = task.Spawn(s.requests, f.server.serve, task.Named(opServeOn+": unusual requests"))
	return f
}

// handOff gives the connection to net/http, once the answers to the earlier requests have gone out.
func (c *loopConn) handOff() {
	s := c.server
	if !c.pump() {
		return
	}
	if rules, ok := sched.Supplied[goroutineRules](s.loop); ok {
		line, _, _ := bytes.Cut(c.in.Bytes(), []byte("\n"))
		reason := fmt.Sprintf("the request %.80q is malformed or unusual, and is left to net/http's goroutines", line)
		if err := rules.NeedGoroutines(opServeOn, reason); err != nil {
			s.loop.Report(err)
			c.phase = closing
			return
		}
	}
	if s.stopping.Load() {
		c.phase = closing
		return
	}
	if s.fallback == nil {
		s.fallback = newFallback(s)
	}
	conn, received := c.giveAway(errConnClosed)
	c.phase, c.taken = givenAway, conn
	go s.fallback.offer(&handedOff{Conn: conn, input: io.MultiReader(bytes.NewReader(received), conn), from: c})
}

// ServeHTTP lets a hijacked connection outlast its handler, and the server too.
func (f *fallback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.server.ServeHTTP(w, r)
	if h := r.Context().Value(handedOffKey{}).(*handedOff); h.hijacked {
		h.onLoop(func(c *loopConn) {
			if c.phase != closed {
				c.forget()
			}
		})
	}
}

func (f *fallback) offer(c net.Conn) {
	select {
	case f.conns <- c:
	case <-f.closed:
		_ = c.Close()
	}
}

func (f *fallback) Accept() (net.Conn, error) {
	select {
	case c := <-f.conns:
		return c, nil
	case <-f.closed:
		return nil, net.ErrClosed
	}
}

func (f *fallback) Addr() net.Addr { return f.addr }

func (f *fallback) Close() error {
	f.closing.Do(func() { close(f.closed) })
	return nil
}

// close is the method of engine.
func (f *fallback) close(ctx context.Context) {
	_, _ = f.serving.Await(ctx) // It ends with the requests' ctx. It cannot fail, since accepting cannot.
	f.server.close(ctx)
	_ = f.Close()
}

// handedOff is a connection as net/http gets it. It keeps its share of the server's limits until net/http is done with it.
type handedOff struct {
	*stream.Conn
	input    io.Reader
	from     *loopConn
	hijacked bool
}

type handedOffKey struct{}

func (h *handedOff) Read(p []byte) (int, error) { return h.input.Read(p) }

// SetLinger is how an aborted response asks for a reset, just before it closes the connection.
func (h *handedOff) SetLinger(seconds int) error {
	if raw, ok := h.from.raw.(netcap.Resetter); ok && seconds == 0 {
		h.onLoop(func(*loopConn) {
			raw.Reset()
			_ = h.Conn.Close() // No call may reach the socket from now on.
		})
	}
	return nil
}

// Close comes after the work of SetLinger, since the loop keeps one goroutine's work in order.
func (h *handedOff) Close() error {
	h.onLoop(func(c *loopConn) {
		_ = h.Conn.Close()
		c.close(errConnClosed)
	})
	return nil
}

func (h *handedOff) onLoop(fn func(*loopConn)) {
	c := h.from
	c.server.loop.Send(turn.Func(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		fn(c)
	}))
}
