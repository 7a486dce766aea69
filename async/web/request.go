package web

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// requestTask is the task that runs a handler, under either server.
//
// A request has two scopes. The task's own ends when the server gives up on the request: at the end of the grace, at the
// loop's Close, or in a crash. The request's ctx lies under that, and also ends when the client leaves.
type requestTask struct {
	task    sched.Task
	name    sched.LazyName
	arrived time.Duration // since the loop's epoch; set only under MaxWait

	claimed  atomic.Bool                  // The task has begun, or has been withdrawn.
	ctx      atomic.Pointer[scope.Scope]  // the request's, once the task has begun
	endedBy  atomic.Pointer[scope.Reason] // what end was given
	finished atomic.Bool                  // The handler has returned or panicked.

	returned  bool // The handler has returned without a panic.
	cancelled bool // By then the server had given up on it.
}

// clientLeft is why a request's ctx ends when its client closes its side. To the handler it is a plain cancellation.
var clientLeft = scope.NewReason(context.Canceled, context.Canceled)

// spec describes the task, for a request that has just arrived at s. s is nil under a server that is not this package's.
func (t *requestTask) spec(s *service, body sched.Body, origin uintptr, method, path string) sched.Spec {
	t.name.Verb, t.name.Object = method, path
	if s != nil && s.maxWait > 0 {
		t.arrived = s.now()
	}
	return sched.Spec{Op: opHandler, Lazy: &t.name, Body: body, Origin: origin}
}

// begin is the first call of the task. It waits until the loop has time for the request, and returns the request's ctx, which
// is then the innermost scope. If it reports false, the handler must not run and the client is to be refused.
func (t *requestTask) begin(s *service) (context.Context, bool) {
	f, own := t.task.Fiber(), t.task.Scope()
	admit(own, f)
	late := s != nil && s.maxWait > 0 && s.now()-t.arrived >= s.maxWait
	if late || own.Err() != nil || t.claimed.Swap(true) {
		return nil, false
	}
	ctx := own.Tree().Open(own)
	t.ctx.Swap(ctx) // This is a handshake with end.
	if reason := t.endedBy.Load(); reason != nil {
		ctx.Cancel(reason)
	}
	f.EnterScope(ctx) // The task does not outlast it, so there is no need to leave it.
	return ctx, true
}

// withdraw reports whether the handler has not begun, in which case it never will. Any goroutine may call it.
func (t *requestTask) withdraw() bool { return !t.claimed.Swap(true) }

// end ends the request's ctx, even before the task has begun. Any goroutine may call it.
func (t *requestTask) end(reason *scope.Reason) {
	if !t.endedBy.CompareAndSwap(nil, reason) {
		return
	}
	if ctx := t.ctx.Load(); ctx != nil {
		ctx.Cancel(reason)
	}
}

// serveHTTP calls the handler, and reports its panic to the loop's error handler. It then ends the request's ctx, which
// cancels the tasks that the handler has started on it.
func (t *requestTask) serveHTTP(h http.Handler, w http.ResponseWriter, r *http.Request) {
	defer func() {
		if value := recover(); value != nil && value != http.ErrAbortHandler { //nolint:errorlint // So net/http tests it.
			_ = t.task.Fiber().Loop().Recovered(value)
		}
		t.cancelled = t.task.Scope().Ended()
		t.finished.Store(true)
		t.ctx.Load().Exit()
	}()
	h.ServeHTTP(w, r)
	t.returned = true
}

// aborted reports whether a response must not end as if it were whole, because of the way in which its handler has ended.
// status is zero if the handler has set none.
func (t *requestTask) aborted(status int) bool {
	return !t.returned || t.cancelled && claimsSuccess(status)
}

// claimsSuccess reports whether a client would conclude from status that its request has been carried out.
func claimsSuccess(status int) bool { return status < http.StatusBadRequest }

// refuse answers a request whose handler is not going to run.
func refuse(w http.ResponseWriter) {
	http.Error(w, "the server is overloaded or shutting down", http.StatusServiceUnavailable)
}

var maxBytesReader = reflect.TypeOf(http.MaxBytesReader(nil, http.NoBody, 0))

// overLimit reports whether a handler that has returned has refused the body of r as too large. http.MaxBytesReader tells
// net/http's own writer so, through a private method that no other writer can have. No goroutine may be reading the body.
func overLimit(r *http.Request, status int) bool {
	if status == http.StatusRequestEntityTooLarge {
		return true
	}
	if reflect.TypeOf(r.Body) != maxBytesReader {
		return false
	}
	_, err := r.Body.Read(nil) // It returns the error that it has met, and reads nothing.
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return tooLarge
}
