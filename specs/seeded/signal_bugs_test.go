package seeded_test

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// Programs that misuse a Cond or a WaitGroup.

func missedSignal(fixed bool) error {
	cond := sync.NewCond(new(sync.Mutex))
	var ready atomic.Bool
	wait := func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		for !ready.Load() {
			cond.Wait()
		}
	}
	return together(wait, func() {
		if fixed {
			cond.L.Lock()
			defer cond.L.Unlock()
		}
		ready.Store(true)
		cond.Signal()
	})
}

func conditionCheckedOnce(fixed bool) error {
	cond := sync.NewCond(new(sync.Mutex))
	items := 0
	take := func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		if items == 0 {
			cond.Wait()
		}
		for fixed && items == 0 {
			cond.Wait()
		}
		if items == 0 {
			panic("took from an empty queue")
		}
		items--
	}
	put := func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		items++
		cond.Signal()
	}
	return together(take, put, put, take)
}

func signalForTwo(fixed bool) error {
	cond := sync.NewCond(new(sync.Mutex))
	open := false
	pass := func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		for !open {
			cond.Wait()
		}
	}
	return together(pass, func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		open = true
		if fixed {
			cond.Broadcast()
		} else {
			cond.Signal()
		}
	}, pass)
}

func addInGoroutine(fixed bool) error {
	var wg sync.WaitGroup
	var worked atomic.Bool
	started := make(chan struct{})
	if fixed {
		wg.Add(1)
	}
	register := func() {
		if !fixed {
			wg.Add(1)
		}
	}
	go func() {
		close(started)
		register()
		defer wg.Done()
		worked.Store(true)
	}()
	<-started
	wg.Wait()
	return unless(worked.Load(), "returned before the work")
}

func doneTooEarly(fixed bool) error {
	var wg sync.WaitGroup
	var worked atomic.Bool
	wg.Add(1)
	go func() {
		defer worked.Store(true)
		defer wg.Done()
		worked.Store(fixed)
	}()
	wg.Wait()
	return unless(worked.Load(), "returned before the work")
}

func waitUnderMutex(fixed bool) error {
	var wg sync.WaitGroup
	var mu sync.Mutex
	active, closed := 1, false
	wg.Add(1)
	finish := func() {
		defer wg.Done()
		mu.Lock()
		defer mu.Unlock()
		active--
	}
	err := together(finish, func() {
		mu.Lock()
		closed = true
		if fixed {
			mu.Unlock()
		} else {
			defer mu.Unlock()
		}
		wg.Wait()
	})
	return cmp.Or(err, unless(closed && active == 0, "not closed"))
}

func reusedWaitGroup(fixed bool) error {
	first := new(sync.WaitGroup)
	second := first
	if fixed {
		second = new(sync.WaitGroup)
	}
	first.Add(1)
	return together(func() {
		first.Done()
		second.Add(1)
		second.Done()
	}, first.Wait)
}
