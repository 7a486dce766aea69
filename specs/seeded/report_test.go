package seeded_test

import (
	"context"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// gap fails if a goroutine is held up between its two statements, where the only point is the one before Lock.
func gap(failed *atomic.Bool) {
	start, mu := time.Now(), new(sync.Mutex)
	lockA(mu)
	failed.Store(time.Since(start) > 0)
}

var _ = Describe("A report", func() {
	DescribeTable("names a goroutine by where it was started",
		func(start func(context.Context, *atomic.Bool) (line string)) {
			var line string
			report := RecordExplore(1000, func(ctx context.Context) error {
				var failed atomic.Bool
				line = start(ctx, &failed)
				_ = async.Sleep(ctx, time.Hour)
				return unless(!failed.Load(), "held up")
			}, WithGoroutines(), asynctest.MaxDelay(time.Second)).Fatal
			Expect(departuresIn(report)).To(ConsistOf(MatchRegexp(
				`^the goroutine started at %s was held up for \S+ (before|after) Lock at %s from \S+, at \S+$`, line, lockALine)))
		},
		Entry("by a go statement", func(_ context.Context, failed *atomic.Bool) string {
			line := NextLine()
			go gap(failed)
			return line
		}),
		Entry("by WaitGroup.Go", func(_ context.Context, failed *atomic.Bool) string {
			f := func() { gap(failed) }
			line := NextLine()
			new(sync.WaitGroup).Go(f)
			return line
		}),
		Entry("by time.AfterFunc", func(_ context.Context, failed *atomic.Bool) string {
			line := NextLine()
			time.AfterFunc(time.Second, func() { gap(failed) })
			return line
		}),
		Entry("by async.ToGoroutine", func(ctx context.Context, failed *atomic.Bool) string {
			line := NextLine()
			_, _ = async.ToGoroutine(ctx, func(context.Context) (int, error) {
				gap(failed)
				return 0, nil
			})
			return line
		}),
	)

	It("names the case that a select took", func() {
		var line string
		report := explore(1000, func() error {
			a, b := make(chan int, 1), make(chan int, 1)
			a <- 1
			b <- 1
			line = NextLine()
			select {
			case <-a:
				return nil
			case <-b:
				return ErrBoom
			}
		}).Fatal
		Expect(departuresIn(report)).To(ConsistOf(ContainSubstring("took ready case 2 of 2 in a select at " + line)))
	})

	It("names a goroutine that ran out of its turn", func() {
		report := explore(1000, func() error {
			var first atomic.Int32
			for i := range int32(30) {
				go first.CompareAndSwap(0, i+1)
			}
			time.Sleep(time.Second)
			return unless(first.Load() != 30, "the last ran first")
		}).Fatal
		Expect(departuresIn(report)).To(ContainElement(ContainSubstring("ran ahead of the others at its start")))
	})

	It("names a task that was preempted", func() {
		report := RecordExplore(1000, func(context.Context) error {
			var ran atomic.Bool
			go ran.Store(true)
			return unless(!ran.Load(), "the goroutine ran first")
		}, WithGoroutines()).Fatal
		Expect(departuresIn(report)).To(ConsistOf(HavePrefix("a task or callback was preempted after a go statement at report_test.go:")))
	})

	It("says which runtime its seed belongs to", func() {
		Expect(explore(1000, crossLocks).Fatal).To(ContainSubstring("The seed belongs to aiotest's runtime for " + runtime.Version()))
	})

	DescribeTable("is not possible if a goroutine kills the process, but the seed is on the screen",
		func(test, message string) {
			output, err := child(test)
			Expect(err).To(HaveOccurred())
			seed := regexp.MustCompile(`was running seed (\d+).\nReplay it with (AIO_SEED=\d+) go tool aiotest .*` + test).FindStringSubmatch(output)
			Expect(seed).NotTo(BeEmpty(), output)
			Expect(seed[1]).NotTo(Equal("1"))
			again, _ := child(test, seed[2])
			Expect([]string{output, again}).To(HaveEach(And(ContainSubstring(message), ContainSubstring(seed[0]))))
		},
		Entry("by a panic", "TestPanic", "panic: close of closed channel"),
		Entry("by a fatal error", "TestFatalError", "fatal error: sync: unlock of unlocked mutex"),
	)

	It("has a data race that the seed's order would otherwise hide", func() {
		if !BuiltWith("race") {
			Skip("it needs -race")
		}
		output, err := child("TestRace")
		Expect(err).To(HaveOccurred())
		Expect(output).To(And(ContainSubstring("WARNING: DATA RACE"), ContainSubstring("failed on seed 1:")))
	})
})
