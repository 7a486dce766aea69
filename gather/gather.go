// Package gather collects several results, in argument order.
//
// # Functions
//
// [All] runs functions of one type at once, [All2], [All3] and [All4] run functions of different types, and [Map] runs one
// function over a slice with a limit:
//
//	user, cart, err := gather.All2(ctx, loadUser, loadCart)
//
// These own their functions. A failure or the end of ctx cancels the rest, and the call returns only when every function has.
//
// # Handles
//
// [Gather], [Gather2], [Gather3] and [Settled] take tasks and futures that exist already, and only watch them. Whatever
// happens, those run on.
package gather

import (
	"context"

	"github.com/aio/aio/future"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/turn"
)

// Gather waits for all of aws and returns their values, or returns at the first error, a cancellation included. If ctx
// ends first, it returns ctx's error. Either way it cancels nothing, and the errors that it does not return stay unread.
//
// To mix tasks and futures, name the interface: Gather[future.Awaitable[int]](ctx, f, t).
func Gather[A future.Awaitable[T], T any](ctx context.Context, aws ...A) ([]T, error) {
	if err := watch(ctx, "gather.Gather", await.FirstError, aws); err != nil {
		return nil, err
	}
	values := make([]T, len(aws))
	for i, a := range aws {
		values[i], _ = a.Result()
	}
	return values, nil
}

// Gather2 is Gather for two values of different types. If ctx ends first, it returns ctx's error and cancels nothing.
func Gather2[A, B any](ctx context.Context, a future.Awaitable[A], b future.Awaitable[B]) (va A, vb B, err error) {
	err = watch(ctx, "gather.Gather2", await.FirstError, []future.Waitable{a, b})
	if err == nil {
		va, _ = a.Result()
		vb, _ = b.Result()
	}
	return va, vb, err
}

// Gather3 is Gather for three values of different types. If ctx ends first, it returns ctx's error and cancels nothing.
func Gather3[A, B, C any](ctx context.Context, a future.Awaitable[A], b future.Awaitable[B], c future.Awaitable[C],
) (va A, vb B, vc C, err error) {
	err = watch(ctx, "gather.Gather3", await.FirstError, []future.Waitable{a, b, c})
	if err == nil {
		va, _ = a.Result()
		vb, _ = b.Result()
		vc, _ = c.Result()
	}
	return va, vb, vc, err
}

// Settled waits for all of aws and returns their results, failures included. If ctx ends first, it returns ctx's error
// and cancels nothing.
func Settled[A future.Awaitable[T], T any](ctx context.Context, aws ...A) ([]future.Result[T], error) {
	if err := watch(ctx, "gather.Settled", await.AllRead, aws); err != nil {
		return nil, err
	}
	results := make([]future.Result[T], len(aws))
	for i, a := range aws {
		results[i].Value, results[i].Err = a.Result()
	}
	return results, nil
}

// watch waits for goal, and returns the error that met it early, if one did.
func watch[A future.Waitable](ctx context.Context, op string, goal await.Goal, aws []A) error {
	w, err := await.Several(ctx, op, goal, aws)
	if err != nil {
		return err
	}
	defer w.Stop()
	if err := w.Wait(ctx, turn.Never, false); err != nil {
		return err
	}
	if i := w.Decisive(); i >= 0 {
		return aws[i].Err()
	}
	return nil
}
