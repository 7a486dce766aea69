package async

import (
	"context"
	"time"

	"github.com/aio/aio/internal/await/selects"
	"github.com/aio/aio/internal/container/opaque"
)

// Case is one thing that Select can do, and the function to call when it has. Queues, subscriptions and events have methods
// that make one.
//
// The zero Case never happens, so it turns a case off. Any goroutine may make a Case, which does nothing by itself, and any
// number of calls may use it, also at once.
type Case struct{ caseBox }

type caseBox = opaque.Box[selects.Case]

// Select waits until one of cases can happen, does that one alone, calls its function in the caller, and returns what that
// returns. If ctx has ended, or ends first, none happens, not even the default, and Select returns ctx's error.
//
// Of several cases that are ready it picks one at random. A simulation takes them in rotation, unless the seed departs from
// that.
//
// Any goroutine may call Select, with the cases whose own calls it may make. Its queues may belong to different loops.
// It takes from 1 to 32,768 cases, with at most one default. Anything else, or a case whose function is nil, is an error.
//
// A task's Select over its own loop's cases allocates nothing if the cases are used again. A wait for a channel costs a goroutine,
// as with [Recv]. A Select whose item or room other calls have taken eight times is given the next.
func Select(ctx context.Context, cases ...Case) error {
	return selects.Select(ctx, "async.Select", opaque.OpenAll[Case, selects.Case](cases))
}

// DoneCase happens once w is done. That does not count as reading w's error: call Err or Result in fn.
func DoneCase(w Waitable, fn func() error) Case {
	return opaque.Value[Case](selects.Done("async.DoneCase", w, fn))
}

// TimerCase happens when d has passed since the call of Select, on the clock that Sleep would use.
func TimerCase(d time.Duration, fn func() error) Case {
	return opaque.Value[Case](selects.Timer("async.TimerCase", d, fn))
}

// RecvCase is case v, ok := <-ch. As there, a nil channel is never ready.
func RecvCase[T any](ch <-chan T, fn func(v T, ok bool) error) Case {
	return opaque.Value[Case](selects.Recv("async.RecvCase", ch, fn))
}

// SendCase is case ch <- v. As there, a nil channel is never ready, and a closed one makes Select panic.
func SendCase[T any](ch chan<- T, v T, fn func() error) Case {
	return opaque.Value[Case](selects.Send("async.SendCase", ch, v, fn))
}

// DefaultCase happens if no other case is ready. A Select takes at most one.
func DefaultCase(fn func() error) Case {
	return opaque.Value[Case](selects.Default("async.DefaultCase", fn))
}
