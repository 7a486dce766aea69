package libraries_test

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// These specs need the runtime that aiotest builds:
//
//	go tool aiotest . -ginkgo.label-filter aiotest

var (
	digestSeeds = flag.Int("digests", replaySeeds, "how many seeds to compare between two processes under aiotest")
	backwards   = flag.Bool("backwards", false, "be the other process: print the digest of each seed, the last first")
	digestLine  = regexp.MustCompile(`seed \d+: \w+`)
)

// digests returns a line for each seed, which has the hash of its steps, its departures and its traffic.
func digests(w workload) (lines []string) {
	for n := range *digestSeeds {
		seed := n + 1
		if *backwards {
			seed = *digestSeeds - n
		}
		GinkgoT().Setenv("AIO_SEED", strconv.Itoa(seed))
		if n == 0 {
			record(w) // Libraries fill their caches in the first run.
		}
		r := record(w)
		lines = append(lines, fmt.Sprintf("seed %d: %x", seed, sha256.Sum256([]byte(r.steps+r.traffic))))
	}
	return lines
}

var _ = Describe("Under aiotest", Label("aiotest"), func() {
	BeforeEach(func() {
		if !UnderAiotest() && GinkgoLabelFilter() == "" {
			Skip("run it with go tool aiotest")
		}
	})

	// The two processes compete for the processors, and each seed has another past in them.
	DescribeTable("every seed gives the same steps and traffic in another process:", func(w workload) {
		if *backwards {
			fmt.Println(digests(w))
			return
		}
		var output strings.Builder
		other := exec.CommandContext(GinkgoT().Context(), os.Args[0], "-backwards", "-digests", strconv.Itoa(*digestSeeds),
			"-test.timeout", "5m", "-ginkgo.focus", regexp.QuoteMeta(CurrentSpecReport().FullText())+"$")
		other.Stdout = &output
		Expect(other.Start()).To(Succeed())
		ours := digests(w)
		Expect(other.Wait()).To(Succeed(), output.String)
		theirs := digestLine.FindAllString(output.String(), -1)
		Expect(slices.DeleteFunc(ours, func(line string) bool { return slices.Contains(theirs, line) })).To(BeEmpty())
	},
		Entry("net/http over HTTP/1.1", httpWorkload(false, false)),
		Entry("net/http with clients that race", racingWorkload),
		Entry("net/http over HTTP/2 on a connection that is up", httpWorkload(true, true)),
		Entry("net/http over HTTP/2 with no connection yet", httpWorkload(true, false)),
		Entry("gRPC with a connection each", grpcWorkload(3, false)),
		Entry("gRPC on one connection that is up", grpcWorkload(1, true)),
		Entry("gRPC on one connection that they wait for", grpcWorkload(1, false)),
		Entry("go-redis", redisWorkload),
		Entry("database/sql", sqlWorkload),
		Entry("pgx", pgxWorkload),
		Entry("coder/websocket", webSocketWorkload),
		Entry("hashicorp/raft", raftWorkload),
	)

	// When the partition heals, the old leader hears of a newer term, and pipelineDecode returns. If the sender has gone on to
	// wait for room in the pipeline, nothing makes any, and Shutdown waits for that sender for ever.
	It("Explore finds and shrinks the hang in hashicorp/raft's Shutdown after a partition", Label(Abandons), func() {
		report := RecordExplore(300, Infallible(func(ctx context.Context) {
			c := newCluster(ctx)
			old := c.awaitLeader(ctx)
			OffLoop(ctx, func() { _ = old.apply("before") })
			c.link(old, down)
			for range 3 {
				OffLoop(ctx, func() { old.raft.Apply([]byte("cut off"), 0) })
				Expect(async.Sleep(ctx, 10*time.Millisecond)).To(Succeed())
			}
			c.without(old).awaitLeader(ctx)
			c.link(old, lan)
			Expect(async.Sleep(ctx, 2*time.Second)).To(Succeed())
		}), WithGoroutines()).Fatal
		Expect(report).To(And(ContainSubstring("is left over"), ContainSubstring("(*netPipeline).AppendEntries")))
		Expect(report).To(MatchRegexp(`that it needs \([1-5] of the seed's \d{3,}\):\n(.*\n)*.* at raft/replication.go:\d+`))
	})
})
