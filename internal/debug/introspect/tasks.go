package introspect

import (
	"iter"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
)

// callbackName stands for the name of a plain callback.
const callbackName = "(callback)"

// TaskInfo is a task in a Snapshot, as package inspect documents it.
type TaskInfo struct {
	ID, Parent, Awaits   uint64
	Name, Op             string
	StartedAt, WaitingAt string
	State                sched.State
	Job, Cancelled       bool
	Age                  time.Duration
	Stack                []byte // in the runtime's format
}

// Len returns the number of tasks in s.
func (s *Snapshot) Len() int { return len(s.records) }

// Tasks yields the tasks by rising ID, and then the jobs without one, so parents come before their children.
// detail is what the snapshot was asked for. This is the slow half of a snapshot, and needs no loop.
func (s *Snapshot) Tasks(detail Detail) iter.Seq[TaskInfo] {
	return func(yield func(TaskInfo) bool) {
		var (
			known   = symbols{titles: map[uintptr]string{}, lines: map[callsite.Site]string{}}
			awaited = s.awaitedTasks()
			stacks  callsite.Index
		)
		if detail == WithStacks {
			stacks = indexStacks(s.dump)
		}
		for _, r := range s.records {
			info := TaskInfo{
				Name: callbackName, State: r.state, Op: r.op + r.labels.String(), WaitingAt: known.line(r.site),
				Awaits: awaited[r.waitList], Cancelled: r.cancelled, Stack: s.runningStack,
			}
			switch t := r.task; {
			case r.isJobOf:
				info.Name, info.Parent, info.Job = "(job)", t.ID(), true
			case t != nil:
				info.ID, info.Parent, info.Name, info.Job = t.ID(), t.Parent(), known.title(t), t.Kind() == sched.Job
				if site, at := t.Started(); site != nil {
					info.StartedAt, info.Age = known.line(site), max(0, s.now-at)
				}
			}
			if detail == WithStacks && r.receiver != nil {
				info.Stack = stacks.Of(r.receiver)
			}
			if !yield(info) {
				return
			}
		}
	}
}

// awaitedTasks returns the ID of each task by the list that those who await it wait on.
func (s *Snapshot) awaitedTasks() map[*sched.WaitList]uint64 {
	owners := make(map[*sched.WaitList]uint64, len(s.records))
	for _, r := range s.records {
		if r.task != nil {
			owners[r.task.Result().Waiters()] = r.task.ID()
		}
	}
	return owners
}

// symbols spares the thousands of tasks that share a function or a line all but one search of the symbol table.
type symbols struct {
	titles map[uintptr]string
	lines  map[callsite.Site]string
}

func (s symbols) title(t *sched.Task) string {
	if name := t.Name(); name != "" {
		return name
	}
	title, ok := s.titles[t.Origin()]
	if !ok {
		title = t.Title()
		s.titles[t.Origin()] = title
	}
	return title
}

func (s symbols) line(site *callsite.Site) string {
	if site == nil {
		return ""
	}
	line, ok := s.lines[*site]
	if !ok {
		line = site.String()
		s.lines[*site] = line
	}
	return line
}
