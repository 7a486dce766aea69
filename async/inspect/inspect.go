package inspect

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
)

// Counts is a loop's counters. Turns, Stalls and Busy only ever rise. Ready, Timers and Descriptors are zero on a
// loopimpl.Loop that neither is nor wraps one of aio's own.
type Counts struct {
	Tasks       int    `json:"tasks"`       // started and not done, offloaded jobs included
	Ready       int    `json:"ready"`       // steps and callbacks that wait for their turn
	Timers      int    `json:"timers"`      // sleeps, timeouts, deadlines and delayed callbacks
	Descriptors int    `json:"descriptors"` // those that the selector watches
	PoolQueue   int    `json:"poolQueue"`   // jobs that wait for a worker of the loop's thread pool
	Turns       uint64 `json:"turns"`       // since the loop was made; asking an idle loop adds one
	Stalls      uint64 `json:"stalls"`      // those that the watchdog has reported

	// Busy is the total time for which the loop was not idle. Its rise between two readings, divided by the time between
	// them, is the loop's load. It is on the loop's clock, where a step of a simulation takes no time.
	Busy time.Duration `json:"busy"`

	// Partial is set if the loop did not answer in 100 ms. The counters were then read while a step was running, so
	// they may not be of one instant.
	Partial bool `json:"partial"`
}

// Counters returns l's counters, which the loop reads between two steps. It blocks its goroutine until then, for about
// 100 ms at most; on l itself it returns at once. It does not count the loops that l has started. It panics if l is nil.
func Counters(l *async.Loop) Counts {
	if l == nil {
		panic(nilLoop("inspect.Counters"))
	}
	return countsOf(introspect.Count(opaque.Open(l).Core()))
}

func countsOf(s *introspect.Snapshot) Counts {
	c := s.Counts
	return Counts{
		Tasks: c.Tasks, Ready: c.Ready, Timers: c.Timers, Descriptors: c.Descriptors, PoolQueue: c.PoolQueue,
		Turns: c.Turns, Stalls: c.Stalls, Busy: c.Busy, Partial: s.Partial,
	}
}

// Snapshot returns l's tasks as they are between two steps, and in Tree.Loops those of the loops that l has started. If one
// step keeps a loop from answering for 100 ms, its tree is Partial and holds only what is running, with its stack;
// collecting that stops the world.
//
// A task that calls it is suspended while any loop but its own answers. If ctx ends first, Snapshot returns its error.
func Snapshot(ctx context.Context, l *async.Loop) (*Tree, error) {
	return snapshot(ctx, "inspect.Snapshot", l, introspect.WithTasks)
}

// SnapshotWithStacks is Snapshot, with the stack of every task that has started. It stops the world for a time that
// grows with the number of goroutines in the process. Past 250,000 of them each stack is a note that says so. If
// ctx ends first, it returns ctx's error.
func SnapshotWithStacks(ctx context.Context, l *async.Loop) (*Tree, error) {
	return snapshot(ctx, "inspect.SnapshotWithStacks", l, introspect.WithStacks)
}

func snapshot(ctx context.Context, op string, l *async.Loop, detail introspect.Detail) (*Tree, error) {
	switch {
	case l == nil:
		return nil, nilLoop(op)
	case ctx == nil:
		return nil, errs.NilContext(op)
	}
	// Each loop comes after its parent.
	loops, parents := []*runner.Loop{opaque.Open(l)}, []int{none}
	var cores []*sched.Loop
	for i := 0; i < len(loops); i++ {
		cores = append(cores, loops[i].Core())
		for _, child := range loops[i].Children() {
			loops, parents = append(loops, child), append(parents, i)
		}
	}
	snapshots, err := introspect.TakeAll(ctx, cores, op, detail)
	if err != nil {
		return nil, err
	}
	trees := make([]*Tree, len(loops))
	for i, s := range snapshots {
		trees[i] = newTree(s, detail)
		if parent := parents[i]; parent != none {
			trees[i].Number = loops[i].Number()
			trees[i].Name = cmp.Or(cores[i].Name(), fmt.Sprint("loop ", trees[i].Number))
			trees[parent].Loops = append(trees[parent].Loops, trees[i])
		}
	}
	return trees[0], nil
}

func nilLoop(op string) error {
	return fmt.Errorf("%s: the loop is nil; pass one from async.NewLoop, or async.RunningLoop of a task's ctx", op)
}
