package core_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestCore(t *testing.T) {
	Suite(t, "Core")
}

var _ = CheckLeaks()

var (
	background = context.Background()
	errOther   = errors.New("other")
	simStart   = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

type key struct{}

// journal records the order in which things happen.
type journal []string

func (j *journal) add(entry string) { *j = append(*j, entry) }

func (j *journal) callback(entry string) func() { return func() { j.add(entry) } }

func (j *journal) task(entry string) func(context.Context) error {
	return func(context.Context) error { j.add(entry); return nil }
}

func elapsed(ctx context.Context) time.Duration { return async.Now(ctx).Sub(simStart) }

func one(context.Context) (int, error) { return 1, nil }

func returnBoom(context.Context) error { return ErrBoom }

// taskAfter starts a task that returns v and err in d.
func taskAfter[T any](ctx context.Context, d time.Duration, v T, err error) *async.Task[T] {
	return async.Go(ctx, func(ctx context.Context) (zero T, _ error) {
		if err := async.Sleep(ctx, d); err != nil {
			return zero, err
		}
		return v, err
	})
}

func settledFuture[T any](ctx context.Context, v T) *async.Future[T] {
	GinkgoHelper()
	f := async.NewFuture[T](ctx)
	Expect(f.SetResult(v)).To(Succeed())
	return f
}
