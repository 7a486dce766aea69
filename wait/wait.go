// Package wait waits for some of several things.
//
// # Functions
//
// [Race] returns the first result, and [FirstSuccess] the first that is no error. [Hedge] is FirstSuccess over repeats of one
// call, each of which starts only if the earlier ones are slow or have failed. These own their functions: they cancel the
// losers, and return only when those have.
//
// # Handles
//
// [Wait] and [Within] split tasks and futures into those that are done and those that are not, and [AsCompleted] yields each
// as it is done. These only watch: they cancel nothing, and read no error.
package wait

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/aio/aio/future"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/turn"
)

// Until says when Wait returns.
type Until int

const (
	// AllCompleted waits until every awaitable is done.
	AllCompleted Until = iota
	// FirstCompleted waits until one is done.
	FirstCompleted
	// FirstError waits until one has failed, or all are done. A cancelled awaitable has not failed.
	FirstError
)

var goals = [...]await.Goal{AllCompleted: await.All, FirstCompleted: await.First, FirstError: await.FirstFailure}

// Wait waits as until says, and splits aws into those that are done and those that are not, each in argument order. It
// reads no result. If ctx ends first, it returns the split with ctx's error, and cancels nothing.
//
// To mix types, name the interface: Wait[future.Waitable](ctx, until, f, t).
func Wait[A future.Waitable](ctx context.Context, until Until, aws ...A) (done, pending []A, err error) {
	return within(ctx, "wait.Wait", turn.Never, until, aws)
}

// Within is Wait for at most d. Running out of time is no error. If ctx ends first, it returns the split with ctx's
// error. Neither cancels anything.
func Within[A future.Waitable](ctx context.Context, d time.Duration, until Until, aws ...A) (done, pending []A, err error) {
	return within(ctx, "wait.Within", d, until, aws)
}

func within[A future.Waitable](ctx context.Context, op string, d time.Duration, until Until, aws []A) (done, pending []A, err error) {
	if until < 0 || int(until) >= len(goals) {
		return nil, nil, fmt.Errorf("%s: until is %d; pass AllCompleted, FirstCompleted or FirstError", op, until)
	}
	w, err := await.Several(ctx, op, goals[until], aws)
	if err != nil {
		return nil, nil, err
	}
	defer w.Stop()
	err = w.Wait(ctx, d, true)
	for _, a := range aws {
		if a.IsDone() {
			done = append(done, a)
		} else {
			pending = append(pending, a)
		}
	}
	return done, pending, err
}

// AsCompleted yields each of aws once it is done, waiting in between. Those that are done when the range begins come
// first, in argument order. It reads no result. If ctx ends during a wait, it yields ctx's error and ends. Neither that
// nor a break cancels anything.
func AsCompleted[A future.Waitable](ctx context.Context, aws ...A) iter.Seq2[A, error] {
	return func(yield func(A, error) bool) {
		var none A
		w, err := await.Several(ctx, "wait.AsCompleted", await.Each, aws)
		if err != nil {
			yield(none, err)
			return
		}
		defer w.Stop()
		for range aws {
			i, err := w.Next(ctx)
			if err != nil {
				yield(none, err)
				return
			}
			if !yield(aws[i], nil) {
				return
			}
		}
	}
}
