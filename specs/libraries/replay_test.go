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

// payloads matches the bytes that a trace quotes. They have keys, masks and the order of maps in them.
var payloads = regexp.MustCompile(`(?m): ".*$`)

// record describes one run: each step of a task, the size of each segment on the network and the result of each call, all with
// their times.
func record(w workload) string {
	var trace strings.Builder
	j := new(journal)
	asynctest.Run(GinkgoT(), Infallible(func(ctx context.Context) { w(ctx, j) }), WithGoroutines(), asynctest.Trace(&trace))
	slices.Sort(j.entries)
	return payloads.ReplaceAllString(trace.String(), "") + strings.Join(j.entries, "")
}

// replaying returns how many seeds give the same run twice.
func replaying(w workload) (same int) {
	var runs []string
	for seed := range replaySeeds {
		GinkgoT().Setenv("AIO_SEED", strconv.Itoa(seed+1))
		first := record(w)
		if record(w) == first {
			same++
		}
		runs = append(runs, first)
	}
	slices.Sort(runs)
	Expect(slices.Compact(runs)).To(HaveLen(replaySeeds), "each seed gives another run")
	if *figures {
		fmt.Printf("\n%s: %d of %d seeds replay\n", CurrentSpecReport().LeafNodeText, same, replaySeeds)
	}
	return same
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
	DescribeTable("nearly all give the same run twice",
		func(w workload, percent int) {
			Expect(replaying(w)).To(BeNumerically(">=", replaySeeds*percent/100))
		},
		Entry("net/http over HTTP/1.1", httpWorkload(false), 99),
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
		Entry("net/http over HTTP/2 with TLS", httpWorkload(true)),
		Entry("net/http with clients that race", racingWorkload),
		Entry("gRPC on one connection that they wait for", grpcWorkload(1, false)),
		Entry("go-redis", redisWorkload),
		Entry("database/sql", sqlWorkload),
		Entry("pgx", pgxWorkload),
		Entry("coder/websocket", webSocketWorkload),
		Entry("hashicorp/raft", raftWorkload),
	)
})
