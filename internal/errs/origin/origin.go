// Package origin lets an error carry the ctx of the task that it came from.
package origin

import (
	"context"
	"errors"
)

// Origin is embedded in an error that goes to the error handler, and holds the ctx of the task that it came from. It has no
// exported method, so embedding it adds nothing to a public type.
type Origin struct{ ctx context.Context }

func (o *Origin) originContext() context.Context       { return o.ctx }
func (o *Origin) setOriginContext(ctx context.Context) { o.ctx = ctx }

type hasOrigin interface {
	error
	originContext() context.Context
	setOriginContext(context.Context)
}

// Set says that a new error, which embeds an Origin, came from ctx. ctx may be nil.
func Set(ctx context.Context, err hasOrigin) { err.setOriginContext(ctx) }

// withOrigin adds nothing to an error but its Origin.
type withOrigin struct {
	error
	Origin
}

func (e *withOrigin) Unwrap() error { return e.error }

// From returns err as an error that came from ctx. If ctx is nil, or err itself says where it came from, that is err.
func From(ctx context.Context, err error) error {
	if _, known := err.(hasOrigin); known || ctx == nil { //nolint:errorlint // What err wraps may have come from another task.
		return err
	}
	return &withOrigin{err, Origin{ctx}}
}

// ContextOf returns a ctx that never ends, with the values of the one that err came from.
func ContextOf(err error) context.Context {
	if e, ok := errors.AsType[hasOrigin](err); ok && e.originContext() != nil {
		return context.WithoutCancel(e.originContext())
	}
	return context.Background()
}
