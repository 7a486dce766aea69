package simulation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The planted bugs again, with goroutines. They keep the same durations and random draws, and guard their state as a Go
// programmer would, so none is a data race.

// TestGoroutines logs in how many of 200 runs each bug shows, and fails if a corrected twin ever does.
func TestGoroutines(t *testing.T) {
	if !*goroutines {
		t.Skip("needs -goroutines")
	}
	for _, bug := range plantedBugs {
		found := 0
		for range 200 {
			if !passesInBubble(t, bug.goroutines, false) {
				found++
			}
			if !passesInBubble(t, bug.goroutines, true) {
				t.Fatalf("%s: the corrected twin failed", bug.name)
			}
		}
		t.Logf("%-32s %3d of 200", bug.name, found)
	}
}

func passesInBubble(t *testing.T, program func(fixed bool) bool, fixed bool) (ok bool) {
	defer func() {
		if value := recover(); value != nil && !strings.HasPrefix(fmt.Sprint(value), "deadlock") {
			panic(value)
		} else if value != nil {
			ok = false
		}
	}()
	synctest.Test(t, func(*testing.T) { ok = program(fixed) })
	return ok
}

func together(fns ...func()) {
	var wg sync.WaitGroup
	for _, fn := range fns {
		wg.Go(fn)
	}
	wg.Wait()
}

func goCheckThenAct(fixed bool) bool {
	var balance atomic.Int64
	balance.Store(100)
	audit := make(chan int, 2)
	withdraw := func() {
		if fixed && balance.CompareAndSwap(100, 0) {
			audit <- 100
		} else if !fixed && balance.Load() >= 100 {
			audit <- 100
			balance.Add(-100)
		}
	}
	together(withdraw, withdraw)
	return balance.Load() == 0
}

// goLockOrder locks with channels, because synctest does not see a deadlock on a sync.Mutex: it hangs.
func goLockOrder(fixed bool) bool {
	accounts := []chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)}
	transfer := func(from, to int) func() {
		if fixed {
			from, to = min(from, to), max(from, to)
		}
		return func() {
			accounts[from] <- struct{}{}
			accounts[to] <- struct{}{}
			<-accounts[to]
			<-accounts[from]
		}
	}
	together(transfer(0, 1), transfer(1, 0))
	return true
}

func goLostWakeUp(fixed bool) bool {
	var ready atomic.Bool
	changed := sync.NewCond(new(sync.Mutex))
	together(func() {
		changed.L.Lock()
		defer changed.L.Unlock()
		for !ready.Load() {
			changed.Wait()
		}
	}, func() {
		if fixed {
			changed.L.Lock()
			defer changed.L.Unlock()
		}
		ready.Store(true)
		changed.Signal()
	})
	return true
}

func goOneReadOneMessage(fixed bool) bool {
	client, server := net.Pipe()
	var got string
	together(func() { _, _ = client.Write([]byte(message)) }, func() {
		defer server.Close()
		got = readMessage(server, fixed)
	})
	return got == message
}

// goRetryAppliesTwice stands in for the network with a sleep for each of the four trips: two to connect, two to call.
func goRetryAppliesTwice(fixed bool) bool {
	var applied atomic.Int64
	var attempts sync.WaitGroup
	for done := false; !done; {
		ctx, cancel := context.WithTimeout(context.Background(), retryAfter)
		reply := make(chan bool, 1)
		attempts.Go(func() {
			time.Sleep(rand.N(maxDelay) + rand.N(maxDelay))
			if ctx.Err() != nil {
				return
			}
			time.Sleep(rand.N(maxDelay))
			if fixed {
				applied.Store(1)
			} else {
				applied.Add(1)
			}
			time.Sleep(rand.N(maxDelay))
			reply <- true
		})
		select {
		case done = <-reply:
		case <-ctx.Done():
		}
		cancel()
	}
	attempts.Wait()
	return applied.Load() == 1
}

func goTimeoutRacesReply(fixed bool) bool {
	var mu sync.Mutex
	free, booked, waiting, reply := 1, 0, true, make(chan int, 1)
	together(func() {
		time.Sleep(replyTime)
		mu.Lock()
		defer mu.Unlock()
		if waiting {
			free--
			reply <- 1
		}
	}, func() {
		select {
		case booked = <-reply:
		case <-time.After(replyWait):
		}
		mu.Lock()
		defer mu.Unlock()
		waiting = false
		if fixed && len(reply) > 0 {
			booked = <-reply
		}
	})
	return free+booked == 1
}

func goStaleWrite(fixed bool) bool {
	var mu sync.Mutex
	stored := 0
	write := func(epoch int) {
		time.Sleep(rand.N(maxDiskTime))
		mu.Lock()
		defer mu.Unlock()
		if !fixed || epoch > stored {
			stored = epoch
		}
	}
	together(func() { write(1) }, func() {
		time.Sleep(rand.N(maxUptime))
		write(2)
	})
	return stored == 2
}

func goCompletionOrder(fixed bool) bool {
	finished, inOrder := make(chan int), make([]int, 3)
	for i := range 3 {
		go func() {
			inOrder[i] = i
			finished <- i
		}()
	}
	parts := []int{<-finished, <-finished, <-finished}
	if fixed {
		parts = inOrder
	}
	return slices.IsSorted(parts)
}

func goDoneTooEarly(fixed bool) bool {
	var work sync.WaitGroup
	results := make(chan int, 3)
	work.Add(3)
	go func() {
		for item := range 3 {
			if !fixed {
				work.Done()
			}
			results <- item
			if fixed {
				work.Done()
			}
		}
	}()
	work.Wait()
	return len(results) == 3
}

func goCancelledHalfWay(fixed bool) bool {
	source, credits := 1, make(chan int, 1)
	ctx, cancel := context.WithCancel(context.Background())
	together(func() {
		source--
		if fixed {
			ctx = context.WithoutCancel(ctx)
		}
		select {
		case credits <- 1:
		case <-ctx.Done():
		}
	}, cancel)
	return source+len(credits) == 1
}
