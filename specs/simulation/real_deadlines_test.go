package simulation_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("A context.WithTimeout in a simulation without goroutines", func() {
	underTenMinutes := func(body Proc) Proc {
		return func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
			defer cancel()
			return body(ctx)
		}
	}
	nameTheCures := And(ContainSubstring("async.Timeout"), ContainSubstring("asynctest.Goroutines"))

	It("fails the run at the line that waits past it", func() {
		line := NextLine()
		sleep := func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) }
		Expect(RecordRun(underTenMinutes(sleep)).Fatal).To(And(nameTheCures, MatchRegexp(line+` from \S+ under a context.WithTimeout`)))
		Expect(RecordExplore(3, underTenMinutes(sleep)).Fatal).To(And(nameTheCures, Not(ContainSubstring("does not replay"))))
		Expect(async.Run(context.Background(), underTenMinutes(sleep), async.WithLoop(sim.New()))).To(MatchError(nameTheCures))
	})

	It("counts short waits together, also with other waits in between", func() {
		Expect(RecordRun(underTenMinutes(func(ctx context.Context) error {
			for range 20 {
				Expect(timeout.Do(ctx, time.Hour, func(ctx context.Context) error { return async.Sleep(ctx, time.Minute) })).To(Or(Succeed(), MatchError(context.Canceled)))
				Pause(ctx, time.Second)
			}
			return nil
		})).Fatal).To(nameTheCures)
	})

	It("fails the run for a task that only the deadline would wake", func() {
		Expect(RecordRun(func(ctx context.Context) error {
			async.Spawn(ctx, underTenMinutes(Forever))
			return async.Sleep(ctx, time.Hour)
		}).Fatal).To(nameTheCures)
	})

	It("lets a run pass whose waits under it end in time", func() {
		asynctest.Explore(GinkgoT(), 10, func(ctx context.Context) error {
			for range 3 {
				if err := underTenMinutes(func(ctx context.Context) error {
					defer Pause(ctx, time.Hour)
					return async.Sleep(ctx, 9*time.Minute)
				})(ctx); err != nil {
					return err
				}
			}
			return nil
		})
	})

	It("limits only real time if it is the ctx of the whole run", func() {
		Expect(underTenMinutes(func(ctx context.Context) error {
			return async.Run(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) }, async.WithLoop(sim.New()))
		})(context.Background())).To(Succeed())
	})
})

var _ = Describe("A deadline from the real clock", func() {
	refused := MatchError(ContainSubstring("take it from async.Now"))

	DescribeTable("is refused", func(deadline func() time.Time) {
		Sim(func(ctx context.Context) {
			Expect(Must(stream.Listen(ctx, "tcp", ":1")).SetDeadline(deadline())).To(refused)
			Expect(async.RunningLoop(ctx).CallAt(deadline(), func() {}).Err()).To(refused)
			Expect(ErrOf(timeout.At(ctx, deadline(), func(context.Context) (int, error) { return 0, nil }))).To(refused)
		})
	},
		Entry("in UTC", func() time.Time { return time.Now().UTC().Add(time.Second) }),
		Entry("truncated", func() time.Time { return time.Now().Truncate(time.Hour) }),
		Entry("after an encoding", func() time.Time { return time.Unix(time.Now().Unix()+60, 0) }),
	)

	It("is not confused with a virtual time that has reached today", func() {
		Sim(func(ctx context.Context) {
			l := Must(stream.Listen(ctx, "tcp", ":1"))
			Expect(l.SetDeadline(time.Unix(1, 0))).To(Succeed())
			Pause(ctx, time.Since(async.Now(ctx))-time.Hour)
			Expect(l.SetDeadline(async.Now(ctx).Add(time.Hour))).To(Succeed())
		})
	})

	It("is named by the deadlock that follows if its error is dropped", func() {
		var line string
		Expect(RecordRun(func(ctx context.Context) error {
			l := Must(stream.Listen(ctx, "tcp", ":1"))
			line = NextLine()
			_ = l.SetDeadline(time.Now().UTC().Add(time.Second))
			return ErrOf(l.Accept())
		}).Fatal).To(And(ContainSubstring("A deadline was refused at "+line), ContainSubstring("async.Now")))
	})
})
