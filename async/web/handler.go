package web

import (
	"context"
	"net/http"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

const opHandler = "web.Handler"

// Handler returns a handler for any net/http server that runs h as a task of ctx's loop and host. Called on that loop, as in
// one of its tasks, it just calls h. A nil h is http.DefaultServeMux. Handler panics if ctx names no loop.
//
// The ctx that h gets ends with the request's. It has the request's values, and behind them those of ctx. The end of ctx cancels
// no request. Once the loop has begun to close, new requests get a 503.
//
// The first 32 KiB that h writes are buffered without switching tasks, even under a scope that has ended. So a small response
// costs one trip to the loop, and a write that is only buffered cannot report a lost client. A write awaits if it does not fit,
// if net/http may refuse it, or if another call is under way. Reads and writes that are still under way when h returns are
// aborted, except on a hijacked connection.
//
// A plain cancellation of the request's ctx, by whatever middleware, is taken for the client's leaving. A deadline, or a
// cancellation with a cause, also interrupts h's reads and writes.
func Handler(ctx context.Context, h http.Handler) http.Handler {
	l := sched.Of(ctx)
	if l == nil {
		panic(errs.NoLoop(opHandler))
	}
	if h == nil {
		h = http.DefaultServeMux
	}
	order, _ := sched.Supplied[sequencer](l)
	return &handler{loop: l, values: ctx, next: h, origin: originOf(h), order: order}
}

// originOf returns the function that snapshots show for the tasks of h.
func originOf(h http.Handler) uintptr {
	if fn, ok := h.(http.HandlerFunc); ok && fn != nil {
		return callsite.Address(fn)
	}
	return callsite.Address(http.Handler.ServeHTTP)
}

type handler struct {
	loop    *sched.Loop
	values  context.Context
	next    http.Handler
	origin  uintptr   // the function that snapshots show for a task
	order   sequencer // nil unless the loop supplies one
	scratch scratchPool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var aborted bool
	switch {
	case h.loop.OnLoop():
		h.next.ServeHTTP(w, r)
	case blocking.InTask():
		aborted = h.serveForAnotherLoop(w, r)
	default:
		aborted = h.serve(w, r)
	}
	if aborted {
		abortResponse(w, r)
	}
}

// serveForAnotherLoop suspends the calling task, which must not block its own loop while h's serves the request. The
// request's ctx ends the wait, by ending h's task.
func (h *handler) serveForAnotherLoop(w http.ResponseWriter, r *http.Request) (aborted bool) {
	err := await.Scope(context.WithoutCancel(r.Context()), opHandler, func(context.Context) error {
		c, err := blocking.Begin(opHandler)
		if err != nil {
			return err
		}
		aborted, err = blocking.Call(c, func() (bool, error) { return h.serve(w, r), nil }, func(bool) {})
		return err
	})
	return aborted || err != nil
}

// requestValues has the values of a request's ctx, and behind them those of the Handler's. It reports the request's deadline,
// but never ends. It is not built on context.WithoutCancel, whose Value allocates.
type requestValues struct{ request, behind context.Context }

func (c *requestValues) Deadline() (time.Time, bool) { return c.request.Deadline() }
func (c *requestValues) Done() <-chan struct{}       { return nil }
func (c *requestValues) Err() error                  { return nil }

func (c *requestValues) Value(key any) any {
	switch value := c.request.Value(key); value.(type) {
	case nil, *scope.Tree, sched.Placement: // The loop and the host are the Handler's, whichever the server's own ctx names.
		return c.behind.Value(key)
	default:
		return value
	}
}
