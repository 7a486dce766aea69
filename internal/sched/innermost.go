package sched

import "context"

// Scope runs fn with ctx as the calling task's innermost scope.
func Scope(ctx context.Context, op string, fn func(context.Context) error) error {
	if ctx == nil {
		return NilContext(op)
	} else if fn == nil {
		return NilFunc(op)
	}
	if f := Of(ctx).Caller(); f != nil {
		outer := f.ctx
		f.ctx = ctx
		defer func() { f.ctx = outer }()
	}
	return fn(ctx)
}

// Context returns the innermost scope of f's task, which a call that has no ctx obeys. A plain goroutine, whose fiber
// is nil, has none.
func (f *Fiber) Context() context.Context {
	if f == nil {
		return context.Background()
	}
	return f.ctx
}
