package looptest

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aio/aio/loopimpl"
)

const posters = 4

var postChecks = []check{
	{"runs every post once and in each poster's order", func(f *fixture) {
		const each = 25_000
		var (
			ran        [posters]int
			misordered bool
			wg         sync.WaitGroup
			errs       [posters]error
		)
		for poster := range posters {
			wg.Go(func() {
				for i := 0; i < each && errs[poster] == nil; i++ {
					errs[poster] = f.Post(callback(func() {
						misordered = misordered || ran[poster] != i
						ran[poster]++
					}))
				}
			})
		}
		wg.Wait() // Nobody drives the loop yet, so a Post that blocks hangs here.
		f.succeed("Post", errors.Join(errs[:]...))
		f.require(ran == [posters]int{}, "posts ran before any turn")
		f.turn()
		for _, n := range ran {
			f.require(n == each, "a turn ran %d of a goroutine's %d posts", n, each)
		}
		f.require(!misordered, "one goroutine's posts ran out of order")
	}},
	{"takes a post from a callback", func(f *fixture) {
		var err error
		f.CallSoon(callback(func() { err = f.Post(f.logs("post")) }))
		f.turn()
		f.succeed("Post", err)
		f.expect("in the turn that posted")
		f.succeed("RunOnce(true)", f.RunOnce(true))
		f.expect("in the next turn", "post")
	}},
	{"wakes for a post", (*fixture).pingPong},
	{"runs exactly the posts that it accepts while it closes", func(f *fixture) {
		var (
			accepted atomic.Int64
			ran      int64
			wg       sync.WaitGroup
			errs     [posters]error
		)
		for poster := range posters {
			wg.Go(func() {
				for range 100_000 {
					errs[poster] = f.Post(callback(func() { ran++ }))
					if errs[poster] != nil {
						return
					}
					accepted.Add(1)
					runtime.Gosched()
				}
			})
		}
		f.runUntil(func() bool { return ran >= 100 })
		f.succeed("Close", f.Close())
		wg.Wait()
		for _, err := range errs {
			f.require(err == nil || errors.Is(err, loopimpl.ErrClosed), "Post returned %v, want nil or ErrClosed", err)
		}
		f.require(ran == accepted.Load(), "%d posts were accepted and %d ran", accepted.Load(), ran)
	}},
	{"has a clock that never goes back on any goroutine", func(f *fixture) {
		var stop, wentBack atomic.Bool
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop.Store(true)
		wg.Go(func() {
			for last := f.Now(); !stop.Load(); runtime.Gosched() {
				now := f.Now()
				wentBack.CompareAndSwap(false, now.Before(last))
				last = now
			}
		})
		for range 10 {
			before := f.Now()
			f.runFor(-time.Hour)
			f.require(!f.Now().Before(before), "an overdue timer set the clock back")
			f.runFor(100 * time.Microsecond)
		}
		f.require(!wentBack.Load(), "another goroutine saw the clock go back")
	}},
}

// pingPong posts one callback at a time, so that each finds the loop asleep or about to be.
func (f *fixture) pingPong() {
	const rounds = 200
	ran, pong := 0, make(chan struct{}, 1)
	go func() {
		for i := range rounds {
			if i%50 == 0 {
				time.Sleep(time.Millisecond)
			}
			if f.Post(callback(func() { ran++; pong <- struct{}{} })) != nil {
				return
			}
			<-pong
		}
	}()
	f.runUntil(func() bool { return ran == rounds })
}
