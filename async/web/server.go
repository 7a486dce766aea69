package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/offload/blocking"
)

// server is the engine that net/http runs. It follows the requests and connections itself: http.Server.Shutdown knows
// nothing of hijacked ones, and it polls at random intervals, which is slow and does not replay.
type server struct {
	service  *service
	listener *listener
	srv      *http.Server
	handler  http.Handler

	mu         sync.Mutex
	changed    blocking.Cond
	accepting  bool
	acceptErr  error
	shutDown   bool // Somebody has called srv's Shutdown or Close.
	goroutines int  // those of spawn that have not ended
	requests   int  // those whose handler has not returned
	conns      map[net.Conn]*connState
	owingConns int // how many of those may owe their client a response
}

// connState follows a connection until it closes or, if it is hijacked, until its handler returns.
type connState struct {
	conn     net.Conn
	served   bool // It has had a request.
	owing    bool // It is counted in owingConns.
	hijacked bool
}

type connKey struct{}

// newServer returns the engine that has srv serve l for svc. It puts itself between srv and its handler and hooks.
func newServer(ctx context.Context, svc *service, l net.Listener, srv *http.Server) *server {
	s := &server{
		service: svc, listener: newListener(l, svc.maxConns), srv: srv, handler: srv.Handler, conns: map[net.Conn]*connState{},
	}
	if !svc.unwrapped {
		s.handler = Handler(ctx, srv.Handler)
	} else if s.handler == nil {
		s.handler = http.DefaultServeMux
	}
	srv.Handler = s

	baseContext, connContext, onState := srv.BaseContext, srv.ConnContext, srv.ConnState
	srv.BaseContext = func(l net.Listener) context.Context {
		if baseContext == nil {
			return svc.requests
		}
		base, cancel := context.WithCancelCause(baseContext(unwrapListener(l)))
		context.AfterFunc(svc.requests, func() { cancel(context.Cause(svc.requests)) })
		return context.WithValue(base, serviceKey{}, svc)
	}
	srv.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		if connContext != nil {
			ctx = connContext(ctx, unboxConn(c))
		}
		state := &connState{conn: c}
		s.update(func() { s.conns[c] = state })
		return context.WithValue(ctx, connKey{}, state)
	}
	srv.ConnState = func(c net.Conn, state http.ConnState) {
		if onState != nil {
			onState(unboxConn(c), state)
		}
		s.update(func() { s.noteConn(s.conns[c], state) })
	}
	return s
}

// noteConn is given a nil c for a connection that the server has forgotten.
func (s *server) noteConn(c *connState, state http.ConnState) {
	if c == nil {
		return
	}
	switch state {
	case http.StateNew:
	case http.StateActive:
		s.setOwing(c, true)
	case http.StateIdle:
		// HTTP/2 says idle before it has flushed its last response, so a connection that has had a request is left to close
		// itself. One that has had none may have finished its handshake too late to hear of the shutdown, and never would.
		s.setOwing(c, c.served)
	case http.StateHijacked:
		s.setOwing(c, false)
		c.hijacked = true
	case http.StateClosed:
		s.forget(c)
	}
}

func (s *server) setOwing(c *connState, owing bool) {
	switch {
	case owing && !c.owing:
		s.owingConns++
	case !owing && c.owing:
		s.owingConns--
	}
	c.owing = owing
}

func (s *server) forget(c *connState) {
	if s.conns[c.conn] == c {
		s.setOwing(c, false)
		delete(s.conns, c.conn)
		s.listener.release()
	}
}

// ServeHTTP counts the request while its handler runs.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, _ := r.Context().Value(connKey{}).(*connState)
	if c == nil {
		c = new(connState) // The server's handler has been called directly.
	}
	s.update(func() {
		s.requests++
		c.served = true
	})
	defer s.update(func() {
		s.requests--
		if c.hijacked {
			s.forget(c)
		}
	})
	if s.service.stall > 0 || s.service.unwrapped {
		s.serveWatched(w, r)
	} else {
		s.handler.ServeHTTP(w, r)
	}
}

// update makes a change, and wakes the service's task if that may be what it waits for.
func (s *server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	accepting := s.accepting
	change()
	if accepting != s.accepting || s.drained() {
		s.changed.Broadcast()
	}
}

// drained reports whether every response has gone out. A connection that has not begun a request does not count, since
// net/http serves none once it is shutting down.
func (s *server) drained() bool { return !s.accepting && s.requests == 0 && s.owingConns == 0 }

// serve implements engine.
func (s *server) serve(ctx context.Context) (acceptErr error) {
	s.update(func() { s.accepting = true })
	_ = s.await(ctx, s.accept, func() bool {
		acceptErr = s.acceptErr
		return acceptErr != nil || s.drained()
	})
	return acceptErr
}

func (s *server) accept() {
	var err error
	if s.srv.TLSConfig != nil {
		err = s.srv.ServeTLS(s.listener, "", "")
	} else {
		err = s.srv.Serve(s.listener)
	}
	shutDown := errors.Is(err, http.ErrServerClosed)
	if shutDown {
		s.service.shuttingDown.fire()
	}
	s.update(func() {
		s.accepting = false
		if shutDown {
			s.shutDown = true
		} else {
			s.acceptErr = err
		}
	})
}

// drain implements engine. It calls Shutdown only if nobody has, since each call runs the hooks of RegisterOnShutdown.
func (s *server) drain(ctx context.Context) {
	var start func()
	s.update(func() {
		if !s.shutDown {
			s.shutDown, start = true, s.beginShutdown
		}
	})
	_ = s.await(ctx, start, s.drained)
}

// beginShutdown closes the listener and the idle connections, and has the others close after their requests. Under a ctx that
// has ended, Shutdown does only that.
func (s *server) beginShutdown() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.srv.Shutdown(ended)
}

// close implements engine.
func (s *server) close(ctx context.Context) {
	ended := func() bool { return s.drained() && len(s.conns) == 0 && s.goroutines == 0 }
	err := s.await(ctx, s.closeConns, ended)
	for err != nil {
		// In a simulation this wait is a job, which closing the loop cancels whatever its ctx is. It is then begun again.
		err = s.await(ctx, nil, ended)
	}
}

// closeConns closes every connection, also a hijacked one whose handler is still running.
func (s *server) closeConns() {
	_ = s.srv.Close()
	var hijacked []net.Conn
	s.update(func() {
		for _, c := range s.conns {
			if c.hijacked {
				hijacked = append(hijacked, c.conn)
			}
		}
	})
	for _, c := range hijacked {
		_ = c.Close()
	}
}

// await suspends the service's task until ready, which is called under s.mu, reports true. It fails if ctx ends first.
//
// It first spawns start, unless that is nil, even if ctx has ended. It does so under s.mu, so that start cannot change what
// the first call of ready sees. Otherwise the task would wait in some runs of a seed and not in others.
func (s *server) await(ctx context.Context, start func(), ready func() bool) error {
	return await.Scope(ctx, s.service.op, func(context.Context) error {
		c, err := blocking.Begin(s.service.op)
		s.mu.Lock()
		defer s.mu.Unlock()
		if start != nil {
			s.spawn(start)
		}
		for err == nil && !ready() {
			err = s.changed.Wait(c, &s.mu)
		}
		return err
	})
}

// spawn makes a call that may block on a goroutine, which close waits for. The caller holds s.mu.
func (s *server) spawn(fn func()) {
	s.goroutines++
	go func() {
		defer s.update(func() { s.goroutines-- })
		fn()
	}()
}
