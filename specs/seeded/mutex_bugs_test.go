package seeded_test

import (
	"cmp"
	"fmt"
	"sync"
)

func oppositeOrders(fixed bool) error {
	var accounts [2]sync.Mutex
	transfer := func(from, to int) {
		if fixed {
			from, to = min(from, to), max(from, to)
		}
		accounts[from].Lock()
		defer accounts[from].Unlock()
		accounts[to].Lock()
		defer accounts[to].Unlock()
	}
	return together(func() { transfer(0, 1) }, func() { transfer(1, 0) })
}

func philosophers(fixed bool) error {
	var forks [3]sync.Mutex
	diner := func(seat int) func() {
		first, second := seat, (seat+1)%len(forks)
		if fixed && second < first {
			first, second = second, first
		}
		return func() {
			forks[first].Lock()
			defer forks[first].Unlock()
			forks[second].Lock()
			defer forks[second].Unlock()
		}
	}
	return together(diner(0), diner(1), diner(2))
}

func callbackUnderMutex(fixed bool) error {
	var registry, watcher sync.Mutex
	var events, watchers int
	onEvent := func() {
		watcher.Lock()
		defer watcher.Unlock()
		events++
	}
	publish := func() {
		registry.Lock()
		if fixed {
			registry.Unlock()
		} else {
			defer registry.Unlock()
		}
		onEvent()
	}
	subscribe := func() {
		watcher.Lock()
		defer watcher.Unlock()
		registry.Lock()
		defer registry.Unlock()
		watchers++
	}
	return together(publish, subscribe)
}

func doubleLock(fixed bool) error {
	var mu sync.Mutex
	closed, dropped := false, 0
	drop := func() {
		mu.Lock()
		defer mu.Unlock()
		dropped++
	}
	write := func() {
		mu.Lock()
		defer mu.Unlock()
		if closed && fixed {
			dropped++
		} else if closed {
			drop()
		}
	}
	return together(write, func() {
		mu.Lock()
		defer mu.Unlock()
		closed = true
	})
}

func forgottenUnlock(fixed bool) error {
	var mu sync.Mutex
	sessions := map[string]int{"a": 0}
	touch := func() {
		mu.Lock()
		if _, found := sessions["a"]; !found {
			if fixed {
				mu.Unlock()
			}
			return
		}
		sessions["a"]++
		mu.Unlock()
	}
	evict := func() {
		mu.Lock()
		defer mu.Unlock()
		delete(sessions, "a")
	}
	defer evict()
	return together(touch, evict)
}

func nestedReaders(fixed bool) error {
	var mu sync.RWMutex
	size := 0
	length := func() int {
		mu.RLock()
		defer mu.RUnlock()
		return size
	}
	empty := func() bool {
		mu.RLock()
		defer mu.RUnlock()
		if fixed {
			return size == 0
		}
		return length() == 0
	}
	return together(func() { empty() }, func() {
		mu.Lock()
		defer mu.Unlock()
		size++
	})
}

func upgrade(fixed bool) error {
	var mu sync.RWMutex
	valid := true
	set := func(to bool) {
		mu.Lock()
		defer mu.Unlock()
		valid = to
	}
	get := func() {
		mu.RLock()
		stale := !valid
		if fixed {
			mu.RUnlock()
		} else {
			defer mu.RUnlock()
		}
		if stale {
			set(true)
		}
	}
	return together(get, func() { set(false) })
}

// readersAndMutex needs all three goroutines: the writer is what keeps the second reader out.
func readersAndMutex(fixed bool) error {
	var table sync.RWMutex
	var row sync.Mutex
	both := func(first, second sync.Locker) func() {
		return func() {
			first.Lock()
			defer first.Unlock()
			second.Lock()
			defer second.Unlock()
		}
	}
	update := both(&row, table.RLocker())
	if fixed {
		update = both(table.RLocker(), &row)
	}
	return together(both(table.RLocker(), &row), update, both(&table, new(sync.Mutex)))
}

func onceAndMutex(fixed bool) error {
	var once sync.Once
	var mu sync.Mutex
	loaded := false
	load := func() {
		once.Do(func() {
			if !fixed {
				mu.Lock()
				defer mu.Unlock()
			}
			loaded = true
		})
	}
	return together(load, func() {
		mu.Lock()
		defer mu.Unlock()
		if load(); !loaded {
			panic("not loaded")
		}
	})
}

func checkThenAct(fixed bool) error {
	var mu sync.Mutex
	balance := 100
	withdraw := func() {
		mu.Lock()
		enough := balance >= 100
		if !fixed {
			mu.Unlock()
			mu.Lock()
		}
		defer mu.Unlock()
		if enough {
			balance -= 100
		}
	}
	err := together(withdraw, withdraw)
	return cmp.Or(err, unless(balance >= 0, "overdrawn"))
}

func lostUpdate(fixed bool) error {
	var mu sync.RWMutex
	counters := map[string]*int{}
	count := func() {
		mu.RLock()
		n := counters["hits"]
		mu.RUnlock()
		mu.Lock()
		defer mu.Unlock()
		if fixed {
			n = counters["hits"]
		}
		if n == nil {
			n = new(int)
			counters["hits"] = n
		}
		*n++
	}
	err := together(count, count)
	return cmp.Or(err, unless(*counters["hits"] == 2, "counted %d", *counters["hits"]))
}

// unless returns an error unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
