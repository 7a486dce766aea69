package hooks

import "github.com/aio/aio/internal/debug/callsite"

// label names the job for a report, with the line that started it. It is called while the job is being submitted.
func (e *execution) label() string {
	t := e.job.Task()
	line := callsite.Here().Qualified()
	if line == "" { // A caller off the loop has started a task for the job.
		started, _ := t.Started()
		line = started.Qualified()
	}
	if line == "" {
		return t.Label()
	}
	return t.Label() + ", started at " + line + ","
}
