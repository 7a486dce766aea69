package simulation_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func countFaults(ctx context.Context, calls int, chance float64) (n int) {
	for range calls {
		if async.Fault(ctx, "x", chance) {
			n++
		}
	}
	return n
}

var _ = Describe("Fault", func() {
	It("is false without a seed, and allocates nothing in production", func() {
		Sim(func(ctx context.Context) { Expect(countFaults(ctx, 10, 1)).To(BeZero()) })
		Real(func(ctx context.Context) {
			Expect(countFaults(ctx, 10, 1) + countFaults(context.Background(), 10, 1)).To(BeZero())
			Expect(testing.AllocsPerRun(10, func() { async.Sometimes(ctx, "x", async.Fault(ctx, "x", 1)) })).To(BeZero())
		})
	})

	It("is true with its chance under a seed", func() {
		Seeded(1, func(ctx context.Context) {
			Expect(countFaults(ctx, 100, 0)).To(BeZero())
			Expect(countFaults(ctx, 100, 1)).To(Equal(100))
			Expect(countFaults(ctx, 10_000, 0.1)).To(BeNumerically("~", 1000, 120))
		})
	})

	asyncspec.It("refuses a chance outside 0 to 1", func(ctx context.Context) {
		for _, chance := range []float64{-0.1, 10, math.NaN()} {
			Expect(func() { async.Fault(ctx, "x", chance) }).To(PanicWith(ExplainCure("async.Fault", "use 0.1")))
		}
	})

	inEitherMode("shrinks to the one that matters, although the others add calls and tasks", func(opts ...asynctest.Option) {
		var line string
		t := RecordExplore(200, func(ctx context.Context) error {
			for range 20 {
				for async.Fault(ctx, "a retry", 0.5) {
					Must(async.Spawn(ctx, Noop, async.Named("retry")).Await(ctx))
				}
			}
			return AwaitErr(ctx, async.Spawn(ctx, func(ctx context.Context) error {
				line = NextLine()
				if async.Fault(ctx, "a lost answer", 0.05) {
					return ErrBoom
				}
				return nil
			}, async.Named("worker")))
		}, opts...)
		Expect(departures(t.Fatal)).To(HaveExactElements(`worker met the fault "a lost answer" at ` + line + ", at 0s"))
	})

	inEitherMode("works in jobs that run side by side", func(opts ...asynctest.Option) {
		t := RecordExplore(200, func(ctx context.Context) error {
			job := func(name string) func(context.Context) (int, error) {
				return func(ctx context.Context) (int, error) {
					return async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
						if async.Fault(ctx, name, 0.3) && name == "fatal" {
							return 0, ErrBoom
						}
						return 0, nil
					})
				}
			}
			return ErrOf(async.Gather(ctx, async.Go(ctx, job("harmless")), async.Go(ctx, job("fatal"))))
		}, opts...)
		Expect(departures(t.Fatal)).To(HaveExactElements(MatchRegexp(`^a job.* met the fault "fatal" at faults_test.go:\d+, at 0s$`)))
	})
})

// crashThenCutOff fails if n2 has been booted again, and n1 later reaches neither n2 nor n3 while they reach each other.
func crashThenCutOff(ctx context.Context) error {
	hosts := []*simnet.Host{simnet.NewHost(ctx, "n1"), simnet.NewHost(ctx, "n2"), simnet.NewHost(ctx, "n3")}
	boots, failure := make([]int, len(hosts)), error(nil)
	reaches := func(ctx context.Context, name string) bool {
		return timeout.Do(ctx, 20*time.Millisecond, func(ctx context.Context) error {
			_, _ = stream.Dial(ctx, "tcp", name+":1")
			return ctx.Err()
		}) == nil
	}
	err := simnet.Chaos(ctx, 4*time.Second, 100*time.Millisecond, func(h *simnet.Host) {
		i := slices.Index(hosts, h)
		boots[i]++
		h.Spawn(func(ctx context.Context) error {
			for i == 1 && boots[i] > 1 && async.Sleep(ctx, 50*time.Millisecond) == nil {
				if reaches(ctx, "n3") && !reaches(ctx, "n1") && reaches(ctx, "n3") {
					failure = ErrBoom
				}
			}
			return nil
		})
	}, hosts...)
	if err != nil {
		return err
	}
	return failure
}

var _ = Describe("A failure under Chaos", func() {
	inEitherMode("shrinks from forty acts to the two that it needs, and tells them as a story", func(opts ...asynctest.Option) {
		for seed := 1; seed <= 3; seed++ {
			GinkgoT().Setenv("AIO_SEEDS", fmt.Sprint(100*seed, "-", 100*seed+99))
			Expect(departures(RecordExplore(1, crashThenCutOff, opts...).Fatal)).To(ConsistOf(
				MatchRegexp(`^n2 crashed at [\d.]+m?s$`),
				MatchRegexp(`^(n1 was (cut off from n2( and n3)?|paused for \S+)|n2 was cut off from n1) at [\d.]+m?s$`)))
		}
	})

	It("keeps each act at its time and on its host when the others are taken away", func() {
		var trace strings.Builder
		report := RecordExplore(100, crashThenCutOff).Fatal
		setSeed(seedOf(report))
		RecordRun(crashThenCutOff, asynctest.Trace(&trace))
		crash := departures(report)[slices.IndexFunc(departures(report), func(d string) bool { return strings.HasPrefix(d, "n2 crashed") })]
		at := Must(time.ParseDuration(strings.TrimPrefix(crash, "n2 crashed at ")))

		var crashes []time.Duration
		for line := range strings.Lines(trace.String()) {
			if strings.HasSuffix(line, " n2 crashed\n") {
				crashes = append(crashes, Must(time.ParseDuration(strings.Fields(line)[0])))
			}
		}
		Expect(crashes).To(ContainElement(at))
	})
})

func BenchmarkFaultInProduction(b *testing.B) {
	asynctest.Run(b, Noop) // A process that has never simulated takes a shorter path still.
	if err := async.Run(context.Background(), func(ctx context.Context) error {
		for b.Loop() {
			async.Fault(ctx, "x", 0.5)
		}
		return nil
	}); err != nil {
		b.Fatal(err)
	}
}
