package await

import (
	"context"
	"sync/atomic"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// This file says which task or job is the Caller of some work, so that closing can see a cycle of waits.
//
// A call's ctx usually comes from its caller's, and then scope.Callers finds the caller at no cost to the call. Any other
// ctx, such as context.Background, gets a value that names the caller.

type callerKey struct{}

// callerLink holds the ctx of a caller for as long as that waits. Tasks that the call starts may keep the link for longer.
type callerLink struct{ ctx atomic.Pointer[scope.Scope] }

// OwnContext returns the ctx of the task or job that the caller, whose fiber is f, runs, or nil.
func OwnContext(f *sched.Fiber) *scope.Scope {
	if f != nil {
		return f.Task().Scope()
	}
	if job := callersJob(f); job != nil {
		own, _ := job.Context().(*scope.Scope)
		return own
	}
	return nil
}

// Link returns a ctx for the work, from which the caller, whose fiber is f, can be found until it calls Unlink.
func (c *Caller) Link(ctx context.Context, f *sched.Fiber) context.Context {
	if s, ok := ctx.(*scope.Scope); ok && f != nil && s == f.Task().Scope() { // This is the usual case, and takes no further call.
		return ctx
	}
	own := OwnContext(f)
	if own == nil || own.SharesCallers(ctx) {
		return ctx
	}
	c.link = new(callerLink)
	c.link.ctx.Store(own)
	return context.WithValue(ctx, callerKey{}, c.link)
}

// Unlink says that the caller waits no more.
func (c *Caller) Unlink() {
	if c.link != nil {
		c.link.ctx.Store(nil)
	}
}

// LinkedCaller returns the ctx of the nearest caller that waits for ctx's work and that scope.Callers does not find, or nil.
func LinkedCaller(ctx context.Context) *scope.Scope {
	if link, ok := ctx.Value(callerKey{}).(*callerLink); ok {
		return link.ctx.Load()
	}
	return nil
}
