package seeded_test

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	oldrand "math/rand"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// journal is what goroutines have done, in order.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) add(what ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fmt.Fprintln(&j.text, what...)
}

// each calls f on n goroutines, and waits for them.
func each(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

// These are made before any run.
var (
	globalMap     = map[string]int{}
	globalSyncMap sync.Map
)

func init() {
	for i := range 100 {
		globalMap[strconv.Itoa(i)] = i
		globalSyncMap.Store(i, i)
	}
}

// chances are the things that Go leaves to chance. Each writes what came of it to a journal.
var chances = map[string]func(*journal){
	"the order of goroutines": func(j *journal) {
		each(8, func(i int) {
			for n := range 3 {
				j.add(i, n)
			}
		})
	},
	"the order of goroutines that the collector and system calls interrupt": func(j *journal) {
		each(8, func(i int) {
			j.add(i)
			if i == 3 {
				runtime.GC()
			}
			_ = realWork()
			j.add(i)
		})
	},
	"the order of goroutines that are locked to threads, or run coroutines": func(j *journal) {
		each(8, func(i int) {
			if i%2 == 0 {
				runtime.LockOSThread() // The thread ends with the goroutine.
			}
			next, stop := iter.Pull(func(yield func(int) bool) {
				for n := 0; yield(n); n++ {
					j.add(i, "in a coroutine")
				}
			})
			defer stop()
			for range 3 {
				j.add(next())
			}
		})
	},
	"who gets a mutex that is held across a sleep": func(j *journal) {
		var mu sync.RWMutex
		each(8, func(i int) {
			l := []sync.Locker{&mu, mu.RLocker()}[i%2]
			for range 3 {
				l.Lock()
				time.Sleep(time.Millisecond)
				j.add(i, time.Now())
				l.Unlock()
			}
		})
	},
	"the case of a select": func(j *journal) {
		a, b := make(chan int), make(chan int)
		close(a)
		close(b)
		for range 20 {
			select {
			case <-a:
				j.add("a")
			case <-b:
				j.add("b")
			}
		}
	},
	"the order of equal timers": func(j *journal) {
		for range 20 {
			select {
			case <-time.After(time.Second):
				j.add("first")
			case <-time.After(time.Second):
				j.add("second")
			}
		}
	},
	"the order of a map": func(j *journal) {
		local := map[int]bool{}
		for i := range 2000 {
			local[i] = true
		}
		j.add(slices.Collect(maps.Keys(local))[:20], slices.Collect(maps.Keys(globalMap)))
		globalSyncMap.Range(func(key, _ any) bool {
			j.add(key)
			return true
		})
	},
	"random numbers": func(j *journal) {
		j.add(rand.Uint64(), oldrand.Int63(), cryptorand.Text(), maphash.String(maphash.MakeSeed(), "a"))
	},
}

// journalOf returns what a seed makes of a chance.
func journalOf(t asynctest.TB, goroutines asynctest.Option, chance func(*journal)) string {
	j := new(journal)
	asynctest.Run(t, offLoop(func() error {
		chance(j)
		return nil
	}), goroutines, asynctest.MaxDelay(time.Second))
	return j.text.String()
}

var _ = Describe("A seed", func() {
	for _, name := range slices.Sorted(maps.Keys(chances)) {
		It("decides "+name, func() {
			const seeds = 50
			distinct := map[string]bool{}
			for seed := range seeds {
				GinkgoT().Setenv("AIO_SEED", strconv.Itoa(seed+1))
				first := journalOf(GinkgoT(), WithGoroutines(), chances[name])
				Expect(journalOf(GinkgoT(), WithGoroutines(), chances[name])).To(Equal(first))
				distinct[first] = true
			}
			Expect(len(distinct)).To(BeNumerically(">", seeds/2))
		})
	}

	It("decides the same in another process, whatever its number of processors", func() {
		first, err := child("TestChances", "GOMAXPROCS=1")
		Expect(err).NotTo(HaveOccurred(), first)
		Expect(strings.Count(first, "\n")).To(BeNumerically(">", 1000))
		Expect(child("TestChances", "GOMAXPROCS=8", "GOGC=5")).To(Equal(first))
	})

	It("replays a program of tasks that ranges over a map", func() {
		main := func(ctx context.Context) error {
			for name, n := range globalMap {
				async.Spawn(ctx, func(ctx context.Context) error { return async.Sleep(ctx, time.Duration(n)) }, async.Named(name))
			}
			return async.Sleep(ctx, time.Second)
		}
		Expect(RecordExplore(20, main, WithGoroutines(), asynctest.CheckReplay()).Fatal).To(BeEmpty())
		Expect(RecordExplore(20, main, asynctest.CheckReplay()).Fatal).To(And(
			ContainSubstring("does not replay"), ContainSubstring("With asynctest.Goroutines")))
	})

	It("leaves random numbers random outside a run", func() {
		first, err := child("TestOutside")
		Expect(err).NotTo(HaveOccurred(), first)
		second, _ := child("TestOutside")
		for i, field := range strings.Fields(first)[:3] {
			Expect(strings.Fields(second)[i]).NotTo(Equal(field))
		}
	})

	It("is run a second time under AIO_SEED, in case it needs the caches that the first run fills", func() {
		GinkgoT().Setenv("AIO_SEED", "7")
		runs := 0
		report := explore(1, func() error {
			runs++
			return unless(runs == 1, "needs a full cache")
		}).Fatal
		Expect(report).To(ContainSubstring("failed on seed 7:\n  needs a full cache"))
	})

	It("is not faulted by CheckReplay for a cache that its first run fills", func() {
		cached := false
		Expect(RecordExplore(3, func(ctx context.Context) error {
			if !cached {
				cached = true
				return async.Sleep(ctx, time.Second)
			}
			return nil
		}, WithGoroutines(), asynctest.CheckReplay()).Fatal).To(BeEmpty())
	})

	It("keeps what a run puts in a sync.Pool from every other run", func() {
		timers := sync.Pool{New: func() any { return time.NewTimer(time.Second) }}
		Expect(explore(20, func() error {
			t := timers.Get().(*time.Timer)
			<-t.C
			timers.Put(t)
			return unless(timers.Get() == t, "the pool has lost the timer")
		}).Fatal).To(BeEmpty())
	})
})
