package shards_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestShards(t *testing.T) { Suite(t, "Several loops") }

var _ = CheckLeaks()

var background = context.Background()

// started returns a loop from async.Start, which is closed after the spec.
func started(ctx context.Context, opts ...async.Option) *async.Loop {
	GinkgoHelper()
	l := Must(async.Start(ctx, opts...))
	DeferCleanup(l.Close)
	return l
}

func one(context.Context) (int, error) { return 1, nil }

// do is async.Call for a function that has no value.
func do(ctx context.Context, l *async.Loop, fn Proc) error {
	return ErrOf(async.Call(ctx, l, func(ctx context.Context) (int, error) { return 0, fn(ctx) }))
}
