package debugging_test

import (
	"context"
	"encoding/json"
	"runtime"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/inspect"
	. "github.com/aio/aio/specs/internal/harness"
)

// usage is what the page is told about the loop's time, in milliseconds.
type usage struct{ Elapsed, Busy float64 }

func askUsage(ctx context.Context) usage {
	var data struct{ Usage usage }
	body, _ := get(async.RunningLoop(ctx), "?format=page")
	_ = json.Unmarshal([]byte(body), &data)
	return data.Usage
}

var _ = Describe("How busy a loop is", func() {
	CheckLeaks()

	work := func(ctx context.Context, rounds int) {
		for range rounds {
			time.Sleep(3 * time.Millisecond)
			_ = async.Sleep(ctx, 7*time.Millisecond)
		}
	}

	It("is the share of the time that it spends in steps, from the page's first question on", func() {
		var first, second usage
		inBubble(func(ctx context.Context) {
			work(ctx, 5)
			first = askUsage(ctx)
			work(ctx, 100)
			second = askUsage(ctx)
		})
		Expect(first).To(BeZero())
		Expect(second).To(Equal(usage{Elapsed: 1000, Busy: 300}))
	})

	It("is counted from the loop's start, although nobody has asked, and includes the step under way", func() {
		var busy []time.Duration
		inBubble(func(ctx context.Context) {
			work(ctx, 100)
			busy = append(busy, inspect.Counters(async.RunningLoop(ctx)).Busy)
			time.Sleep(5 * time.Millisecond)
			busy = append(busy, inspect.Counters(async.RunningLoop(ctx)).Busy)
		})
		Expect(busy).To(Equal([]time.Duration{300 * time.Millisecond, 305 * time.Millisecond}))
	})

	It("leaves out the time of its jobs, even if they take its only processor", func() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		Real(func(ctx context.Context) {
			began, before := time.Now(), inspect.Counters(async.RunningLoop(ctx)).Busy
			for range 100 {
				Expect(async.DoInThread(ctx, func(context.Context) error {
					for start := time.Now(); time.Since(start) < 3*time.Millisecond; {
						continue
					}
					return nil
				})).To(Succeed())
			}
			Expect(inspect.Counters(async.RunningLoop(ctx)).Busy - before).To(BeNumerically("<", time.Since(began)/2))
		})
	})

	asyncspec.It("is zero in a simulation, so that a run which reads it replays", func(ctx context.Context) {
		Pause(ctx, time.Hour)
		Expect(inspect.Counters(async.RunningLoop(ctx)).Busy).To(BeZero())
	})

	It("is no longer measured for the page once that has stopped asking", func() {
		var later usage
		inBubble(func(ctx context.Context) {
			askUsage(ctx)
			work(ctx, 1200)
			later = askUsage(ctx)
		})
		Expect(later).To(BeZero())
	})
})
