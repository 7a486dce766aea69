//go:build race

package shards_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/shard"
	. "github.com/aio/aio/specs/internal/harness"
)

// raceVariable turns on the specs that have a data race, which only a child process runs.
const raceVariable = "SHARDS_RACE"

// countOnEveryShard has two shards write one variable, again and again.
func countOnEveryShard(ctx context.Context) {
	shared := 0
	s := startNodes(ctx, 2)
	Expect(shard.Each(ctx, s.Set, func(ctx context.Context, _ *node) error {
		for range 20 {
			shared++
			Pause(ctx, time.Millisecond)
		}
		return nil
	})).To(Succeed())
}

var _ = Describe("State that two loops touch", func() {
	if os.Getenv(raceVariable) != "" {
		asyncspec.It("in a child, on real loops", countOnEveryShard, asyncspec.Real())
		asyncspec.It("in a child, on simulated loops", countOnEveryShard)
		return
	}
	child := func(ctx context.Context, focus string) string {
		cmd := Command(ctx, os.Args[0], "-ginkgo.focus", focus)
		cmd.Env = append(os.Environ(), raceVariable+"=1")
		out, _ := cmd.CombinedOutput() // A race makes it fail.
		return string(out)
	}

	It("is a data race that the detector shows under asyncspec.Real", func(ctx context.Context) {
		Expect(child(ctx, "on real loops")).To(MatchRegexp(`(?s)WARNING: DATA RACE.*countOnEveryShard`))
	}, NodeTimeout(time.Minute))

	It("is hidden by a simulation, as the manual says", func(ctx context.Context) {
		Expect(child(ctx, "on simulated loops")).To(And(ContainSubstring("1 Passed"), Not(ContainSubstring("DATA RACE"))))
	}, NodeTimeout(time.Minute))
})
