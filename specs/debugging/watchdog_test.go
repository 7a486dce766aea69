package debugging_test

import (
	"context"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
)

// inBubble runs main under testing/synctest, where time.Sleep holds the loop for an exact time that costs none. It
// returns what the error handler was given. Assertions belong outside, since a bubble's panic ends the process.
func inBubble(main func(context.Context), opts ...async.Option) []error {
	GinkgoHelper()
	var reports Reports
	var err error
	synctest.Test(SuiteT(), func(*testing.T) {
		err = async.Run(context.Background(), func(ctx context.Context) error {
			main(ctx)
			return nil
		}, append([]async.Option{async.WithErrorHandler(reports.Add)}, opts...)...)
	})
	Expect(err).NotTo(HaveOccurred())
	return reports.All()
}

// awaitGoroutines lets a bubble's other goroutines run as far as they can.
func awaitGoroutines() { synctest.Wait() }

func goroutinesCreated() uint64 {
	sample := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func oversleep(context.Context) error {
	time.Sleep(time.Minute)
	return nil
}

func stallOf(parts ...string) OmegaMatcher {
	all := []OmegaMatcher{MatchError(async.ErrStalled)}
	for _, part := range parts {
		all = append(all, MatchError(ContainSubstring(part)))
	}
	return And(all...)
}

var _ = Describe("The stall watchdog", func() {
	CheckLeaks()

	It("names the task and the line that blocks, while it still blocks", func() {
		var reports Reports
		_, ctx := NewRunningLoop(async.WithStallLimit(20*time.Millisecond), async.WithErrorHandler(reports.Add))
		b := stall(ctx)
		Eventually(reports.All).Should(ContainElement(
			stallOf("task hog has held it for more than 20ms", b.line, "ToGoroutine")))
	})

	It("reports a task that computes", func() {
		var reports Reports
		var line string
		Real(func(context.Context) {
			line = NextLine()
			for end := time.Now().Add(10 * time.Second); reports.All() == nil && time.Now().Before(end); {
			}
		}, async.WithStallLimit(100*time.Millisecond), async.WithErrorHandler(reports.Add))
		Expect(reports.All()).To(ContainElement(stallOf("task main", line)))
	})

	It("reports each stall once however long it lasts, by the function's name if the task has none", func() {
		var counts inspect.Counts
		Expect(inBubble(func(ctx context.Context) {
			async.Spawn(ctx, oversleep)
			spawn(ctx, twoLines, oversleep)
			_ = async.Sleep(ctx, time.Hour)
			_ = oversleep(ctx)
			counts = inspect.Counters(async.RunningLoop(ctx))
		})).To(HaveExactElements(
			stallOf("task debugging_test.oversleep has held it for more than 1s", "time.Sleep("),
			stallOf(`task "first\nsecond" has`, "oversleep("),
			stallOf("task main has", "oversleep("),
		))
		Expect(counts.Stalls).To(BeEquivalentTo(3))
	})

	DescribeTable("reports after the limit, and within a quarter more", func(before time.Duration) {
		var began time.Time
		noticed := make(chan time.Time, 2)
		inBubble(func(ctx context.Context) {
			time.Sleep(before)
			_ = async.Yield(ctx)
			began = time.Now()
			time.Sleep(time.Minute)
		}, async.WithErrorHandler(func(error) { noticed <- time.Now() }))
		Expect(noticed).To(HaveLen(1))
		Expect((<-noticed).Sub(began)).To(And(BeNumerically(">=", time.Second), BeNumerically("<=", 1250*time.Millisecond)))
	},
		Entry("from the first step", time.Duration(0)),
		Entry("just before a tick", 249*time.Millisecond),
		Entry("just after one", 251*time.Millisecond),
		Entry("after a step that nearly stalled", 999*time.Millisecond),
	)

	It("reports a plain callback with its stack", func() {
		var line string
		reports := inBubble(func(ctx context.Context) {
			line = NextLine()
			async.RunningLoop(ctx).CallSoon(func() { time.Sleep(time.Minute) })
			_ = async.Yield(ctx)
		})
		Expect(reports).To(HaveExactElements(stallOf("a callback has held it", line)))
	})

	It("finds the line under a stack too deep for the runtime to print whole", func() {
		var descend func(int)
		descend = func(n int) {
			if n == 0 {
				_ = oversleep(context.Background())
			} else {
				descend(n - 1)
			}
		}
		Expect(inBubble(func(context.Context) { descend(1000) })).To(HaveExactElements(stallOf("oversleep(", "frames elided")))
	})

	It("watches a simulated loop by the real clock", func() {
		var reports Reports
		_, ctx := NewRunningLoop(async.WithLoop(sim.New()),
			async.WithStallLimit(20*time.Millisecond), async.WithErrorHandler(reports.Add))
		b := stall(ctx)
		Eventually(reports.All).Should(ContainElement(stallOf("task hog", b.line)))
	})

	It("is silent about steps just under the limit, however many follow each other", func() {
		slow := func(context.Context) error {
			time.Sleep(999 * time.Millisecond)
			return nil
		}
		Expect(inBubble(func(ctx context.Context) {
			for range 10 {
				async.Spawn(ctx, slow)
				async.Spawn(ctx, slow)
				async.RunningLoop(ctx).CallSoon(func() { _ = slow(ctx) })
				_ = slow(ctx)
				_ = async.Yield(ctx)
			}
		})).To(BeEmpty())
	})

	It("is silent about an offloaded job, and about a loop that nobody drives", func() {
		Expect(inBubble(func(ctx context.Context) {
			_, _ = async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return 0, oversleep(ctx) })
		})).To(BeEmpty())

		var reports Reports
		synctest.Test(SuiteT(), func(*testing.T) {
			l, _ := async.NewLoop(async.WithErrorHandler(reports.Add))
			defer l.Close()
			async.Spawn(l.Bind(context.Background()), async.Yield)
			_ = l.RunOnce()
			time.Sleep(time.Minute)
		})
		Expect(reports.All()).To(BeEmpty())
	})

	It("is off at a limit of zero", func() {
		Expect(inBubble(func(ctx context.Context) { _ = oversleep(ctx) }, async.WithStallLimit(0))).To(BeEmpty())
	})

	It("stops ticking while the loop is idle", func() {
		var ticks uint64 // each runs on a new goroutine
		Expect(inBubble(func(ctx context.Context) {
			before := goroutinesCreated()
			_ = async.Sleep(ctx, time.Hour)
			ticks = goroutinesCreated() - before
		})).To(BeEmpty())
		Expect(ticks).To(BeNumerically("<", 100), "of the 14,400 in an hour")
	})
})
