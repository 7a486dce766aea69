package speed

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// withGoroutines starts n goroutines, and calls then when each has begun. It stops t when all have ended.
func withGoroutines(t Timer, n int, body func(int), then func()) {
	defer t.StopTimer()
	var started, ended sync.WaitGroup
	started.Add(n)
	for i := range n {
		ended.Go(func() {
			started.Done()
			body(i)
		})
	}
	started.Wait()
	then()
	ended.Wait()
}

func spawnGoroutines(t Timer, n int) {
	t.StartTimer()
	results, err := goAndWait(n)
	t.StopTimer()
	must(err)
	expectIndices(results, n)
}

func yieldGoroutines(t Timer, n int) {
	begin, end := make(chan struct{}), make(chan struct{})
	var yielded sync.WaitGroup
	yielded.Add(n)
	withGoroutines(t, n, func(int) {
		<-begin // the first of the resumptions
		for range turns - 1 {
			runtime.Gosched()
		}
		yielded.Done()
		<-end
	}, func() {
		t.StartTimer()
		close(begin)
		yielded.Wait()
		t.StopTimer()
		close(end)
	})
}

func sleepGoroutines(t Timer, n int) {
	gate := make(chan struct{})
	withGoroutines(t, n, func(i int) {
		<-gate
		time.Sleep(scattered(i, time.Millisecond))
	}, func() {
		t.StartTimer()
		close(gate)
	})
}

func stopTimers(t Timer, n int) {
	timers := make([]*time.Timer, n)
	for i, place := range shuffled(n) {
		timers[place] = time.AfterFunc(time.Hour+scattered(i, time.Hour), func() {})
	}
	t.StartTimer()
	defer t.StopTimer()
	for _, timer := range timers {
		expect(timer.Stop(), true)
	}
	runtime.Gosched() // Stop only marks a timer; the scheduler takes it out of the heap
}

// cancelGoroutines is cancelTasks for goroutines that select on one channel and one ctx.
func cancelGoroutines(t Timer, n int) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	never := make(chan int)
	withGoroutines(t, n, func(int) { _, _ = receive(ctx, never) }, func() {
		t.StartTimer()
		cancel()
	})
}

func gatherChannels(t Timer, n int) {
	channels := make([]chan int, n)
	for i := range channels {
		channels[i] = make(chan int, 1)
	}
	t.StartTimer()
	go func() {
		for i, ch := range channels {
			ch <- i
		}
	}()
	results := make([]int, n)
	for i, ch := range channels {
		results[i] = <-ch
	}
	t.StopTimer()
	expectIndices(results, n)
}
