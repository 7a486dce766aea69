package web

import (
	"context"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/turn"
	"github.com/aio/aio/loopimpl"
)

// A client that closes its side may still be waiting for the answer, and what it has sent can still be read. So the calls of
// a request's body, writer and hijacked connection obey the innermost scope, except when the client's leaving has ended that.
// They then go on until the scope's deadline, or until the server gives up on the request.

// onlyClientLeft reports whether ctx, which has ended, did so because the client has left.
func (t *requestTask) onlyClientLeft(ctx context.Context) bool {
	if t.endedBy.Load() != clientLeft {
		return false
	}
	if s, ours := ctx.(*scope.Scope); ours && s.Reason() == scope.Cancelled {
		return false
	}
	// The reason cannot be compared with clientLeft, since it does not pass through middleware's context.WithTimeout.
	return context.Cause(ctx) == context.Canceled //nolint:errorlint // A cause that wraps it is somebody's own.
}

// interruption returns the ctx error with which a call of the body or the writer must fail in the task of f, or nil.
func (t *requestTask) interruption(f *sched.Fiber) error {
	ctx := f.Context()
	if ctx.Err() == nil {
		return nil
	}
	defer t.enterIO(f)()
	return f.Context().Err()
}

// enterIO makes the innermost scope of f one that ends when a call of the body or the writer must stop waiting.
func (t *requestTask) enterIO(f *sched.Fiber) (leave func()) {
	l := f.Loop()
	if l.Tree() != t.task.Scope().Tree() {
		return func() {} // The task is one of another loop, which cannot watch the request's scopes.
	}
	outer := f.Context()
	s := &ioScope{request: t, loop: l, own: l.Tree().Open(scope.WithoutCancel(outer))}
	s.watch.Value = s
	caller, ours := outer.(*scope.Scope)
	if !ours || caller.Tree() != l.Tree() {
		caller = l.Tree().Open(outer)
		s.opened = caller
	}
	s.innermost = f.EnterScope(s.own)
	s.follow(caller)
	return s.leave
}

// ioScope is the scope of one call.
type ioScope struct {
	request   *requestTask
	loop      *sched.Loop
	own       *scope.Scope // what the call obeys
	followed  *scope.Scope // first the caller's innermost scope, and once the client has left, that of the request's task
	opened    *scope.Scope // the scope that stands for the caller's, if that is a ctx of another kind
	watch     container.Node[scope.Watcher]
	timer     loopimpl.Timer
	innermost sched.Innermost
}

func (s *ioScope) follow(followed *scope.Scope) {
	s.followed = followed
	if followed.Err() == nil {
		followed.Watch(&s.watch)
	} else {
		s.ScopeEnded()
	}
}

// ScopeEnded implements scope.Watcher.
func (s *ioScope) ScopeEnded() {
	ofTask := s.request.task.Scope()
	if s.followed == ofTask || !s.request.onlyClientLeft(s.followed) {
		s.own.End(s.followed.Reason()).Run()
		return
	}
	switch at := s.followed.Expiry(); {
	case at <= s.loop.Elapsed():
		s.Run()
	case at != turn.Never:
		s.timer = s.loop.StartTimer(at, s)
	}
	s.follow(ofTask)
}

// Run is the callback of the timer.
func (s *ioScope) Run() { s.own.End(scope.Expired).Run() }

func (s *ioScope) leave() {
	s.innermost.Leave()
	s.followed.Unwatch(&s.watch)
	s.loop.StopTimer(s.timer)
	s.own.Exit()
	if s.opened != nil {
		s.opened.Exit()
	}
}

// ioPolicy is a requestTask as a blocking.Policy.
type ioPolicy requestTask

func (p *ioPolicy) Err(f *sched.Fiber) error            { return (*requestTask)(p).interruption(f) }
func (p *ioPolicy) Enter(f *sched.Fiber) (leave func()) { return (*requestTask)(p).enterIO(f) }
