package asynctest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/debug/introspect"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim"
	"github.com/aio/aio/internal/sim/choice"
	"github.com/aio/aio/internal/sim/framework"
	"github.com/aio/aio/internal/sim/hooks"
	"github.com/aio/aio/loopimpl"
	simloop "github.com/aio/aio/loopimpl/sim"
)

var (
	errMaxSteps = errors.New("still running at MaxSteps")
	errStop     = errors.New("the run has failed")
)

// plan is how to run a program once.
type plan struct {
	seed   seed
	lines  bool                  // record the user's lines, which costs a stack walk at every step
	record bool                  // keep the departures from the default order
	only   map[choice.Point]bool // if not nil, the departures that may be taken
}

// run is one execution of a program. It is the simulation's Observer.
type run struct {
	*program
	plan
	loop *sched.Loop
	sim  *sim.Simulation

	failure      error   // the first thing that went wrong, other than a direct failure
	others       []error // what else reached the error handler
	unfinished   error   // the tasks at the moment when the loop began to close, if main was among them
	unrepeatable bool    // The failure is CheckReplay's.
	returned     bool    // false after a runtime.Goexit

	inBubble
	assertions
	from, to framework.Mark // the part of the spec's log that a further run with lines has written

	stopped   bool
	closing   bool
	limit     uint64 // the step at which to give up
	steps     history
	yielded   bool           // the next suspension is the seed's doing
	panicSite *callsite.Site // of the first panic on the loop
	lastTime  time.Duration  // what the clock has read since step lastMove
	lastMove  uint64
	polling   *sched.Task // that of the last step, if it waits between two probes of package asyncspec

	// Other goroutines write these too, one at a time, until the run is over.
	taken     []choice.Point       // under plan.record
	described []departure          // those taken, under plan.lines
	perKind   map[*choice.Kind]int // how many of each are described
}

func (r *run) failed() bool { return r.failure != nil || r.direct }

// execute runs pl once. The run has a goroutine of its own, since t.Fatal ends that, and a task may hold it for ever.
func (p *program) execute(pl plan) *run {
	r := &run{program: p, plan: pl}
	if r.failure = p.cutShort(); r.failure != nil {
		r.returned = true
		return r
	}
	r.steps.keepAll = r.Tracing() || r.checkReplay && r.only == nil
	if p.node != nil && pl.record && pl.lines {
		r.from = p.node.Mark()
		defer func() { r.to = p.node.Mark() }()
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer r.finish()
		if r.bubbleTest != nil {
			r.executeInBubble()
		} else {
			r.runLoop()
		}
	}()
	if err := p.awaitEnd(ended); err != nil {
		r = &run{program: p, plan: pl, failure: err, returned: true}
	}
	return r
}

// finish concludes the run, and keeps a goroutine that outlives it from changing it.
func (r *run) finish() {
	if !r.returned {
		r.exited()
	}
	if r.failure == nil && !r.direct {
		r.failure = r.late
	}
	r.steps.end()
	if r.sim != nil {
		r.sim.Choices.Steer(func(choice.Departure) bool { return false })
	}
}

func (r *run) runLoop() {
	cfg := runner.DefaultConfig()
	if r.seed.set {
		cfg.Impl = simloop.New(simloop.WithSeed(r.seed.n))
	} else {
		cfg.Impl = simloop.New()
	}
	cfg.StallLimit, cfg.Debug, cfg.OnError = 0, r.lines, r.handle
	r.joinBubble(&cfg)
	l, err := runner.New(cfg)
	if err == nil {
		r.loop, r.sim, r.limit = l.Core(), hooks.SimulationOf(l.Core()), r.maxSteps
		r.sim.Choices.Steer(r.allow)
		r.sim.Observer, r.sim.Tracing, r.sim.Check = r, r.Tracing(), r.beforeTurn
		if r.maxDelay > 0 {
			r.sim.Delays.SetLimit(r.maxDelay)
		}
		for _, setUp := range r.setUps {
			setUp(r)
		}
		if r.bubble == nil {
			defer r.onCutShort(r.sim.Waker.Wake)()
		}
		err = withoutGinkgoPanics(l.Run(context.Background(), r.op, r.fn))
	}
	r.checkTest()
	r.closing = true
	if r.failure == nil && !r.skipped && !errors.Is(err, errStop) {
		r.failure = err
	}
	if r.failure == nil && len(r.others) > 0 {
		r.failure, r.others = r.others[0], r.others[1:]
	}
	r.returned = true
}

// beforeTurn stops a run that has failed, and bounds the steps of the run and then of its closing.
func (r *run) beforeTurn() error {
	steps := r.sim.Core.Steps()
	if r.node != nil {
		r.checkTest() // A goroutine's assertion ends no task's step.
	}
	if !r.closing && r.loop.Phase() != sched.PhaseOpen {
		r.beginClosing(steps)
	}
	if now := r.loop.Elapsed(); now != r.lastTime {
		r.lastTime, r.lastMove = now, steps
	}
	switch cut := r.cutShort(); {
	case r.closing && steps >= r.limit:
		return fmt.Errorf("%w (%d) after they were cancelled; have them obey their ctx", errMaxSteps, r.maxSteps)
	case r.closing:
		return nil
	case r.stopped && cut == nil && steps < r.limit && r.spec != nil && r.spec.Interrupt():
		return nil
	case r.stopped:
		return errStop
	case cut != nil:
		r.stop(fmt.Errorf("%w%s", cut, r.whereTasksAre()))
		return errStop
	case steps >= r.limit:
		r.stop(fmt.Errorf("%w (%d), after %v of virtual time: a livelock, a deadlock that a timer hides, or a run "+
			"that needs a higher asynctest.MaxSteps%s%s", errMaxSteps, r.maxSteps, r.lastTime, r.spinHint(), introspect.ListTasks(r.loop)))
		r.keepStacks()
		return errStop
	}
	return nil
}

// beginClosing gives the closing its own steps. If main has not returned, the error that says why is lost when a cancelled
// task calls t.Fatal, so this keeps one to stand in for it.
func (r *run) beginClosing(steps uint64) {
	r.closing, r.limit = true, steps+r.maxSteps
	r.steps.end()
	for oldest := range r.loop.Tasks() {
		if oldest.ID() == 1 && !r.stopped && !r.direct {
			r.unfinished = fmt.Errorf("before that, the loop closed while main was waiting, as it does in a deadlock:%s",
				introspect.ListTasks(r.loop))
		}
		break
	}
}

// spinHint names the tasks that have kept the clock from moving for the last half of the run, if any have.
func (r *run) spinHint() string {
	if r.maxDelay > 0 || r.limit-r.lastMove < r.maxSteps/2 {
		return ""
	}
	var names []string
	seen := map[*sched.Task]int{}
	for _, s := range r.steps.last() {
		seen[s.task]++
		if s.task != nil && seen[s.task] == 2 {
			names = append(names, s.task.Label())
		}
	}
	if len(names) == 0 {
		names = []string{"its callbacks and tasks"}
	}
	return fmt.Sprintf("\nThe clock stands still while the loop is kept busy by %s. If that waits for time to pass, "+
		"add asynctest.MaxDelay, under which a busy loop takes time.", strings.Join(names, " and "))
}

// Observe implements sched.Observer.
func (r *run) Observe(e sched.Event) {
	switch e := e.(type) {
	case sched.TaskSuspended:
		r.checkpoint()
		op, site, _ := e.Task.Waiting()
		r.note(step{task: e.Task, op: op, site: site, yielded: r.yielded})
		r.yielded = false
	case sched.TaskFinished:
		r.checkpoint()
		r.finished(e.Task, e.Err)
	case sched.Panicked:
		r.checkpoint()
		r.panicked(e.Err)
	case sim.Note:
		r.steps.add(step{at: r.loop.Elapsed(), event: string(e)})
	case sim.Message:
		r.steps.add(step{at: r.loop.Elapsed(), event: string(e), message: true})
	case sim.Failure:
		r.checkpoint()
		r.handle(e.Err)
	case sim.Sometimes:
		r.Sometimes(e.Name, e.Cond)
	}
}

func (r *run) panicked(err *loopimpl.PanicError) {
	site := callsite.Here()
	if r.panicSite == nil {
		r.panicSite = site
	}
	if f := sched.CallersLoop().Running(); f != nil {
		r.note(step{task: f.Task(), err: err, site: site, failedTest: fromGinkgo(err.Value)})
	}
	r.handle(err)
}

// note records a step, unless it comes after the failure, or is only the loop closing after one.
func (r *run) note(s step) {
	if r.direct || r.stopped || r.loop.Phase() != sched.PhaseOpen {
		return
	}
	if r.node == nil {
		r.checkTest()
	}
	s.at, s.failedTest = r.loop.Elapsed(), s.failedTest || r.direct
	// A hundred probes in a row are one step, or they would crowd out all that a report has to show.
	probe := strings.HasPrefix(s.op, "asyncspec.") && !s.yielded
	if !probe || r.polling != s.task {
		r.steps.add(s)
	}
	r.polling = nil
	if probe {
		r.polling = s.task
	}
	if r.node != nil {
		r.checkTest()
	}
	if r.direct {
		r.steps.end()
	}
}

// Tracing reports whether r keeps every step and message. A report never shows the runs that shrinking only tries, which record their departures
// but no lines, so those are not traced.
func (r *run) Tracing() bool { return r.trace != nil && (r.lines || !r.record) }

// handle is the loop's error handler.
func (r *run) handle(err error) {
	r.checkTest()
	p, panicked := errors.AsType[*loopimpl.PanicError](err)
	switch {
	case panicked && fromGinkgo(p.Value):
		r.ginkgoPanicked(p)
	case panicked && (errors.Is(r.failure, p) || slices.ContainsFunc(r.others, func(e error) bool { return errors.Is(e, p) })):
		// A panic is heard of at once, again through the handler, and perhaps in the error of a task that awaited it.
	case !r.stopped && r.loop.Phase() == sched.PhaseOpen:
		r.stop(err)
	case len(r.others) <= maxOthers:
		r.others = append(r.others, err)
	}
}

// stop ends the run after this turn.
func (r *run) stop(failure error) {
	if !r.stopped {
		r.failure, r.stopped = failure, true
		r.steps.end()
	}
}

// allow steers the simulator. Any goroutine may call it, one at a time.
func (r *run) allow(d choice.Departure) bool {
	if r.only != nil && !r.only[d.Point] {
		return false
	}
	if pause, ok := d.Subject.(hooks.Pause); d.Kind == choice.Yield || ok && pause.Yields() {
		r.yielded = true
	}
	if r.record {
		r.taken = append(r.taken, d.Point)
	}
	if r.Tracing() || r.lines && r.perKind[d.Kind] < maxDescribed {
		r.noteDeparture(describe(r.loop, d))
	}
	return true
}

func (r *run) noteDeparture(d departure) {
	if r.perKind == nil {
		r.perKind = map[*choice.Kind]int{}
	}
	r.perKind[d.kind]++
	d.mark = r.steps.mark()
	r.described = append(r.described, d)
	if d.kind != choice.Yield { // The task's step tells of that.
		r.steps.add(step{at: d.at, event: d.text})
	}
}
