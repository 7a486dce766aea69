// Package introspect describes a loop and its tasks: as a snapshot, in the text of an error, and when a step stalls.
//
// Invariants:
//   - It changes nothing that a task can see, and a loop that nobody looks at pays nothing for it.
//   - On the loop it only copies. Symbols are looked up, and stacks parsed, by whoever asked.
package introspect

import (
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/offload"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/turn"
)

// Detail is how much a snapshot collects. Each level includes those before it.
type Detail int

// The levels of detail.
const (
	CountsOnly Detail = iota
	WithTasks
	WithStacks
)

// Counts is a loop's counters, as package inspect documents them.
type Counts struct {
	Tasks, Ready, Timers, Descriptors, PoolQueue int
	Turns, Stalls                                uint64
	Busy                                         time.Duration
}

// Snapshot is a loop at one moment. Those who asked at the same time share one, so it is read-only.
type Snapshot struct {
	Counts          Counts
	Partial, Closed bool
	Debugging       bool          // Tasks have lines and ages.
	Stalls          []Stall       // the last few, newest first
	Held            time.Duration // for how long, at least, the record of a partial one has been running
	records         []record      // by rising ID, and then the jobs that are no tasks
	now             time.Duration
	dump            callsite.Dump
	runningStack    []byte // set if Partial
}

// record is what may change about a task. The rest is fixed once the task has been accepted, and is read off the loop.
type record struct {
	task      *sched.Task // nil for a plain callback
	receiver  any         // that of the outermost frame of its stack
	op        string
	labels    *labels
	site      *callsite.Site
	waitList  *sched.WaitList // It is only ever compared.
	state     sched.State
	cancelled bool
	isJobOf   bool // It stands for the job that task waits for.
}

// take makes a snapshot. The caller is on l, in the step of the fiber running, or between steps if that is nil.
func take(l *sched.Loop, detail Detail, running *sched.Fiber) *Snapshot {
	s := newSnapshot(l)
	if detail >= WithTasks {
		s.records = make([]record, 0, s.Counts.Tasks)
		for t := range l.Tasks() {
			s.records = append(s.records, recordOf(t, running))
		}
		for job := range offload.Awaited(l) {
			s.records = append(s.records, recordOfJob(job))
		}
	}
	if detail == WithStacks {
		s.dump = callsite.TakeDump(callsite.MaxDumped)
	}
	return s
}

// newSnapshot returns a snapshot of l's counters alone. Any goroutine may call it.
func newSnapshot(l *sched.Loop) *Snapshot {
	core, _ := l.Capability(turn.Key{}).(*turn.Core)
	c := peekCounts(l, core)
	c.PoolQueue, c.Stalls, c.Busy = offload.Pool(l).Queued(), l.Watchdog().Stalls(), l.Watchdog().Busy()
	return &Snapshot{Counts: c, Closed: l.IsClosed(), Debugging: l.Debug(), Stalls: recentStalls(l), now: l.Elapsed()}
}

// peekCounts reads the counters that belong to the loop, even from another goroutine while a step is stalled.
//
// Those reads are not synchronised, on purpose: atomic counters would slow every switch for the sake of a rare reader. For
// a word, Go's memory model still promises a value that was really written. The directive hides the reads from the race
// detector. It covers the accessors that are inlined, and any other needs a directive of its own.
//
//go:norace
func peekCounts(l *sched.Loop, core *turn.Core) Counts {
	c := Counts{Tasks: l.Counts().Tasks + offload.AwaitedCount(l), Turns: l.Counts().Turns}
	if core == nil {
		return c
	}
	c.Ready, c.Timers, c.Descriptors = core.Ready(), core.Timers(), core.Polls.Descriptors()
	return c
}

func recordOfJob(job offload.AwaitedJob) record {
	r := record{task: job.Caller, isJobOf: true, cancelled: job.Cancelled}
	if !job.Queued {
		r.state, r.receiver = sched.Running, job.Receiver
	}
	return r
}

func recordOf(t *sched.Task, running *sched.Fiber) record {
	r := record{task: t, cancelled: t.Scope().Ended()}
	switch f := t.Fiber(); {
	case t.Kind() == sched.Job:
		if t.State() != sched.Pending {
			r.state, r.receiver = sched.Running, t.Body()
		}
	case f == nil:
	case f == running:
		r.state, r.receiver = sched.Running, f
	default:
		var slots []sched.Slot
		r.state, r.receiver = sched.Suspended, f
		r.op, r.site, slots = t.Waiting()
		r.labels = labelsOf(slots)
		if len(slots) == 1 {
			r.waitList = slots[0].List
		}
	}
	return r
}
