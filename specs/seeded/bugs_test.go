package seeded_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asynctest"
)

// The programs follow the kinds of bug that the GoBench paper found in real Go projects. Each takes whether to be its
// corrected twin, and each passes in the default order, so that only a seed's departures can show the bug.

const (
	onMutex  = "wait for a mutex that nothing is going to unlock"
	stuck    = "deadlock: no task can run"
	leftOver = "is left over"
)

func findsAndShrinks(opts ...asynctest.Option) func(func(fixed bool) error, string) {
	return func(program func(fixed bool) error, symptom string) {
		It("is found within 1,000 seeds, and shrunk to a few departures at the program's lines", func() {
			report := explore(1000, func() error { return program(false) }, opts...).Fatal
			Expect(report).To(ContainSubstring(symptom))
			Expect(departuresIn(report)).To(And(
				HaveEach(MatchRegexp(`^the goroutine started at \w+_test.go:\d+ .*(_test.go:\d+|at its start), at \d`)),
				WithTransform(func(lines []string) int { return len(lines) }, BeNumerically("<=", 5)),
			), report)
		})

		It("is gone from the corrected twin", func() {
			seeds := 300
			if *full {
				seeds = 10_000
			}
			r := explore(seeds, func() error { return program(true) }, opts...)
			Expect(r.Fatal).To(BeEmpty())
			Expect(r.Logs).To(BeEmpty())
		})
	}
}

var _ = DescribeTableSubtree("A bug in the order of goroutines:", findsAndShrinks(),
	Entry("two mutexes locked in opposite orders", oppositeOrders, onMutex),
	Entry("three philosophers", philosophers, onMutex),
	Entry("a callback under a mutex", callbackUnderMutex, onMutex),
	Entry("a double lock on a rare path", doubleLock, onMutex),
	Entry("a return that forgets to unlock", forgottenUnlock, onMutex),
	Entry("a read lock taken twice beside a writer", nestedReaders, onMutex),
	Entry("a read lock that is upgraded", upgrade, onMutex),
	Entry("an RWMutex and a Mutex in opposite orders", readersAndMutex, onMutex),
	Entry("a mutex and a Once in opposite orders", onceAndMutex, onMutex),
	Entry("a check and its act under two locks", checkThenAct, "overdrawn"),
	Entry("an update between a read lock and a write lock", lostUpdate, "counted 1"),

	Entry("a signal before the wait", missedSignal, stuck),
	Entry("a condition checked once", conditionCheckedOnce, "took from an empty queue"),
	Entry("a signal where two wait", signalForTwo, stuck),
	Entry("a notice that is dropped", droppedNotice, stuck),

	Entry("a send under a mutex", sendUnderMutex, onMutex),
	Entry("a stop that waits under a mutex", stopUnderMutex, onMutex),
	Entry("a double close", doubleClose, "close of closed channel"),
	Entry("a send after a close", sendAfterClose, "send on closed channel"),
	Entry("a select that quits before it has drained", quitBeforeDrained, "lost an item"),
	Entry("a request to a worker that has stopped", requestAfterStop, stuck),
	Entry("a leak after a cancellation", leakAfterCancel, leftOver),

	Entry("an Add in the goroutine", addInGoroutine, "returned before the work"),
	Entry("a Done before the result", doneTooEarly, "returned before the work"),
	Entry("a Wait under the workers' mutex", waitUnderMutex, onMutex),
	Entry("a WaitGroup that is reused too soon", Label("racy"), reusedWaitGroup, "WaitGroup is reused"),
)

var _ = DescribeTableSubtree("A bug that needs a timer to fire while a goroutine is ready:", func(program func(bool) error, symptom string) {
	findsAndShrinks(asynctest.MaxDelay(time.Minute))(program, symptom)

	It("needs a goroutine to be held up", func() {
		buggy := func() error { return program(false) }
		Expect(explore(200, buggy).Fatal).To(BeEmpty())
		report := explore(1000, buggy, asynctest.MaxDelay(time.Minute)).Fatal
		Expect(departuresIn(report)).To(ContainElement(ContainSubstring("was held up for")))
	})
},
	Entry("a leak after a timeout", leakAfterTimeout, leftOver),
	Entry("a sleep in place of a wait", sleepInPlaceOfWait, "not ready"),
	Entry("a timer that fires before it is stopped", stoppedTooLate, "close of closed channel"),
	Entry("a lease that ends before its write", expiredLease, "wrote without the lease"),
	Entry("a late answer that is taken for the next", staleAnswer, "got the answer to"),
)
