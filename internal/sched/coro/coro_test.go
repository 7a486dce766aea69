package coro_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/aio/aio/internal/sched/coro"
)

// The direct switch relies on iter.Pull taking its calls from any goroutine. Whoever is blocked where when a coroutine ends, and in
// whichever call, control must go to the coroutine that was named, and an abrupt end to the driver alone.
func TestControlGoesWhereItIsSent(t *testing.T) {
	const returns, panics, exits = 0, 1, 2
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var driver coro.Driver
		live := map[int]*coro.Coroutine{}
		expected, ending := -1, returns
		pick := func() *coro.Coroutine {
			for expected = rng.IntN(6); live[expected] == nil; {
				expected = rng.IntN(6)
			}
			return live[expected]
		}
		for id := range 6 {
			self := new(coro.Coroutine)
			live[id] = self
			driver.Start(self, func() {
				defer delete(live, id)
				for self.SwitchTo(&driver.Coroutine); ; self.SwitchTo(pick()) {
					if expected != id {
						t.Errorf("seed %d: coroutine %d ran instead of %d", seed, id, expected)
					}
					if rng.IntN(5) == 0 {
						break
					}
				}
				ending = rng.IntN(3)
				switch ending {
				case panics:
					panic("on purpose")
				case exits:
					runtime.Goexit()
				}
			})
		}
		for left := 5; left >= 0; left-- {
			seen := make(chan int)
			go func() { // a new driver each time
				how := exits
				defer func() {
					if recover() != nil {
						how = panics
					}
					seen <- how
				}()
				driver.Resume(pick())
				how = returns
			}()
			if how := <-seen; how != ending || len(live) != left {
				t.Fatalf("seed %d: the driver saw ending %d with %d left, want %d with %d", seed, how, len(live), ending, left)
			}
		}
	}
}
