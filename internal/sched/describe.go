package sched

import (
	"context"
	"fmt"
	"iter"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/aio/aio/internal/scope"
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

// Label is Title made safe to write into a line of text. A number tells the tasks of one function apart.
func (t *Task) Label() string {
	if t.Name() == "" {
		return fmt.Sprintf("%s#%d", t.Title(), t.id)
	}
	return Printable(t.Name())
}

// Printable returns s, quoted if it holds a line break or anything else that is not plain text.
func Printable(s string) string {
	if quoted := strconv.Quote(s); quoted[1:len(quoted)-1] != s {
		return quoted
	}
	return s
}

// Tasks yields the live tasks, oldest first. The caller holds l, and starts or ends none meanwhile.
func (l *Loop) Tasks() iter.Seq[*Task] { return l.tasks.All() }

// IsClosing reports whether l has begun to close.
func (l *Loop) IsClosing() bool { return l.phase.Load() != open }

// DescribeTimer names a pending timer by its callback, as "main's sleep at bank.go:31". The caller holds l.
func (l *Loop) DescribeTimer(callback any) string {
	switch c := callback.(type) {
	case *alarm:
		return c.task.Load().Label() + "'s sleep" + c.site.At()
	case *scope.Deadline:
		for t := range l.Tasks() {
			if t.fiber != nil && t.fiber.ctx == context.Context(&c.Scope) {
				return t.Label() + "'s timeout" + t.fiber.site.At()
			}
		}
		return "a timeout"
	case fmt.Stringer:
		return "the timer of " + Printable(c.String())
	}
	return "a timer"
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
	switch {
	case t.kind == jobTask:
		return "is an offloaded job"
	case op == "":
		return "has not started"
	}
	return "waits in " + op + site.At()
}

func (l *Loop) describeStuck(op string, problem error, why string) error {
	if why != "" {
		why = ": " + why
	}
	return fmt.Errorf("%s: %w%s%s", op, problem, why, l.ListTasks())
}
