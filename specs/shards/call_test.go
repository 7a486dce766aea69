package shards_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

type requestKey struct{}

var _ = Describe("Call", func() {
	// A place runs a spec's body in one kind of caller, with the loop that it is to call.
	type place func(body func(ctx context.Context, l *async.Loop), opts ...async.Option)

	DescribeTableSubtree("from", func(from place) {
		It("runs fn on the loop, with the values of ctx, and returns what it returns", func() {
			from(func(ctx context.Context, l *async.Loop) {
				v, err := async.Call(context.WithValue(ctx, requestKey{}, 7), l, func(ctx context.Context) (any, error) {
					Expect(async.RunningLoop(ctx)).To(BeIdenticalTo(l))
					return ctx.Value(requestKey{}), errors.Join(async.Yield(ctx), ErrBoom)
				})
				Expect(v).To(Equal(7))
				Expect(err).To(MatchError(ErrBoom))
			})
		})

		It("passes the end of ctx and its cause on to a waiting fn, and waits for its result", func() {
			from(func(ctx context.Context, l *async.Loop) {
				ctx, cancel := context.WithCancelCause(ctx)
				Expect(async.Call(ctx, l, func(ctx context.Context) (error, error) {
					l.CallSoon(func() { cancel(ErrBoom) })
					_ = Forever(ctx)
					Turns(ctx, 3)
					return context.Cause(ctx), nil
				})).To(MatchError(ErrBoom))
			})
		})

		It("closes fn's Done when a Timeout around it expires", func() {
			from(func(ctx context.Context, l *async.Loop) {
				Expect(timeout.Do(ctx, 5*time.Millisecond, func(ctx context.Context) error {
					return do(ctx, l, func(ctx context.Context) error {
						<-ctx.Done()
						return ctx.Err()
					})
				})).To(MatchError(context.DeadlineExceeded))
			})
		})

		It("is never half done", func() {
			from(func(ctx context.Context, l *async.Loop) {
				var runs atomic.Int64
				returned := int64(0)
				for i := range 2000 {
					err := timeout.Do(ctx, time.Duration(i%40)*500*time.Nanosecond, func(ctx context.Context) error {
						return do(ctx, l, func(ctx context.Context) error {
							runs.Add(1)
							Turns(ctx, i%3)
							return ErrBoom
						})
					})
					if errors.Is(err, ErrBoom) {
						returned++
					} else {
						Expect(err).To(MatchError(context.DeadlineExceeded))
					}
				}
				Expect(async.Call(ctx, l, one)).To(Equal(1))
				Expect(runs.Load()).To(Equal(returned))
			})
		})

		It("lets the tasks that fn starts live on under ctx", func() {
			from(func(ctx context.Context, l *async.Loop) {
				inner, cancel := context.WithCancel(ctx)
				defer cancel()
				t := Must(async.Call(inner, l, func(ctx context.Context) (*async.Task[struct{}], error) { return async.Spawn(ctx, Forever), nil }))
				Expect(do(ctx, l, async.Yield)).To(Succeed())
				Expect(t.IsDone()).To(BeFalse())
				cancel()
				Expect(AwaitErr(ctx, t)).To(MatchError(context.Canceled))
			})
		})

		It("returns a panic, which is reported once", func() {
			var reports Reports
			from(func(ctx context.Context, l *async.Loop) {
				Expect(do(ctx, l, func(context.Context) error { panic(ErrBoom) })).To(BeAssignableToTypeOf(&async.PanicError{}))
				Expect(do(ctx, l, async.Yield)).To(Succeed())
			}, async.WithErrorHandler(reports.Add))
			Expect(reports.All()).To(HaveExactElements(MatchError(ErrBoom)))
		})
	},
		Entry("a goroutine", place(func(body func(context.Context, *async.Loop), opts ...async.Option) {
			body(background, started(background, opts...))
		})),
		Entry("a task of another loop", place(func(body func(context.Context, *async.Loop), opts ...async.Option) {
			Real(func(ctx context.Context) { body(ctx, Must(async.Start(ctx, opts...))) })
		})),
		Entry("a task of that loop", place(func(body func(context.Context, *async.Loop), opts ...async.Option) {
			Real(func(ctx context.Context) { body(ctx, async.RunningLoop(ctx)) }, opts...)
		})),
	)

	It("obeys its ctx while the loop is held up, and then never runs fn", func() {
		l, ran := started(background), false
		release := HoldLoop(l.Bind(background))
		Expect(timeout.Do(background, time.Millisecond, func(ctx context.Context) error {
			return do(ctx, l, func(context.Context) error { ran = true; return nil })
		})).To(MatchError(context.DeadlineExceeded))
		release()
		Expect(l.Close()).To(Succeed())
		Expect(ran).To(BeFalse())
	})

	It("lets loops call each other while they close", func() {
		for range 100 {
			a, b := started(background), started(background)
			for _, pair := range [][2]*async.Loop{{a, b}, {b, a}, {a, b}, {b, a}} {
				async.Spawn(pair[0].Bind(background), func(ctx context.Context) error {
					for do(ctx, pair[1], func(ctx context.Context) error { return do(ctx, pair[0], Noop) }) == nil {
					}
					return nil
				})
			}
			runtime.Gosched()
			first, second := OnGoroutine(a.Close), OnGoroutine(b.Close)
			Expect(errors.Join(MustReceive(first), MustReceive(second))).To(Succeed())
		}
	})

	It("names its mistakes", func() {
		l := started(background)
		Expect(ErrOf(async.Call(background, nil, one))).To(Explain("async.Call"))
		Expect(ErrOf(async.Call[int](background, l, nil))).To(Explain("async.Call"))
		Expect(ErrOf(async.Call(nil, l, one))).To(Explain("async.Call")) //nolint:staticcheck // That is the mistake.
	})
})
