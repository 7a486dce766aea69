package bubble_test

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// reportOf returns the report of the first seed of main.
func reportOf(main func(context.Context), opts ...asynctest.Option) string {
	return RecordExplore(1, Infallible(main), append(opts, WithGoroutines())...).Fatal
}

// tickUntil keeps the clock moving until ctx ends.
func tickUntil(ctx context.Context, tick func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			tick()
		case <-ctx.Done():
			return
		}
	}
}

var (
	receiveLine = NextLine()
	receive     = func(c chan int) { <-c }
	lockLine    = NextLine()
	lock        = func(mu *sync.Mutex) { mu.Lock() }
	sleepLine   = NextLine()
	sleep       = func() { time.Sleep(time.Second) }
	readLine    = NextLine()
	read        = func(c net.Conn) { _, _ = c.Read(make([]byte, 1)) }
)

func sleepUnder(mu *sync.Mutex) {
	lock(mu)
	defer mu.Unlock()
	sleep()
}

func awaitForEver(ctx context.Context) {
	_, _ = async.Spawn(ctx, func(ctx context.Context) error {
		return ErrOf(async.NewFuture[int](ctx).Await(ctx))
	}, async.Named("waiter")).Await(ctx)
}

var _ = Describe("A run that cannot end", Label(Abandons), func() {
	It("names a goroutine that is left over", func() {
		report := reportOf(func(context.Context) {
			for range 3 {
				go receive(make(chan int))
			}
		})
		Expect(report).To(MatchRegexp(`goroutine \d+ at %s is left over .* Stop the server.*; 3 goroutines`, receiveLine))
		Expect(report).To(MatchRegexp(`goroutine \d+ \[chan receive\], and 2 more like it:\n.*\n.*%s\n`, receiveLine))
	})

	It("names a ticker's goroutine that is left over", func() {
		report := reportOf(func(context.Context) { go tickUntil(context.Background(), func() {}) })
		Expect(report).To(And(ContainSubstring("is left over"), ContainSubstring("tickUntil")))
	})

	It("reports a run's own failure, and not the goroutines that this leaves", func() {
		report := RecordRun(func(context.Context) error {
			go receive(make(chan int))
			return ErrBoom
		}, WithGoroutines()).Fatal
		Expect(report).To(And(ContainSubstring("boom"), Not(ContainSubstring("left over"))))
	})

	It("tells a run's own failure from what then keeps it from ending", func() {
		report := reportOf(func(ctx context.Context) {
			async.Spawn(ctx, func(context.Context) error { panic(ErrBoom) })
			_ = Forever(ctx)
			receive(make(chan int))
		})
		Expect(report).To(MatchRegexp(`(?s)boom.*\nAfter that, the run could not end:\n  .*%s`, receiveLine))
		Expect(report).NotTo(ContainSubstring("error handler"))
	})

	It("reports a deadlock with the tasks and the goroutines", func() {
		report := reportOf(func(ctx context.Context) {
			never := make(chan int)
			defer close(never)
			go receive(never)
			awaitForEver(ctx)
		})
		Expect(report).To(And(ContainSubstring("deadlock: no task can run"), ContainSubstring("waiter waits in")))
		Expect(report).To(ContainSubstring(receiveLine))
	})

	It("shows the goroutines of a run that MaxSteps ends", func() {
		report := reportOf(func(ctx context.Context) {
			p := connect(ctx)
			go func() {
				for ErrOf(p.near.Write([]byte("beat"))) == nil {
					sleep()
				}
			}()
			awaitForEver(ctx)
		}, asynctest.MaxSteps(1000))
		Expect(report).To(And(ContainSubstring("still running at MaxSteps"), ContainSubstring(sleepLine)))
	})

	It("names a task that calls a library itself, even if the call has a timeout", func() {
		report := reportOf(func(ctx context.Context) {
			serveHTTP(ctx, func(http.ResponseWriter, *http.Request) {})
			client := httpClient(ctx)
			client.Timeout = time.Second
			_, _ = get(client, "http://localhost/")
		})
		Expect(report).To(MatchRegexp(`task main at suite_test.go:\d+ blocks the loop.*async.ToGoroutine`))
	})

	It("names a task that blocks on a channel", func() {
		report := reportOf(func(context.Context) { receive(make(chan int)) })
		Expect(report).To(MatchRegexp(`task main at %s blocks the loop.*async.ToGoroutine`, receiveLine))
	})

	asyncspec.It("lets a task hold the loop with time.Sleep, as in production", func(ctx context.Context) {
		p := connect(ctx)
		go func() { _, _ = p.near.Write([]byte("ping")) }()
		sleep()
		OffLoop(ctx, func() { ExpectText(p.far, "ping") })
	})

	// These take seconds of real time to tell, so they run side by side.
	Describe("and shows only on the real clock", Ordered, func() {
		var mutex, taskMutex, socket, outside, blocked, ticker string
		var ticks atomic.Int64
		BeforeAll(func() {
			l := Must(net.Listen("tcp", "127.0.0.1:0"))
			defer l.Close()
			silent := Must(net.Dial("tcp", l.Addr().String()))
			defer silent.Close() // The read then returns, in a run that has been given up.
			global := make(chan int)
			// A tick that waits for the real clock makes virtual time costly without keeping a processor busy.
			beats := time.NewTicker(time.Millisecond)
			DeferCleanup(beats.Stop)
			nap := func() { <-beats.C }
			var all sync.WaitGroup
			defer all.Wait()
			start := func(report *string, main func(context.Context)) { all.Go(func() { *report = reportOf(main) }) }
			start(&mutex, func(ctx context.Context) {
				var mu sync.Mutex
				go sleepUnder(&mu)
				OffLoop(ctx, func() { sleepUnder(&mu) })
			})
			start(&taskMutex, func(ctx context.Context) {
				var mu sync.Mutex
				mu.Lock()
				_, _ = async.Spawn(ctx, Infallible(func(context.Context) { lock(&mu) }), async.Named("second")).Await(ctx)
			})
			start(&socket, func(ctx context.Context) { OffLoop(ctx, func() { read(silent) }) })
			start(&outside, func(ctx context.Context) { OffLoop(ctx, func() { receive(global) }) })
			start(&blocked, func(context.Context) {
				go tickUntil(context.Background(), func() {
					ticks.Add(1)
					nap()
				})
				receive(make(chan int))
			})
			start(&ticker, func(ctx context.Context) {
				go tickUntil(ctx, nap)
				awaitForEver(ctx)
			})
		})

		It("names a goroutine that waits for a mutex which is held across a sleep, and shows the holder", func() {
			Expect(mutex).To(MatchRegexp(`goroutine \d+ at %s waits for a mutex.* Unlock before the wait.*go tool aiotest`, lockLine))
			Expect(mutex).To(And(ContainSubstring(sleepLine), ContainSubstring("main waits in"), ContainSubstring("AIO_SEED=1")))
		})

		It("names a task that waits for a mutex", func() {
			Expect(taskMutex).To(MatchRegexp(`task second at %s waits for a mutex.* lock.Mutex`, lockLine))
		})

		It("names a goroutine that reads a real socket", func() {
			Expect(socket).To(MatchRegexp(`goroutine \d+ at %s waits on a real socket.* gonet`, readLine))
		})

		It("names a goroutine that waits on a channel from outside the run", func() {
			Expect(outside).To(MatchRegexp(`goroutine \d+ at %s waits on a channel .* inside the function`, receiveLine))
		})

		It("names a task that blocks beside a ticker, and stops that ticker", func() {
			Expect(blocked).To(MatchRegexp(`task main at %s blocks the loop`, receiveLine))
			Eventually(func() int64 {
				before := ticks.Load()
				time.Sleep(100 * time.Millisecond)
				return ticks.Load() - before
			}).WithTimeout(time.Minute).Should(BeZero())
		})

		It("reports a deadlock beside a ticker", func() {
			Expect(ticker).To(MatchRegexp(`deadlock: no task has run .* ticker .* end the wait`))
			Expect(ticker).To(And(ContainSubstring("waiter waits in"), ContainSubstring("tickUntil")))
		})
	})
})

var _ = Describe("Goroutines", func() {
	It("refuses a nil t", func() {
		Expect(RecordRun(Infallible(func(context.Context) {}), asynctest.Goroutines(nil)).Fatal).To(ContainSubstring("t is nil"))
	})

	It("refuses to run in another bubble", func() {
		var report string
		option := WithGoroutines()
		synctest.Test(SuiteT(), func(*testing.T) { report = RecordRun(Infallible(func(context.Context) {}), option).Fatal })
		Expect(report).To(ContainSubstring("take synctest.Test away"))
	})

	asyncspec.It("is not misled by a long wait beside a ticker", func(ctx context.Context) {
		go tickUntil(ctx, func() {})
		l := Must(gonet.Listen(ctx, "tcp", ":80"))
		time.AfterFunc(2*time.Hour, func() { _ = l.Close() })
		OffLoop(ctx, func() { Expect(ErrOf(l.Accept())).To(MatchError(net.ErrClosed)) })
	})
})
