package simulation_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/flow"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("A job that waits for the loop", func() {
	// A run that waited out a job's second of real time would take a thousand seconds here.
	const seeds = 1000
	inJob := func(ctx context.Context, fn Proc) error {
		return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return 0, fn(ctx) }))
	}
	withinAnHour := func(body Proc) {
		GinkgoHelper()
		asynctest.Explore(GinkgoT(), seeds, func(ctx context.Context) error { return timeout.Do(ctx, time.Hour, body) })
	}

	It("holds up no other job, so that it can feed a stream whose stages are jobs", func() {
		withinAnHour(func(ctx context.Context) error {
			numbers := flow.Generate(func(ctx context.Context, emit func(int) error) error {
				return inJob(ctx, func(context.Context) (err error) {
					for i := 0; i < 8 && err == nil; i++ {
						err = emit(i)
					}
					return err
				})
			})
			squares, err := flow.Collect(ctx, flow.Map(numbers, 2, func(ctx context.Context, n int) (int, error) {
				return async.ToThread(ctx, func(context.Context) (int, error) { return n * n, nil })
			}))
			Expect(squares, err).To(Equal([]int{0, 1, 4, 9, 16, 25, 36, 49}))
			return err
		})
	})

	It("lets the clock move while it waits, and holds it again afterwards", func() {
		withinAnHour(func(ctx context.Context) error {
			l := Must(stream.Listen(ctx, "tcp", ":1"))
			client, server := Must(stream.Dial(ctx, "tcp", l.Addr().String())), Must(l.Accept())
			elapsed := Stopwatch(ctx)
			sleeper := async.Spawn(ctx, func(ctx context.Context) error {
				Pause(ctx, time.Minute)
				WriteText(client, "x")
				return async.Sleep(ctx, time.Minute)
			})
			err := inJob(ctx, func(ctx context.Context) error {
				Must(server.Read(make([]byte, 1)))
				return AwaitErr(ctx, sleeper)
			})
			Expect(elapsed()).To(BeAbout(2 * time.Minute))
			return err
		})
	})

	It("is named in the report, with the cure, if the loop cannot see what it waits for", func() {
		Expect(RecordRun(func(ctx context.Context) error {
			return timeout.Do(ctx, time.Hour, func(ctx context.Context) error {
				return inJob(ctx, func(ctx context.Context) error {
					<-ctx.Done()
					return ctx.Err()
				})
			})
		}).Fatal).To(MatchRegexp(`a job of main has run for 1s of real time.*asynctest\.Goroutines`))
	})
})
