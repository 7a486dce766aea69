package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/netio/netcap"
	"github.com/aio/aio/internal/sched"
)

const (
	opServeOn = "web.ServeOn"

	// maxParents bounds loopServer.parents. A listener on a wildcard can have a whole network of local addresses.
	maxParents = 64
)

// ServeOn serves HTTP/1.1 and HTTP/1.0 on l with h, on the loop itself. Each request is a task of ctx's loop and host, and
// that loop must be l's. A nil h is http.DefaultServeMux. ServeOn closes l, whatever it returns. It shuts down as [Serve] does,
// and returns nil if l is closed from elsewhere. It refuses [Unwrapped].
//
// h sees the requests, and clients the answers, that they would under an http.Server. The writer, the body and the request's
// ctx are as [Handler] describes. A hijacked connection behaves as a [stream.Conn]. Calls on a goroutine need the loop to run,
// except for a Flush outside a job, which returns at once and leaves the sending to the loop.
//
// ServeOn needs no goroutine, so it replays in a simulation without asynctest.Goroutines.
//
// # Unusual requests
//
// ServeOn itself parses what browsers, proxies and HTTP libraries send. It passes any other request to an http.Server, byte
// for byte, which refuses it or runs h as [Serve] would. The connection closes after that answer. Examples are a malformed
// line, a folded header, a line that ends without a CR, an ambiguous length, CONNECT and "OPTIONS *". In a simulation without
// asynctest.Goroutines, such a request fails the run.
//
// # Limits
//
// A client has 10 s to send a request's line and header, and a connection may be idle for 2 minutes. [StallTimeout] is a
// minute, and a client that has stopped reading may be noticed up to a quarter of it late. Bodies have no other limit of size
// or time, so that they can stream: use http.MaxBytesReader and async.Timeout in the handler. Of a body that h leaves unread,
// at most 256 KiB are read in order to keep the connection. [MaxWait] counts from when the loop has read a request's header.
//
// A request's line and header may take 1 MiB. What they take beyond 32 KiB, counting 64 bytes extra for each field,
// comes out of 16 MiB that all the server's requests share, until each has been answered. A request that is past either limit
// gets status 431 at once.
func ServeOn(ctx context.Context, l *stream.Listener, h http.Handler, opts ...Option) error {
	if l == nil {
		return errors.New(opServeOn + ": the listener is nil; pass one from stream.Listen")
	}
	c, err := newConfig(ctx, opServeOn, defaultStall, opts)
	switch {
	case err != nil:
	case c.unwrapped:
		err = errors.New(opServeOn + ": every handler runs on the loop here, so Unwrapped cannot apply; use web.Serve")
	case netio.Streams.ListenerOf(l).Loop() != sched.Of(ctx):
		err = errors.New(opServeOn + ": the listener belongs to another loop; open it with stream.Listen on this ctx")
	default:
		return serveOn(ctx, c, l, h)
	}
	_ = l.Close()
	return err
}

func serveOn(ctx context.Context, c config, l *stream.Listener, h http.Handler) error {
	defer l.Close()
	if h == nil {
		h = http.DefaultServeMux
	}
	s := &loopServer{
		service: newService(ctx, opServeOn, c), listener: l, handler: h, origin: originOf(h),
		parents: map[string]context.Context{},
	}
	s.acceptor.Op, s.acceptor.Listener, s.acceptor.MaxConns = opServeOn, netio.Streams.ListenerOf(l), c.maxConns
	s.values = context.WithValue(s.requests, http.ServerContextKey, standardServer(h))
	if rules, ok := sched.Supplied[goroutineRules](s.loop); ok {
		s.writeAhead = rules.WriteAhead()
	}
	return s.run(ctx, s)
}

// standardServer returns an http.Server with the limits of ServeOn.
func standardServer(h http.Handler) *http.Server {
	return &http.Server{Handler: h, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: idleTimeout}
}

// goroutineRules is supplied by a loop on which a program cannot use goroutines freely.
type goroutineRules interface {
	// WriteAhead returns how much output is to be buffered before a writer is suspended.
	WriteAhead() int
	// NeedGoroutines returns an error if the call op may not use goroutines, which it needs for the given reason.
	NeedGoroutines(op, reason string) error
}

// loopServer is the engine of ServeOn. What changes in it belongs to the loop, apart from the atomic fields.
type loopServer struct {
	*service
	listener   *stream.Listener
	acceptor   netio.Acceptor
	handler    http.Handler
	origin     uintptr
	writeAhead int
	taskID     uint64 // that of the service's task, under which snapshots show the requests

	// values has what http.Server puts in every request's ctx. httputil.ReverseProxy aborts a response only if it finds that.
	values context.Context
	// parents adds the local address. Each is a scope, since a task starts faster right under one.
	parents map[string]context.Context

	conns     container.List[*loopConn]
	handlers  int // those that have not returned
	headBytes int // the part of sharedHeads that is in use
	stopping  atomic.Bool
	changed   sched.WaitList // The service's task waits here for the connections and handlers to end.
	fallback  *fallback      // nil until there has been an unusual request
	date      atomic.Pointer[date]
}

// serve implements engine.
func (s *loopServer) serve(ctx context.Context) error {
	s.taskID = s.loop.Running().Task().ID()
	err := await.Scope(ctx, s.op, func(ctx context.Context) error {
		for {
			raw, err := s.acceptor.NextRaw(ctx)
			if err != nil {
				return err
			}
			s.adopt(raw)
		}
	})
	switch {
	case ctx.Err() != nil:
		return nil
	case errors.Is(err, net.ErrClosed):
		s.shuttingDown.fire()
		s.drain(ctx)
		return nil
	}
	return err
}

func (s *loopServer) adopt(raw netcap.Conn) {
	c := &loopConn{server: s, raw: raw, parent: s.parentFor(raw.LocalAddr()), readBy: s.loop.After(readHeaderTimeout)}
	if remote := raw.RemoteAddr(); remote != nil {
		c.remote = remote.String()
	}
	c.node.Value = c
	s.conns.PushBack(&c.node)
	raw.Observe((*readable)(c), (*writable)(c))
	c.schedule()
}

func (s *loopServer) parentFor(local net.Addr) context.Context {
	key := local.String()
	parent := s.parents[key]
	if parent == nil {
		parent = context.WithValue(s.values, http.LocalAddrContextKey, local)
		if len(s.parents) < maxParents {
			parent = s.loop.Tree().Open(parent)
			s.parents[key] = parent
		}
	}
	return parent
}

// drain implements engine.
func (s *loopServer) drain(ctx context.Context) {
	s.stopping.Store(true)
	_ = s.listener.Close()
	s.eachConn(func(c *loopConn) {
		if c.phase == awaitingHead {
			c.phase = closing
			c.advance()
		}
	})
	if s.fallback != nil {
		s.fallback.server.drain(ctx)
	}
	s.awaitEnd(ctx)
}

// close implements engine.
func (s *loopServer) close(ctx context.Context) {
	s.eachConn(func(c *loopConn) { c.close(errConnClosed) })
	if s.fallback != nil {
		s.fallback.close(ctx)
	}
	s.awaitEnd(ctx)
}

// eachConn calls fn under each connection's mutex. fn may remove that connection.
func (s *loopServer) eachConn(fn func(*loopConn)) {
	for _, c := range slices.Collect(s.conns.All()) {
		c.mu.Lock()
		fn(c)
		c.mu.Unlock()
	}
}

func (s *loopServer) ended() bool { return s.handlers == 0 && s.conns.Empty() }

func (s *loopServer) awaitEnd(ctx context.Context) {
	for !s.ended() && s.loop.Running().Park(ctx, &s.changed, s.op) == nil {
	}
}

// noteChange follows the end of a connection or a handler.
func (s *loopServer) noteChange() {
	if s.stopping.Load() && s.ended() {
		s.changed.WakeAll()
	}
}

// date is the value of the Date field for one second.
type date struct {
	text  string
	until time.Duration
}

// dateAt takes the time since the loop's epoch. Any goroutine may call it.
func (s *loopServer) dateAt(now time.Duration) string {
	d := s.date.Load()
	if d == nil || now >= d.until {
		t := s.loop.Now()
		d = &date{t.UTC().Format(http.TimeFormat), now + time.Second - time.Duration(t.Nanosecond())}
		s.date.Store(d)
	}
	return d.text
}
