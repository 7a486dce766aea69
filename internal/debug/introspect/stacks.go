package introspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

// maxStacks bounds the tasks whose stacks one error lists.
const maxStacks = 20

// ListStacks is ListTasks with each task's stack, for any goroutine. If a step holds the loop, it lists that alone.
func ListStacks(l *sched.Loop) string {
	s, err := Take(context.Background(), l, "listing the tasks", WithStacks)
	if err != nil {
		return ""
	}
	var b strings.Builder
	listed := 0
	for t := range s.Tasks(WithStacks) {
		if listed == maxStacks {
			fmt.Fprintf(&b, "\n  and %d more", s.Len()-maxStacks)
			break
		}
		listed++
		fmt.Fprintf(&b, "\n  %s %s%s", t.Name, t.activity(), callsOf(t.Stack))
	}
	return b.String()
}

// RunningStacks returns the stacks of the tasks, of any loop, that are in the middle of a step. It touches no loop.
func RunningStacks() string {
	var b strings.Builder
	for stack := range callsite.TakeDump(callsite.MaxDumped).Stacks() {
		header, _, _ := bytes.Cut(stack, []byte("\n"))
		for _, method := range sched.StackMethods() {
			if bytes.Contains(stack, method) && !bytes.Contains(header, []byte("[coroutine")) {
				fmt.Fprintf(&b, "\n  %s%s", header, callsOf(stack))
				break
			}
		}
	}
	return b.String()
}

// Activity says what t, which is not done, is doing, as "waits in async.Sleep at bank.go:31". Any goroutine may call it.
func Activity(t *sched.Task) string {
	for _, detail := range []Detail{WithTasks, WithStacks} {
		s, err := Take(context.Background(), t.Result().Loop(), "describing a task", detail)
		if err != nil {
			break
		}
		for info := range s.Tasks(detail) {
			// Stacks stop the world, so they are taken only for a line that the loop has not recorded.
			if info.ID == t.ID() && (info.Op == "" || info.WaitingAt != "" || detail == WithStacks) {
				return info.activity()
			}
		}
	}
	return "is not done"
}

func (t TaskInfo) activity() string {
	line := t.WaitingAt
	if line == "" {
		line = callsite.LineIn(t.Stack)
	}
	if line != "" {
		line = " at " + line
	}
	switch t.State {
	case sched.Pending:
		return "has not started"
	case sched.Running:
		return "is running" + line
	}
	return "waits in " + t.Op + line
}

// ErrorText returns the text of err, with the stack of a panic cut down to the calls of the program.
func ErrorText(err error) string {
	text := fmt.Sprint(err)
	if p, ok := errors.AsType[*loopimpl.PanicError](err); ok {
		stack := p.Stack
		if start := bytes.Index(stack, []byte("\npanic(")); start >= 0 {
			stack = stack[start:] // Its first line, which is empty, is taken for the goroutine's header.
		}
		text = strings.Replace(text, "\n\n"+string(p.Stack), callsOf(stack), 1)
	}
	return text
}

// callsOf returns the frames of a stack trace, less those of internal packages, each beginning with a line break.
func callsOf(stack []byte) string {
	var b strings.Builder
	for f := range callsite.Frames(stack) {
		if !f.Internal() && f.Place != nil {
			fmt.Fprintf(&b, "\n    %s\n        %s", f.Function, f.Place)
		}
	}
	return b.String()
}
