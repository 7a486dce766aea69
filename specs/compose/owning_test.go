package compose_test

import (
	"context"
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/wait"
)

var _ = Describe("RunValue", func() {
	It("returns main's value and error, after the loop has closed", func() {
		var left *async.Task[struct{}]
		v, err := async.RunValue(context.Background(), func(ctx context.Context) (int, error) {
			left = async.Spawn(ctx, Forever)
			return 7, ErrBoom
		})
		Expect(v).To(Equal(7))
		Expect(err).To(BeIdenticalTo(ErrBoom))
		Expect(left.Cancelled()).To(BeTrue())
	})

	It("passes the end of ctx on to main", func() {
		Expect(ErrOf(async.RunValue(Ended(context.Background()), after(time.Hour, 1, nil)))).To(MatchError(context.Canceled))
	})

	It("names itself in the error of a mistake", func() {
		Expect(ErrOf(async.RunValue[int](context.Background(), nil))).To(Explain("async.RunValue"))
		Expect(ErrOf(async.RunValue(nil, panics))).To(Explain("async.RunValue")) //nolint:staticcheck // The mistake is the subject.
	})
})

var _ = DescribeTableSubtree("A job without a value", func(name string, do func(context.Context, Proc) error) {
	It("runs off the loop and returns its error, for a task and for a goroutine", func() {
		_, ctx := NewRunningLoop()
		call := func(ctx context.Context) {
			Expect(do(ctx, func(ctx context.Context) error {
				Expect(func() { async.Rand(ctx) }).To(PanicWith(MatchError(async.ErrOffLoop)))
				return ErrBoom
			})).To(BeIdenticalTo(ErrBoom))
		}
		call(ctx)
		Real(call)
	})

	It("has run to its end or not at all, whenever ctx ends", func() {
		cancelledAtAnyMoment(func(ctx context.Context) {
			ran := false
			err := do(ctx, func(context.Context) error {
				ran = true
				return nil
			})
			Expect(ran).To(Equal(err == nil))
		})
	})

	asyncspec.It("refuses a nil function", func(ctx context.Context) { Expect(do(ctx, nil)).To(Explain(name)) })
}, Entry(nil, "async.DoInThread", async.DoInThread), Entry(nil, "async.DoInGoroutine", async.DoInGoroutine))

var _ = Describe("All2, All3 and All4", func() {
	number, text := after(3*time.Second, 1, nil), after(2*time.Second, "b", nil)
	flag, ratio := after(time.Second, true, nil), after(0, 0.5, nil)
	list := func(values ...any) []any { return values }

	It("run functions of different types at once", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(list(gather.All4(ctx, number, text, flag, ratio))).To(Equal(list(1, "b", true, 0.5, nil)))
		Expect(elapsed()).To(BeAbout(3 * time.Second))
		Expect(list(gather.All3(ctx, number, text, flag))).To(Equal(list(1, "b", true, nil)))
		Expect(list(gather.All2(ctx, number, text))).To(Equal(list(1, "b", nil)))
	}))

	It("cancel the rest at a failure, and return no value with it", InEverySeed(func(ctx context.Context) {
		elapsed := Stopwatch(ctx)
		Expect(list(gather.All3(ctx, ratio, after(time.Second, 5, ErrBoom), after(time.Hour, "c", nil)))).To(Equal(list(0.0, 0, "", ErrBoom)))
		Expect(elapsed()).To(BeAbout(time.Second))
	}))

	It("return every value or ctx's error, and leave nothing running, whenever ctx ends", func() {
		cancelledAtAnyMoment(func(ctx context.Context) {
			var t tally
			got := list(gather.All4(ctx, counting(&t, number), counting(&t, text), counting(&t, flag), counting(&t, ratio)))
			Expect(got).To(Or(Equal(list(1, "b", true, 0.5, nil)), Equal(list(0, "", false, 0.0, context.Canceled))))
			Expect(t).To(Equal(tally{started: 4}))
		})
	})

	It("work from a goroutine", func() {
		_, ctx := NewRunningLoop()
		Expect(list(gather.All2(ctx, ratio, after(0, "b", nil)))).To(Equal(list(0.5, "b", nil)))
	})

	asyncspec.It("start nothing if a function is nil", func(ctx context.Context) {
		Expect(ErrOf2(gather.All2[int, int](ctx, panics, nil))).To(Explain("gather.All2"))
		Expect(list(gather.All3[int, int, int](ctx, panics, nil, panics))[3]).To(Explain("gather.All3"))
		Expect(list(gather.All4[int, int, int, int](ctx, panics, panics, panics, nil))[4]).To(Explain("gather.All4"))
	})
})

// attempts is a function for Hedge whose attempt i is outcomes[i]. It notes the second in which each began.
type attempts struct {
	tally
	began []int
}

func (a *attempts) hedge(ctx context.Context, delay time.Duration, outcomes ...func(context.Context) (string, error)) (string, error) {
	elapsed := Stopwatch(ctx)
	return wait.Hedge(ctx, delay, len(outcomes), func(ctx context.Context, attempt int) (string, error) {
		a.began = append(a.began, int(elapsed().Seconds()))
		return counting(&a.tally, outcomes[attempt])(ctx)
	})
}

var _ = Describe("Hedge", func() {
	slow := after(time.Hour, "slow", nil)
	failsAfter := func(n time.Duration, err error) func(context.Context) (string, error) {
		return after(n*time.Second, "", err)
	}

	It("makes one attempt if that is quick", InEverySeed(func(ctx context.Context) {
		var a attempts
		Expect(a.hedge(ctx, math.MaxInt64, after(time.Second, "first", nil), slow)).To(Equal("first"))
		Expect(a.began).To(Equal([]int{0}))
	}))

	It("starts an attempt after each delay, and cancels the others at a success", InEverySeed(func(ctx context.Context) {
		var a attempts
		elapsed := Stopwatch(ctx)
		Expect(a.hedge(ctx, 10*time.Second, slow, slow, after(time.Second, "third", nil), slow)).To(Equal("third"))
		Expect(elapsed()).To(BeAbout(21 * time.Second))
		Expect(a).To(Equal(attempts{tally{started: 3}, []int{0, 10, 20}}))
	}))

	It("starts one at once for each failure, and counts the delay from there", InEverySeed(func(ctx context.Context) {
		var a attempts
		Expect(a.hedge(ctx, 10*time.Second,
			failsAfter(13, ErrBoom), failsAfter(3, errOther), slow, slow, after(0, "fifth", nil))).To(Equal("fifth"))
		Expect(a.began).To(Equal([]int{0, 10, 13, 13, 23}))
	}))

	It("waits for an early attempt after the last has failed", InEverySeed(func(ctx context.Context) {
		Expect(new(attempts).hedge(ctx, time.Second, slow, failsAfter(0, ErrBoom))).To(Equal("slow"))
	}))

	It("returns the failures if none succeeds", InEverySeed(func(ctx context.Context) {
		_, err := new(attempts).hedge(ctx, 0, failsAfter(1, ErrBoom), failsAfter(2, errOther))
		Expect(err).To(And(MatchError(ErrBoom), MatchError(errOther)))
	}))

	It("leaves nothing running, and starts nothing more, whenever ctx ends", func() {
		cancelledAtAnyMoment(func(ctx context.Context) {
			var a attempts
			v, err := a.hedge(ctx, time.Second, slow, failsAfter(1, ErrBoom), slow, after(time.Second, "fourth", nil))
			if err == nil {
				Expect(v).To(Equal("fourth"))
			} else {
				Expect(ctx.Err()).To(HaveOccurred())
				Expect(err).To(Or(MatchError(context.Canceled), MatchError(ErrBoom)))
			}
			ended := a.tally
			Pause(ctx, time.Minute)
			Expect(a.tally).To(And(Equal(ended), Equal(tally{started: ended.started})))
		})
	})

	It("works from a goroutine", func() {
		_, ctx := NewRunningLoop()
		Expect(new(attempts).hedge(ctx, time.Millisecond, slow, after(0, "second", nil))).To(Equal("second"))
	})

	asyncspec.It("names itself in the error of a mistake", func(ctx context.Context) {
		Expect(ErrOf(wait.Hedge(ctx, -1, 2, notCalled))).To(Explain("wait.Hedge"))
		Expect(ErrOf(wait.Hedge(ctx, 1, 0, notCalled))).To(Explain("wait.Hedge"))
		Expect(ErrOf(wait.Hedge[int](ctx, 1, 2, nil))).To(Explain("wait.Hedge"))
		Expect(ErrOf(wait.Hedge(context.Background(), 1, 2, notCalled))).To(Explain("wait.Hedge", async.ErrNoLoop))
	})
})
