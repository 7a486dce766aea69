package debugging_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

func outline(tree *inspect.Tree) (lines []string) {
	for _, t := range tree.Tasks {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d %s %s %s", t.Depth, t.Name, t.State, t.WaitsIn)))
	}
	return lines
}

func rowsOf(tree *inspect.Tree) []string {
	return strings.Split(strings.TrimSuffix(tree.String(), "\n"), "\n")[1:]
}

var _ = Describe("Snapshot", func() {
	CheckLeaks()

	It("lists each task under the one that started it, with its state and what it waits in", func() {
		Sim(func(ctx context.Context) {
			spawn(ctx, "older", func(ctx context.Context) error {
				_, err := spawn(ctx, "child", sleepLong).Await(ctx)
				return err
			})
			spawn(ctx, "younger", func(ctx context.Context) error {
				_, err := queue.New[int](ctx, 1).Get(ctx)
				return err
			})
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			async.Spawn(ctx, sleepLong)

			tree := snapshot(async.RunningLoop(ctx))
			Expect(outline(tree)).To(Equal([]string{
				"0 main running",
				"1 older suspended task.Task.Await",
				"2 child suspended async.Sleep",
				"1 younger suspended queue.Queue.Get",
				"1 debugging_test.sleepLong pending",
			}))
			older, child := named(tree, "older"), named(tree, "child")
			Expect(older.Awaits).To(Equal(child.ID))
			Expect(child).To(Equal(inspect.Task{
				ID: child.ID, Parent: older.ID, Depth: 2, Name: "child", State: "suspended", WaitsIn: "async.Sleep",
			}), "no age, line or stack unless asked for")
		})
	})

	It("puts a group's members under its owner, and an orphan at the top", func() {
		l, ctx := NewLoop()
		spawn(ctx, "owner", func(ctx context.Context) error {
			return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
				g.Spawn(func(ctx context.Context) error {
					g.Spawn(sleepLong, async.Named("member"))
					spawn(ctx, "orphan", sleepLong)
					return nil
				})
				return nil
			})
		})
		runUntilIdle(l)
		Expect(outline(snapshot(l))).To(HaveExactElements(
			HavePrefix("0 owner "), HavePrefix("1 member "), HavePrefix("0 orphan ")))
	})

	It("gives under WithDebug a task's age and the lines where it started and waits", func() {
		Sim(func(ctx context.Context) {
			Expect(async.Sleep(ctx, time.Hour)).To(Succeed())
			var waits string
			sleep := func(ctx context.Context) error {
				waits = NextLine()
				return async.Sleep(ctx, time.Hour)
			}
			started := NextLine()
			async.Spawn(ctx, sleep, async.Named("sleeper"))
			Expect(async.Sleep(ctx, 90*time.Second)).To(Succeed())

			tree := snapshot(async.RunningLoop(ctx))
			Expect(named(tree, "sleeper").Age).To(Equal(90 * time.Second))
			Expect(rowsOf(tree)[1]).To(Equal(
				"  sleeper #2: suspended in async.Sleep at " + waits + ", started at " + started + ", age 1m30s"))
		}, async.WithDebug())
	})

	It("marks a task that was cancelled and has not returned", func() {
		Sim(func(ctx context.Context) {
			spawn(ctx, "slow", func(ctx context.Context) error {
				return async.Sleep(context.WithoutCancel(ctx), time.Second)
			}).Cancel()
			Expect(async.Yield(ctx)).To(Succeed())
			Expect(rowsOf(snapshot(async.RunningLoop(ctx)))).To(Equal([]string{
				"main #1: running", "  slow #2: suspended in async.Sleep, cancelled",
			}))
		})
	})

	It("shows offloaded jobs, queued or running, and the running one's stack on request", func() {
		pool := threadpool.New(1)
		l, ctx := NewRunningLoop(async.WithThreadPool(pool))
		b := newBlocker()
		threadpool.Submit(ctx, pool, func(ctx context.Context) (int, error) { return 0, b.task(ctx) })
		threadpool.Submit(ctx, pool, func(context.Context) (int, error) { return 0, nil })
		Eventually(b.entered).Should(BeClosed())
		Eventually(func() []string { return rowsOf(snapshot(l)) }).Should(HaveExactElements(
			HaveSuffix("#1: running job"), HaveSuffix("#2: pending job")))
		Expect(snapshot(l).Counts.PoolQueue).To(Equal(1))
		Eventually(inspect.SnapshotWithStacks).WithArguments(ctx, l).Should(HaveField("Tasks", HaveExactElements(
			HaveField("Stack", ContainSubstring(b.line)), HaveField("Stack", BeEmpty()))))
	})

	It("shows and counts the job that a task waits for in ToThread, with its stack on request", func() {
		l, ctx := NewRunningLoop(async.WithThreadPool(threadpool.New(1)))
		b := newBlocker()
		for _, name := range []string{"first", "second"} {
			spawn(ctx, name, func(ctx context.Context) error {
				return ErrOf(async.ToThread(ctx, func(ctx context.Context) (int, error) {
					if name == "first" {
						b.block()
					}
					return 0, nil
				}))
			})
		}
		Eventually(b.entered).Should(BeClosed())
		Eventually(func() []string { return outline(snapshot(l)) }).Should(Equal([]string{
			"0 first suspended threadpool.ToThread", "1 (job) running", "0 second suspended threadpool.ToThread", "1 (job) pending"}))
		Expect(snapshot(l).Counts.Tasks).To(Equal(4))
		Eventually(inspect.SnapshotWithStacks).WithArguments(ctx, l).Should(HaveField("Tasks", ContainElement(
			And(HaveField("Job", true), HaveField("Stack", ContainSubstring(b.line))))))

		b.release()
		Eventually(inspect.Counters).WithArguments(l).Should(HaveField("Tasks", 0))
	})

	It("gives each suspended task its own stack on request, and still groups those at one place", func() {
		l, ctx := NewLoop()
		var here, there string
		for i := range 6 {
			spawn(ctx, "worker", func(ctx context.Context) error {
				if i < 4 {
					here = NextLine()
					return async.Sleep(ctx, time.Duration(i+1)*time.Hour)
				}
				there = NextLine()
				return async.Sleep(ctx, time.Hour)
			})
		}
		runUntilIdle(l)
		tree, err := inspect.SnapshotWithStacks(ctx, l)
		Expect(err).NotTo(HaveOccurred())
		Expect(tree.Tasks[0].Stack).To(HavePrefix("github.com/aio/aio/async.Sleep\n\t"))
		Expect(tree.Tasks[0].Stack).To(HaveSuffix(here + "\n"))
		Expect(tree.Tasks[5].Stack).To(HaveSuffix(there + "\n"))
		Expect(tree.String()).To(MatchRegexp(`(?s)worker ×4: .*%s.*worker ×2: .*%s`, here, there))
	})

	It("groups tasks that look alike, and then their children", func() {
		l, ctx := NewLoop()
		for i := range 3 {
			spawn(ctx, "conn", func(ctx context.Context) error {
				if i == 2 {
					spawn(ctx, "pinger", sleepLong)
				}
				_, err := spawn(ctx, "reader", sleepLong).Await(ctx)
				return err
			})
			if i == 0 {
				spawn(ctx, "reader", sleepLong)
			}
		}
		runUntilIdle(l)
		Expect(rowsOf(snapshot(l))).To(Equal([]string{
			"conn ×3: suspended in task.Task.Await for reader",
			"  reader ×3: suspended in async.Sleep",
			"  pinger #7: suspended in async.Sleep",
			"reader #2: suspended in async.Sleep",
		}))
	})

	It("is taken between steps, so that no task of a busy loop is running in it", func() {
		l, ctx := NewRunningLoop()
		for range 2 {
			spawn(ctx, "spinner", func(ctx context.Context) error {
				for async.Yield(ctx) == nil {
				}
				return nil
			})
		}
		Eventually(func() []string { return rowsOf(snapshot(l)) }).Should(
			Equal([]string{"spinner ×2: suspended in async.Yield"}))
	})

	It("reads a simulated loop from outside", func() {
		l, ctx := NewRunningLoop(async.WithLoop(sim.New()))
		spawn(ctx, "waiter", func(ctx context.Context) error {
			_, err := async.NewFuture[int](ctx).Await(ctx)
			return err
		})
		Eventually(func() []string { return outline(snapshot(l)) }).Should(
			Equal([]string{"0 waiter suspended future.Future.Await"}))
	})

	It("reads a loop that has never run, from a callback, and after it has closed", func() {
		l, ctx := NewLoop()
		spawn(ctx, "early", sleepLong)
		Expect(outline(snapshot(l))).To(Equal([]string{"0 early pending"}))

		var fromCallback []string
		l.CallSoon(func() { fromCallback = outline(snapshot(l)) })
		runUntilIdle(l)
		Expect(fromCallback).To(Equal([]string{"0 early suspended async.Sleep"}))

		Expect(l.Close()).To(Succeed())
		Expect(snapshot(l).Closed).To(BeTrue())
		Expect(rowsOf(snapshot(l))).To(Equal([]string{"The loop is closed."}))
	})

	It("lists what a closed loop left behind", Label(Abandons), func() {
		l, ctx := NewLoop(async.WithLoop(sim.New()))
		spawn(ctx, "stubborn", func(ctx context.Context) error { return async.Shield(ctx, sleepLong) })
		Expect(l.Close()).To(MatchError(async.ErrShutdownTimeout))
		Expect(rowsOf(snapshot(l))).To(ContainElement("stubborn #1: suspended in async.Sleep, cancelled"))
	})

	It("refuses a nil loop, a nil ctx and an ended ctx", func() {
		l, ctx := NewLoop()
		Expect(inspect.Snapshot(ctx, nil)).Error().To(MatchError(HavePrefix("inspect.Snapshot: the loop is nil; pass")))
		var none context.Context
		Expect(inspect.Snapshot(none, l)).Error().To(MatchError(HavePrefix("inspect.Snapshot: ctx is nil")))
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		Expect(inspect.Snapshot(ctx, l)).Error().To(MatchError(context.Canceled))
		Expect(func() { inspect.Counters(nil) }).To(PanicWith(MatchError(HavePrefix("inspect.Counters: the loop is nil"))))
		Expect(func() { inspect.Handler(nil) }).To(PanicWith(MatchError(HavePrefix("inspect.Handler: the loop is nil"))))
	})
})
