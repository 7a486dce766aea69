package offload

import (
	"runtime"
	"sync/atomic"

	"github.com/aio/aio/internal/sched"
)

// executor decides when a job starts, and when the loop hears of its end.
type executor interface {
	// submit sees to it that j.start or j.drop is called.
	submit(j *job)
	// cancelled says that j's scope has ended, and that j may be running.
	cancelled(j *job)
	// ended sees to it that the loop calls j.Run. Any goroutine may call it.
	ended(j *job)
}

// realExecutor starts a job, and tells the loop of its end, without delay.
type realExecutor struct{}

func (realExecutor) submit(j *job) { j.start() }

func (realExecutor) cancelled(*job) {}

func (realExecutor) ended(j *job) {
	j.reportPanic()
	// An idle loop then wakes to find the task ready, which saves it a turn.
	if l := j.jobs.loop; l.OnLoop() || !l.TryCall(j.Run) {
		l.Send(j)
	}
}

// oneProcessorExecutor is a realExecutor for a GOMAXPROCS of 1. There, a new worker would get the processor only when the
// loop fell idle or was preempted, which takes a busy loop 10 ms. So the next turn gives the processor up.
type oneProcessorExecutor struct {
	realExecutor
	loop       *sched.Loop
	queued     bool
	unfinished atomic.Int64 // the jobs that have been submitted and have not ended
}

func (e *oneProcessorExecutor) submit(j *job) {
	e.unfinished.Add(1)
	j.start()
	if !e.queued {
		e.queued = true
		e.loop.CallSoon(e)
	}
}

func (e *oneProcessorExecutor) ended(j *job) {
	e.unfinished.Add(-1)
	e.realExecutor.ended(j)
}

// Run lets the workers start.
func (e *oneProcessorExecutor) Run() {
	e.queued = false
	e.loop.EndStep() // The time that they take is no task's.
	runtime.Gosched()
	// Once in 61 times, Go's scheduler looks at its global queue first, and resumes the caller at once.
	if e.unfinished.Load() > 0 {
		runtime.Gosched()
	}
}
