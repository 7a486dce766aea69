package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aio/aio/internal/list"
	"github.com/aio/aio/internal/scope"
)

// Group is a scope whose owner waits for every task in it. All owning combinators are built on it.
type Group struct {
	loop    *Loop
	owner   uint64
	scope   *scope.Scope
	members int
	empty   WaitList
	over    bool
	stopped bool // Cancel, not the caller's ctx, ended the scope
	cut     bool // the scope had ended by the time the last function returned
	evicted bool // closing has cancelled a member, although the scope may be shielded
	errs    []error
	failed  []*Cell // their errors count as read when the owner returns
}

// Own runs body with a new group, waits for the group's members, and returns their real errors and the body's, joined.
// Failing those, it returns ctx's error if that cut the group short. Off the loop it does so in a task.
func Own(ctx context.Context, op string, body func(context.Context, *Group) error) error {
	l := Of(ctx)
	f, err := l.Begin(op)
	switch {
	case err != nil:
		return err
	case l == nil:
		return NoLoop(op)
	case f.Loop() == l:
		return f.own(ctx, op, body)
	}
	t := new(Task)
	t.Start(ctx, op, Proc(func(ctx context.Context) error { return t.fiber.own(ctx, op, body) }), Origin(body), &Option{name: op, joined: true})
	t.cell.Join(f, op)
	if t.cell.Cancelled() {
		return cmp.Or(ctx.Err(), Closed(op))
	}
	return t.cell.Err()
}

func (f *Fiber) own(ctx context.Context, op string, body func(context.Context, *Group) error) error {
	g := &Group{loop: f.loop, owner: f.task.Load().id, scope: f.loop.tree.Open(ctx)}
	outer := f.ctx
	f.ctx = g.scope
	defer func() {
		if !g.over { // runtime.Goexit; the members' errors stay unread, and so reach the handler
			g.Cancel()
			g.join(f, op)
		}
		f.ctx = outer
	}()
	err := f.loop.protect(g.scope, func(ctx context.Context) error { return body(ctx, g) })
	// A body that passes on a member's error does not make it two.
	passedOn := slices.ContainsFunc(g.errs, func(e error) bool { return same(e, err) })
	if err != nil && !passedOn && !IsCancellation(g.scope, err) {
		g.keep(err)
		g.fail(err)
	}
	g.cut = g.scope.Err() != nil
	g.join(f, op)
	for _, c := range g.failed {
		c.markRead()
	}
	switch {
	case len(g.errs) > 0 || g.stopped:
		return Join(g.errs...)
	case g.cut:
		return g.scope.Err()
	case g.evicted:
		return Closed(op)
	}
	return nil
}

// keep puts the body's error on the books while the owner waits, in case closing gives up on the members. A panic has
// been reported already.
func (g *Group) keep(err error) {
	if _, panicked := errors.AsType[*PanicError](err); !panicked && g.members > 0 {
		c := &Cell{loop: g.loop}
		c.enterUnread(fmt.Errorf("nobody read the error of a group's body: %w", err))
		g.failed = append(g.failed, c)
	}
}

// Take returns the error of a member that is done. It counts as read once the group has ended.
func (g *Group) Take(c *Cell) error {
	if c.err != nil {
		g.failed = append(g.failed, c)
	}
	return c.err
}

func (g *Group) join(f *Fiber, op string) {
	for g.members > 0 {
		f.ParkUntilWoken(&g.empty, op)
	}
	g.over = true
	g.scope.Exit()
}

// memberFailure is the cause that a failure gives its group's ctx. It is not the error itself, or a second member that
// failed with the same sentinel would count as cancelled.
type memberFailure struct{ error }

func (m *memberFailure) Unwrap() error { return m.error }

func (g *Group) fail(err error) {
	g.errs = append(g.errs, err)
	if !g.scope.Ended() {
		g.scope.End(scope.NewEnding(context.Canceled, &memberFailure{err})).Run()
	}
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
	g.loop.MustHold("task.Group.Cancel")
	if g.scope.Err() == nil {
		g.stopped = true
		g.scope.End(scope.Cancelled).Run()
	}
}

// Go starts a member that has no handle. If onExit is not nil, it takes the member's outcome in the group's stead.
func (g *Group) Go(op string, origin uintptr, fn Proc, onExit func(*Cell)) {
	t := new(Task)
	t.Start(g.scope, op, fn, origin, &Option{group: g})
	t.cell.waiters.waiters.Front().Value.(*member).onExit = onExit
}

var errGroupOver = errors.New("the group has ended")

func (g *Group) admits(t *Task) bool {
	const op = "task.Group.Spawn"
	switch {
	case !g.loop.Held():
		t.cell.refuse(OffLoop(op))
	case g.over:
		t.cell.refuse(Misuse(op, errGroupOver, "add members before WithGroup returns, or start the task with async.Go"))
	default:
		return true
	}
	return false
}

// member is a task as its group sees it. Being the task's first waiter, it hears of a failure before anybody else.
type member struct {
	place  list.Node[waiter]
	group  *Group
	cell   *Cell
	onExit func(*Cell)
}

func (g *Group) add(t *Task) {
	m := &member{group: g, cell: &t.cell}
	m.place.Value = m
	t.cell.waiters.waiters.PushBack(&m.place)
	t.parent = g.owner
	g.members++
}

func (m *member) wake() bool {
	g := m.group
	if m.onExit != nil {
		m.onExit(m.cell)
	} else if m.cell.Failed() {
		g.failed = append(g.failed, m.cell)
		g.fail(m.cell.err)
	}
	g.evicted = g.evicted || g.loop.phase.Load() != open
	if g.members--; g.members == 0 {
		g.cut = g.scope.Err() != nil
		g.empty.WakeAll()
	}
	return true
}
