package flow_test

import (
	"context"
	"errors"
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/flow"
	. "github.com/aio/aio/specs/internal/harness"
)

// lingering is a source that emits one item and waits to be cancelled. It then takes a second over its clean-up.
type lingering struct {
	cleanUp func() error
	ended   bool
}

func (l *lingering) stream() ints {
	return flow.Generate(func(ctx context.Context, emit func(int) error) error {
		defer func() { l.ended = true }()
		err := emit(0)
		if err == nil {
			err = Forever(ctx)
		}
		Pause(ctx, time.Second)
		if l.cleanUp != nil {
			return errors.Join(err, l.cleanUp())
		}
		return err
	})
}

func takeOne(ctx context.Context, in ints) {
	for _, err := range in(ctx) {
		Expect(err).NotTo(HaveOccurred())
		break
	}
}

var _ = Describe("A stream", func() {
	for _, s := range stages {
		Describe("through "+s.name, func() {
			It("yields every item in order, each time that it is ranged over", InEverySeed(func(ctx context.Context) {
				in := s.apply(upTo(5))
				seq := in(ctx)
				for range 2 {
					var got []int
					for v, err := range seq {
						got = append(got, Must(v, err))
					}
					Expect(got).To(Equal([]int{0, 1, 2, 3, 4}))
				}
				takeOne(ctx, in)
				Expect(flow.Collect(ctx, in)).To(HaveLen(5))
			}))

			It("takes nothing before the range, and then as many items ahead as it says", InEverySeed(func(ctx context.Context) {
				taken := 0
				seq := s.apply(counted(math.MaxInt, &taken))(ctx)
				LetOthersRun(ctx)
				Expect(taken).To(BeZero())
				for v, err := range seq {
					LetOthersRun(ctx)
					Expect(taken).To(Equal(Must(v, err) + 1 + s.ahead))
					if v == 4 {
						break
					}
				}
			}))

			It("has ended by the time a break has", InEverySeed(func(ctx context.Context) {
				var source lingering
				takeOne(ctx, s.apply(source.stream()))
				Expect(source.ended).To(BeTrue())
			}))

			It("has ended by the time a panic has left the range", InEverySeed(func(ctx context.Context) {
				var source lingering
				Expect(func() {
					for _, err := range s.apply(source.stream())(ctx) {
						Expect(err).NotTo(HaveOccurred())
						panic(ErrBoom)
					}
				}).To(PanicWith(ErrBoom))
				Expect(source.ended).To(BeTrue())
			}))

			It("has ended by the time it yields the error of its ctx", InEverySeed(func(ctx context.Context) {
				var source lingering
				got, err := async.Timeout(ctx, time.Minute, func(ctx context.Context) ([]int, error) {
					return flow.Collect(ctx, s.apply(source.stream()))
				})
				Expect(err).To(BeIdenticalTo(context.DeadlineExceeded))
				Expect(got).To(Equal([]int{0}))
				Expect(source.ended).To(BeTrue())
			}))

			It("yields a real error in place of a cancellation", InEverySeed(func(ctx context.Context) {
				source := lingering{cleanUp: func() error { return errCleanUp }}
				_, err := async.Timeout(ctx, time.Minute, func(ctx context.Context) ([]int, error) {
					return flow.Collect(ctx, s.apply(source.stream()))
				})
				Expect(err).To(MatchError(errCleanUp))
			}))

			It("yields its items and then its error, as the last", InEverySeed(func(ctx context.Context) {
				var got []any
				for v, err := range s.apply(timed(ErrBoom, 1, 2))(ctx) {
					if err != nil {
						got = append(got, err)
					} else {
						got = append(got, v)
					}
				}
				Expect(got).To(Equal([]any{0, 1, ErrBoom}))
			}))

			It("reports, once, a real error that comes after a break", func() {
				source := lingering{cleanUp: func() error { return errCleanUp }}
				reports := ReportsOf(func(ctx context.Context) { takeOne(ctx, s.apply(source.stream())) })
				Expect(reports).To(ConsistOf(MatchError(errCleanUp)))
			})

			It("reports, once, a panic that comes after a break", func() {
				source := lingering{cleanUp: func() error { panic(ErrBoom) }}
				reports := ReportsOf(func(ctx context.Context) { takeOne(ctx, s.apply(source.stream())) })
				Expect(reports).To(ConsistOf(BeAssignableToTypeOf(&async.PanicError{})))
			})

			It("yields a panic of its input as an error, and reports it once", func() {
				var err error
				reports := ReportsOf(func(ctx context.Context) {
					_, err = flow.Collect(ctx, s.apply(flow.From(func(func(int) bool) { panic(ErrBoom) })))
				})
				Expect(err).To(And(BeAssignableToTypeOf(&async.PanicError{}), MatchError(ErrBoom)))
				Expect(reports).To(ConsistOf(err))
			})

			asyncspec.It("starts nothing under a ctx that has ended", func(ctx context.Context) {
				taken := 0
				Expect(ErrOf(flow.Collect(Ended(ctx), s.apply(counted(3, &taken))))).To(MatchError(context.Canceled))
				Expect(taken).To(BeZero())
			})

			It("can be ranged over by a goroutine, and by a task of another loop", func() {
				_, ctx := NewRunningLoop()
				consume := func(context.Context) {
					Expect(flow.Collect(ctx, s.apply(upTo(5)))).To(Equal([]int{0, 1, 2, 3, 4}))
					takeOne(ctx, s.apply(upTo(math.MaxInt)))
				}
				consume(ctx)
				Real(consume)
			})

			It("fails for a goroutine when its loop closes, and afterwards", func() {
				loop, ctx := NewRunningLoop()
				endless := s.apply(upTo(math.MaxInt))
				var last error
				for _, last = range endless(ctx) {
					Expect(loop.Close()).To(Succeed())
				}
				Expect(last).To(Or(MatchError(context.Canceled), MatchError(async.ErrClosed)))
				Expect(ErrOf(flow.Collect(ctx, endless))).To(MatchError(async.ErrClosed))
			})

			asyncspec.It("refuses a ctx without a loop, a nil ctx and a plain callback", func(ctx context.Context) {
				in := s.apply(upTo(1))
				Expect(ErrOf(flow.Collect(context.Background(), in))).To(Explain(`flow\.\w+`, async.ErrNoLoop))
				Expect(ErrOf(flow.Collect(nil, in))).To(Explain(`flow\.\w+`)) //nolint:staticcheck // The mistake is the subject.
				var err error
				async.RunningLoop(ctx).CallSoon(func() { _, err = flow.Collect(ctx, in) })
				LetOthersRun(ctx)
				Expect(err).To(Explain(`flow\.\w+`, async.ErrNotInTask))
			})
		})
	}

	It("reports a panic once, and still yields it, if the loop closes under a goroutine's range", func() {
		reports := make(chan error, 2)
		loop, ctx := NewRunningLoop(async.WithErrorHandler(func(err error) { reports <- err }))
		panicsAtTheSecond := flow.Map(upTo(2), 1, func(_ context.Context, v int) (int, error) {
			if v == 1 {
				panic(ErrBoom)
			}
			return v, nil
		})
		var last error
		for _, last = range panicsAtTheSecond(ctx) {
			if last == nil {
				Expect(MustReceive(reports)).To(MatchError(ErrBoom))
				Expect(loop.Close()).To(Succeed())
			}
		}
		Expect(last).To(MatchError(ErrBoom))
		Expect(reports).To(BeEmpty())
	})

	It("reports an error once if the loop closes under a goroutine's range, and that then breaks", func() {
		reports := make(chan error, 2)
		loop, ctx := NewRunningLoop(async.WithErrorHandler(func(err error) { reports <- err }))
		for _, err := range timed(ErrBoom, 0)(ctx) {
			Expect(err).NotTo(HaveOccurred())
			Expect(loop.Close()).To(Succeed())
			break
		}
		Expect(MustReceive(reports)).To(MatchError(ErrBoom))
		Consistently(reports).ShouldNot(Receive())
	})

	It("reports the real error beside a panic, when both come after a break", func() {
		failing := lingering{cleanUp: func() error { return errCleanUp }}
		panicking := lingering{cleanUp: func() error { panic(ErrBoom) }}
		reports := ReportsOf(func(ctx context.Context) { takeOne(ctx, flow.Merge(failing.stream(), panicking.stream())) })
		Expect(reports).To(ConsistOf(MatchError(ErrBoom), And(MatchError(errCleanUp), Not(MatchError(ErrBoom)))))
	})

	It("reports an error that was waiting behind the items when the consumer left", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			for _, err := range timed(ErrBoom, 0, 0)(ctx) {
				Expect(err).NotTo(HaveOccurred())
				Pause(ctx, time.Second)
				break
			}
		})).To(ConsistOf(MatchError(ErrBoom)))
	})

	DescribeTable("is an error that names the cure, if it was built wrongly",
		func(call string, in ints) {
			Sim(func(ctx context.Context) { Expect(ErrOf(flow.Collect(ctx, in))).To(Explain(call)) })
		},
		Entry(nil, "flow.Collect", nil),
		Entry(nil, "flow.From", flow.From[int](nil)),
		Entry(nil, "flow.Generate", flow.Generate[int](nil)),
		Entry(nil, "flow.Map", flow.Map(nil, 1, same)),
		Entry(nil, "flow.Map", flow.Map(upTo(1), 0, same)),
		Entry(nil, "flow.Map", flow.Map[int, int](upTo(1), 1, nil)),
		Entry(nil, "flow.MapUnordered", flow.MapUnordered(upTo(1), -1, same)),
		Entry(nil, "flow.Merge", flow.Merge(upTo(1), nil)),
		Entry(nil, "flow.Batch", flattened(flow.Batch[int](nil, 1, time.Second))),
		Entry(nil, "flow.Batch", flattened(flow.Batch(upTo(1), 0, time.Second))),
		Entry(nil, "flow.Batch", flattened(flow.Batch(upTo(1), 1, 0))),
		Entry(nil, "flow.Debounce", flow.Debounce[int](nil, time.Second)),
		Entry(nil, "flow.Debounce", flow.Debounce(upTo(1), 0)),
		Entry(nil, "flow.Throttle", flow.Throttle[int](nil, time.Second)),
		Entry(nil, "flow.Throttle", flow.Throttle(upTo(1), -1)),
		Entry(nil, "flow.Tick", flow.Map(flow.Tick(0), 1, func(context.Context, time.Time) (int, error) { return 0, nil })),
	)
})
