package asynctest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/simcap"
	"github.com/aio/aio/loopimpl/sim"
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
	only   map[simcap.Point]bool // if not nil, the departures that may be taken
}

// run is one execution of a program. It is the loop's sched.Observer.
type run struct {
	*program
	plan
	loop *sched.Loop

	failure  error   // the first thing that went wrong, other than a direct failure
	others   []error // what else reached the error handler
	direct   bool    // a task failed the test itself
	returned bool    // false after a runtime.Goexit

	stopped bool
	closing bool
	limit   uint64 // the step at which to give up
	steps   history
	yielded bool           // the next suspension is the seed's doing
	taken   []simcap.Point // under plan.record
	labels  []string       // of the first few taken, under plan.lines
}

func (r *run) failed() bool { return r.failure != nil || r.direct }

func (r *run) execute() {
	cfg := sched.DefaultConfig()
	if r.seed.set {
		cfg.Impl = sim.New(sim.WithSeed(r.seed.n))
	} else {
		cfg.Impl = sim.New()
	}
	cfg.StallLimit, cfg.Debug, cfg.Observer, cfg.OnError = 0, r.lines, r, r.handle
	var err error
	if r.loop, err = sched.New(cfg); err == nil {
		r.limit = r.maxSteps
		r.loop.Simulator().Steer(r.allow)
		err = r.loop.Run(context.Background(), r.op, r.fn)
	}
	r.checkTest()
	if r.failure == nil && !errors.Is(err, errStop) {
		r.failure = err
	}
	if r.failure == nil && len(r.others) > 0 {
		r.failure, r.others = r.others[0], r.others[1:]
	}
	r.returned = true
}

// BeforeTurn stops a run that has failed, and bounds the steps of the run and then of its closing.
func (r *run) BeforeTurn() error {
	steps := r.loop.Simulator().Steps()
	if !r.closing && r.loop.IsClosing() {
		r.closing, r.limit = true, steps+r.maxSteps
	}
	switch {
	case r.closing && steps >= r.limit:
		return fmt.Errorf("%w (%d) after they were cancelled; have them obey their ctx", errMaxSteps, r.maxSteps)
	case r.closing:
		return nil
	case r.stopped:
		return errStop
	case steps >= r.limit:
		r.stop(fmt.Errorf("%w (%d), after %v of virtual time: a livelock, a deadlock that a timer hides, or a run "+
			"that needs a higher asynctest.MaxSteps%s", errMaxSteps, r.maxSteps, r.loop.Elapsed(), r.loop.ListTasks()))
		return errStop
	}
	return nil
}

// Suspended implements sched.Observer.
func (r *run) Suspended(t *sched.Task, op string, site *sched.Site) {
	r.note(step{task: t, op: op, site: site, yielded: r.yielded})
	r.yielded = false
}

// Finished implements sched.Observer.
func (r *run) Finished(t *sched.Task, err error) { r.note(step{task: t, err: err}) }

// Panicked implements sched.Observer.
func (r *run) Panicked(err *sched.PanicError) {
	if f := r.loop.Running(); f != nil {
		r.note(step{task: f.Task(), err: err, site: sched.Here()})
	}
	r.handle(err)
}

// note records a step, unless it comes after the failure, or is only the loop closing after one.
func (r *run) note(s step) {
	if r.direct || r.stopped || r.loop.IsClosing() {
		return
	}
	r.checkTest()
	s.at, s.failedTest = r.loop.Elapsed(), r.direct
	r.steps.add(s)
}

func (r *run) checkTest() { r.direct = r.direct || r.watchTest && r.t.Failed() }

// handle is the loop's error handler.
func (r *run) handle(err error) {
	r.checkTest()
	p, panicked := errors.AsType[*sched.PanicError](err)
	switch {
	case panicked && fromGinkgo(p.Value):
		r.direct = true
		r.stop(nil)
	case panicked && (errors.Is(r.failure, p) || slices.ContainsFunc(r.others, func(e error) bool { return errors.Is(e, p) })):
		// A panic is heard of at once, again through the handler, and perhaps in the error of a task that awaited it.
	case !r.stopped && !r.loop.IsClosing():
		r.stop(err)
	case len(r.others) <= maxOthers:
		r.others = append(r.others, err)
	}
}

// stop ends the run after this turn.
func (r *run) stop(failure error) {
	if !r.stopped {
		r.failure, r.stopped = failure, true
	}
}

// allow steers the simulator.
func (r *run) allow(d simcap.Departure) bool {
	if r.only != nil && !r.only[d.Point] {
		return false
	}
	r.yielded = d.Kind == simcap.Yield
	if r.record {
		if r.taken = append(r.taken, d.Point); r.lines && len(r.labels) < maxDepartures {
			r.labels = append(r.labels, describeDeparture(r.loop, d))
		}
	}
	return true
}

// fromGinkgo reports whether v's type is one of Ginkgo's, which this package must not import.
func fromGinkgo(v any) bool {
	t := reflect.TypeOf(v)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t != nil && strings.HasPrefix(t.PkgPath(), "github.com/onsi/ginkgo")
}
