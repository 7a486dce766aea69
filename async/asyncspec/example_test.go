package asyncspec_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
)

// An Example only declares its specs. Ginkgo wants that done before the suite starts, and this runs them.
func TestExamples(t *testing.T) {
	ExampleIt()
	ExampleEventually()
	ExampleFailWith()
	asyncspec.RunSpecs(t, "Examples")
}

func ExampleIt() {
	Describe("A full queue", func() {
		var q *queue.Queue[int]
		asyncspec.BeforeEach(func(ctx context.Context) {
			q = queue.New[int](ctx, 1)
			Expect(q.Put(ctx, 1)).To(Succeed())
		})

		asyncspec.It("holds a Put up until there is room", func(ctx context.Context) {
			put := async.Spawn(ctx, func(ctx context.Context) error { return q.Put(ctx, 2) })
			Expect(asynctest.Settle(ctx)).To(Succeed())
			Expect(put).To(asyncspec.BePending())
			Expect(q.Get(ctx)).To(Equal(1))
			Expect(q.Get(ctx)).To(Equal(2))
		}, asyncspec.Seeds(100))
	})
}

func ExampleEventually() {
	asyncspec.It("waits an hour in no time", func(ctx context.Context) {
		answer := async.Go(ctx, func(ctx context.Context) (int, error) { return 42, async.Sleep(ctx, time.Hour) })
		asyncspec.Eventually(ctx, answer).Within(time.Hour).ProbeEvery(time.Minute).Should(asyncspec.ResolveTo(42))
	})
}

func ExampleFailWith() {
	asyncspec.It("reads the error, so that it is not reported", func(ctx context.Context) {
		refused := async.Spawn(ctx, func(context.Context) error { return errors.ErrUnsupported })
		Expect(asynctest.Settle(ctx)).To(Succeed())
		Expect(refused).To(asyncspec.FailWith(errors.ErrUnsupported))
	})
}
