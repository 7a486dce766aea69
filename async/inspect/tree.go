package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/task"
)

// Tree is a loop's live tasks at one moment.
type Tree struct {
	// Name and Number are set in the trees of Loops. Number counts the loops that the parent has started, from 1. Name is
	// "shard 0" for a shard, and otherwise such as "loop 1".
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	// Partial is set if the loop did not answer in 100 ms. Tasks then holds only what was running, if anything was.
	Partial bool `json:"partial"`
	// Closed is set if the loop has closed. Its tasks are those that outlasted the shutdown limit.
	Closed bool   `json:"closed"`
	Counts Counts `json:"counts"`
	// Tasks is the tree in reading order: each task is followed by its descendants, and siblings go oldest first. It is
	// flat so that no reader, encoding/json included, needs recursion for a deep one.
	Tasks []Task `json:"tasks"`
	// Loops is the open loops that this one has started with async.Start, oldest first. Each was looked at separately, and
	// has its own counts and task IDs.
	Loops []*Tree `json:"loops,omitempty"`

	held      time.Duration // in a partial tree, for how long at least its task has been running
	debugging bool
	stalls    []introspect.Stall
}

// Task is one task of a Tree.
type Task struct {
	// ID numbers a loop's tasks from 1. A plain callback that holds the loop has 0, and the name "(callback)".
	// So has the job that a task waits for in ToThread or ToGoroutine, which is that task's child, named "(job)".
	ID uint64 `json:"id"`
	// Parent is the task that started it, or that owns its group. It is 0 if a callback or another goroutine did.
	Parent uint64 `json:"parent,omitempty"`
	// Depth is 0 if Parent is not in the tree, and otherwise one more than the parent's.
	Depth int `json:"depth"`

	Name      string `json:"name"`                // from async.Named, or else its function's
	State     string `json:"state"`               // "pending", "running" or "suspended", as task.State describes them
	Job       bool   `json:"job,omitempty"`       // it runs off the loop, as ToThread's function does
	Cancelled bool   `json:"cancelled,omitempty"` // its ctx has ended, but it has not returned
	WaitsIn   string `json:"waitsIn,omitempty"`   // the call that it is suspended in, such as "async.Sleep", and a Select's cases
	Awaits    uint64 `json:"awaits,omitempty"`    // the task whose Await it is in, under a ctx that can end

	// These three need async.WithDebug.
	Age       time.Duration `json:"ageNanos,omitempty"`  // on the loop's clock
	StartedAt string        `json:"startedAt,omitempty"` // the program's line that started it, such as "main.go:31"
	WaitingAt string        `json:"waitingAt,omitempty"` // and the one that it is suspended at

	// Stack is its calls, innermost first, in a partial tree and from SnapshotWithStacks.
	Stack string `json:"stack,omitempty"`
}

func newTree(s *introspect.Snapshot, detail introspect.Detail) *Tree {
	tasks, stacks := make([]Task, 0, s.Len()), stackTidier{seen: map[string]string{}}
	for t := range s.Tasks(detail) {
		tasks = append(tasks, Task{
			ID: t.ID, Parent: t.Parent, Name: t.Name, State: task.State(t.State).String(), Job: t.Job,
			Cancelled: t.Cancelled, WaitsIn: t.Op, Awaits: t.Awaits,
			Age: t.Age, StartedAt: t.StartedAt, WaitingAt: t.WaitingAt, Stack: stacks.tidy(t.Stack),
		})
	}
	parents := make([]int, len(tasks))
	numbered := 0 // The tasks without an ID come last.
	for i, t := range tasks {
		if t.ID != 0 {
			numbered = i + 1
		}
		at, found := slices.BinarySearchFunc(tasks[:numbered], t.Parent, func(t Task, id uint64) int { return cmp.Compare(t.ID, id) })
		parents[i] = none
		if found {
			parents[i], tasks[i].Depth = at, tasks[at].Depth+1
		}
	}
	return &Tree{
		Partial: s.Partial, Closed: s.Closed, Counts: countsOf(s), Tasks: inReadingOrder(tasks, parents),
		held: s.Held, debugging: s.Debugging, stalls: s.Stalls,
	}
}

// none is the parent of a root.
const none = -1

// inReadingOrder puts each node before its descendants. A node's parent must come before it. Knowing the size of each
// subtree gives every node its place without recursion.
func inReadingOrder[T any](nodes []T, parents []int) []T {
	descendants := make([]int, len(nodes))
	for i, parent := range slices.Backward(parents) {
		if parent != none {
			descendants[parent] += descendants[i] + 1
		}
	}
	ordered := make([]T, len(nodes))
	nextRoot, nextChild := 0, make([]int, len(nodes))
	for i, parent := range parents {
		place := &nextRoot
		if parent != none {
			place = &nextChild[parent]
		}
		ordered[*place], nextChild[i] = nodes[i], *place+1
		*place += descendants[i] + 1
	}
	return ordered
}
