package task

import (
	"fmt"

	"github.com/aio/aio/internal/sched"
)

// State is how far a task has got.
type State int

// The states of a task.
const (
	Pending   = State(sched.Pending)   // it has not started
	Running   = State(sched.Running)   // it holds the loop, or is a job that a worker runs
	Suspended = State(sched.Suspended) // it is in an awaiting call
	Done      = State(sched.Done)      // its function has returned
)

// String returns the state's name in lower case.
func (s State) String() string {
	if s < Pending || s > Done {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"pending", "running", "suspended", "done"}[s]
}
