// Package selects_test specifies async.Select and its cases.
package selects_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestSelect(t *testing.T) { Suite(t, "Select") }

var _ = CheckLeaks()

// holding returns an unbounded queue of the items.
func holding(ctx context.Context, items ...int) *queue.Queue[int] {
	q := queue.New[int](ctx, queue.Unbounded)
	for _, v := range items {
		Expect(q.Put(ctx, v)).To(Succeed())
	}
	return q
}

// into returns a case's function that appends its item to got.
func into(got *[]int) func(int, bool) error {
	return func(v int, ok bool) error {
		if !ok {
			return queue.ErrClosed
		}
		*got = append(*got, v)
		return nil
	}
}

// noting returns a case's function that appends v to got.
func noting(got *[]int, v int) func() error {
	return func() error { return into(got)(v, true) }
}

func nothing() error { return nil }

func boom() error { return ErrBoom }

func never() error {
	Fail("a case happened that should not have")
	return nil
}

func neverGets(int, bool) error { return never() }

// selecting returns a task's function that calls Select once.
func selecting(cases ...async.Case) Proc {
	return func(ctx context.Context) error { return async.Select(ctx, cases...) }
}
