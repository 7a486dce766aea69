package web

import (
	"context"
	"net"
	"net/http"
	"reflect"
	"time"

	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched"
)

// longAgo is a deadline that fails the calls that wait.
var longAgo = time.Unix(1, 0)

// abortResponse has net/http end the response to r in a way that the client sees as an error. It does not return.
func abortResponse(w http.ResponseWriter, r *http.Request) {
	if overHTTP1(r) && (r.ProtoMinor == 0 || w.Header().Get("Transfer-Encoding") == "identity") {
		resetConn(http.NewResponseController(w)) // Such a response may end by closing, so closing would pass for its end.
	}
	panic(http.ErrAbortHandler)
}

func resetConn(controller *http.ResponseController) {
	_ = controller.SetReadDeadline(longAgo)
	_ = controller.SetWriteDeadline(longAgo)
	conn, _, err := controller.Hijack()
	if err != nil {
		return
	}
	if secure, ok := conn.(interface{ NetConn() net.Conn }); ok {
		conn = secure.NetConn() // TLS would announce a proper end.
	}
	if tcp, ok := unboxConn(conn).(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// abortOnCancel is called before a read or a write, and stop after it. If a goroutine makes the call, setDeadline ends it
// when grace has passed since the handler, or the caller's job, was cancelled.
//
// A task's call is left under way when its scope ends. A goroutine makes the call itself, so only a deadline can get it out.
// That matters because a task waits for its job, cancelled or not.
func (x *exchange) abortOnCancel(grace time.Duration, setDeadline func(time.Time) error) (stop func()) {
	if blocking.InTask() {
		return func() {}
	}
	returned := make(chan struct{})
	abortAfter := func(ctx context.Context, applies func() bool) (stop func() bool) {
		return context.AfterFunc(ctx, func() {
			if !x.awaitInterruption(ctx, returned) || !applies() {
				return
			}
			// No deadline is set unless the call is stuck, since the handler may go on after its job and use the stream.
			select {
			case <-returned:
			case <-time.After(grace):
				_ = setDeadline(longAgo)
			}
		})
	}
	// The request's ctx also ends when the handler returns, and a hijacked connection outlasts that.
	stopForHandler := abortAfter(x.ctx.Load(), func() bool { return !x.finished.Load() })
	stopForJob := func() bool { return false }
	if job := sched.CurrentGoroutine().Job; job != nil {
		stopForJob = abortAfter(job.Context(), func() bool { return true })
	}
	return func() {
		stopForHandler()
		stopForJob()
		close(returned)
	}
}

// awaitInterruption is given a ctx that has ended. It blocks until a goroutine's call under that must stop, as enterIO has it
// for a task's, and reports false if the call has returned first.
func (x *exchange) awaitInterruption(ctx context.Context, returned <-chan struct{}) bool {
	if !x.onlyClientLeft(ctx) {
		return true
	}
	var expired <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok {
		expired = time.After(time.Until(deadline))
	}
	select {
	case <-returned:
		return false
	case <-expired:
	case <-x.task.Scope().Done():
	}
	return true
}

// abortWriteOnCancel is abortOnCancel for a call that writes the response.
func (w *response) abortWriteOnCancel() (stop func()) {
	if blocking.InTask() {
		return func() {}
	}
	return w.x.abortOnCancel(writeGrace, w.SetWriteDeadline)
}

// abortAt fails the read of the body that is under way at t, and all later ones.
func (b *body) abortAt(t time.Time) error {
	return b.x.control(func(controller *http.ResponseController) error { return b.abort(controller, t) })
}

// abortable reports whether expire is sure to end a write of the real writer. Over HTTP/2 the deadline has to wait for a
// connection that other streams share, and middleware may block for reasons of its own.
func (w *response) abortable() bool {
	real := w.x.real
	if watched, ok := real.(watchedHTTP1); ok {
		real = watched.ResponseWriter
	}
	t := reflect.TypeOf(real)
	return t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "net/http" && t.Elem().Name() == "response"
}

// abortFromTask fails the write that is under way. Once the handler has returned, abortWrite does.
func (w *response) abortFromTask() { _ = w.x.control(w.expire) }

// expire fails the write that is under way, and all later ones. Over HTTP/1 that write may be reading the rest of the body.
func (w *response) expire(controller *http.ResponseController) error {
	if b := w.x.body; b != nil && !b.whole.Load() && overHTTP1(w.x.original) {
		_ = controller.SetReadDeadline(longAgo)
	}
	return controller.SetWriteDeadline(longAgo)
}
