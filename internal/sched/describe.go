package sched

import (
	"fmt"
	"iter"
	"path"
	"runtime"
	"strconv"
	"strings"
)

// maxListed bounds the tasks that one error lists.
const maxListed = 1000

// Title returns t's name, or its function's if it has none.
func (t *Task) Title() string {
	if name := t.Name(); name != "" {
		return name
	}
	name := runtime.FuncForPC(t.origin).Name()
	if generic := strings.IndexByte(name, '['); generic >= 0 {
		return path.Base(name[:generic]) + name[generic:]
	}
	return path.Base(name)
}

// Label is Title made safe to write into a line of text.
func (t *Task) Label() string { return Printable(t.Title()) }

// Printable returns s, quoted if it holds a line break or anything else that is not plain text.
func Printable(s string) string {
	if quoted := strconv.Quote(s); quoted[1:len(quoted)-1] != s {
		return quoted
	}
	return s
}

// Tasks yields the live tasks, oldest first. The caller holds l, and starts or ends none meanwhile.
func (l *Loop) Tasks() iter.Seq[*Task] { return l.tasks.All() }

// TaskOfTimer returns the task whose Sleep a timer's callback ends, or nil.
func TaskOfTimer(callback any) *Task {
	if a, ok := callback.(*alarm); ok {
		return a.task.Load()
	}
	return nil
}

// Waiting returns the call that t is suspended in and, under Debug, where. The caller holds the loop.
func (t *Task) Waiting() (op string, site *Site) {
	if t.fiber == nil {
		return "", nil
	}
	return t.fiber.op, t.fiber.site
}

// ListTasks returns a line for each live task, each beginning with a line break. The caller holds l.
func (l *Loop) ListTasks() string {
	var b strings.Builder
	listed := 0
	for t := range l.Tasks() {
		if listed++; listed > maxListed {
			fmt.Fprintf(&b, "\n  and %d more", l.census.tasks-maxListed)
			break
		}
		fmt.Fprintf(&b, "\n  %s %s", t.Label(), t.activity())
	}
	return b.String()
}

func (t *Task) activity() string {
	op, site := t.Waiting()
	switch line := site.String(); {
	case t.kind == jobTask:
		return "is an offloaded job"
	case op == "":
		return "has not started"
	case line != "":
		return "waits in " + op + " at " + line
	}
	return "waits in " + op
}

func (l *Loop) describeStuck(op string, problem error, why string) error {
	if why != "" {
		why = ": " + why
	}
	return fmt.Errorf("%s: %w%s%s", op, problem, why, l.ListTasks())
}
