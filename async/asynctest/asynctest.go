// Package asynctest runs a test on the simulated loop, and searches seeds for an interleaving that breaks it.
//
// It works under plain go test and under Ginkgo. A run fails if the function returns an error, a task or callback
// panics, an error reaches the loop's error handler (as one that nobody read does), the tasks deadlock, the run outlasts
// MaxSteps, or a task fails the test itself. The report names the seed, and setting AIO_SEED to it replays the run.
package asynctest

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/aio/aio/internal/errs"
)

const seedVariable = "AIO_SEED"

// TB is the part of a test that this package uses. A *testing.T, a *testing.B and GinkgoT() all have it.
type TB interface {
	Helper()
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Run calls fn once, as the main task of a simulated loop, and fails t if the run fails. Tasks run in the default
// loop's order, unless AIO_SEED is set: then that seed decides.
func Run(t TB, fn func(context.Context) error, opts ...Option) {
	t.Helper()
	p, err := newProgram(t, "asynctest.Run", fn, opts)
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	if r := p.try(plan{seed: p.replay, lines: true}); r.failed() {
		p.fail(&report{run: r})
	}
}

// Explore calls fn on a new simulated loop for each seed from 1 to runs, or for AIO_SEED alone if that is set, and
// fails t at the first run that fails.
//
// To explain a failure it runs that seed many more times, for about ten seconds at most, so fn must build its state
// anew on each call. A failure that went straight to the test, by t.Fatal, t.Error or Gomega's Expect, is not
// run again.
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
	if p.replay.set {
		p.explore(plan{seed: p.replay, lines: true})
		return
	}
	for n := range uint64(runs) {
		if !p.explore(plan{seed: seed{n + 1, true}}) {
			return
		}
	}
}

// seed is a seed or, as the zero value, the default order.
type seed struct {
	n   uint64
	set bool
}

// program is a function under test.
type program struct {
	t        TB
	op       string
	fn       func(context.Context) error
	maxSteps uint64
	maxDelay time.Duration
	setUps   []func(*run) // Each is called when a run has its loop, before that starts.
	replay   seed         // from the environment
	// watchTest is whether t.Failed can tell that a run failed the test. Ginkgo's changes only after the spec, and costs
	// a copy of the spec's output; its failures are known by their panic.
	watchTest  bool
	bubbleTest *testing.T // nil without Goroutines
}

func newProgram(t TB, op string, fn func(context.Context) error, opts []Option) (*program, error) {
	if fn == nil {
		return nil, errs.NilFunc(op)
	}
	p := &program{t: t, op: op, fn: fn, maxSteps: defaultMaxSteps, watchTest: !fromGinkgo(t) && !t.Failed()}
	for _, o := range opts {
		if o.setting == nil {
			continue
		}
		if err := o.setting.apply(p); err != nil {
			return nil, err
		}
	}
	if text := os.Getenv(seedVariable); text != "" {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s: %s is %q; set it to the number in a failure's report, or unset it", op, seedVariable, text)
		}
		p.replay = seed{n, true}
	}
	return p, nil
}

// explore runs one seed and reports whether it passed.
func (p *program) explore(pl plan) bool {
	p.t.Helper()
	r := p.try(pl)
	if !r.failed() {
		return true
	}
	rep := &report{run: r}
	if !r.direct && !r.costly {
		// Logged at once, since a further run can hang or end the process.
		p.t.Logf("Looking for the cause of %q under %s=%d", firstLine(r.text(r.failure)), seedVariable, r.seed.n)
		p.explain(rep)
	}
	p.fail(rep)
	return false
}

// try runs pl. If a task ends this goroutine, as t.Fatal does, the log is the only way left to report the run.
func (p *program) try(pl plan) *run {
	p.t.Helper()
	r := &run{program: p, plan: pl}
	defer func() { // not a Helper: the log would blame this function's caller, a line of the runtime
		if !r.returned {
			p.t.Logf("%s", &report{run: r})
		}
	}()
	r.execute()
	return r
}

func (p *program) fail(rep *report) {
	p.t.Helper()
	if rep.run.direct || rep.interrupted {
		p.t.Logf("%s", rep) // Ginkgo keeps only a spec's first failure, and it has had that
		p.t.Fatalf("The test stops here; the log has the report.")
	} else {
		p.t.Fatalf("%s", rep)
	}
}
