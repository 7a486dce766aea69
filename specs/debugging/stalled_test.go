package debugging_test

import (
	"context"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Inspecting a stalled loop", func() {
	CheckLeaks()

	It("gives a partial tree of the running task and its stack, and a whole one afterwards", func() {
		l, ctx := NewRunningLoop()
		spawn(ctx, "bystander", sleepLong)
		b := stall(ctx)
		tree, err := inspect.Snapshot(ctx, l)
		Expect(err).NotTo(HaveOccurred())
		Expect(outline(tree)).To(Equal([]string{"0 hog running"}))
		Expect(tree.Partial).To(BeTrue())
		Expect(tree.Tasks[0].Stack).To(ContainSubstring(b.line))
		Expect(tree.String()).To(MatchRegexp(`(?s)\nPartial: .*\nhog #2: running\n  \| .*%s`, b.line))

		b.release()
		Expect(outline(snapshot(l))).To(Equal([]string{"0 bystander suspended async.Sleep"}))
	})

	It("waits 100 ms for the loop, no more and no less", func() {
		var partial []bool
		var waited []time.Duration
		inBubble(func(ctx context.Context) {
			for _, step := range []time.Duration{99 * time.Millisecond, time.Hour} {
				go func() {
					began := time.Now()
					tree, _ := inspect.Snapshot(ctx, async.RunningLoop(ctx))
					partial, waited = append(partial, tree.Partial), append(waited, time.Since(began))
				}()
				time.Sleep(step)
				_ = async.Sleep(ctx, time.Second)
				awaitGoroutines()
			}
		})
		Expect(partial).To(Equal([]bool{false, true}))
		Expect(waited).To(Equal([]time.Duration{99 * time.Millisecond, 100 * time.Millisecond}))
	})

	It("shows a callback that holds the loop", func() {
		l, ctx := NewRunningLoop()
		b := newBlocker()
		l.CallSoon(b.block)
		Eventually(b.entered).Should(BeClosed())
		Expect(inspect.Snapshot(ctx, l)).To(HaveField("Tasks", HaveExactElements(
			And(HaveField("Name", "(callback)"), HaveField("Stack", ContainSubstring(b.line))))))
	})

	It("gives the counters of the last answer, and the stalls as they are now", func() {
		var reports Reports
		l, ctx := NewRunningLoop(async.WithStallLimit(20*time.Millisecond), async.WithErrorHandler(reports.Add))
		spawn(ctx, "bystander", sleepLong)
		before := snapshot(l).Counts
		stall(ctx)
		Eventually(reports.All).Should(ContainElement(MatchError(ContainSubstring("task hog"))))
		Expect(inspect.Counters(l)).To(And(
			HaveField("Partial", true), HaveField("Tasks", 1), HaveField("Turns", before.Turns),
			HaveField("Stalls", BeNumerically(">", before.Stalls))))
	})

	It("keeps nothing for the requests that gave up", func() {
		var grown int64
		inBubble(func(ctx context.Context) {
			var asker sync.WaitGroup
			asker.Go(func() {
				before := LiveHeap()
				for range 20_000 {
					inspect.Counters(async.RunningLoop(ctx))
				}
				grown = LiveHeap() - before
			})
			asker.Wait()
		})
		Expect(grown).To(BeNumerically("<", 200_000), "10 bytes a request")
	})

	It("answers every waiting request once the loop moves on, each in the detail that it asked for", func() {
		var plain, stacked *inspect.Tree
		var counts inspect.Counts
		inBubble(func(ctx context.Context) {
			l := async.RunningLoop(ctx)
			go func() { counts = inspect.Counters(l) }()
			go func() { plain, _ = inspect.Snapshot(ctx, l) }()
			go func() { stacked, _ = inspect.SnapshotWithStacks(ctx, l) }()
			time.Sleep(time.Millisecond)
			_ = async.Sleep(ctx, time.Second)
			awaitGoroutines()
		})
		Expect(counts).To(And(HaveField("Partial", false), HaveField("Tasks", 1)))
		Expect(plain.Tasks).To(HaveExactElements(HaveField("Stack", BeEmpty())))
		Expect(stacked.Tasks).To(HaveExactElements(HaveField("Stack", ContainSubstring("async.Sleep"))))
	})

	It("returns ctx's error if that ends first", func() {
		var err error
		inBubble(func(ctx context.Context) {
			go func() {
				ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
				defer cancel()
				_, err = inspect.Snapshot(ctx, async.RunningLoop(ctx))
			}()
			time.Sleep(time.Second)
			awaitGoroutines()
		})
		Expect(err).To(MatchError(context.DeadlineExceeded))
	})

	It("suspends a task of another loop instead of stalling that too", func() {
		stalled, ctx := NewRunningLoop()
		stall(ctx)
		Real(func(ctx context.Context) {
			other := async.Spawn(ctx, func(context.Context) error { return nil })
			Expect(inspect.Snapshot(ctx, stalled)).To(HaveField("Partial", true))
			Expect(other.IsDone()).To(BeTrue())
		})
	})
})
