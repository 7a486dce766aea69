package seeded_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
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

// realWork makes a system call.
func realWork() error { return ErrOf(os.Stat(".")) }

// flagOf is a way to set a flag, and to look whether it is set.
type flagOf func() (set func(), isSet func() bool)

var _ = DescribeTableSubtree("A goroutine that polls", func(newFlag flagOf) {
	// polls returns how often one goroutine looks before another, which first calls before, has set the flag.
	polls := func(seed int, before func()) (n int) {
		r := withSeed(seed, func() error {
			set, isSet := newFlag()
			return together(func() {
				for !isSet() {
					n++
				}
			}, func() {
				before()
				set()
			})
		})
		Expect(r.Logs).To(BeEmpty())
		return n
	}

	It("lets the others run, and replays", func() {
		for seed := range 20 {
			Expect(polls(seed, func() {})).To(Equal(polls(seed, func() {})))
		}
	})

	It("lets time pass, and replays", func() {
		sleep := func() { time.Sleep(2 * time.Millisecond) }
		Expect(polls(1, sleep)).To(And(BeNumerically(">", 1000), Equal(polls(1, sleep))))
	})

	asyncspec.It("lets the loop run", func(ctx context.Context) {
		set, isSet := newFlag()
		go func() {
			for !isSet() {
			}
		}()
		Expect(async.Sleep(ctx, 0)).To(Succeed())
		set()
	})
},
	Entry("with Gosched", func() (func(), func() bool) {
		var flag atomic.Bool
		return func() { flag.Store(true) }, func() bool {
			runtime.Gosched()
			return flag.Load()
		}
	}),
	Entry("with a select", func() (func(), func() bool) {
		flag := make(chan struct{})
		return func() { close(flag) }, func() bool {
			select {
			case <-flag:
				return true
			default:
				return false
			}
		}
	}),
	Entry("with a select whose first case is always ready", func() (func(), func() bool) {
		ready, flag := make(chan struct{}), make(chan struct{})
		close(ready)
		return func() { close(flag) }, func() bool {
			select {
			case <-ready:
				return false
			case <-flag:
				return true
			}
		}
	}),
	Entry("under two mutexes", func() (func(), func() bool) {
		var outer, inner sync.Mutex
		flag := false
		locked := func(f func()) bool {
			outer.Lock()
			defer outer.Unlock()
			inner.Lock()
			defer inner.Unlock()
			f()
			return flag
		}
		return func() { locked(func() { flag = true }) }, func() bool { return locked(func() {}) }
	}),
)

var _ = Describe("A run that the seed cannot order", func() {
	DescribeTable("goes on under Go's scheduler, and says that it does not replay",
		func(program func() error) {
			r := explore(3, program)
			Expect(r.Fatal).To(BeEmpty())
			Expect(r.Logs).To(ContainElement(MatchRegexp(`^Seed \d does not replay: a goroutine kept the others from their turn`)))
		},
		Entry("if a goroutine spins on an atomic", func() error {
			var turn atomic.Int32
			player := func(me int32) func() {
				return func() {
					for n := me; n < 4; n += 2 {
						for !turn.CompareAndSwap(n, n+1) {
						}
					}
				}
			}
			return together(player(0), player(1))
		}),
		Entry("if a goroutine waits on a pipe for another", func() error {
			r, w, err := os.Pipe()
			if err != nil {
				return err
			}
			err = together(func() { _, _ = r.Read(make([]byte, 1)) }, func() { _, _ = w.Write([]byte{1}) })
			return errors.Join(err, r.Close(), w.Close())
		}),
	)

	It("says so too if something outside wakes a goroutine, and fails CheckReplay", func() {
		asked, answered := make(chan struct{}), make(chan struct{})
		defer close(asked)
		go func() {
			for range asked {
				answered <- struct{}{}
			}
		}()
		ask := func() error {
			for range 100 { // One side or the other has to wait, and sooner or later it is this one.
				asked <- struct{}{}
				<-answered
			}
			return nil
		}
		Expect(explore(1, ask).Logs).To(ConsistOf(HavePrefix("Seed 1 does not replay: something outside the run woke")))
		Expect(explore(1, ask, asynctest.CheckReplay()).Fatal).To(ContainSubstring("the run does not replay"))
	})
})

var (
	lockALine = NextLine()
	lockA     = func(mu *sync.Mutex) { mu.Lock() }
	lockBLine = NextLine()
	lockB     = func(mu *sync.Mutex) { mu.Lock() }
)

// crossLocks deadlocks under some seeds.
func crossLocks() error {
	var a, b sync.Mutex
	return together(func() {
		a.Lock()
		defer a.Unlock()
		lockB(&b)
		b.Unlock()
	}, func() {
		b.Lock()
		defer b.Unlock()
		lockA(&a)
		a.Unlock()
	})
}

func tickUntil(ctx context.Context) {
	for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

var _ = Describe("A wait for a mutex", func() {
	// A failure that takes the watchdog seconds to find is not shrunk, so each of these has been found at once.
	DescribeTable("that never ends is reported with each goroutine's line, and shrunk",
		func(main Proc) {
			report := RecordExplore(1000, main, WithGoroutines()).Fatal
			Expect(report).To(ContainSubstring("deadlock: these " + onMutex))
			for _, line := range []string{lockALine, lockBLine} {
				Expect(report).To(ContainSubstring("a goroutine waits in sync.Mutex.Lock at " + line + "\n"))
			}
			Expect(departuresIn(report)).To(HaveEach(HavePrefix("the goroutine started at suite_test.go:")), report)
		},
		Entry("while a task awaits the goroutines", offLoop(crossLocks)),
		Entry("while a task blocks on them", func(context.Context) error { return crossLocks() }),
		Entry("while nobody waits for them", func(context.Context) error {
			go func() { _ = crossLocks() }()
			return nil
		}),
		Entry("beside a ticker", func(ctx context.Context) error {
			go tickUntil(ctx)
			return offLoop(crossLocks)(ctx)
		}),
	)

	It("may last for as long as the holder sleeps, even beside a ticker", InBubbles(func(ctx context.Context) {
		go tickUntil(ctx)
		var mu sync.Mutex
		OffLoop(ctx, func() {
			each(2, func(int) {
				mu.Lock()
				defer mu.Unlock()
				time.Sleep(5 * time.Minute)
			})
		})
	}))

	It("may be ended by another goroutine than the one that locked", InBubbles(func(ctx context.Context) {
		OffLoop(ctx, func() {
			var mu sync.Mutex
			mu.Lock()
			time.AfterFunc(time.Hour, mu.Unlock)
			mu.Lock()
			defer mu.Unlock()
		})
	}))

	It("stops the clock and the other goroutines if the holder is outside the run", func() {
		var mu sync.Mutex
		var stop atomic.Bool
		var outside sync.WaitGroup
		defer outside.Wait()
		defer stop.Store(true)
		outside.Go(func() {
			for !stop.Load() {
				mu.Lock()
				time.Sleep(100 * time.Microsecond)
				mu.Unlock()
			}
		})
		r := explore(20, func() error {
			start := time.Now()
			defer time.AfterFunc(time.Hour, func() {}).Stop()
			mu.Lock()
			defer mu.Unlock()
			return unless(time.Since(start) == 0, "time has passed")
		})
		Expect(r.Fatal).To(BeEmpty())
		Expect(r.Logs).To(BeEmpty())
	})
})

var _ = Describe("A goroutine that is held up", func() {
	It("does not keep the loop from closing, nor count as left over", func() {
		Expect(RecordExplore(200, func(ctx context.Context) error {
			busy := func() {
				var mu sync.Mutex
				for range 20 {
					lockA(&mu)
					mu.Unlock()
				}
			}
			go busy()
			async.Spawn(ctx, offLoop(func() error {
				busy()
				return nil
			}))
			return async.Sleep(ctx, time.Second)
		}, WithGoroutines(), asynctest.MaxDelay(24*time.Hour)).Fatal).To(BeEmpty())
	})

	It("is not taken for a task that blocks the loop", func() {
		Expect(RecordExplore(200, func(ctx context.Context) error {
			done := make(chan struct{})
			go func() { _, _ = gonet.NewDialer(ctx).DialContext(ctx, "tcp", "localhost:1") }()
			go func() { close(done) }()
			<-done
			return nil
		}, WithGoroutines(), asynctest.MaxDelay(time.Minute)).Fatal).To(BeEmpty())
	})
})
