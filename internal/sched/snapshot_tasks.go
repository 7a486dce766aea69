package sched

import (
	"iter"
	"time"
)

// Sighting is a task in a Survey, as package inspect documents it.
type Sighting struct {
	ID, Parent, Awaits   uint64
	Name, Op             string
	StartedAt, WaitingAt string
	State                State
	Job, Cancelled       bool
	Age                  time.Duration
	Stack                []byte // in the runtime's format
}

// Len returns the number of tasks in s.
func (s *Survey) Len() int { return len(s.records) }

// Tasks yields the tasks by rising ID, so parents come before their children. detail is what the survey was asked for.
// This is the slow half of a survey, and needs no loop.
func (s *Survey) Tasks(detail Detail) iter.Seq[Sighting] {
	return func(yield func(Sighting) bool) {
		var (
			known   = symbols{titles: map[uintptr]string{}, lines: map[Site]string{}}
			awaited = s.awaitedTasks()
			stacks  stacks
		)
		if detail == WithStacks {
			stacks = s.dump.index()
		}
		for _, r := range s.records {
			seen := Sighting{
				Name: "(callback)", State: r.state, Op: r.op, WaitingAt: known.line(r.site), Awaits: awaited[r.queue],
				Cancelled: r.cancelled, Stack: s.heldBy,
			}
			if t := r.task; t != nil {
				seen.ID, seen.Parent, seen.Name, seen.Job = t.id, t.parent, known.title(t), t.kind == jobTask
				if n := t.notes; n != nil && n.site != nil {
					seen.StartedAt, seen.Age = known.line(n.site), max(0, s.now-n.born)
				}
			}
			if detail == WithStacks && r.runner != nil {
				seen.Stack = stacks.of(r.runner)
			}
			if !yield(seen) {
				return
			}
		}
	}
}

// awaitedTasks returns the ID of each task by the list that those who await it wait on.
func (s *Survey) awaitedTasks() map[*WaitList]uint64 {
	owners := make(map[*WaitList]uint64, len(s.records))
	for _, r := range s.records {
		if r.task != nil {
			owners[&r.task.cell.waiters] = r.task.id
		}
	}
	return owners
}

// symbols spares the thousands of tasks that share a function or a line all but one search of the symbol table.
type symbols struct {
	titles map[uintptr]string
	lines  map[Site]string
}

func (s symbols) title(t *Task) string {
	if name := t.Name(); name != "" {
		return name
	}
	title, ok := s.titles[t.origin]
	if !ok {
		title = t.Title()
		s.titles[t.origin] = title
	}
	return title
}

func (s symbols) line(site *Site) string {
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
