// Package offload runs jobs: functions that a loop hands to other goroutines.
//
// Invariants:
//   - Some live task answers for each job, which is how closing cancels it and waits for it. Either the job is a task's
//     whole body, or a task is parked in Run. Only a job that RunAbandonable has left has none.
//   - A job belongs to the loop, except from when it is started until its worker hands it to the executor.
//   - A simulated loop differs from a real one only in its executor, which it supplies (supplied.go).
package offload

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"github.com/aio/aio/internal/container"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/offload/pool"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/loopimpl"
)

const maxSpareJobs = 64

// jobs is the jobs of one loop.
type jobs struct {
	loop        *sched.Loop
	pool        *pool.Pool
	defaultPool *pool.Pool // nil if the program has given the loop a pool
	executor    executor
	live        container.List[*job]
	count       int
	awaited     int    // how many of those are not tasks
	spare       []*job // for Run to use again
}

var jobsOf = sched.NewLocal[jobs]()

// Init readies a new loop for jobs. p is nil for a pool of GOMAXPROCS workers.
func Init(l *sched.Loop, p *pool.Pool) {
	js := &jobs{loop: l, pool: p, executor: realExecutor{}}
	if p == nil {
		js.defaultPool = pool.New(runtime.GOMAXPROCS(0))
		js.pool = js.defaultPool
	}
	if supplied, ok := sched.Supplied[Executor](l); ok {
		js.executor = suppliedExecutor{supplied}
	} else if runtime.GOMAXPROCS(0) == 1 {
		js.executor = &oneProcessorExecutor{loop: l}
	}
	jobsOf.Set(l, js)
}

// Pool returns the pool for l's CPU work. Any goroutine may call it.
func Pool(l *sched.Loop) *pool.Pool { return jobsOf.Of(l).pool }

// Running returns how many of l's jobs are queued or under way. The caller is on l.
func Running(l *sched.Loop) int { return jobsOf.Of(l).count }

// AwaitedJob describes a job that is no task, because a task waits for it in Run.
type AwaitedJob struct {
	Caller            *sched.Task
	Receiver          any // that of its StackMethod
	Queued, Cancelled bool
}

// Awaited yields the jobs that tasks wait for in Run. The caller is on l.
func Awaited(l *sched.Loop) iter.Seq[AwaitedJob] {
	return func(yield func(AwaitedJob) bool) {
		for j := range jobsOf.Of(l).live.All() {
			if j.isTask {
				continue
			}
			queued := j.pool != nil && j.pool.Holds(&j.ticket)
			if !yield(AwaitedJob{Caller: j.task, Receiver: j, Queued: queued, Cancelled: j.scope.Ended()}) {
				return
			}
		}
	}
}

// AwaitedCount returns the number of those jobs. A snapshot of a stalled loop calls it from another goroutine, and then gets a
// count that may be out of date.
//
//go:norace
//go:noinline
func AwaitedCount(l *sched.Loop) int { return jobsOf.Of(l).awaited }

// StackMethod returns the method by which a dump of all stacks shows which job a stack belongs to.
func StackMethod() callsite.Method { return callsite.MethodOf((*job).Work) }

// InJobOf reports whether the calling goroutine runs one of l's jobs.
func InJobOf(l *sched.Loop) bool {
	j, ok := sched.CurrentGoroutine().Job.(*job)
	return ok && j.jobs.loop == l
}

// CancelForClose cancels the jobs that the cancellation of their tasks has not reached, because their ctx is detached. It spares
// those of a Shield that still runs, and one that clean-up starts later is let be too. The caller is on l.
func CancelForClose(l *sched.Loop) {
	cancelIf(l, func(j *job) bool { return l.ClosingCancels(j.task.Kind()) && !j.state.Shield.Running() })
}

// CancelAll cancels the jobs that closing has given up on. The caller is on l.
func CancelAll(l *sched.Loop) { cancelIf(l, func(*job) bool { return true }) }

func cancelIf(l *sched.Loop, due func(*job) bool) {
	if Running(l) == 0 {
		return
	}
	for _, j := range slices.Collect(jobsOf.Of(l).live.All()) {
		if due(j) {
			j.scope.End(sched.LoopClosing).Run()
		}
	}
}

// Run runs body on p, or on a goroutine if p is nil, and suspends f's task until that has returned. With no handle to
// make, and a job that is used again, it takes a third less time than starting a task and awaiting that.
func Run(ctx context.Context, f *sched.Fiber, op string, p *pool.Pool, body sched.Body) error {
	if p != nil && p.Closed() {
		return poolClosedError(op)
	}
	js := jobsOf.Of(f.Loop())
	j := js.reuseJob()
	j.task, j.scope, j.body, j.pool = f.Task(), js.loop.Tree().Open(ctx), body, p
	if p != nil {
		j.labels = j.task.Profiled(ctx)
	}
	j.state.Shield = sched.ShieldOf(f)
	js.awaited++
	if j.admit() {
		f.ParkUntilWoken(&j.caller, op)
	} else {
		f.Reschedule(op)
	}
	j.release()
	js.awaited--
	j.scope.Retire()
	err := j.err
	js.keepSpare(j)
	return err
}

func (js *jobs) reuseJob() *job {
	last := len(js.spare) - 1
	if last < 0 {
		return new(job).init(js)
	}
	j := js.spare[last]
	js.spare = js.spare[:last]
	return j
}

func (js *jobs) keepSpare(j *job) {
	if len(js.spare) < maxSpareJobs {
		j.use = use{}
		js.spare = append(js.spare, j)
	}
}

// Launcher starts a task whose whole body is a job.
type Launcher struct {
	Op   string     // the call that starts it
	Pool *pool.Pool // nil for a goroutine of its own
}

// Launch implements sched.Launcher.
func (o Launcher) Launch(ctx context.Context, t *sched.Task, s sched.Spec) {
	l := sched.Of(ctx)
	if err := o.Prepare(l, t, &s); err != nil {
		t.Refuse(l, &s, err)
		return
	}
	t.StartOn(ctx, l, &s)
}

// Prepare changes s so that t, which is to start on l, runs its body as a job.
func (o Launcher) Prepare(l *sched.Loop, t *sched.Task, s *sched.Spec) error {
	s.Op, s.Kind, s.Shield = o.Op, sched.Job, sched.ShieldOf(l.Caller())
	switch {
	case l == nil || s.Origin == 0: // StartOn names the mistake.
	case o.Pool != nil && o.Pool.Closed():
		return poolClosedError(o.Op)
	default:
		j := new(job).init(jobsOf.Of(l))
		j.task, j.isTask, j.body, j.pool = t, true, s.Body, o.Pool
		s.Body, j.state.Shield = j, s.Shield
	}
	return nil
}

// poolClosedError matches ErrClosed without saying that the loop is closed.
type poolClosedError string

func (op poolClosedError) Error() string {
	return fmt.Sprintf("%s: the pool is closed; submit jobs before Pool.Close, or to a new pool", string(op))
}

func (poolClosedError) Is(target error) bool { return target == loopimpl.ErrClosed }
