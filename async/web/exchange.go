package web

import (
	"context"
	"net/http"
	"sync"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// exchange is one request and its response. It is shared by net/http's goroutine, which waits in serve, and the task.
type exchange struct {
	handler  *handler
	real     http.ResponseWriter
	original *http.Request
	values   requestValues
	done     chan<- struct{} // that of the response's scratch

	task     sched.Task
	request  http.Request // the handler's copy
	returned bool         // The handler has returned without a panic.
	response response
	body     *body // nil if the request has none

	// mu guards the calls of real that do not take turns with writes, since net/http allows none after ServeHTTP.
	mu           sync.Mutex
	over         bool
	readsAborted bool
}

// serve runs the request as a task, and waits for it. It reports whether the response must be aborted.
func (h *handler) serve(w http.ResponseWriter, r *http.Request) (aborted bool) {
	s := h.scratch.get()
	x := &exchange{handler: h, real: w, original: r, done: s.done}
	x.response.init(x, s)
	if r.Body != nil && r.Body != http.NoBody {
		x.body = newBody(x)
	}

	// A task under a foreign context that can end costs a dozen allocations. This goroutine waits anyway, so it passes the
	// end on. Only a deadline needs the context itself, so that the task's ctx reports it.
	ctx := r.Context()
	_, timed := ctx.Deadline()
	x.values = requestValues{Context: context.Background(), request: ctx, behind: h.values}
	if timed {
		x.values.Context = ctx
		x.values.behind = scope.WithoutCancel(h.values) // context.Cause must not find the cause of the Handler's ctx.
	}
	if !x.start() {
		http.Error(w, "the server is shutting down", http.StatusServiceUnavailable)
		return false
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		x.body.awaitFailingRead()
		x.cancel(scope.ReasonOf(ctx))
		select {
		case <-s.done:
		case <-h.loop.Owner().Done(): // The loop has given up on the task, which will never run again.
			x.end()
			return x.finish()
		}
	}
	aborted = x.finish()
	h.scratch.put(s)
	return aborted
}

// start reports false if the loop has begun to close.
func (x *exchange) start() bool {
	h := x.handler
	spec := sched.Spec{Op: opHandler, Body: x, Origin: h.origin}
	if h.order != nil {
		spec.Name = x.original.Method + " " + x.original.URL.Path // This is for the report of a failed run.
		h.order.AwaitTurn(nil, sortKey(x.original))
	}
	return x.task.StartOn(&x.values, h.loop, &spec)
}

func (x *exchange) cancel(reason *scope.Reason) {
	if order := x.handler.order; order != nil {
		order.AwaitTurn(&x.task, opHandler)
	}
	x.task.Scope().Cancel(reason)
}

// Call is the body of the task.
func (x *exchange) Call(ctx context.Context) error {
	defer func() {
		x.end()
		// This cancels the tasks that the handler has started on its ctx, as the end of any request does.
		x.task.Scope().Exit()
		x.done <- struct{}{}
		if value := recover(); value != nil && value != http.ErrAbortHandler { //nolint:errorlint // So net/http tests it.
			panic(value) // The first panic's frames are still on the stack, for the loop's report.
		}
	}()
	x.request = *x.original.WithContext(ctx)
	if x.body != nil {
		x.request.Body = x.body
	}
	x.handler.next.ServeHTTP(x.response.writer(), &x.request)
	x.returned = true
	return nil
}

// end marks the handler as gone.
func (x *exchange) end() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.over = true
}

func (x *exchange) ended() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.over
}

// finish runs on net/http's goroutine after the handler. It reports whether the response must be aborted.
func (x *exchange) finish() (aborted bool) {
	aborted = x.response.abortWrite()
	if x.body != nil {
		x.body.finish()
	}
	if !aborted {
		aborted = !x.response.finish()
	}
	aborted = aborted || !x.returned
	x.response.closeHijacked(aborted)

	// What the handler has done to its copy of the request, net/http and outer middleware expect on theirs.
	if r := &x.request; r.URL != nil {
		if r.MultipartForm != nil && r.MultipartForm != x.original.MultipartForm {
			_ = r.MultipartForm.RemoveAll() // net/http ignores the error too.
		}
		if r.Pattern != x.original.Pattern {
			x.original.Pattern = r.Pattern
		}
	}
	return aborted
}

// control makes a call of the real writer that does not block, unless the handler has returned.
func (x *exchange) control(call func(*http.ResponseController) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.over {
		return errFinished
	}
	return call(http.NewResponseController(x.real))
}
