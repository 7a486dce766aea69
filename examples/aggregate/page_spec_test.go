package main

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
)

func TestPage(t *testing.T) { asyncspec.RunSpecs(t, "Aggregate") }

var _ = Describe("A page", func() {
	var (
		replies script         // how the back ends answer; they take 10 ms unless it says otherwise
		calls   map[string]int // how often each has been called
		open    int            // how many of those calls have not returned
	)

	// This runs on the spec's loop, once for each seed. Tasks share these variables without a lock.
	asyncspec.BeforeEach(func(context.Context) { replies, calls, open = script{}, map[string]int{}, 0 })

	asyncspec.AfterEach(func(ctx context.Context) {
		Expect(asynctest.Settle(ctx)).To(Succeed())
		Expect(open).To(BeZero(), "calls that have outlived their page")
	})

	backend := func(ctx context.Context, name string) error {
		r := reply{after: 10 * ms}
		if n := calls[name]; n < len(replies[name]) {
			r = replies[name][n]
		}
		calls[name]++
		open++
		defer func() { open-- }()
		if err := async.Sleep(ctx, r.after); err != nil {
			return err
		}
		return r.err
	}
	request := func(ctx context.Context) *async.Task[Page] {
		return async.Go(ctx, func(ctx context.Context) (Page, error) { return fakes(backend).page(ctx, "ada") }, async.Named("page"))
	}

	asyncspec.It("asks each back end as soon as its inputs are there", func(ctx context.Context) {
		page := request(ctx)
		By("asking at once for the parts that need nothing")
		Expect(asynctest.Settle(ctx)).To(Succeed())
		Expect(calls).To(Equal(map[string]int{"user": 1, "cart": 1, "notices": 1}))

		By("asking for the others when the user and the cart have come")
		Expect(asynctest.Advance(ctx, 10*ms)).To(Succeed())
		Expect(calls).To(And(HaveKey("offers"), HaveKey("quote")))
		Expect(page).To(asyncspec.BePending())

		Expect(asynctest.Advance(ctx, 10*ms)).To(Succeed())
		Expect(page).To(asyncspec.ResolveTo(whole))
	}, asyncspec.Seeds(50))

	asyncspec.It("stops every call when its client goes away", func(ctx context.Context) {
		replies["user"] = []reply{hangs}
		page := request(ctx)
		asyncspec.Consistently(ctx, page).Should(asyncspec.BePending())
		page.Cancel()
		asyncspec.Eventually(ctx, page).Should(asyncspec.BeCancelled())
	}, asyncspec.Seeds(50))

	Context("whose first quote hangs", func() {
		asyncspec.BeforeEach(func(context.Context) { replies["quote"] = []reply{hangs} })

		asyncspec.It("asks again after the hedge's delay, and no sooner", func(ctx context.Context) {
			page := request(ctx)
			Expect(asynctest.Advance(ctx, 10*ms+hedgeDelay-time.Nanosecond)).To(Succeed())
			Expect(calls).To(HaveKeyWithValue("quote", 1))
			asyncspec.Eventually(ctx, page).Should(asyncspec.ResolveTo(whole))
			Expect(calls).To(HaveKeyWithValue("quote", 2))
		})
	})

	DescribeTableSubtree("cannot do without", func(part string) {
		asyncspec.It("and fails with its error", func(ctx context.Context) {
			replies[part] = []reply{fails, fails, fails}
			asyncspec.Eventually(ctx, request(ctx)).Should(asyncspec.FailWith(errDown))
		}, asyncspec.Seeds(50))
	}, Entry("the user", "user"), Entry("the cart", "cart"), Entry("the quote", "quote"))

	// MaxDelay lets a seed hold any task up, so each timeout may fire at any point.
	asyncspec.It("has all of its required parts or has timed out, however slow the machine is", func(ctx context.Context) {
		page, err := request(ctx).Await(ctx)
		async.Sometimes(ctx, "the page times out", err != nil)
		if err != nil {
			Expect(err).To(MatchError(context.DeadlineExceeded))
			return
		}
		Expect(page).To(And(HaveField("User", whole.User), HaveField("Cart", whole.Cart), HaveField("Quote", whole.Quote)))
	}, asyncspec.Seeds(200), asynctest.MaxDelay(2*pageLimit))
})
