package web

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched/scope"
)

// exchange is one request that net/http has read, and its response. It is shared by net/http's goroutine, which waits in serve,
// and the task.
type exchange struct {
	requestTask
	handler  *handler
	service  *service // nil under a server that is not this package's
	real     http.ResponseWriter
	original *http.Request
	values   requestValues
	done     chan<- struct{} // that of the response's scratch

	request    http.Request // the handler's copy
	response   response
	body       *body // nil if the request has none
	refused    bool  // The task has not called the handler.
	fullDuplex atomic.Bool

	// mu guards the calls of real that do not take turns with writes, since net/http allows none after ServeHTTP.
	mu           sync.Mutex
	over         bool
	readsAborted bool
}

// serve runs the request as a task, and waits for it. It reports whether the response must be aborted.
func (h *handler) serve(w http.ResponseWriter, r *http.Request) (aborted bool) {
	s, ctx := h.scratch.get(), r.Context()
	x := &exchange{handler: h, service: serviceOf(ctx), real: w, original: r, done: s.done}
	x.values = requestValues{request: ctx, behind: h.values}
	x.response.init(x, s)
	if r.Body != nil && r.Body != http.NoBody {
		x.body = newBody(x)
	}
	if !x.start() {
		refuse(w)
		return false
	}
	if !x.wait(s.done) {
		refuse(w)
		return false
	}
	aborted = x.finish()
	if x.finished.Load() {
		h.scratch.put(s)
	}
	return aborted
}

// start reports false if the loop has begun to close.
func (x *exchange) start() bool {
	h := x.handler
	if h.order != nil {
		h.order.AwaitTurn(nil, sortKey(x.original))
	}
	spec := x.spec(x.service, x, h.origin, x.original.Method, x.original.URL.Path)
	return x.task.StartOn(&x.values, h.loop, &spec)
}

// wait blocks until the task is done, and passes the end of the request on to it. That spares the task a foreign context,
// which costs a dozen allocations. wait reports false if the handler has not run, and never will.
func (x *exchange) wait(done <-chan struct{}) bool {
	var overdue <-chan time.Time
	if s := x.service; s != nil && s.maxWait > 0 {
		timer := time.NewTimer(s.maxWait)
		defer timer.Stop()
		overdue = timer.C
	}
	ended := x.original.Context().Done()
	for {
		select {
		case <-done:
			return !x.refused
		case <-ended:
			ended = x.passEndOn()
		case <-overdue:
			if x.withdraw() {
				return false
			}
		case <-x.handler.loop.Done():
			if len(done) == 0 { // The loop has given up on the task, which will never run again.
				x.markOver()
				return !x.withdraw()
			}
		}
	}
}

// passEndOn is called when the request's ctx has ended, and returns a channel on which it is to be called again, or nil.
func (x *exchange) passEndOn() (again <-chan struct{}) {
	if order := x.handler.order; order != nil {
		order.AwaitTurn(&x.task, opHandler)
	}
	s, ctx := x.service, x.original.Context()
	switch {
	case s != nil && s.requests.Err() != nil:
		x.task.Scope().Cancel(s.requests.Reason())
		return nil
	case context.Cause(ctx) == context.Canceled: //nolint:errorlint // A cause that wraps it is not net/http's.
		x.end(clientLeft)
	default:
		x.end(scope.ReasonOf(ctx))
	}
	if s == nil {
		return nil
	}
	return s.requests.Done()
}

// Call is the body of the task.
func (x *exchange) Call(context.Context) error {
	defer func() {
		x.markOver()
		x.done <- struct{}{}
	}()
	ctx, admitted := x.begin(x.service)
	if !admitted {
		x.refused = true
		return nil
	}
	x.request = *x.original.WithContext(ctx)
	if x.body != nil {
		x.request.Body = x.body
	}
	x.serveHTTP(x.handler.next, x.response.writer(), &x.request)
	return nil
}

func (x *exchange) policy() blocking.Policy { return (*ioPolicy)(&x.requestTask) }

// markOver marks the handler as gone.
func (x *exchange) markOver() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.over = true
}

// finish runs on net/http's goroutine after the handler. It reports whether the response must be aborted.
func (x *exchange) finish() (aborted bool) {
	w := &x.response
	aborted = w.abortWrite()
	if x.body != nil {
		x.body.finish()
	}
	switch {
	case aborted:
	case w.hijacked != nil:
		aborted = !x.returned
	case x.returned && x.aborted(w.status):
		aborted = true // What has been collected stays here, since it might look like a whole response.
	default:
		aborted = !w.finish() || !x.returned
	}
	w.closeHijacked(aborted)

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

// overHTTP1 reports whether net/http's server of HTTP/1 has read r. That also passes on the preface of HTTP/2, as a request of
// version 2, so that a handler can hijack the connection and speak h2c.
func overHTTP1(r *http.Request) bool {
	return r.ProtoMajor < 2 || r.Method == "PRI" && r.RequestURI == "*"
}
