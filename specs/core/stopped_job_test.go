package core_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = DescribeTable("A goroutine's job runs on a loop that is not running",
	func(offload func(context.Context, func(context.Context) (int, error)) (int, error)) {
		_, ctx := NewLoop()
		Expect(MustReceive(OnGoroutine(func() int {
			n, _ := offload(ctx, func(context.Context) (int, error) { return 7, nil })
			return n
		}))).To(Equal(7))
	},
	Entry("ToThread", async.ToThread[int]),
	Entry("ToGoroutine", async.ToGoroutine[int]),
)
