package random_test

import (
	"context"
	"errors"

	"github.com/aio/aio/async"
)

var callKinds = []*kind{
	{name: "Call", weight: 4, places: waiting, variants: []string{"directly", "through another loop"}, blocks: oneTask, run: (*world).call},
}

// call checks that a Call is never half done: either its function has not run, or the caller has what that returned.
func (w *world) call(ctx context.Context, s *step) error {
	b := s.blocks[0]
	call := func(ctx context.Context) (*block, error) { return async.Call(ctx, w.loop, w.fn(b)) }
	if s.is("through another loop") {
		call = w.throughAnotherLoop(call)
	}
	got, err := call(ctx)
	_, panicked := errors.AsType[*async.PanicError](err)
	switch {
	case b.ran.Load() == 0:
		// The other loop closes with the program's, and that ends the ctx of the inner call.
		cutByClosing := s.is("through another loop") && isCtxError(err) && w.closing.Load()
		if got != nil || !w.refused(err) && !errors.Is(err, ctx.Err()) && !cutByClosing {
			w.fault("step %d gave %q without running its function, while its ctx's error is %v", s.id, err, ctx.Err())
		}
	case b.ended.Load() == 1 && !panicked && (got != b || !errors.Is(err, b.err)):
		w.fault("step %d gave %v, but its function returned %v", s.id, err, b.err)
	}
	return w.owned(ctx, s, err, true)
}

// throughAnotherLoop returns a function that starts a loop, calls fn there, and closes the loop.
func (w *world) throughAnotherLoop(fn func(context.Context) (*block, error)) func(context.Context) (*block, error) {
	return func(ctx context.Context) (*block, error) {
		other, err := async.Start(ctx, async.WithErrorHandler(w.reported))
		if err != nil {
			return nil, err
		}
		defer func() {
			if err := other.Close(); err != nil {
				w.fault("closing a started loop: %v", err)
			}
		}()
		return async.Call(ctx, other, fn)
	}
}
