//go:build go1.27

package compose_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("The generic methods", func() {
	It("chain from a group's member, with every type inferred", InEverySeed(func(ctx context.Context) {
		Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			Expect(g.Go(after(time.Second, 21, nil)).Then(ctx, double).Then(ctx, itoa).Await(ctx)).To(Equal("42"))
			return nil
		})).To(Succeed())
	}))

	It("give the failure of a member to its group, once", InEverySeed(func(ctx context.Context) {
		Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
			return AwaitErr(ctx, g.Go(after(0, 0, ErrBoom)).Then(ctx, notCalled).Then(ctx, notCalled))
		})).To(BeIdenticalTo(ErrBoom))
	}))

	asyncspec.It("take options, and name themselves in the error of a mistake", func(ctx context.Context) {
		t := async.Go(ctx, after(0, 1, nil))
		Expect(t.Then(ctx, double, async.Named("twice")).Name()).To(Equal("twice"))
		Expect(t.Then[int](ctx, nil).Err()).To(Explain("task.Task.Then"))
	})
})
