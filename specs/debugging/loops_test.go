package debugging_test

import (
	"context"
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/shard"
	. "github.com/aio/aio/specs/internal/harness"
)

// startLoop starts a loop under ctx's, and returns a ctx that names the new one.
func startLoop(ctx context.Context) (*async.Loop, context.Context) {
	GinkgoHelper()
	l, err := async.Start(ctx)
	Expect(err).NotTo(HaveOccurred())
	return l, l.Bind(context.Background())
}

var _ = Describe("A snapshot of a loop that has started others", func() {
	CheckLeaks()

	It("has each that is open under its own heading, and so have those that they have started", func() {
		l, ctx := NewRunningLoop()
		closed, _ := startLoop(ctx)
		_, second := startLoop(ctx)
		_, inner := startLoop(second)
		spawn(ctx, "outer", sleepLong)
		spawn(second, "middle", sleepLong)
		spawn(inner, "inner", sleepLong)
		Expect(closed.Close()).To(Succeed())
		Eventually(func() string { return snapshot(l).String() }).Should(MatchRegexp(`^tasks 1, .*
outer #1: suspended in async.Sleep

== loop 2 ==
tasks 1, .*
middle #1: suspended in async.Sleep

== loop 2 / loop 1 ==
tasks 1, .*
inner #1: suspended in async.Sleep
$`))
		var tree inspect.Tree
		body, _ := get(l, "?format=json&stacks=1")
		Expect(json.Unmarshal([]byte(body), &tree)).To(Succeed())
		Expect(tree.Loops).To(HaveExactElements(And(HaveField("Number", 2), HaveField("Loops", HaveLen(1)))))
	})

	It("waits no longer for several stalled loops than for one, and is whole for the rest", func() {
		var tree *inspect.Tree
		var waited time.Duration
		inBubble(func(ctx context.Context) {
			for range 3 {
				l, _ := async.Start(ctx, async.WithStallLimit(0))
				spawn(l.Bind(context.Background()), "hog", oversleep)
			}
			awaitGoroutines()
			began := time.Now()
			tree, _ = inspect.Snapshot(ctx, async.RunningLoop(ctx))
			waited = time.Since(began)
			_ = async.Sleep(ctx, time.Hour)
		})
		Expect(waited).To(Equal(100 * time.Millisecond))
		Expect(tree.Partial).To(BeFalse())
		Expect(tree.Loops).To(And(HaveLen(3), HaveEach(And(
			HaveField("Partial", true), HaveField("Tasks", HaveExactElements(HaveField("Name", "hog")))))))
	})

	asyncspec.It("shows the shards of a simulation at once, and replays", func(ctx context.Context) {
		shards, err := shard.Start(ctx, 2, func(ctx context.Context, i int) (int, error) {
			spawn(ctx, "worker", sleepLong)
			return i, nil
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(asynctest.Settle(ctx)).To(Succeed())
		began := async.Now(ctx)
		tree, err := inspect.Snapshot(ctx, async.RunningLoop(ctx))
		Expect(err).NotTo(HaveOccurred())
		Expect(tree.Loops).To(HaveExactElements(HaveField("Name", "shard 0"), HaveField("Name", "shard 1")))
		Expect(tree.Loops).To(HaveEach(HaveField("Tasks", ContainElement(And(HaveField("Name", "worker"), HaveField("WaitsIn", "async.Sleep"))))))
		Expect(inspect.Counters(shards.Loop(1))).To(And(HaveField("Partial", false), HaveField("Tasks", BeNumerically(">", 0))))
		Expect(async.Now(ctx)).To(Equal(began))
	}, asyncspec.Seeds(20), asynctest.CheckReplay())
})
