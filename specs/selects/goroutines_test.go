package selects_test

import (
	"context"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// withGoroutines runs main in a simulation that takes in its goroutines, in the default order and under some seeds.
func withGoroutines(main func(context.Context)) func() {
	return func() {
		program := func(ctx context.Context) error {
			main(ctx)
			return nil
		}
		asynctest.Run(GinkgoT(), program, asynctest.Goroutines(SuiteT()))
		asynctest.Explore(GinkgoT(), 20, program, asynctest.Goroutines(SuiteT()))
	}
}

var _ = Describe("Select in a simulation with goroutines", func() {
	It("races a goroutine's channel operation against its timer, on one clock", withGoroutines(func(ctx context.Context) {
		var got []int
		ch, elapsed := make(chan int), Stopwatch(ctx)
		go func() {
			time.Sleep(90 * time.Minute)
			ch <- 1
			time.Sleep(90 * time.Minute)
			<-ch
		}()
		hour := async.TimerCase(time.Hour, noting(&got, 0))
		receive, send := async.RecvCase(ch, into(&got)), async.SendCase(ch, 2, noting(&got, 2))
		for _, c := range []async.Case{receive, receive, send, send} {
			Expect(async.Select(ctx, hour, c)).To(Succeed())
		}
		Expect(got).To(Equal([]int{0, 1, 0, 2}))
		Expect(elapsed()).To(BeAbout(3 * time.Hour))
	}))

	It("delivers each item once when channels, queues, timers and timeouts meet", withGoroutines(func(ctx context.Context) {
		const items = 30
		q, ch, all := queue.New[int](ctx, 1), make(chan int), make(chan int, 2*items)
		keep := func(v int, _ bool) error {
			all <- v
			return nil
		}
		cases := []async.Case{q.GetCase(keep), async.RecvCase(ch, keep), async.TimerCase(2*time.Second, nothing)}
		consume := func(ctx context.Context) error {
			for i := 0; ctx.Err() == nil; i++ {
				_ = timeout.Do(ctx, time.Duration(i%3+1)*time.Second, selecting(cases...))
			}
			return ctx.Err()
		}
		running, stop := context.WithCancel(ctx)
		defer stop()
		async.Spawn(running, consume)
		async.Spawn(running, consume)
		var goroutines sync.WaitGroup
		goroutines.Go(func() { _ = consume(running) })
		want := make([]int, items)
		goroutines.Go(func() {
			for v := range want {
				want[v] = v
				time.Sleep(time.Duration(v%3) * time.Second)
				_ = async.Select(running, q.PutCase(v, nothing), async.SendCase(ch, v, nothing))
			}
		})
		Pause(ctx, 2*time.Minute)
		stop()
		Must(async.ToGoroutine(ctx, func(context.Context) (int, error) {
			goroutines.Wait()
			return 0, nil
		}))
		got := make([]int, len(all))
		for i := range got {
			got[i] = <-all
		}
		Expect(got).To(ConsistOf(want))
	}))

	It("serves a goroutine's subscription, with a timer on the same clock", withGoroutines(func(ctx context.Context) {
		var got []int
		b := queue.NewBroadcast[int](ctx)
		cases := []async.Case{b.Subscribe(1).GetCase(into(&got)), async.TimerCase(time.Hour, noting(&got, 0))}
		time.AfterFunc(90*time.Minute, func() { b.Publish(1) })
		async.RunningLoop(ctx).CallLater(3*time.Hour, b.Close)
		_, err := async.ToGoroutine(ctx, func(ctx context.Context) (_ int, err error) {
			for err == nil {
				err = async.Select(ctx, cases...)
			}
			return 0, err
		})
		Expect(err).To(MatchError(queue.ErrClosed))
		Expect(got).To(Equal([]int{0, 1, 0}))
	}))

	It("replays tasks that talk through channels", func() {
		orders := func() (runs [][]int) {
			asynctest.Explore(GinkgoT(), 20, func(ctx context.Context) error {
				var got []int
				a, b := make(chan int), make(chan int)
				for v := range 8 {
					async.Spawn(ctx, selecting(async.SendCase(a, v, nothing)))
					async.Spawn(ctx, selecting(async.SendCase(b, -v, nothing)))
				}
				for range 16 {
					Expect(async.Select(ctx, async.RecvCase(a, into(&got)), async.RecvCase(b, into(&got)))).To(Succeed())
				}
				runs = append(runs, got)
				return nil
			}, asynctest.Goroutines(SuiteT()))
			return runs
		}
		first := orders()
		Expect(first).To(ContainElement(Not(Equal(first[0]))))
		Expect(orders()).To(Equal(first))
	})

	It("lists a channel that nobody serves in the deadlock report", func() {
		Expect(RecordRun(func(ctx context.Context) error {
			return async.Select(ctx, holding(ctx).GetCase(neverGets), async.RecvCase(make(chan int), neverGets))
		}, asynctest.Goroutines(SuiteT())).Fatal).To(And(
			ContainSubstring("deadlock"),
			ContainSubstring("async.Select for queue.Queue.GetCase, async.RecvCase(<-chan int)"),
		))
	})
})
