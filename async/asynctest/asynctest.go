package asynctest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sim/framework"
)

const (
	seedVariable  = "AIO_SEED"
	seedsVariable = "AIO_SEEDS"
)

// TB is the part of a test that this package uses. A *testing.T, a *testing.B and GinkgoT() all have it.
type TB interface {
	Helper()
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Run calls fn once, as the main task of a simulated loop, and fails t if the run fails. Tasks run in the default
// loop's order, unless AIO_SEED is set: then that seed decides. Run never shrinks a failure.
func Run(t TB, fn func(context.Context) error, opts ...Option) {
	t.Helper()
	p, err := newProgram(t, "asynctest.Run", fn, opts)
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	rep := &report{run: p.check(plan{seed: p.replay, lines: true})}
	rep.writeTrace()
	if rep.run.failed() {
		p.fail(rep)
	}
}

// Explore calls fn on a new simulated loop for each seed from 1 to runs, and fails t at the first run that fails. If
// all pass, it fails t for a condition of async.Sometimes that was never true. AIO_SEEDS=FIRST-LAST replaces the range of
// seeds, and AIO_SEED=N replaces both.
//
// To explain a failure it runs that seed many more times, for about ten seconds at most, so fn must build its state
// anew on each call. The package's documentation says how it shrinks a failure, and what it does about assertions.
func Explore(t TB, runs int, fn func(context.Context) error, opts ...Option) {
	const op = "asynctest.Explore"
	t.Helper()
	p, err := newProgram(t, op, fn, opts)
	if err == nil && runs < 1 {
		err = fmt.Errorf("%s: runs is %d; pass 1 or more", op, runs)
	}
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	if p.node != nil {
		p.logStart = p.node.Mark()
	}
	if p.replay.set {
		p.warmUp = p.seedsGoroutines()
		p.explore(plan{seed: p.replay, lines: true})
		return
	}
	first, last := uint64(1), uint64(runs)
	if p.first.set {
		first, last = p.first.n, p.last.n
	}
	for n, more := first, true; more; n, more = n+1, n < last {
		if !p.explore(plan{seed: seed{n, true}}) {
			return
		}
	}
	if unmet := p.unmet(); unmet != "" && !p.first.set {
		t.Fatalf("%s: seeds 1 to %d passed, but never made these conditions of async.Sometimes true:%s\n"+
			"Run more seeds, or add the option or the fault that the case needs.", p.op, runs, unmet)
	}
}

// seed is a seed or, as the zero value, the default order.
type seed struct {
	n   uint64
	set bool
}

// program is a function under test.
type program struct {
	t           TB
	op          string
	fn          func(context.Context) error
	maxSteps    uint64
	maxDelay    time.Duration
	setUps      []func(*run) // Each is called when a run has its loop, before that starts.
	checkReplay bool
	trace       io.Writer // nil without Trace
	contexts    []stopWith
	coverage
	seededProgram

	first, last seed // from the environment
	replay      seed // from the environment
	// watchTest is whether t.Failed can tell that a run failed the test. Ginkgo's changes only after the spec, and costs
	// a copy of the spec's output; its failures are known by their panic.
	watchTest  bool
	bubbleTest *testing.T // nil without Goroutines

	node     framework.Node // nil unless t is Ginkgo's, in a suite of package asyncspec
	spec     framework.Spec // nil unless asyncspec.It is the caller
	logStart framework.Mark
}

func newProgram(t TB, op string, fn func(context.Context) error, opts []Option) (*program, error) {
	if fn == nil {
		return nil, errs.NilFunc(op)
	}
	p := &program{t: t, op: op, fn: fn, maxSteps: defaultMaxSteps, watchTest: !fromGinkgo(t) && !t.Failed()}
	if p.spec, _ = t.(framework.Spec); p.spec != nil {
		p.op, p.watchTest = "asyncspec.It", false
	}
	if p.spec != nil || fromGinkgo(t) {
		p.node = framework.Current()
	}
	if p.node != nil {
		opts = append([]Option{Context(p.node.Context())}, opts...)
	}
	for _, o := range opts {
		if o.setting == nil {
			continue
		}
		if err := o.setting.apply(p); err != nil {
			return nil, err
		}
	}
	return p, p.readEnvironment()
}

func (p *program) readEnvironment() error {
	if text := os.Getenv(seedVariable); text != "" {
		p.replay = parseSeed(text)
		if !p.replay.set {
			return fmt.Errorf("%s: %s is %q; set it to the number in a failure's report, or unset it", p.op, seedVariable, text)
		}
	}
	if text := os.Getenv(seedsVariable); text != "" {
		first, last, _ := strings.Cut(text, "-")
		p.first, p.last = parseSeed(first), parseSeed(last)
		if !p.first.set || !p.last.set || p.first.n > p.last.n {
			return fmt.Errorf("%s: %s is %q; set it to the first and the last seed, as in 1001-2000, or unset it", p.op, seedsVariable, text)
		}
	}
	return nil
}

// parseSeed returns a seed that is not set, unless text is a number.
func parseSeed(text string) seed {
	n, err := strconv.ParseUint(text, 10, 64)
	return seed{n, err == nil}
}

// explore runs one seed and reports whether it passed.
func (p *program) explore(pl plan) bool {
	p.t.Helper()
	r := p.check(pl)
	rep := &report{run: r}
	if !r.failed() {
		if p.replay.set {
			rep.writeTrace()
		}
		return true
	}
	if !r.direct && !r.costly && !r.unrepeatable && !errors.Is(r.failure, errCutShort) {
		// Logged at once, since a further run can hang or end the process.
		p.t.Logf("Looking for the cause of %q under %s=%d", r.summary(), seedVariable, r.seed.n)
		p.explain(rep)
	}
	rep.writeTrace()
	p.fail(rep)
	return false
}

// check runs pl, under CheckReplay twice, and returns the last run.
func (p *program) check(pl plan) *run {
	p.t.Helper()
	pl.lines = pl.lines || p.checkReplay
	r := p.execute(pl)
	switch {
	case r.failed():
	case p.checkReplay:
		r = p.repeat(r)
	case p.warmUp && r.returned && !r.skipped:
		r = p.execute(pl)
	}
	if r.unseeded != "" && !r.failed() {
		p.t.Logf("%s", r.unseeded)
	}
	return r
}

// fail hands rep to the test, and ends that.
func (p *program) fail(rep *report) {
	p.t.Helper()
	r, shown := rep.run, rep.shown()
	if p.node != nil && shown.to != (framework.Mark{}) {
		p.node.KeepOnly(p.logStart, shown.from, shown.to)
	}
	if p.node != nil && !r.skipped {
		p.node.Unskip() // A further run may have called Skip.
	}
	text := rep.String()
	switch a := assertionOf(shown); {
	case r.skipped:
	case a != nil:
		p.node.Fail(&framework.Assertion{Message: text, File: a.File, Line: a.Line, Stack: a.Stack})
	case !r.returned || r.direct || r.told || rep.told || rep.interrupted:
		p.t.Logf("%s", text) // The test has had its failure, and Ginkgo keeps only the first.
	default:
		p.t.Fatalf("%s", text)
		return
	}
	if !r.returned {
		runtime.Goexit() // The task's t.Fatal or t.Skip was meant for this goroutine.
	}
	p.t.Fatalf("The test stops here; the log has the report.")
}
