package debugging_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
)

// worldStops counts the times that the world has been stopped, other than to collect garbage.
func worldStops() (n uint64) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	for _, count := range sample[0].Value.Float64Histogram().Counts {
		n += count
	}
	return n
}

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

	It("gives the counters as they are now, though the loop was never asked before", func() {
		r, w, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(r.Close)
		DeferCleanup(w.Close)
		l, ctx := NewRunningLoop(async.WithStallLimit(20*time.Millisecond), async.WithErrorHandler(func(error) {}))
		b := newBlocker()
		// Nothing synchronises this step with the reader, so the race detector sees any read that is not hidden from it.
		hog := spawn(ctx, "hog", func(ctx context.Context) error {
			for range 5 {
				spawn(ctx, "bystander", sleepLong)
			}
			l.CallLater(time.Hour, func() {})
			if h, err := l.AddReader(r.Fd(), func() {}); err == nil {
				defer h.Cancel()
			}
			return b.task(ctx)
		})
		Eventually(hog.State).Should(Equal(task.Running)) // An earlier question would wait in the ready deque, and be counted.
		Eventually(inspect.Counters).WithArguments(l).Should(And(
			HaveField("Partial", true), HaveField("Tasks", 6), HaveField("Ready", 5), HaveField("Timers", 1),
			HaveField("Turns", BeNumerically(">", 0)), HaveField("Stalls", BeNumerically(">", 0))))
	})

	It("says for how long the step has held the loop, also from before the question", func() {
		var tree *inspect.Tree
		inBubble(func(ctx context.Context) {
			go func() {
				time.Sleep(7 * time.Second)
				tree, _ = inspect.Snapshot(ctx, async.RunningLoop(ctx))
			}()
			time.Sleep(time.Minute)
			awaitGoroutines()
		})
		Expect(tree.String()).To(ContainSubstring("has held it for at least 6.85s"))
	})

	It("names the task, and its line, whose step ends as soon as its stack has been collected", func() {
		l, ctx := NewRunningLoop(async.WithStallLimit(0))
		for range 2000 {
			spawn(ctx, "bystander", sleepLong)
		}
		started := make(chan struct{})
		spawn(ctx, "hog", func(ctx context.Context) error {
			before := worldStops()
			close(started)
			for worldStops() == before && ctx.Err() == nil {
				runtime.Gosched()
			}
			return sleepLong(ctx)
		})
		Eventually(started).Should(BeClosed())
		Expect(inspect.Snapshot(ctx, l)).To(HaveField("Tasks", HaveExactElements(
			And(HaveField("Name", "hog"), HaveField("Stack", ContainSubstring("stalled_test.go"))))))
	})

	It("remembers the last ten stalls for the page, once each, though nobody was looking", func() {
		var data struct{ Stalls []struct{ Name, Line string } }
		inBubble(func(ctx context.Context) {
			for i := range 12 {
				_, _ = spawn(ctx, fmt.Sprint(i), oversleep).Await(ctx)
			}
			go func() {
				for range 3 {
					time.Sleep(time.Second)
					body, _ := get(async.RunningLoop(ctx), "?format=page")
					_ = json.Unmarshal([]byte(body), &data)
				}
			}()
			_, _ = spawn(ctx, "watched", oversleep).Await(ctx)
			awaitGoroutines()
		})
		Expect(data.Stalls).To(And(HaveLen(10), HaveEach(HaveField("Line", HavePrefix("watchdog_test.go:")))))
		Expect(data.Stalls[:3]).To(HaveExactElements(HaveField("Name", "watched"), HaveField("Name", "11"), HaveField("Name", "10")))
	})

	It("blames no task when a turn is long because it has many short steps", func() {
		var tree *inspect.Tree
		inBubble(func(ctx context.Context) {
			go func() {
				time.Sleep(10 * time.Millisecond)
				tree, _ = inspect.Snapshot(ctx, async.RunningLoop(ctx))
			}()
			for range 300 {
				spawn(ctx, "worker", func(ctx context.Context) error {
					time.Sleep(time.Millisecond)
					return sleepLong(ctx)
				})
			}
			_ = async.Sleep(ctx, time.Second)
			awaitGoroutines()
		})
		Expect(tree.Partial).To(BeFalse())
		Expect(tree.Tasks).To(HaveLen(301))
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
