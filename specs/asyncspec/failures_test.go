package asyncspec_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

// overdraw has six tasks check a balance and then subtract from it. Each that yields in between overdraws it by 100 more.
func overdraw(ctx context.Context) (balance int) {
	balance = 100
	audit := queue.New[int](ctx, queue.Unbounded)
	var tasks []*async.Task[struct{}]
	for i := range 6 {
		tasks = append(tasks, async.Spawn(ctx, func(ctx context.Context) (err error) {
			if balance >= 100 {
				err = audit.Put(ctx, 100)
				balance -= 100
			}
			return err
		}, async.Named(fmt.Sprint("withdraw-", i))))
	}
	ExpectSuccess(ctx, tasks...)
	return balance
}

// deeply is overdraw that fails only from -200, so that the first failing seed is likely to go further than the shrunk run.
func deeply(ctx context.Context) error {
	Expect(overdraw(ctx)).To(BeNumerically(">", -200)) // explored
	return nil
}

func inTask(ctx context.Context, fn func()) {
	async.Spawn(ctx, func(context.Context) error { fn(); return nil }, async.Named("worker"))
	Expect(Forever(ctx)).To(Succeed())
}

// seedThatOverdrawsMost is one whose own run ends lower than its shrunk run.
func seedThatOverdrawsMost() string {
	for seed := uint64(1); ; seed++ {
		var balance int
		Seeded(seed, func(ctx context.Context) { balance = overdraw(ctx) })
		if balance < -200 {
			return fmt.Sprint(seed)
		}
	}
}

var _ = fixtures("shrinking", func() {
	BeforeEach(func() { GinkgoWriter.Println("set up") })
	asyncspec.It("seeded", func(ctx context.Context) {
		balance := overdraw(ctx)
		By(fmt.Sprint("checking ", balance))
		GinkgoWriter.Println("the balance is", balance)
		Expect(balance).To(BeNumerically(">", -200)) // seeded
	}, asyncspec.Seeds(200))
	It("explored", func() { asynctest.Explore(GinkgoT(), 200, deeply) })
})

var _ = fixtures("plain", func() {
	asyncspec.It("unstarted", func(context.Context) {}) // unstarted
	It("explored", func() { asynctest.Explore(GinkgoT(), 200, deeply) })
	It("timeout", func(ctx SpecContext) {
		asynctest.Explore(GinkgoT(), 1<<30, Noop, asynctest.Context(ctx))
	}, SpecTimeout(50*time.Millisecond))
})

var _ = fixtures("failures", func() {
	for mode, decorator := range map[string]any{"once": Label("once"), "seeds": asyncspec.Seeds(3), "real": asyncspec.Real()} {
		it := func(name string, body func(context.Context)) { asyncspec.It(mode+" "+name, body, decorator, Offset(1)) }
		it("task", func(ctx context.Context) {
			inTask(ctx, func() {
				Expect(1).To(Equal(2)) // task
			})
		})
		it("recovered", func(ctx context.Context) {
			inTask(ctx, func() {
				defer GinkgoRecover()
				Expect(1).To(Equal(2)) // recovered
			})
		})
		it("job", func(ctx context.Context) {
			Must(async.ToThread(ctx, func(context.Context) (bool, error) {
				return Expect(1).To(Equal(2)), nil // job
			}))
		})
		it("callback", func(ctx context.Context) {
			async.RunningLoop(ctx).CallSoon(func() {
				Expect(1).To(Equal(2)) // callback
			})
			Expect(Forever(ctx)).To(Succeed())
		})
		it("goroutine", func(ctx context.Context) {
			go func() {
				time.Sleep(time.Millisecond)
				Expect(1).To(Equal(2)) // goroutine
			}()
			Expect(Forever(ctx)).To(Succeed())
		})
		it("loop", func(ctx context.Context) {
			Must(async.Call(ctx, Must(async.Start(ctx)), func(context.Context) (bool, error) {
				return Expect(1).To(Equal(2)), nil // loop
			}))
		})
		it("Fail", func(ctx context.Context) {
			inTask(ctx, func() {
				Fail("1 is not equal to 2") // Fail
			})
		})
		it("closing", func(ctx context.Context) {
			async.Spawn(ctx, func(ctx context.Context) error {
				Expect(Forever(ctx)).To(Equal(ErrBoom)) // closing
				return nil
			})
		})
		it("Eventually", func(ctx context.Context) {
			asyncspec.Eventually(ctx, 1).Within(time.Millisecond).Should(Equal(2)) // Eventually
		})
		it("panic", func(ctx context.Context) { inTask(ctx, func() { panic("boom") }) })            // panic
		it("unread", func(ctx context.Context) { _ = async.NewFuture[int](ctx).SetError(ErrBoom) }) // unread
		it("Skip", func(ctx context.Context) { inTask(ctx, func() { Skip("not today") }) })
	}
	asyncspec.It("deadlock", func(ctx context.Context) { Expect(Forever(ctx)).To(Succeed()) }, asyncspec.Seeds(3)) // deadlock
	asyncspec.It("leak", func(context.Context) { go func() { select {} }() })                                      // leak
	asyncspec.It("blocking", func(context.Context) {
		Eventually(func() int { return 1 }).Should(Equal(2)) // blocking
	})
	asyncspec.It("cleanup", func(context.Context) {
		ch := make(chan int)
		DeferCleanup(func() { close(ch) }) // cleanup
	}, asyncspec.Seeds(3))
	Describe("with an AfterEach that skips", func() {
		asyncspec.AfterEach(func(context.Context) { Skip("too late") })
		asyncspec.It("late Skip", func(context.Context) { Fail("first") }, asyncspec.Seeds(3)) // late Skip
		asyncspec.It("Skip after deadlock", func(ctx context.Context) { _ = Forever(ctx) })    // Skip after deadlock
	})
	runs := 0
	asyncspec.It("further Skip", func(context.Context) {
		if runs++; runs > 1 {
			Skip("too late")
		}
		Fail("first") // further Skip
	}, asyncspec.Seeds(3))
	asyncspec.It("no seeds", func(context.Context) {}, asyncspec.Seeds(0))                     // no seeds
	asyncspec.It("real seeds", func(context.Context) {}, asyncspec.Seeds(1), asyncspec.Real()) // real seeds
	asyncspec.It("nil", nil)                                                                   // nil
	asyncspec.It("pending", func(context.Context) { Fail("it ran") }, Pending)

	timeout := SpecTimeout(200 * time.Millisecond)
	asyncspec.It("timeout of seeds", func(context.Context) {}, asyncspec.Seeds(1<<30), timeout)
	asyncspec.It("timeout of a run", tick, asynctest.MaxSteps(1<<30), timeout)
	asyncspec.It("timeout of a real run", func(ctx context.Context) { _ = Forever(ctx) }, asyncspec.Real(), timeout)
	It("timeout of Explore", func(SpecContext) { asynctest.Explore(GinkgoT(), 1<<30, Noop) }, timeout)
})

func tick(ctx context.Context) {
	for async.Sleep(ctx, time.Millisecond) == nil {
	}
}

var (
	failures = child("failures")
	plain    = child("plain")
)

// lateFailure returns what a fixture that has timed out said as it ended, which it does only within Ginkgo's grace period.
func (o outcome) lateFailure(name string) string {
	GinkgoHelper()
	spec := o.specs[name]
	Expect(spec.State).To(Equal(types.SpecStateTimedout))
	Expect(spec.Failure.AdditionalFailure).NotTo(BeNil())
	return spec.Failure.AdditionalFailure.Failure.Message
}

var _ = Describe("A failed assertion under a seed", func() {
	It("is shrunk and reported once, at its line, with the message and the log of the shrunk run", func() {
		seed := seedThatOverdrawsMost()
		o := runChild("shrinking", "AIO_SEEDS="+seed+"-"+seed)
		for _, name := range []string{"seeded", "explored"} {
			report := o.failure(name)
			Expect(report).To(MatchRegexp(`failed on seed %s:\n +Expected\n +<int>: -200\n`, seed))
			Expect(report).To(ContainSubstring("Replay it with AIO_SEED=" + seed + "\n"))
			Expect(report).To(MatchRegexp(`main +fails the test at failures_test.go:\d+\n`))
			Expect(report).To(MatchRegexp(`it needs \(2 of the seed's \d+\):(\n  withdraw-\d yielded at failures_test.go:\d+){2}$`))
			Expect(strings.Count(report, "\n")).To(BeNumerically("<=", 30))
		}
		Expect(o.specs["seeded"].CapturedGinkgoWriterOutput).To(Equal("set up\nthe balance is -200\n"))
		Expect(strings.Count(o.output, "STEP: ")).To(Equal(1))
		Expect(o.output).To(MatchRegexp(`set up\n +STEP: checking -200 .*\n +the balance is -200\n`))
		Expect(o.output).NotTo(Or(ContainSubstring("GinkgoRecover"), ContainSubstring("\x1b")))
	})

	It("is not hidden by a Skip that comes after it, or in a further run", func() {
		Expect(failures().failure("late Skip")).To(And(ContainSubstring("first"), ContainSubstring("It needs no departure")))
		Expect(failures().failure("Skip after deadlock")).To(ContainSubstring("deadlock"))
		Expect(failures().failure("further Skip")).To(ContainSubstring("first"))
	})

	It("is shrunk in a suite that began without asyncspec too, whose log says which run the message is from", func() {
		Expect(plain().failure("explored")).To(HavePrefix("Expected\n"))
		log := plain().specs["explored"].CapturedGinkgoWriterOutput
		Expect(log).To(MatchRegexp(`(?s)an assertion failed at failures_test.go:\d+.*asyncspec.RunSpecs.*AIO_SEED=.*it needs \(2 of`))
		Expect(log).NotTo(ContainSubstring("GinkgoRecover"))
	})
})

var _ = DescribeTableSubtree("A spec that runs", func(mode string) {
	failure := func(name string) string {
		GinkgoHelper()
		return outcome{specs: map[string]types.SpecReport{name: failures().specs[mode+" "+name]}}.failure(name)
	}

	DescribeTable("fails at the line of an assertion in", func(name string) {
		Expect(failure(name)).To(And(ContainSubstring("equal"), Not(ContainSubstring("deadlock")), Not(ContainSubstring("Panicked"))))
		if mode == "seeds" {
			Expect(failure(name)).To(ContainSubstring("It needs no departure"))
		}
	}, Entry(nil, "task"), Entry(nil, "recovered"), Entry(nil, "job"), Entry(nil, "callback"), Entry(nil, "goroutine"),
		Entry(nil, "loop"), Entry(nil, "Fail"), Entry(nil, "closing"), Entry(nil, "Eventually"))

	It("fails at its own line for a panic, or an error that nobody read", func() {
		Expect(failure("panic")).To(And(MatchRegexp(`(?s)panic: boom\n.*failures_test.go:\d+\n`), Not(ContainSubstring("internal/sched"))))
		Expect(failure("unread")).To(MatchRegexp("nobody read .*boom"))
	})

	It("is skipped by Skip in any task", func() {
		spec := failures().specs[mode+" Skip"]
		Expect(spec.State).To(Equal(types.SpecStateSkipped))
		Expect(spec.Failure.Message).To(Equal("not today"))
	})
}, Entry("once", "once"), Entry("under seeds", "seeds"), Entry("on the real loop", "real"))

var _ = Describe("A spec that cannot end", func() {
	It("reports a deadlock with the stacks, and not the assertion that closing makes fail", func() {
		Expect(failures().failure("deadlock")).To(And(
			MatchRegexp(`(?s)deadlock.*main waits in future.Future.Await at .*Goroutines:.*failures_test.go`),
			Not(ContainSubstring("Expected success")), Not(ContainSubstring("GinkgoRecover"))))
	})

	It("reports a goroutine that is left over", func() {
		Expect(failures().failure("leak")).To(MatchRegexp(`at failures_test.go:\d+ is left over`))
	})

	DescribeTable("is stopped by SpecTimeout", func(name, want string) {
		Expect(failures().lateFailure(name)).To(MatchRegexp(want))
	},
		Entry(nil, "timeout of seeds", `cut short \(spec timeout occurred\)`),
		Entry(nil, "timeout of Explore", `cut short \(spec timeout occurred\)`),
		Entry(nil, "timeout of a run", `cut short \(spec timeout occurred\)`),
		Entry(nil, "timeout of a real run", `spec timeout occurred`))

	It("is stopped through asynctest.Context in a suite that began without asyncspec", func() {
		Expect(plain().lateFailure("timeout")).To(ContainSubstring("cut short (spec timeout occurred)"))
	})
})

var _ = Describe("A mistake in a spec", func() {
	DescribeTable("fails it with the cure", func(name, want string) {
		Expect(failures().failure(name)).To(ContainSubstring(want))
	},
		Entry(nil, "cleanup", "use defer or asyncspec.AfterEach"),
		Entry(nil, "blocking", "use asyncspec.Eventually"),
		Entry(nil, "no seeds", "asyncspec.Seeds: n is 0; pass 1 or more"),
		Entry(nil, "real seeds", "remove Real"),
		Entry(nil, "nil", "asyncspec.It: the function is nil"))

	It("names asyncspec.RunSpecs if the suite began without that", func() {
		Expect(plain().failure("unstarted")).To(ContainSubstring("did not start through asyncspec.RunSpecs"))
	})
})

var _ = Describe("Ginkgo's decorators", func() {
	It("reach Ginkgo, with the user's line as the spec's", func() {
		Expect(failures().specs["pending"].State).To(Equal(types.SpecStatePending))
		Expect(failures().specs["once task"].LeafNodeLabels).To(ConsistOf("once"))
		Expect(failures().specs["pending"].LeafNodeLocation.ContentsOfLine()).To(ContainSubstring(`asyncspec.It("pending"`))
	})
})
