package simulation_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("CheckReplay", func() {
	check := asynctest.CheckReplay()

	inEitherMode("names the first step that a sleep for a math/rand time changes, and the sleep", func(opts ...asynctest.Option) {
		var line string
		program := func(ctx context.Context) error {
			line = NextLine()
			return async.Sleep(ctx, 1+rand.N(time.Hour))
		}
		Expect(RecordExplore(5, program, opts...).Fatal).To(BeEmpty())
		want := MatchRegexp(`step \d differs\n +first run: +at \S+, main returns\n +second run: at \S+, main returns\n`+
			` +before it: +at 0s, main waits in async.Sleep at %s\n +Likely causes: math/rand`, line)
		Expect(RecordExplore(5, program, append(opts, check)...).Fatal).To(And(want, ContainSubstring("AIO_SEED=1\n")))
		Expect(RecordRun(program, append(opts, check)...).Fatal).To(And(want, Not(ContainSubstring("will again"))))
	})

	It("notices tasks that start in the order of a map", func() {
		Expect(RecordExplore(50, func(ctx context.Context) error {
			for name := range map[string]bool{"a": true, "b": true, "c": true, "d": true} {
				async.Spawn(ctx, Noop, async.Named(name))
			}
			return async.Sleep(ctx, time.Second)
		}, check).Fatal).To(MatchRegexp(`first run: +at 0s, [a-d] returns`))
	})

	It("gives the failure that only the second run meets", func() {
		calls := 0
		Expect(RecordExplore(1, func(context.Context) error {
			calls++
			return want("the number of calls", calls, 1)
		}, check).Fatal).To(MatchRegexp(`does not replay(?s:.*)second run also met:\n  the number of calls is 2`))
	})

	inEitherMode("passes programs under every kind of delay and fault", func(opts ...asynctest.Option) {
		opts = append(opts, check, asynctest.MaxDelay(2*patience), asynctest.NetworkFaults())
		for _, bug := range timingBugs {
			asynctest.Explore(GinkgoT(), 10, bug.program(true), opts...)
		}
		asynctest.Explore(GinkgoT(), 3, func(ctx context.Context) error { _ = crashThenCutOff(ctx); return nil }, opts...)
	})

	It("leaves an ordinary failure to be shrunk", func() {
		Expect(departures(RecordExplore(200, checkThenAct(false), check).Fatal)).To(HaveLen(1))
	})
})

var _ = Describe("Sometimes", func() {
	var line string
	program := func(ctx context.Context) error {
		line = NextLine()
		async.Sometimes(ctx, "never", false)
		async.Sometimes(ctx, "in a few seeds", yields(ctx))
		return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
			async.Sometimes(ctx, "nor\nin a job", false)
			return 0, nil
		}))
	}

	inEitherMode("fails Explore for each condition that no seed made true", func(opts ...asynctest.Option) {
		report := RecordExplore(30, program, opts...).Fatal
		Expect(strings.Split(report, "\n")).To(HaveExactElements(
			HavePrefix("asynctest.Explore: seeds 1 to 30 passed"),
			`  "never" at `+line+", in 30 calls",
			HavePrefix(`  "nor\nin a job"`),
			HavePrefix("Run more seeds")))
	})

	It("is not checked by Run, AIO_SEEDS or AIO_SEED", func() {
		asynctest.Run(GinkgoT(), program)
		GinkgoT().Setenv("AIO_SEEDS", "1-3")
		asynctest.Explore(GinkgoT(), 3, program)
		GinkgoT().Setenv("AIO_SEEDS", "")
		setSeed("1")
		asynctest.Explore(GinkgoT(), 3, program)
	})
})

var _ = Describe("AIO_SEEDS", func() {
	draws := func(seeds string, runs int) (drawn []uint64) {
		GinkgoT().Setenv("AIO_SEEDS", seeds)
		asynctest.Explore(GinkgoT(), runs, func(ctx context.Context) error {
			drawn = append(drawn, async.Rand(ctx).Uint64())
			return nil
		})
		return drawn
	}

	It("replaces the range of seeds, unless AIO_SEED is set", func() {
		all := draws("", 6)
		Expect(draws("3-6", 1)).To(Equal(all[2:]))
		Expect(draws("2-2", 100)).To(Equal(all[1:2]))
		Expect(draws("18446744073709551614-18446744073709551615", 1)).To(HaveLen(2))
		setSeed("1")
		Expect(draws("3-6", 1)).To(Equal(all[:1]))
	})

	It("fails before anything runs if it is malformed", func() {
		for _, text := range []string{"5", "5-", "-5", "6-5", "1-2-3", "1..5", " 1-5", "1-18446744073709551616"} {
			GinkgoT().Setenv("AIO_SEEDS", text)
			Expect(RecordExplore(1, func(context.Context) error { panic("it ran") }).Fatal).
				To(HavePrefix("asynctest.Explore: AIO_SEEDS is %q; set it", text))
		}
	})
})

var _ = Describe("Trace", func() {
	var trace strings.Builder
	BeforeEach(trace.Reset)

	inEitherMode("writes every step, fault and message of a run, each on one line", func(opts ...asynctest.Option) {
		asynctest.Run(GinkgoT(), func(ctx context.Context) error {
			Turns(ctx, 50)
			server := Must(newServerHost(ctx, echoBytes))
			err := sendRequest(ctx, []byte("hi\n")...)
			server.Crash()
			return err
		}, append(opts, asynctest.Trace(&trace))...)
		Expect(strings.Count(trace.String(), "waits in async.Yield at ")).To(Equal(50))
		Expect(trace.String()).To(MatchRegexp(`a write of 3 bytes on localhost:\d+ -> server:80 arrived: "hi\\n"\n(?s:.*) server crashed\n`))
	})

	It("writes only the run that the report shows, and leaves the report as it is", func() {
		asynctest.Explore(GinkgoT(), 20, resetAfterActing(true), asynctest.NetworkFaults(), asynctest.Trace(&trace))
		Expect(trace.String()).To(BeEmpty())

		program := resetAfterActing(false)
		report := RecordExplore(200, program, asynctest.NetworkFaults(), asynctest.Trace(&trace)).Fatal
		Expect(report).To(Equal(RecordExplore(200, program, asynctest.NetworkFaults()).Fatal))
		Expect(strings.Count(trace.String(), " a reset ")).To(Equal(len(departures(report))))
		Expect(strings.Count(trace.String(), "fails: the number of orders")).To(Equal(1))
	})

	It("writes a run that t.Fatal ends", func() {
		Record(func(t *Recorder) {
			asynctest.Explore(t, 5, func(ctx context.Context) error {
				Pause(ctx, time.Second)
				t.Fatalf("no")
				return nil
			}, asynctest.Trace(&trace))
		})
		Expect(strings.Count(trace.String(), "waits in async.Sleep")).To(Equal(1))
	})

	It("refuses a nil writer, and logs a write that fails", func() {
		Expect(RecordRun(Noop, asynctest.Trace(nil)).Fatal).To(HavePrefix("asynctest.Trace: the writer is nil"))
		r, w := io.Pipe()
		r.CloseWithError(ErrBoom)
		Expect(RecordRun(Noop, asynctest.Trace(w)).Logs).To(HaveExactElements(fmt.Sprint("asynctest.Trace: the trace is incomplete: ", ErrBoom)))
	})
})
