package simulation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
)

var plantedBugs = []struct {
	name       string
	symptom    string // a regular expression
	tasks      func(fixed bool) Proc
	goroutines func(fixed bool) (ok bool)
}{
	{"check-then-act across an await", `the balance is -100(?s:.*)withdraw-1 yielded`, checkThenAct, goCheckThenAct},
	{"lock order", `deadlock(?s:.*)a-to-b waits in lock.Mutex.Lock`, lockOrder, goLockOrder},
	{"a lost wake-up", `deadlock(?s:.*)waiter waits in lock.Cond.Wait`, lostWakeUp, goLostWakeUp},
	{"one read taken for one message", `the message is(?s:.*)server:80.* arrived in pieces`, oneReadOneMessage, goOneReadOneMessage},
	{"a retry that applies twice", `the balance is [2-9]0`, retryAppliesTwice, goRetryAppliesTwice},
	{"a timeout that races its reply", `seats is 0(?s:.*)office's sleep at \S+ fired \S+ late`, timeoutRacesReply, goTimeoutRacesReply},
	{"a stale write after a crash", `the stored epoch is 1`, staleWrite, goStaleWrite},
	{"results taken in finishing order", `in order is false(?s:.*)\n  job \S+ finished`, completionOrder, goCompletionOrder},
	{"an item marked done too early", `results is 2(?s:.*)worker yielded`, doneTooEarly, goDoneTooEarly},
	{"a transfer cancelled half-way", `the money is 0(?s:.*)transfer yielded`, cancelledHalfWay, goCancelledHalfWay},
}

var _ = Describe("A planted bug", func() {
	for _, bug := range plantedBugs {
		Describe(bug.name, func() {
			It("hides in the default order, and is found within 200 runs", func() {
				asynctest.Run(GinkgoT(), bug.tasks(false))
				report := RecordExplore(200, bug.tasks(false)).Fatal
				Expect(report).To(MatchRegexp(bug.symptom))
				Expect(report).NotTo(ContainSubstring("does not replay"))
				GinkgoWriter.Printf("found on run %s: %s\n", seedOf(report), bug.name)
			})

			It("is gone from its corrected twin", func() {
				runs := 200
				if *full {
					runs = 10_000
				}
				asynctest.Explore(GinkgoT(), runs, bug.tasks(true))
			})
		})
	}
})
