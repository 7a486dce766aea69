package simulation_test

import (
	"strings"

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

var timingBugs = []struct {
	name    string
	symptom string // a regular expression
	program func(fixed bool) Proc
}{
	{"a timeout between a result and its reader", `permits is 0(?s:.*) was held up`, permitLostToTimeout},
	{"a tick in a burst of ready tasks", `audited total is 9(?s:.*)mover was held up`, tickInABurst},
	{"a job that outlasts its timeout and then acts", `cancellation is 1(?s:.*)(was delayed|was held up)`, jobActsAfterTimeout},
	{"a lease that runs out during a pause", `last writer is 1(?s:.*)with all of host n\d`, leaseRunsOut},
	{"a late reply taken for the next", `its request is false(?s:.*)(was delayed|was held up)`, lateReply},
	{"half a message before a timeout", `the message is(?s:.*)(the end of a write|in pieces)`, halfAMessage},
	{"a crash between two writes", `the money is 0(?s:.*)bank crashed(?s:.*)was held up`, crashBetweenWrites},
	{"a keep-alive that closes as a request leaves", `healthy server(?s:.*)(was delayed|was held up)`, keepAliveRace},
	{"a reset after the server has acted", `orders is [2-9](?s:.*)a reset (cut off|followed) a write`, resetAfterActing},
	{"a lease released for its next holder", `released the lease(?s:.*)was held up`, releasesAnothersLease},
	{"a pause blamed on the peer", `declared dead(?s:.*)was held up`, ownPauseBlamedOnPeer},
	{"an expiry from before a timer's restart", `ended the session is 1(?s:.*)was held up`, staleExpiry},
	{"a duplicate that doubles all later traffic", `timed out is false(?s:.*)was (duplicated|delayed|held up)`, sorcerersApprentice},
	{"a vote counted twice", `majority is true(?s:.*)a:69 -> b:69 was duplicated`, voteCountedTwice},
}

var _ = Describe("A bug that needs time to pass or the network to fail", func() {
	options := []asynctest.Option{asynctest.MaxDelay(2 * patience), asynctest.NetworkFaults()}
	runs := func() int {
		if *full {
			return 10_000
		}
		return 100
	}
	for _, bug := range timingBugs {
		Describe(bug.name, func() {
			It("hides without the options, and is found with them within 1,000 runs", func() {
				asynctest.Explore(GinkgoT(), runs(), bug.program(false))
				report := RecordExplore(1000, bug.program(false), options...).Fatal
				Expect(report).To(MatchRegexp(bug.symptom))
				Expect(report).To(MatchRegexp(`that it needs \([1-5] of`))
				GinkgoWriter.Printf("found on run %s: %s\n  %s\n", seedOf(report), bug.name, strings.Join(departures(report), "\n  "))
			})

			It("is gone from its corrected twin", func() {
				asynctest.Explore(GinkgoT(), runs(), bug.program(true), options...)
			})
		})
	}
})
