package bubble_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("The clock", func() {
	asyncspec.It("is one for tasks and goroutines", func(ctx context.Context) {
		start := async.Now(ctx)
		Expect(start).To(BeTemporally("==", time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)))
		OffLoop(ctx, func() { time.Sleep(time.Hour) })
		Expect(async.Sleep(ctx, 24*time.Hour)).To(Succeed())
		Expect(time.Since(start)).To(Equal(25 * time.Hour))
		Expect(async.Now(ctx)).To(BeTemporally("==", time.Now()))
	})

	It("lets a task receive a ticker's ticks", InBubbles(func(ctx context.Context) {
		start, ticker := time.Now(), time.NewTicker(time.Minute)
		defer ticker.Stop()
		for i := range time.Duration(3) {
			tick, _, err := async.Recv(ctx, ticker.C)
			Expect(err).NotTo(HaveOccurred())
			Expect(tick.Sub(start)).To(Equal((i + 1) * time.Minute))
		}
	}))

	It("ends a task's wait at the deadline of a standard context", InBubbles(func(ctx context.Context) {
		start := time.Now()
		timed, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		Expect(async.Sleep(timed, time.Hour)).To(MatchError(context.DeadlineExceeded))
		Expect(time.Since(start)).To(Equal(time.Minute))
	}))

	It("shows a goroutine the deadline of a Timeout, and ends its ctx then", InBubbles(func(ctx context.Context) {
		start := time.Now()
		_, err := async.Timeout(ctx, time.Minute, func(ctx context.Context) (int, error) {
			return async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
				deadline, _ := ctx.Deadline()
				Expect(deadline.Sub(start)).To(Equal(time.Minute))
				<-ctx.Done()
				return 0, ctx.Err()
			})
		})
		Expect(err).To(MatchError(context.DeadlineExceeded))
		Expect(time.Since(start)).To(BeAbout(time.Minute))
	}))

	It("stands still while a goroutine computes, and waits for a goroutine that is about to wake a task", InBubbles(func(ctx context.Context) {
		start, answer := time.Now(), async.NewFuture[int](ctx)
		go func() {
			sum := 0
			for i := range 100_000 {
				sum += i % 2
			}
			_ = answer.SetResult(sum)
		}()
		Expect(async.Timeout(ctx, time.Nanosecond, answer.Await)).To(Equal(50_000))
		Expect(time.Since(start)).To(BeZero())
	}))

	asyncspec.It("lets any number of pool jobs sleep side by side, whatever the machine", func(ctx context.Context) {
		start := time.Now()
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for range 300 {
				g.Spawn(func(ctx context.Context) error {
					return ErrOf(async.ToThread(ctx, func(context.Context) (int, error) {
						time.Sleep(time.Second)
						return 0, nil
					}))
				})
			}
			return nil
		})).To(Succeed())
		Expect(time.Since(start)).To(Equal(time.Second))
	})

	It("lets a goroutine use a stream socket, with a deadline from time.Now", InBubbles(func(ctx context.Context) {
		l := Must(stream.Listen(ctx, "tcp", ":7"))
		async.Spawn(ctx, Infallible(func(ctx context.Context) {
			c := Must(l.Accept())
			ExpectText(c, "ping")
			Expect(async.Sleep(ctx, time.Hour)).To(Succeed())
			WriteText(c, "pong")
		}))
		OffLoop(ctx, func() {
			start, c := time.Now(), Must(stream.Dial(ctx, "tcp", "localhost:7"))
			Must(c.Write([]byte("ping")))
			Expect(c.SetReadDeadline(start.Add(time.Minute))).To(Succeed())
			Expect(ErrOf(c.Read(make([]byte, 1)))).To(timeOut())
			Expect(time.Since(start)).To(Equal(time.Minute))
			Expect(c.SetReadDeadline(time.Time{})).To(Succeed())
			ExpectText(c, "pong")
			Expect(time.Since(start)).To(BeAbout(time.Hour))
		})
	}))

	asyncspec.It("gives goroutines an hour to end once the loop has closed", func(context.Context) {
		go time.Sleep(59 * time.Minute)
	})
})
