package web

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/timeout"
)

// server is one call of Serve. It follows the requests and connections itself: http.Server.Shutdown knows nothing of
// hijacked ones, and it polls at random intervals, which is slow and does not replay.
type server struct {
	grace     time.Duration
	unwrapped bool

	srv            *http.Server
	handler        http.Handler
	requestsCtx    context.Context // Every request's ctx ends with it.
	cancelRequests context.CancelCauseFunc

	mu         sync.Mutex
	changed    blocking.Cond
	stopAsked  bool // Serve's ctx has ended.
	accepting  bool
	acceptErr  error
	goroutines int                   // those of spawn that have not ended
	requests   int                   // those whose handler has not returned
	hijacked   map[net.Conn]struct{} // the connections that those have taken over
	conns      map[net.Conn]bool     // those that net/http has, and whether each has begun a request
	usedConns  int                   // how many of them have
}

type connKey struct{}

// install puts s between srv and its handler and hooks.
func (s *server) install(ctx context.Context, srv *http.Server) {
	s.srv, s.handler = srv, srv.Handler
	if !s.unwrapped {
		s.handler = Handler(ctx, srv.Handler)
	} else if s.handler == nil {
		s.handler = http.DefaultServeMux
	}
	srv.Handler = s

	s.requestsCtx, s.cancelRequests = context.WithCancelCause(context.WithoutCancel(ctx))
	baseContext, connContext, connState := srv.BaseContext, srv.ConnContext, srv.ConnState
	srv.BaseContext = func(l net.Listener) context.Context {
		if baseContext == nil {
			return s.requestsCtx
		}
		base, cancel := context.WithCancelCause(baseContext(unboxListener(l)))
		context.AfterFunc(s.requestsCtx, func() { cancel(context.Cause(s.requestsCtx)) })
		return base
	}
	srv.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		if connContext != nil {
			ctx = connContext(ctx, unboxConn(c))
		}
		return context.WithValue(ctx, connKey{}, c)
	}
	srv.ConnState = func(c net.Conn, state http.ConnState) {
		if connState != nil {
			connState(unboxConn(c), state)
		}
		if state != http.StateIdle {
			s.update(func() { s.noteConn(c, state) })
		}
	}
}

func (s *server) noteConn(c net.Conn, state http.ConnState) {
	used, known := s.conns[c]
	switch state {
	case http.StateNew:
		s.conns[c] = false
	case http.StateActive:
		if known && !used {
			s.conns[c] = true
			s.usedConns++
		}
	default:
		if state == http.StateHijacked {
			s.hijacked[c] = struct{}{}
		}
		delete(s.conns, c)
		if used {
			s.usedConns--
		}
	}
}

// ServeHTTP counts the request while its handler runs.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.update(func() { s.requests++ })
	defer s.update(func() {
		s.requests--
		if len(s.hijacked) > 0 {
			c, _ := r.Context().Value(connKey{}).(net.Conn)
			delete(s.hijacked, c)
		}
	})
	s.handler.ServeHTTP(w, r)
}

// update makes a change, and wakes the server's task if that may be what it waits for.
func (s *server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stopAsked, accepting := s.stopAsked, s.accepting
	change()
	if stopAsked != s.stopAsked || accepting != s.accepting || s.drained() {
		s.changed.Broadcast()
	}
}

// drained reports whether every response has gone out. A connection that has not begun a request does not count, since
// net/http serves none once it is shutting down.
func (s *server) drained() bool { return !s.accepting && s.requests == 0 && s.usedConns == 0 }

// run is the body of the server's task.
func (s *server) run(ctx context.Context, l net.Listener) error {
	s.update(func() { s.accepting = true })
	_ = s.await(ctx, func() { s.accept(l) }, func() bool { return s.stopAsked || s.acceptErr != nil || s.drained() })

	s.awaitDrained(ctx, s.shutDown, s.grace)
	s.cancelRequests(context.Cause(ctx))
	s.awaitDrained(ctx, nil, writeGrace)
	ended := func() bool { return s.drained() && len(s.conns) == 0 && s.goroutines == 0 }
	err := s.await(context.WithoutCancel(ctx), s.closeConns, ended)
	for err != nil {
		// In a simulation this wait is a job, which closing the loop cancels whatever its ctx is. It is then begun again.
		err = s.await(context.WithoutCancel(ctx), nil, ended)
	}
	if s.acceptErr != nil && ctx.Err() == nil {
		return s.acceptErr
	}
	return ctx.Err()
}

// spawn makes a call that may block on a goroutine, which run waits for in the end. The caller holds s.mu.
func (s *server) spawn(fn func()) {
	s.goroutines++
	go func() {
		defer s.update(func() { s.goroutines-- })
		fn()
	}()
}

func (s *server) accept(l net.Listener) {
	var err error
	if s.srv.TLSConfig != nil {
		err = s.srv.ServeTLS(l, "", "")
	} else {
		err = s.srv.Serve(boxingListener{l})
	}
	s.update(func() {
		s.accepting = false
		if !errors.Is(err, http.ErrServerClosed) {
			s.acceptErr = err
		}
	})
}

// shutDown closes the listener and the idle connections, and has the others close after their requests. Under a ctx that
// has ended, Shutdown does only that.
func (s *server) shutDown() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.srv.Shutdown(ended)
}

// closeConns closes every connection, also a hijacked one whose handler is still running.
func (s *server) closeConns() {
	_ = s.srv.Close()
	s.mu.Lock()
	hijacked := slices.Collect(maps.Keys(s.hijacked))
	s.mu.Unlock()
	for _, c := range hijacked {
		_ = c.Close()
	}
}

func (s *server) awaitDrained(ctx context.Context, start func(), limit time.Duration) {
	_ = timeout.Do(ctx, limit, func(ctx context.Context) error { return s.await(ctx, start, s.drained) })
}

// await suspends the server's task until ready, which is called under s.mu, reports true. It fails if ctx ends first.
//
// It first spawns start, unless that is nil, even if ctx has ended. It does so under s.mu, so that start cannot change what
// the first call of ready sees. Otherwise the task would wait in some runs of a seed and not in others.
func (s *server) await(ctx context.Context, start func(), ready func() bool) error {
	return await.Scope(ctx, opServe, func(context.Context) error {
		c, err := blocking.Begin(opServe)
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
