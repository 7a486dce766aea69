package wait

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
)

// Race runs each function as a task and returns the result of the first to finish, be that a value or an error. It
// cancels the others, and returns only when they have. A loser's value is dropped, and its real error goes to the error
// handler. If ctx ends first, Race cancels them all, and returns ctx's error unless one still comes up with a result.
//
// If a value needs closing, have the function store it instead of returning it.
func Race[T any](ctx context.Context, fns ...func(context.Context) (T, error)) (T, error) {
	return (&contest[T]{op: "wait.Race", failureWins: true}).runAll(ctx, fns)
}

// FirstSuccess runs each function as a task and returns the first value that comes without an error. It cancels the
// others, returns only when they have, and drops their failures. If none succeeds, it returns the failures, joined. If
// ctx ends first, it cancels them all, and returns ctx's error unless it has a value or a failure.
func FirstSuccess[T any](ctx context.Context, fns ...func(context.Context) (T, error)) (T, error) {
	return (&contest[T]{op: "wait.FirstSuccess"}).runAll(ctx, fns)
}

// Hedge cuts the tail latency of a call that is safe to repeat. It calls fn, in a task, with attempt 0. It starts the next
// attempt, up to attempts in all, when delay has passed since the last one began, or at once when one fails.
//
// It ends as [FirstSuccess] does: it returns the first value that comes without an error, or else the failures, joined.
// A success or the end of ctx cancels the attempts under way and starts no more, and Hedge returns only when they have
// returned. So if fn uses a client that ignores its ctx, it calls that through threadpool.Abandonable.
func Hedge[T any](ctx context.Context, delay time.Duration, attempts int, fn func(ctx context.Context, attempt int) (T, error)) (T, error) {
	const op = "wait.Hedge"
	var none T
	switch {
	case delay < 0:
		return none, fmt.Errorf("%s: the delay is %v; pass 0 or more", op, delay)
	case attempts < 1:
		return none, fmt.Errorf("%s: the number of attempts is %d; pass 1 or more", op, attempts)
	case fn == nil:
		return none, errs.NilFunc(op)
	}
	c := &contest[T]{op: op}
	return c.result(await.WithGroup(ctx, op, func(ctx context.Context, g *await.Group) error {
		c.group = g
		replaced := 0 // how many failures have had an attempt started for them
		for attempt := 0; ; attempt++ {
			c.enter(callsite.Address(fn), func(ctx context.Context) (T, error) { return fn(ctx, attempt) })
			if attempt == attempts-1 {
				return nil
			}
			if replaced == len(c.failures) {
				c.waitForFailure(ctx, delay)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			replaced = min(replaced+1, len(c.failures))
		}
	}))
}

// contest is a group of functions of which one wins. It belongs to the group's loop.
type contest[T any] struct {
	op          string
	failureWins bool
	group       *await.Group

	won      bool
	value    T
	err      error          // the winner's
	failures []error        // those that have not won
	failed   sched.WaitList // It is woken at each of those.
}

func (c *contest[T]) runAll(ctx context.Context, fns []func(context.Context) (T, error)) (T, error) {
	if len(fns) == 0 {
		return c.value, fmt.Errorf("%s: there is no function to win; pass at least one", c.op)
	}
	if err := errs.CheckFuncs(c.op, fns); err != nil {
		return c.value, err
	}
	return c.result(await.WithGroup(ctx, c.op, func(_ context.Context, g *await.Group) error {
		c.group = g
		for _, fn := range fns {
			c.enter(callsite.Address(fn), fn)
		}
		return nil
	}))
}

// enter starts fn as a member of the group. origin is the address of the user's function.
func (c *contest[T]) enter(origin uintptr, fn func(context.Context) (T, error)) {
	e := &entrant[T]{contest: c, fn: fn}
	c.group.Start(&e.member, &sched.Spec{Op: c.op, Body: e, Origin: origin}, e)
}

// entrant is one function of a contest.
type entrant[T any] struct {
	member  await.Member
	contest *contest[T]
	fn      func(context.Context) (T, error)
	value   T
}

// Call implements sched.Body.
func (e *entrant[T]) Call(ctx context.Context) (err error) {
	e.value, err = e.fn(ctx)
	return err
}

// Judge implements await.Judge.
func (e *entrant[T]) Judge(r *sched.Result) { e.contest.judge(e.value, r) }

// judge takes the result of a member that has returned.
func (c *contest[T]) judge(value T, r *sched.Result) {
	switch {
	case r.Cancelled():
	case r.Failed() && !c.failureWins:
		c.failures = append(c.failures, c.group.Take(r))
		c.failed.WakeAll()
	case c.won:
		r.ReportUnread()
	default:
		c.won, c.value, c.err = true, value, c.group.Take(r)
		c.group.Cancel()
	}
}

// waitForFailure waits in the group's body until a member fails, d has passed, or ctx ends.
func (c *contest[T]) waitForFailure(ctx context.Context, d time.Duration) {
	l := sched.Of(ctx)
	defer l.StopTimer(l.StartTimer(l.After(d), &c.failed))
	_ = l.Running().Park(ctx, &c.failed, c.op)
}

func (c *contest[T]) result(groupErr error) (T, error) {
	if c.won {
		return c.value, c.err
	}
	return c.value, cmp.Or(errs.Join(c.failures...), groupErr, context.Canceled)
}
