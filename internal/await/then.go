package await

import (
	"context"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/loopimpl"
)

// OnBehalf starts a task whose body wraps a function of the user's. Reports then name that function and the user's call,
// and not the wrapper.
type OnBehalf struct {
	Op      string
	Origin  uintptr // the address of the user's function
	Joined  bool    // as in sched.Spec
	Refusal error   // If it is not nil, the task has failed with it from the start.
}

// Launch implements sched.Launcher.
func (b OnBehalf) Launch(ctx context.Context, t *sched.Task, s sched.Spec) {
	s.Op, s.Origin, s.Joined = b.Op, b.Origin, b.Joined
	if b.Refusal != nil {
		t.Refuse(sched.Of(ctx), &s, b.Refusal)
	} else {
		t.Start(ctx, &s)
	}
}

// Valued is a future or a task whose value is a T.
type Valued[T any] interface {
	sched.Sealed
	Result() (T, error)
}

// Then returns the body of a task that awaits a and calls fn with its value, and the option to start that task with.
func Then[T, U any](op string, a Valued[T], fn func(context.Context, T) (U, error)) (func(context.Context) (U, error), sched.Option) {
	r, launcher := sched.ResultOf(a), OnBehalf{Op: op, Origin: callsite.Address(fn)}
	if r == nil {
		launcher.Refusal = errs.NilHandle(op, 0)
	}
	return func(ctx context.Context) (U, error) {
		var none U
		if err := Result(ctx, op, r); err != nil {
			return none, err
		}
		self := sched.Of(ctx).Running().Task()
		// Nobody awaits a chain that has been cancelled, as by the failure of a itself in a group, so the error stays with a.
		// That of another loop's result has counted as read already.
		if err := ctx.Err(); err != nil && r.Peek() != nil && r.Loop() == self.Result().Loop() {
			return none, err
		}
		v, err := a.Result()
		if err != nil {
			passOn(r, self)
			return none, err
		}
		return fn(ctx, v)
	}, sched.LaunchedBy(launcher)
}

// passOn readies t to end in r's error, so that t is no more of a failure than r was.
func passOn(r *sched.Result, t *sched.Task) {
	if r.Cancelled() {
		t.Scope().Cancel(scope.NewReason(context.Canceled, r.Peek()))
	} else if _, panicked := r.Peek().(*loopimpl.PanicError); panicked { //nolint:errorlint // An error that wraps a panic says more.
		t.Result().Ignore() // The panic was reported when it happened.
	}
}
