package libraries_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
)

const replaySeeds = 200

var figures = flag.Bool("figures", false, "measure replay for every library, and print the figures")

var (
	// payloads matches the bytes that a trace quotes. They have keys, masks and the order of maps in them.
	payloads = regexp.MustCompile(`(?m): ".*$`)
	// events matches the lines of a trace that are not steps of a task.
	events = regexp.MustCompile(`(?m)^ *\S+  [-*] .*\n`)
)

// recording is one run.
type recording struct {
	steps   string // each step of a task and the result of each call, with their times
	traffic string // those steps among the writes on the network, each with its size and time
}

func record(w workload) recording {
	var trace strings.Builder
	j := new(journal)
	asynctest.Run(GinkgoT(), Infallible(func(ctx context.Context) { w(ctx, j) }), WithGoroutines(), asynctest.Trace(&trace))
	slices.Sort(j.entries)
	steps := events.ReplaceAllString(trace.String(), "")
	Expect(steps).To(ContainSubstring("waits in threadpool.ToGoroutine"))
	return recording{steps + strings.Join(j.entries, ""), payloads.ReplaceAllString(trace.String(), "")}
}

// replaying returns how many seeds give the same steps twice.
func replaying(w workload) (sameSteps int) {
	sameTraffic, distinct := 0, map[string]bool{}
	for seed := range replaySeeds {
		GinkgoT().Setenv("AIO_SEED", strconv.Itoa(seed+1))
		first, second := record(w), record(w)
		distinct[first.steps] = true
		if first.steps == second.steps {
			sameSteps++
		}
		if first == second {
			sameTraffic++
		}
	}
	Expect(distinct).To(HaveLen(replaySeeds), "each seed gives other steps")
	if *figures {
		fmt.Printf("\n%s: %d seeds give the same steps, and %d the same traffic too\n",
			CurrentSpecReport().LeafNodeText, sameSteps, sameTraffic)
	}
	return sameSteps
}

// racingWorkload starts its clients by go statements, so that they race for one pool of connections.
func racingWorkload(ctx context.Context, j *journal) {
	s := newSite(ctx, false, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
	OffLoop(ctx, func() {
		var clients sync.WaitGroup
		for client := range 3 {
			clients.Go(func() {
				defer GinkgoRecover()
				for n := range 3 {
					_, body := s.post(fmt.Sprintf("%d.%d", client, n), nil)
					j.add(string(body))
				}
			})
		}
		clients.Wait()
	})
}

var _ = Describe("Of 200 seeds with concurrent clients", func() {
	DescribeTable("nearly all give the same steps twice",
		func(w workload, percent int) {
			Expect(replaying(w)).To(BeNumerically(">=", replaySeeds*percent/100))
		},
		Entry("net/http over HTTP/1.1", httpWorkload(false, false), 99),
		Entry("gRPC with a connection each", grpcWorkload(3, false), 90),
		Entry("gRPC on one connection that is up", grpcWorkload(1, true), 90),
	)

	DescribeTable("some number do, which is only measured",
		func(w workload) {
			if !*figures {
				Skip("pass -figures")
			}
			replaying(w)
		},
		Entry("net/http over HTTP/2 on a connection that is up", httpWorkload(true, true)),
		Entry("net/http over HTTP/2 with no connection yet", httpWorkload(true, false)),
		Entry("net/http with clients that race", racingWorkload),
		Entry("gRPC on one connection that they wait for", grpcWorkload(1, false)),
		Entry("go-redis", redisWorkload),
		Entry("database/sql", sqlWorkload),
		Entry("pgx", pgxWorkload),
		Entry("coder/websocket", webSocketWorkload),
		Entry("hashicorp/raft", raftWorkload),
	)
})
