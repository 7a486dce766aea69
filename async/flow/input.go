package flow

import (
	"context"
	"sync/atomic"
)

// input is how a stage reads the streams before it.
//
// After ctx has ended, the stages before this one still yield what they hold, which is a bounded number of items, and this
// one takes them all. A source that ignores its ctx would yield for ever, and has to be cut off. To tell the two apart, each
// stage counts itself in the input of the next, which it finds in its ctx.
type input struct {
	stages atomic.Int32 // how many stages are being ranged over under this one
	next   *input       // nil in the last stage
}

type inputKey struct{}

// open counts a stage that is ranged over under ctx, and returns the ctx for its own work. The stage defers close.
func (i *input) open(ctx context.Context) context.Context {
	if i.next, _ = ctx.Value(inputKey{}).(*input); i.next != nil {
		i.next.stages.Add(1)
	}
	return context.WithValue(ctx, inputKey{}, i)
}

func (i *input) close() {
	if i.next != nil {
		i.next.stages.Add(-1)
	}
}

// each calls fn with every item of in until fn returns false, and returns in's error.
//
// The end of ctx does not stop it, since in goes on to yield the items that it holds, and then what may be a real error.
func each[T any](ctx context.Context, i *input, in Stream[T], fn func(T) bool) error {
	late := 0
	for v, err := range in(ctx) {
		if err != nil {
			return err
		}
		if ctx.Err() != nil && i.stages.Load() == 0 {
			late++ // A source that obeys its ctx has at most one such item, which it got just before the end.
		}
		if !fn(v) {
			return nil
		}
		if late > 1 {
			return ctx.Err()
		}
	}
	return nil
}
