package task

import (
	"fmt"

	"github.com/aio/aio/internal/sched"
)

// State is how far a task has got.
type State int

// The states of a task.
const (
	Pending   State = iota // It has not started.
	Running                // It holds the loop, or is a job that a worker runs.
	Suspended              // It is in an awaiting call.
	Done                   // Its function has returned.
)

var states = [...]State{sched.Pending: Pending, sched.Running: Running, sched.Suspended: Suspended, sched.Done: Done}

// String returns the state's name in lower case.
func (s State) String() string {
	if s < Pending || s > Done {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"pending", "running", "suspended", "done"}[s]
}
