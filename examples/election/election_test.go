package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
)

var runs = flag.Int("runs", 100, "how many seeds the cluster is explored for")

func TestElection(t *testing.T) { asyncspec.RunSpecs(t, "election") }

// weather puts a cluster through five seconds of faults, and then expects it to recover.
func weather(forgetVote bool) func(context.Context) error {
	return func(ctx context.Context) error {
		c := newCluster(ctx, forgetVote)
		if err := c.disturb(ctx, 5*time.Second, faultInterval); err != nil {
			return err
		}
		async.Sometimes(ctx, "the faults bring about five leaders", len(c.leaders) >= 5)
		if err := async.Sleep(ctx, 3*time.Second); err != nil {
			return err
		}
		return c.settled()
	}
}

// verdict is a test that keeps its failure.
type verdict struct{ failure string }

func (*verdict) Helper()                             {}
func (*verdict) Logf(string, ...any)                 {}
func (v *verdict) Failed() bool                      { return v.failure != "" }
func (v *verdict) Fatalf(format string, args ...any) { v.failure = fmt.Sprintf(format, args...) }

var _ = Describe("Five nodes", func() {
	It("have at most one leader a term under partitions, crashes and pauses, and agree on one afterwards", func() {
		asynctest.Explore(GinkgoT(), *runs, weather(*forgetVote))
	})

	It("are caught with two leaders in a term if they forget their votes", func() {
		GinkgoT().Setenv("AIO_SEED", "")
		var v verdict
		asynctest.Explore(&v, 200, weather(true))
		Expect(v.failure).To(MatchRegexp(`term \d+ has two leaders`))
		Expect(v.failure).To(MatchRegexp(`AIO_SEED=\d+`))
	})

	asyncspec.It("keep their leader while nothing goes wrong", func(ctx context.Context) {
		c := startCluster(ctx)
		Expect(async.Sleep(ctx, 2*time.Second)).To(Succeed())
		term := c.latest
		Expect(async.Sleep(ctx, 10*time.Second)).To(Succeed())
		Expect(c.latest).To(Equal(term))
		Expect(c.settled()).To(Succeed())
	}, asyncspec.Seeds(10))

	asyncspec.It("elect on the majority's side of a partition, and never on the other", func(ctx context.Context) {
		c := startCluster(ctx)
		Expect(async.Sleep(ctx, 2*time.Second)).To(Succeed())
		before, old := c.latest, c.leaders[c.latest]
		minority := func(id int) bool { return id == old || id == (old+1)%clusterSize }
		fromOld := slices.Concat(c.hosts[old:], c.hosts[:old])
		simnet.Partition(fromOld[:2], fromOld[2:])
		Expect(async.Sleep(ctx, 3*time.Second)).To(Succeed())
		Expect(c.latest).To(BeNumerically(">", before))
		for term, id := range c.leaders {
			Expect(term > before && minority(id)).To(BeFalse(), "node %d leads term %d", id, term)
		}
		Expect(c.violation).NotTo(HaveOccurred())
	}, asyncspec.Seeds(10))

	It("report a frame from no known node, and carry on", func() {
		var reports []error
		Expect(async.Run(context.Background(), func(ctx context.Context) error {
			c := startCluster(ctx)
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			conn, err := stream.Dial(ctx, "tcp", "node-0:7000")
			Expect(err).NotTo(HaveOccurred())
			Expect(conn.Write([]byte{1, clusterSize, 9: 99})).To(Equal(10))
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			Expect(c.latest).To(BeNumerically("<", 99))
			return c.settled()
		}, async.WithLoop(sim.New()), async.WithErrorHandler(func(err error) { reports = append(reports, err) }))).To(Succeed())
		Expect(reports).To(ConsistOf(MatchError(ContainSubstring("not a message from a peer"))))
	})
})

// BenchmarkElection reports the simulated seconds that pass in a real one, under Explore.
func BenchmarkElection(b *testing.B) {
	const span = time.Minute
	measure := func(name string, live func(context.Context) error) {
		b.Run(name, func(b *testing.B) {
			asynctest.Explore(b, b.N, live)
			b.ReportMetric(float64(b.N)*span.Seconds()/b.Elapsed().Seconds(), "sim-s/s")
		})
	}
	measure("calm", func(ctx context.Context) error {
		startCluster(ctx)
		return async.Sleep(ctx, span)
	})
	for _, interval := range []time.Duration{time.Second, 250 * time.Millisecond, faultInterval} {
		measure(fmt.Sprint("chaos-", interval), func(ctx context.Context) error { return newCluster(ctx, false).disturb(ctx, span, interval) })
	}
}
