package web

import (
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/task"
	"github.com/aio/aio/timeout"
)

// writeGrace is how long a handler or a job that has been cancelled has to write, before its connection is cut off.
const writeGrace = time.Second

// service is one run of a server, apart from its connections: its options, the parent of its requests, and its shutdown.
type service struct {
	config
	op   string
	loop *sched.Loop
	// requests is the parent of every request's ctx. It ends when the server gives up on its requests.
	requests *scope.Scope

	stopAsked    signal // The ctx of the call has ended.
	shuttingDown signal // The server accepts no more, for whatever reason.
}

// engine is the part of a server that has the connections. The service's task calls its methods.
type engine interface {
	// serve accepts and serves until ctx ends, or until it has been stopped from elsewhere and its requests have finished.
	// It returns early, and with an error, only if accepting fails.
	serve(ctx context.Context) error
	// drain stops accepting, closes the idle connections, and has the others close after their responses. It waits until
	// those have all gone out, or ctx ends. It is called twice.
	drain(ctx context.Context)
	// close closes every connection, and waits until every handler has returned. ctx never ends.
	close(ctx context.Context)
}

type serviceKey struct{}

// newService returns the service of the call op, whose ctx newConfig has checked.
func newService(ctx context.Context, op string, c config) *service {
	s := &service{config: c, op: op, loop: sched.Of(ctx)}
	s.requests = s.loop.Tree().Open(context.WithValue(context.WithoutCancel(ctx), serviceKey{}, s))
	return s
}

// serviceOf returns the service that ctx belongs to a request of, or nil.
func serviceOf(ctx context.Context) *service {
	s, _ := ctx.Value(serviceKey{}).(*service)
	return s
}

func (s *service) now() time.Duration { return s.loop.Elapsed() }

// run serves until ctx ends, shuts down, and returns the result of the call.
//
// It does so in a task that only a crash or the loop's Close can cancel. That is how it tells those, which give no grace,
// from the end of ctx, also when they come during the grace.
func (s *service) run(ctx context.Context, e engine) error {
	detached := context.WithoutCancel(ctx)
	t := task.Spawn(detached, func(ctx context.Context) error { return s.serve(ctx, e) }, task.Named(s.op))
	if _, err := t.Await(ctx); err != nil && !t.IsDone() {
		s.stopAsked.fire()
	}
	_, err := t.Await(detached)
	switch {
	case err != nil && !t.Cancelled():
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("%s: %w", s.op, context.Cause(s.requests))
	}
	return nil
}

// serve is the body of the service's task.
func (s *service) serve(ctx context.Context, e engine) error {
	acceptErr := e.serve(s.stopAsked.until(ctx, s.loop))
	s.shuttingDown.fire()
	drain := func(ctx context.Context) error {
		e.drain(ctx)
		return nil
	}
	_ = timeout.Do(ctx, s.grace, drain)
	if ctx.Err() != nil {
		s.requests.Cancel(scope.ReasonOf(ctx))
	} else {
		s.requests.Cancel(scope.Cancelled)
	}
	_ = timeout.Do(ctx, writeGrace, drain)
	e.close(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return acceptErr
}

// UntilShutdown returns a ctx that ends when ctx does, or when the server of ctx's request begins to shut down. Its cause is
// then [http.ErrServerClosed]. A handler that would never finish by itself, such as a stream of events or a long poll, waits
// under it. The handler can then end its response properly, and the server need not sit out its grace.
//
// ctx is a request's, or is derived from one. Under a server that this package does not run, UntilShutdown returns ctx itself.
// Any goroutine may call it.
func UntilShutdown(ctx context.Context) context.Context {
	s := serviceOf(ctx)
	if s == nil {
		return ctx
	}
	if l := sched.Of(ctx); l != nil {
		return s.shuttingDown.until(ctx, l)
	}
	return s.shuttingDown.until(ctx, s.loop)
}
