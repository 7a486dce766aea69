package seeded_test

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// room is the size of a channel's buffer that a corrected twin has, and its bug has not.
func room(fixed bool) int {
	if fixed {
		return 1
	}
	return 0
}

func droppedNotice(fixed bool) error {
	changed := make(chan struct{}, room(fixed))
	return together(func() { <-changed }, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
}

func sendUnderMutex(fixed bool) error {
	var mu sync.Mutex
	events, listeners := make(chan int), 0
	listen := func() {
		mu.Lock()
		listeners++
		mu.Unlock()
		<-events
	}
	return together(listen, func() {
		mu.Lock()
		event := listeners
		if fixed {
			mu.Unlock()
		} else {
			defer mu.Unlock()
		}
		events <- event
	})
}

func stopUnderMutex(fixed bool) error {
	var mu sync.Mutex
	work, stop, stopped, handled := make(chan int, 1), make(chan struct{}), make(chan struct{}), 0
	work <- 1
	worker := func() {
		defer close(stopped)
		for {
			select {
			case n := <-work:
				mu.Lock()
				handled += n
				mu.Unlock()
			case <-stop:
				return
			}
		}
	}
	return together(worker, func() {
		mu.Lock()
		close(stop)
		if fixed {
			mu.Unlock()
		} else {
			defer mu.Unlock()
		}
		<-stopped
	})
}

func doubleClose(fixed bool) error {
	done := make(chan struct{})
	stop := func() {
		select {
		case <-done:
		default:
			close(done)
		}
	}
	if fixed {
		stop = sync.OnceFunc(stop)
	}
	return together(stop, stop)
}

func sendAfterClose(fixed bool) error {
	var mu sync.Mutex
	queue, closed := make(chan int, 1), false
	submit := func() {
		mu.Lock()
		open := !closed
		if !fixed {
			mu.Unlock()
			mu.Lock()
		}
		defer mu.Unlock()
		if open {
			queue <- 1
		}
	}
	return together(submit, func() {
		mu.Lock()
		defer mu.Unlock()
		closed = true
		close(queue)
	})
}

func quitBeforeDrained(fixed bool) error {
	items, quit, saved := make(chan int, 1), make(chan struct{}), 0
	produce := func() {
		items <- 1
		close(quit)
	}
	err := together(produce, func() {
		for {
			select {
			case <-items:
				saved++
			case <-quit:
				if fixed {
					saved += len(items)
				}
				return
			}
		}
	})
	return cmp.Or(err, unless(saved == 1, "lost an item"))
}

func requestAfterStop(fixed bool) error {
	requests, stop := make(chan int), make(chan struct{})
	var giveUp chan struct{}
	if fixed {
		giveUp = stop
	}
	worker := func() {
		for {
			select {
			case <-requests:
			case <-stop:
				return
			}
		}
	}
	client := func() {
		select {
		case requests <- 1:
		case <-giveUp:
		}
	}
	return together(worker, client, func() { close(stop) })
}

func leakAfterCancel(fixed bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	result := make(chan int, room(fixed))
	go func() { result <- 1 }()
	return together(func() {
		select {
		case <-result:
		case <-ctx.Done():
		}
	}, cancel)
}

// The rest need time to pass while a goroutine could run.

func leakAfterTimeout(fixed bool) error {
	result := make(chan int, room(fixed))
	go func() { result <- 1 }()
	select {
	case <-result:
	case <-time.After(5 * time.Second):
	}
	return nil
}

func sleepInPlaceOfWait(fixed bool) error {
	var ready atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() { ready.Store(true) })
	time.Sleep(100 * time.Millisecond)
	if fixed {
		wg.Wait()
	}
	return unless(ready.Load(), "not ready")
}

func stoppedTooLate(fixed bool) error {
	done := make(chan struct{})
	failures := make(chan error, 1)
	finish := func() error { return together(func() { close(done) }) }
	timeout := time.AfterFunc(time.Second, func() { failures <- finish() })
	if stopped := timeout.Stop(); stopped {
		return finish()
	} else if !fixed {
		return cmp.Or(finish(), <-failures)
	}
	return <-failures
}

func expiredLease(fixed bool) error {
	var mu sync.Mutex
	owner := "a"
	expiry := time.AfterFunc(10*time.Second, func() {
		mu.Lock()
		defer mu.Unlock()
		owner = "b"
	})
	defer expiry.Stop()
	mu.Lock()
	mine := owner == "a"
	mu.Unlock()
	mu.Lock()
	defer mu.Unlock()
	if fixed {
		mine = owner == "a"
	}
	return unless(!mine || owner == "a", "wrote without the lease")
}

func staleAnswer(fixed bool) error {
	answers := make(chan int, 2)
	for question := range 2 {
		if fixed {
			answers = make(chan int, 1)
		}
		go func(to chan<- int) { to <- question }(answers)
		select {
		case answer := <-answers:
			if answer != question {
				return unless(false, "question %d got the answer to %d", question, answer)
			}
		case <-time.After(time.Second):
		}
	}
	return nil
}
