package asynctest

import (
	"errors"
	"fmt"
	"time"

	"github.com/aio/aio/internal/callsite"
	"github.com/aio/aio/internal/choice"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/introspect"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/simhooks"
)

// step is how one task's turn on the loop ended.
type step struct {
	at         time.Duration
	task       *sched.Task
	op         string // the call that suspended it; empty if it ended
	site       *callsite.Site
	err        error
	yielded    bool // the seed made op yield first
	failedTest bool
}

func (s step) String() string {
	p, panicked := errors.AsType[*errs.PanicError](s.err)
	switch {
	case s.failedTest || panicked && fromGinkgo(p.Value):
		return "fails the test"
	case s.yielded:
		return "yields before " + s.op + s.site.At()
	case s.op != "":
		return "waits in " + s.op + s.site.At()
	case s.err == nil:
		return "returns"
	case panicked:
		return "panics" + s.site.At()
	case s.task.Result().Cancelled():
		return "ends, cancelled"
	}
	return "fails: " + firstLine(fmt.Sprint(s.err))
}

// history is the last steps of a run.
type history struct {
	ring  [20]step
	count int
}

func (h *history) add(s step) {
	h.ring[h.count%len(h.ring)] = s
	h.count++
}

// last returns the steps that are kept, oldest first.
func (h *history) last() (steps []step) {
	for i := max(h.count-len(h.ring), 0); i < h.count; i++ {
		steps = append(steps, h.ring[i%len(h.ring)])
	}
	return steps
}

// describeDeparture must be called as d is taken: a yield's line is on the stack only then.
func describeDeparture(l *sched.Loop, d choice.Departure) string {
	switch s := d.Subject.(type) {
	case choice.Description:
		return fmt.Sprintf("%s at %v", errs.Printable(s(d.Value)), l.Elapsed())
	case simhooks.Fault:
		return fmt.Sprintf("%s met the fault %q%s", s.Task.Label(), s.Name, callsite.Here().At())
	case simhooks.Pause:
		return fmt.Sprintf("%s was held up for %v%s", s.Task.Label(), s.Length, callsite.Here().At())
	case simhooks.Act:
		return s.Task.Label() + " " + errs.Printable(s.Describe(d.Value)) + callsite.Here().At()
	}
	subject := "the network"
	task, _ := d.Subject.(*sched.Task)
	if task != nil {
		subject = task.Label()
	} else if s, ok := d.Subject.(fmt.Stringer); ok {
		subject = errs.Printable(s.String())
	}
	switch d.Kind {
	case choice.Yield:
		return subject + " yielded" + callsite.Here().At()
	case choice.Lateness:
		return fmt.Sprintf("%s fired %v late", introspect.DescribeTimer(l, d.Subject), time.Duration(d.Value)*time.Microsecond)
	case choice.JobTime:
		return "job " + subject + " finished while tasks were still ready"
	case choice.JobOrder:
		return "job " + subject + " finished after a younger one"
	case choice.IOTime:
		return "I/O on " + subject + " completed late"
	default:
		return "bytes on " + subject + " arrived in pieces"
	}
}
