package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/aio/aio/async"
)

const sleepingTaskTarget = 3500

func init() {
	children["sleeping-tasks"] = sleepingTasks
	children["sleeping-goroutines"] = sleepingGoroutines
}

func printTaskMemory() error {
	if !only.MatchString("memory/asleep") && !only.MatchString("memory/after") {
		return nil
	}
	var ours, theirs struct{ asleep, after float64 }
	size := fmt.Sprint("-crowd=", *crowd)
	if err := scan(self("sleeping-tasks", size), anywhere, &ours.asleep, &ours.after); err != nil {
		return fmt.Errorf("sleeping tasks: %w", err)
	}
	if err := scan(self("sleeping-goroutines", size), anywhere, &theirs.asleep, &theirs.after); err != nil {
		return fmt.Errorf("sleeping goroutines: %w", err)
	}
	noteIfOver("memory/asleep", ours.asleep, sleepingTaskTarget)
	printTable("Memory of a task", fmt.Sprintf("Live heap and stacks for each of %s tasks, in a fresh process. A goroutine "+
		"selects on a timer and `ctx.Done()`, since a task's sleep can be cancelled too.", thousands(*crowd)),
		[]string{"Row", "When", "Task", "Goroutine"}, [][]string{
			{"memory/asleep", "Asleep", bytesOf(ours.asleep), bytesOf(theirs.asleep)},
			{"memory/after", "After all have ended, with the loop still running", bytesOf(ours.after), bytesOf(theirs.after)},
		})
	return nil
}

// gauge returns a function that prints how much memory has been added since, for each member of the crowd.
func gauge() func() {
	live := func() float64 {
		runtime.GC()
		runtime.GC() // pools and spare stacks take two cycles to go
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}
	before := live()
	return func() { fmt.Println((live() - before) / float64(*crowd)) }
}

func sleepingTasks([]string) error {
	return async.Run(context.Background(), func(ctx context.Context) error {
		show := gauge()
		sleepers, cancel := context.WithCancel(ctx)
		defer cancel()
		asleep := 0
		sleep := func(ctx context.Context) error {
			asleep++
			defer func() { asleep-- }()
			return async.Sleep(ctx, time.Hour)
		}
		settle := func(want int) error {
			for {
				if err := async.Sleep(ctx, 10*time.Millisecond); err != nil {
					return err
				} else if asleep == want {
					show()
					return nil
				}
			}
		}
		for range *crowd {
			async.Spawn(sleepers, sleep)
		}
		if err := settle(*crowd); err != nil {
			return err
		}
		cancel()
		return settle(0)
	}, async.WithStallLimit(0))
}

func sleepingGoroutines([]string) error {
	show := gauge()
	ctx, cancel := context.WithCancel(context.Background())
	var asleep, ended sync.WaitGroup
	asleep.Add(*crowd)
	sleep := func() {
		timer := time.NewTimer(time.Hour)
		defer timer.Stop()
		asleep.Done()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	for range *crowd {
		ended.Go(sleep)
	}
	asleep.Wait()
	show()
	cancel()
	ended.Wait()
	time.Sleep(10 * time.Millisecond)
	show()
	return nil
}
