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
	{"runs every post once and in each poster's order", func(p *probe) {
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
					errs[poster] = p.Post(callback(func() {
						misordered = misordered || ran[poster] != i
						ran[poster]++
					}))
				}
			})
		}
		wg.Wait() // nobody drives the loop yet, so a Post that blocks hangs here
		p.succeed("Post", errors.Join(errs[:]...))
		p.require(ran == [posters]int{}, "posts ran before any turn")
		p.turn()
		for _, n := range ran {
			p.require(n == each, "a turn ran %d of a goroutine's %d posts", n, each)
		}
		p.require(!misordered, "one goroutine's posts ran out of order")
	}},
	{"takes a post from a callback", func(p *probe) {
		var err error
		p.CallSoon(callback(func() { err = p.Post(p.note("post")) }))
		p.turn()
		p.succeed("Post", err)
		p.expect("in the turn that posted")
		p.succeed("RunOnce(true)", p.RunOnce(true))
		p.expect("in the next turn", "post")
	}},
	{"wakes for a post", (*probe).pingPong},
	{"runs exactly the posts that it accepts while it closes", func(p *probe) {
		var (
			accepted atomic.Int64
			ran      int64
			wg       sync.WaitGroup
			errs     [posters]error
		)
		for poster := range posters {
			wg.Go(func() {
				for range 100_000 {
					if errs[poster] = p.Post(callback(func() { ran++ })); errs[poster] != nil {
						return
					}
					accepted.Add(1)
					runtime.Gosched()
				}
			})
		}
		p.runUntil(func() bool { return ran >= 100 })
		p.succeed("Close", p.Close())
		wg.Wait()
		for _, err := range errs {
			p.require(err == nil || errors.Is(err, loopimpl.ErrClosed), "Post returned %v, want nil or ErrClosed", err)
		}
		p.require(ran == accepted.Load(), "%d posts were accepted and %d ran", accepted.Load(), ran)
	}},
	{"has a clock that never goes back on any goroutine", func(p *probe) {
		var stop, wentBack atomic.Bool
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop.Store(true)
		wg.Go(func() {
			for last := p.Now(); !stop.Load(); runtime.Gosched() {
				now := p.Now()
				wentBack.CompareAndSwap(false, now.Before(last))
				last = now
			}
		})
		for range 10 {
			before := p.Now()
			p.runFor(-time.Hour)
			p.require(!p.Now().Before(before), "an overdue timer set the clock back")
			p.runFor(100 * time.Microsecond)
		}
		p.require(!wentBack.Load(), "another goroutine saw the clock go back")
	}},
}

// pingPong posts one callback at a time, so that each finds the loop asleep or about to be.
func (p *probe) pingPong() {
	const rounds = 200
	ran, pong := 0, make(chan struct{}, 1)
	go func() {
		for i := range rounds {
			if i%50 == 0 {
				time.Sleep(time.Millisecond)
			}
			if p.Post(callback(func() { ran++; pong <- struct{}{} })) != nil {
				return
			}
			<-pong
		}
	}()
	p.runUntil(func() bool { return ran == rounds })
}
