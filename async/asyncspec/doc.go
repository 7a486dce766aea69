// Package asyncspec runs Ginkgo specs as tasks, on a simulated clock, network and disk.
//
// It is the only package of aio that imports Ginkgo and Gomega. Import it by name, beside their dot imports:
//
//	func TestBank(t *testing.T) { asyncspec.RunSpecs(t, "Bank") }
//
//	var _ = Describe("An account", func() {
//		var account *Account
//		asyncspec.BeforeEach(func(ctx context.Context) { account = NewAccount(ctx, 100) })
//
//		asyncspec.It("earns interest overnight", func(ctx context.Context) {
//			Expect(asynctest.Advance(ctx, 24*time.Hour)).To(Succeed())
//			Expect(account.Balance).To(Equal(101))
//		})
//	})
//
// # Runs
//
// A run is one new loop, whose main task calls the [BeforeEach] functions, the body of [It], and the [AfterEach] functions.
// A spec is one run in the default order. With [Seeds] it is one run for each seed, and each seed interleaves the tasks in
// another way that production could. With [Real] it is one run on the default loop.
//
// Ginkgo's own set-up functions surround all of a spec's runs, and have no loop. So make everything that a run changes in this
// package's BeforeEach, or in the body.
//
// # Failures
//
// Expect and Fail work in any task, job or callback of a run. Expect also works on its goroutines, where a failure ends the
// goroutine; GinkgoRecover is needed only around a direct call of Fail or Skip there.
//
// Under Seeds a failing run is shrunk, as package [asynctest] describes. The spec then fails once, at the assertion's line,
// with the message, the steps of By and the output to GinkgoWriter that the shrunk run had. A failure that is no assertion's,
// such as a deadlock, is reported at the line of the It.
//
// # Waiting
//
// Gomega's Eventually and Consistently would block the loop, so use [Eventually] and [Consistently]. To act at an exact
// moment, use [asynctest.Settle] and [asynctest.Advance]. [ResolveTo], [FailWith], [BePending] and [BeCancelled] match a task
// or a future as it is at that moment.
//
// # Tables
//
// Call It in the function of a DescribeTableSubtree:
//
//	DescribeTableSubtree("a withdrawal", func(amount, left int) {
//		asyncspec.It("leaves the rest", func(ctx context.Context) {
//			Expect(account.Withdraw(ctx, amount)).To(Succeed())
//			Expect(account.Balance).To(Equal(left))
//		})
//	}, Entry("of a part", 30, 70), Entry("of too much", 130, 100))
package asyncspec
