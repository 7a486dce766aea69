// Package singleflight lets the callers that ask for the same thing at the same time share one call.
//
// The usual use is in front of a cache, so that a hundred requests which miss the same entry load it once:
//
//	loads := singleflight.New[string, *User](ctx)
//	...
//	user, err := loads.Do(ctx, id, func(ctx context.Context) (*User, error) { return loadUser(ctx, id) })
//
// # Cancellation
//
// No one caller owns the shared call. A caller whose ctx ends leaves at once, and the call goes on for the others. When the
// last caller has left, the call is cancelled.
//
// A [Group] is no cache: it forgets a call as soon as that has returned.
package singleflight

import (
	"context"
	"sync"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/task"
)

// Group holds the calls that are under way, by key. Any goroutine may use it.
type Group[K comparable, V any] struct {
	loop *sched.Loop

	mu      sync.Mutex // It also guards the fields of the flights.
	flights map[K]*flight[V]
}

// flight is a shared call.
type flight[V any] struct {
	task    *task.Task[V]
	callers int
}

// New returns a group whose calls run on ctx's loop; the end of ctx does nothing to it. If ctx has no loop, Do fails.
func New[K comparable, V any](ctx context.Context) *Group[K, V] {
	return &Group[K, V]{loop: sched.Of(ctx), flights: map[K]*flight[V]{}}
}

const opDo = "singleflight.Group.Do"

// Do returns the result of the call that is under way for key. If there is none, it starts fn as a task, with the values of
// ctx but not its deadline. All callers get the same value, so they must not change what it points to.
//
// If ctx has ended, Do starts nothing. If it ends later, Do returns its error without waiting for fn. fn is cancelled when its
// last caller has left, and a later caller starts afresh, even if fn has yet to return. The result of a call that all have
// left is dropped, be it a value or an error. A panic in fn is every caller's error, and is reported once.
//
// Any goroutine may call Do. If fn calls it with its own key, that call fails with async.ErrDeadlock.
func (g *Group[K, V]) Do(ctx context.Context, key K, fn func(context.Context) (V, error)) (V, error) {
	var none V
	switch {
	case g == nil || g.loop == nil:
		return none, errs.Unbound(opDo)
	case ctx == nil:
		return none, errs.NilContext(opDo)
	case fn == nil:
		return none, errs.NilFunc(opDo)
	}
	if _, err := sched.Begin(g.loop, opDo); err != nil {
		return none, err
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	f := g.join(ctx, key, fn)
	defer g.leave(key, f)
	if err := await.Result(ctx, opDo, sched.ResultOf(f.task)); err != nil {
		return none, err
	}
	return f.task.Result()
}

// join counts the caller in key's flight, which it starts if there is none.
func (g *Group[K, V]) join(ctx context.Context, key K, fn func(context.Context) (V, error)) *flight[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.flights[key]
	if f == nil {
		f = g.start(ctx, key, fn)
	}
	f.callers++
	return f
}

// start runs under the mutex. That is safe because starting a task neither waits for the loop nor runs the task.
func (g *Group[K, V]) start(ctx context.Context, key K, fn func(context.Context) (V, error)) *flight[V] {
	if sched.Of(ctx) != g.loop {
		ctx = g.loop.Bind(ctx)
	}
	f := new(flight[V])
	f.task = task.Go(scope.WithoutCancel(ctx), func(ctx context.Context) (V, error) {
		defer func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.forget(key, f)
		}()
		return fn(ctx)
	}, opaque.Value[task.Option](sched.LaunchedBy(await.OnBehalf{Op: opDo, Origin: callsite.Address(fn), Joined: true})))
	if key == key { // A key with a NaN in it equals no other, and could never be deleted.
		g.flights[key] = f
	}
	return f
}

// leave undoes join, and cancels a flight that nobody waits for.
func (g *Group[K, V]) leave(key K, f *flight[V]) {
	g.mu.Lock()
	f.callers--
	last := f.callers == 0
	if last {
		g.forget(key, f)
	}
	g.mu.Unlock()
	if last {
		f.task.Cancel()
	}
}

// forget runs under the mutex.
func (g *Group[K, V]) forget(key K, f *flight[V]) {
	if g.flights[key] == f {
		delete(g.flights, key)
	}
}
