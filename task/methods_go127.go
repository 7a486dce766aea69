//go:build go1.27

package task

import (
	"context"

	"github.com/aio/aio/internal/await"
)

// Then is async.Then as a method, so that a chain reads from left to right. It starts a task that awaits t and calls fn
// with its value, or else ends in t's error. The end of ctx cancels the new task, and does nothing to t.
//
// It needs Go 1.27.
func (t *Task[T]) Then[U any](ctx context.Context, fn func(context.Context, T) (U, error), opts ...Option) *Task[U] {
	body, launch := await.Then("task.Task.Then", t, fn)
	return Go(ctx, body, merged(opts, launch))
}

// Go is [GoIn] as a method: it starts fn as a member of g, and returns a handle for its value. It needs Go 1.27.
func (g *Group) Go[T any](fn func(context.Context) (T, error), opts ...Option) *Task[T] {
	return GoIn(g, fn, opts...)
}
