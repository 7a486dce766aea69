package await

import (
	"context"
	"errors"
	"slices"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// Group is a scope whose owner waits for every task in it. All owning combinators are built on it. It belongs to its loop.
type Group struct {
	loop    *sched.Loop
	ownerID uint64
	scope   *scope.Scope
	kind    sched.Kind    // that of the members
	shield  *sched.Shield // what the members work for, or nil
	members int
	empty   sched.WaitList

	over         bool // The owner has stopped waiting, and no member may be added.
	stopped      bool // Cancel, not the caller's ctx, ended the scope.
	cutShort     bool // The scope had ended by the time the last function returned.
	cutByClosing bool // Closing has cancelled a member, although the scope may be shielded.

	errs   []error
	failed []*sched.Result // Their errors count as read when the owner returns.
}

// WithGroup runs body with a new group, waits for the group's members, and returns their real errors and the body's, joined.
// Failing those, it returns ctx's error if that cut the group short. Off the loop it does so in a task.
func WithGroup(ctx context.Context, op string, body func(context.Context, *Group) error) error {
	l := sched.Of(ctx)
	f, err := sched.Begin(l, op)
	switch {
	case err != nil:
		return err
	case l == nil:
		return errs.NoLoop(op)
	case f.Loop() == l:
		return runGroup(ctx, f, op, body)
	}
	return runGroupInTask(ctx, f, l, op, body)
}

func runGroupInTask(ctx context.Context, f *sched.Fiber, l *sched.Loop, op string, body func(context.Context, *Group) error) error {
	o := new(owned)
	o.caller.Claim() // The body runs even if ctx has ended, as it does on the loop.
	run := sched.Proc(func(ctx context.Context) error { return runGroup(ctx, o.task.Fiber(), op, body) })
	_, err := runOwned(ctx, f, l, o, &sched.Spec{Op: op, Name: op, Body: run, Origin: callsite.Address(body)}, new(struct{}))
	if r := o.task.Result(); r.Cancelled() {
		return whyCancelled(ctx, r, op)
	}
	return err
}

func runGroup(ctx context.Context, f *sched.Fiber, op string, body func(context.Context, *Group) error) error {
	g := &Group{loop: f.Loop(), ownerID: f.Task().ID(), scope: f.Loop().Tree().Open(ctx)}
	innermost := f.EnterScope(g.scope)
	defer func() {
		if !g.over { // The body has called runtime.Goexit. The members' errors stay unread, and so reach the handler.
			g.Cancel()
			g.join(f, op)
		}
		innermost.Leave()
	}()
	err := g.callBody(body)
	passedOn := slices.ContainsFunc(g.errs, func(e error) bool { return errs.Same(e, err) }) // It is unread already.
	if err != nil && !passedOn && !sched.IsCancellation(g.scope, err) {
		g.keepUnread(op, err)
		g.fail(err)
	}
	g.cutShort = g.scope.Err() != nil
	g.join(f, op)
	return g.outcome(op)
}

// callBody turns a panic into a reported error.
func (g *Group) callBody(body func(context.Context, *Group) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = g.loop.Recovered(value)
		}
	}()
	return body(g.scope, g)
}

// keepUnread makes the body's error an unread one while the owner waits, in case closing gives up on the members. A panic
// has been reported already.
func (g *Group) keepUnread(op string, err error) {
	if g.members == 0 {
		return
	}
	if _, panicked := errors.AsType[*loopimpl.PanicError](err); !panicked {
		r := new(sched.Result)
		r.Init(g.scope, op)
		r.Fail("a group's body", err)
		g.failed = append(g.failed, r)
	}
}

func (g *Group) join(f *sched.Fiber, op string) {
	for g.members > 0 {
		f.ParkUntilWoken(&g.empty, op)
	}
	g.over = true
	g.scope.Exit()
}

func (g *Group) outcome(op string) error {
	for _, r := range g.failed {
		_ = r.Err()
	}
	switch {
	case len(g.errs) > 0 || g.stopped:
		return errs.Join(g.errs...)
	case g.cutShort:
		return g.scope.Err()
	case g.cutByClosing:
		return errs.Closed(op)
	}
	return nil
}

// memberFailure is the cause that a failure gives its group's ctx. It is not the error itself, or a second member that
// failed with the same sentinel would count as cancelled.
type memberFailure struct{ error }

func (m *memberFailure) Unwrap() error { return m.error }

func (g *Group) fail(err error) {
	g.errs = append(g.errs, err)
	if !g.scope.Ended() {
		g.scope.End(scope.NewReason(context.Canceled, &memberFailure{err})).Run()
	}
}

// Take returns the error of a member that is done. It counts as read once the group has ended.
func (g *Group) Take(r *sched.Result) error {
	if r.Peek() != nil {
		g.failed = append(g.failed, r)
	}
	return r.Peek()
}

// Context returns the group's ctx.
func (g *Group) Context() context.Context {
	if g == nil || g.loop == nil {
		panic(errors.New("task.Group.Spawn: this Group is nil or a zero value; use the one that WithGroup gives its body"))
	}
	return g.scope
}

// Cancel ends the group's ctx, which by itself is no error of the group's.
func (g *Group) Cancel() {
	g.loop.MustBeOn("task.Group.Cancel")
	if g.scope.Err() == nil {
		g.stopped = true
		g.scope.End(scope.Cancelled).Run()
	}
}

// AllowCleanUp lets the members that g goes on to start run under a Shield while the loop closes. Ordinary tasks would start
// cancelled then.
func (g *Group) AllowCleanUp() {
	g.kind, g.shield = cleanUpKind(g.loop), sched.ShieldOf(g.loop.Running())
}

// Go starts a member that has no handle. origin is the address of the user's function.
func (g *Group) Go(op string, origin uintptr, fn sched.Proc) {
	g.Start(new(Member), &sched.Spec{Op: op, Body: fn, Origin: origin}, nil)
}

// Member is a task with its place in a group. A caller that embeds it starts a member with no further allocation but its ctx.
type Member struct {
	task  sched.Task
	place member
}

// Judge takes the outcome of a member in the group's stead.
type Judge interface{ Judge(*sched.Result) }

// JudgeFunc is a function as a Judge.
type JudgeFunc func(*sched.Result)

// Judge calls fn.
func (fn JudgeFunc) Judge(r *sched.Result) { fn(r) }

// Start starts the zero Member. judge may be nil.
func (g *Group) Start(m *Member, s *sched.Spec, judge Judge) {
	m.place.judge = judge
	g.start(g.scope, &m.task, s, &m.place)
}

// Launch implements sched.Launcher: it starts t as a member.
func (g *Group) Launch(ctx context.Context, t *sched.Task, s sched.Spec) {
	g.start(ctx, t, &s, new(member))
}

var errGroupOver = errors.New("the group has ended")

func (g *Group) start(ctx context.Context, t *sched.Task, s *sched.Spec, m *member) {
	const op = "task.Group.Spawn"
	s.Parent, s.Kind, s.Shield = g.ownerID, g.kind, g.shield
	switch {
	case !g.loop.OnLoop():
		t.Refuse(g.loop, s, errs.OffLoop(op))
	case g.over:
		t.Refuse(g.loop, s, errs.Misuse(op, errGroupOver, "add members before WithGroup returns, or start the task with async.Go"))
	case t.StartOn(ctx, g.loop, s):
		m.group, m.result, m.node.Value = g, t.Result(), m
		m.result.Waiters().Add(&m.node)
		g.members++
	}
}

// member is a task as its group sees it. Being the task's first waiter, it hears of a failure before anybody else.
type member struct {
	node   container.Node[sched.Waiter]
	group  *Group
	result *sched.Result
	judge  Judge
}

// Wake implements sched.Waiter.
func (m *member) Wake(bool) bool {
	g := m.group
	switch {
	case g.loop.Phase() >= sched.PhaseSealed: // Closing has given up on the group.
		return true
	case m.judge != nil:
		m.judge.Judge(m.result)
	case m.result.Failed():
		g.fail(g.Take(m.result))
	}
	g.cutByClosing = g.cutByClosing || g.loop.ClosingCancels(g.kind) && !g.shield.Running()
	g.members--
	if g.members == 0 {
		g.cutShort = g.scope.Err() != nil
		g.empty.WakeAll()
	}
	return true
}
