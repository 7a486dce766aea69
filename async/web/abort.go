package web

import (
	"context"
	"net/http"
	"time"

	"github.com/aio/aio/internal/offload/blocking"
	"github.com/aio/aio/internal/sched"
)

// A task's read or write is left under way when its scope ends. A goroutine makes the call itself, so only a deadline can
// get it out. That matters because a task waits for its job, cancelled or not.

// writeGrace is how long a handler or a job that has been cancelled has to write, before its connection is cut off.
const writeGrace = time.Second

// longAgo is a deadline that fails the calls that wait.
var longAgo = time.Unix(1, 0)

// abortOnCancel is called before a read or a write, and stop after it. If a goroutine makes the call, setDeadline ends it
// when grace has passed since the handler, or the caller's job, was cancelled.
func (x *exchange) abortOnCancel(grace time.Duration, setDeadline func(time.Time) error) (stop func()) {
	if blocking.InTask() {
		return func() {}
	}
	stopForJob := abortJob(grace, setDeadline)
	if x.ended() {
		return stopForJob
	}
	stopForHandler := context.AfterFunc(x.task.Scope(), func() {
		// The handler's ctx also ends when it returns, and a hijacked connection outlasts that.
		if !x.ended() {
			_ = setDeadline(time.Now().Add(grace))
		}
	})
	return func() {
		stopForHandler()
		stopForJob()
	}
}

// abortJob sets no deadline unless the call is stuck, since the handler goes on after its job and may still use the stream.
func abortJob(grace time.Duration, setDeadline func(time.Time) error) (stop func()) {
	job := sched.CurrentGoroutine().Job
	if job == nil {
		return func() {}
	}
	returned := make(chan struct{})
	stopWatching := context.AfterFunc(job.Context(), func() {
		select {
		case <-returned:
		case <-time.After(grace):
			_ = setDeadline(longAgo)
		}
	})
	return func() {
		stopWatching()
		close(returned)
	}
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
