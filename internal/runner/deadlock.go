package runner

import (
	"fmt"

	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/sched"
)

// DeadlockHandler is supplied by a loop that reports a deadlock although something outside it may still bring work.
type DeadlockHandler interface {
	// HandleDeadlock waits for such work, as long as that makes sense, while r is pending. r may be nil. If none has come it
	// reports true, with what it can add to the loop's own error.
	HandleDeadlock(r *sched.Result) (why string, stuck bool)
}

// handleDeadlock is for a loop that has nothing left to do while r, which may be nil, is pending. It returns nil if
// work has come after all, and otherwise deadlock with a list of the tasks.
func (l *Loop) handleDeadlock(op string, r *sched.Result, deadlock error) error {
	why, stuck := "", true
	if handler, ok := sched.Supplied[DeadlockHandler](&l.core); ok {
		why, stuck = handler.HandleDeadlock(r)
	}
	if !stuck {
		return nil
	}
	return l.describeStuck(op, deadlock, why)
}

func (l *Loop) describeStuck(op string, problem error, why string) error {
	if why != "" {
		why = ": " + why
	}
	return fmt.Errorf("%s: %w%s%s", op, problem, why, introspect.ListTasks(&l.core))
}
