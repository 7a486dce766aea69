package main

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/aio/aio/specs/internal/speed"
)

var crowdWork = map[string]string{
	"spawn":          "Start, run and gather a task",
	"yield":          "Resume a task four times",
	"sleep":          "Wake, sleep for up to 1 ms, end",
	"cancel-timers":  "Cancel a timer, in random order",
	"cancel-waiters": "Cancel a waiting task, which ends",
	"gather":         "Gather a pending future",
}

// printGrowth goes up by size, so that what the runtime keeps of a large crowd does not slow a small one.
func printGrowth() error {
	crowds := slices.DeleteFunc(slices.Clone(speed.Crowds), func(c speed.Crowd) bool { return !only.MatchString("growth/" + c.Name) })
	if len(crowds) == 0 {
		return nil
	}
	header, lines := []string{"Row", "Operation"}, make([][]string, len(crowds))
	for i, c := range crowds {
		lines[i] = []string{"growth/" + c.Name, crowdWork[c.Name]}
	}
	sizes, repeats := []int{*crowd / 100, *crowd / 10, *crowd}, []int{*rounds, min(*rounds, 3), 1}
	var smallest [][2]float64
	for step, n := range sizes {
		note("growth at %s", thousands(n))
		header = append(header, thousands(n))
		touchMemory(n)
		for i, c := range crowds {
			var ours, theirs []float64
			for range repeats[step] {
				ours = append(ours, float64(timed(c.Aio, n))/float64(n))
				theirs = append(theirs, float64(timed(c.Goroutines, n))/float64(n))
			}
			now := [2]float64{median(ours), median(theirs)}
			lines[i] = append(lines[i], fmt.Sprintf("%s (%s)", duration(now[0]), duration(now[1])))
			if step == 0 {
				smallest = append(smallest, now)
			} else if step == len(sizes)-1 {
				lines[i] = append(lines[i], fmt.Sprintf("%.1f (%.1f)", now[0]/smallest[i][0], now[1]/smallest[i][1]))
			}
		}
	}
	printTable("Growth", fmt.Sprintf("Time for each task or timer when that many exist at once, with plain Go's in brackets. "+
		"Medians of %d, %d and %d rounds.", repeats[0], repeats[1], repeats[2]), append(header, "Largest over smallest"), lines)
	return nil
}

// touchMemory takes the page faults for a crowd's heap beforehand, or the first operation of each size would pay for
// them all.
func touchMemory(n int) {
	const bytesEach, page = 1024, 4096
	ballast := make([]byte, n*bytesEach)
	for i := 0; i < len(ballast); i += page {
		ballast[i] = 1
	}
	runtime.GC()
}
