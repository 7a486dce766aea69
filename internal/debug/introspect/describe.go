package introspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// maxListed bounds the tasks that one error lists.
const maxListed = 1000

// Family is supplied by a loop whose caller may read other loops too, because they take turns with it.
type Family interface {
	// Loops returns the loops that belong in a report about this one, which is the first of them.
	Loops() []*sched.Loop
}

// tasksOf returns the live tasks of l, and of its Family. The caller is on l.
func tasksOf(l *sched.Loop) (tasks []*sched.Task) {
	loops := []*sched.Loop{l}
	if family, ok := sched.Supplied[Family](l); ok {
		loops = family.Loops()
	}
	for _, l := range loops {
		tasks = slices.AppendSeq(tasks, l.Tasks())
	}
	return tasks
}

// ListTasks returns a line for each live task, each beginning with a line break. The caller is on l.
func ListTasks(l *sched.Loop) string {
	var b strings.Builder
	tasks := tasksOf(l)
	for _, t := range tasks[:min(len(tasks), maxListed)] {
		fmt.Fprintf(&b, "\n  %s %s", t.Label(), activity(t))
	}
	if len(tasks) > maxListed {
		fmt.Fprintf(&b, "\n  and %d more", len(tasks)-maxListed)
	}
	return b.String()
}

func activity(t *sched.Task) string {
	op, site, slots := t.Waiting()
	switch {
	case t.Kind() == sched.Job:
		return "is an offloaded job"
	case op == "":
		return "has not started"
	}
	return "waits in " + op + labelsOf(slots).String() + site.At()
}

// maxLabels bounds the things that are listed for one task that waits for several.
const maxLabels = 8

// labels is what a task in a Select waits for. It is nil for other tasks.
type labels struct {
	first []fmt.Stringer
	more  int
}

func labelsOf(slots []sched.Slot) *labels {
	if len(slots) == 0 || slots[0].Label == nil {
		return nil
	}
	l := &labels{more: max(len(slots)-maxLabels, 0)}
	for i := range len(slots) - l.more {
		l.first = append(l.first, slots[i].Label)
	}
	return l
}

// String returns the text that follows the name of the call.
func (l *labels) String() string {
	if l == nil {
		return ""
	}
	names := make([]string, len(l.first))
	for i, label := range l.first {
		names[i] = label.String()
	}
	text := " for " + strings.Join(names, ", ")
	if l.more > 0 {
		text += fmt.Sprintf(" and %d more", l.more)
	}
	return text
}

// DescribeTimer names a pending timer by its callback, as "main's sleep at bank.go:31". The caller is on l.
func DescribeTimer(l *sched.Loop, callback any) string {
	deadline, isTimeout := callback.(*scope.Deadline)
	for _, t := range tasksOf(l) {
		_, site, _ := t.Waiting()
		switch f := t.Fiber(); {
		case f == nil:
		case f.SleepsOn(callback):
			return t.Label() + "'s sleep" + site.At()
		case isTimeout && f.Context() == context.Context(&deadline.Scope):
			return t.Label() + "'s timeout" + site.At()
		}
	}
	if isTimeout {
		return "a timeout"
	}
	if named, ok := callback.(fmt.Stringer); ok {
		return "the timer of " + errs.Printable(named.String())
	}
	return "a timer"
}
