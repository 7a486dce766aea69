package compose_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

// awaitInHelper waits for ever, inside a function that aio calls. It leaves the line of the wait in line.
func awaitInHelper(ctx context.Context, line *string) error {
	return async.Scope(ctx, func(ctx context.Context) error {
		*line = NextLine()
		_, err := async.NewFuture[int](ctx).Await(ctx)
		return err
	})
}

var _ = Describe("The line in a report", func() {
	It("is followed by its caller's, if it is in a helper", func() {
		var inner, outer string
		report := RecordRun(func(ctx context.Context) error {
			outer = NextLine()
			return awaitInHelper(ctx, &inner)
		}).Fatal
		Expect(report).To(ContainSubstring(" at " + inner + " from " + outer))
	})

	It("stands alone if it is in the task's own function", func() {
		var line string
		report := RecordRun(func(ctx context.Context) error {
			return async.Scope(ctx, func(ctx context.Context) error {
				line = NextLine()
				return ErrOf(async.NewFuture[int](ctx).Await(ctx))
			})
		}).Fatal
		Expect(report).To(And(ContainSubstring(" at "+line), Not(ContainSubstring(line+" from "))))
	})

	It("is the one that started a job which was delayed", func() {
		var line string
		report := RecordExplore(500, func(ctx context.Context) error {
			line = NextLine()
			job := threadpool.Submit(ctx, nil, func(context.Context) (int, error) { return 0, nil })
			Pause(ctx, time.Second)
			if !job.IsDone() {
				return ErrBoom
			}
			return nil
		}, asynctest.MaxDelay(time.Minute)).Fatal
		Expect(report).To(ContainSubstring(", started at " + line + ", was delayed by"))
	})
})
