package task

import (
	"context"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Group is a set of tasks that WithGroup waits for. Its methods are for its own loop only.
type Group struct{ groupBox }

type groupBox = opaque.Box[await.Group]

// WithGroup calls body with a new group, and returns when body and every member have returned. Called off the loop, it
// runs body in a task.
//
// The first failure, of body or a member, cancels the rest, and WithGroup returns every real error once, joined. A panic
// counts as a failure. If ctx ends, the group is cancelled; WithGroup still waits for it, and returns ctx's error unless
// it has a real one.
//
// A real error is anything but the group's own cancellation. So a member has failed if it returns
// errors.Join(ctx.Err(), closeErr), or the context.DeadlineExceeded of a Timeout of its own. After a failure, the cause of the group's
// ctx wraps that error. Cancelling one member's handle leaves the others alone.
//
// A task that [Go] starts on the group's ctx is no member: the group cancels it on exit, but does not wait for it. The body runs
// even under a ctx that has ended, so a caller off the loop waits for a loop that is held up.
//
// An iterator that yields inside body runs its consumer there. The consumer's calls then obey the group's ctx, and the group
// catches its panic. flow.Generate keeps the two apart.
func WithGroup(ctx context.Context, body func(ctx context.Context, g *Group) error) error {
	const op = "task.WithGroup"
	if body == nil {
		return errs.NilFunc(op)
	}
	return await.WithGroup(ctx, op, func(ctx context.Context, g *await.Group) error { return body(ctx, opaque.Wrap[Group](g)) })
}

// Spawn starts fn as a member of g. Members may add members; once WithGroup has returned, or off the loop, the handle
// has already failed.
func (g *Group) Spawn(fn func(context.Context) error, opts ...Option) *Task[struct{}] {
	return Spawn(g.group().Context(), fn, g.option(opts))
}

// GoIn is Group.Spawn for a function that has a value.
func GoIn[T any](g *Group, fn func(context.Context) (T, error), opts ...Option) *Task[T] {
	return Go(g.group().Context(), fn, g.option(opts))
}

// Cancel ends the ctx of g's body and of its members. WithGroup then returns nil, real errors aside. Off the loop it
// panics with async.ErrOffLoop.
func (g *Group) Cancel() { g.group().Cancel() }

func (g *Group) group() *await.Group { return opaque.Open(g) }

func (g *Group) option(opts []Option) Option {
	return merged(opts, sched.LaunchedBy(g.group()))
}
