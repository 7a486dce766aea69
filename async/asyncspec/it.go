package asyncspec

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched/scope"
	"github.com/aio/aio/internal/sim/framework"
)

const opIt = "asyncspec.It"

// Decorator says how [It] runs a spec. A bad one fails the spec.
type Decorator struct {
	seeds    int
	explores bool
	real     bool
}

// Seeds runs a spec under each seed from 1 to n, as [asynctest.Explore] does, and shrinks the first run that fails.
// AIO_SEEDS=FIRST-LAST replaces the range, and AIO_SEED=N replaces both.
func Seeds(n int) Decorator { return Decorator{seeds: n, explores: true} }

// Real runs a spec once on the default loop, with the real clock, network and disk. It goes with neither [Seeds] nor the
// options of package asynctest.
//
// A real loop cannot tell that its tasks have deadlocked. So the spec fails after 30 seconds, with the stacks of its tasks,
// unless a SpecTimeout or a NodeTimeout sets another limit. A loop that the spec starts with async.Start has its own error
// handler, as in production, so an error that nobody reads there does not fail the spec.
func Real() Decorator { return Decorator{real: true} }

// It declares a spec whose body is the main task of a simulation, with [asynctest.Goroutines]. The spec runs once, in the
// default order, unless it has [Seeds] or AIO_SEED is set. args are Ginkgo's decorators, options of package asynctest, Seeds
// and [Real]; a slice of type []any stands for its elements.
//
// The spec fails if an assertion fails in any task, job or goroutine, and for whatever else fails [asynctest.Run]: a panic,
// an error that nobody read, a deadlock, or a goroutine that is left over. When body and the [AfterEach] functions have
// returned, the loop closes, which cancels the tasks that are left. SpecTimeout and an interrupt close it too.
//
// Ginkgo would call a function given to DeferCleanup after the simulation has ended, when using one of its channels or timers
// ends the process. So in a simulation, DeferCleanup fails the spec and its function is never called. Use defer or
// AfterEach. GinkgoT().Setenv calls DeferCleanup, so it belongs in an ordinary BeforeEach.
func It(text string, body func(context.Context), args ...any) bool {
	d := &declaration{body: body, at: types.NewCodeLocation(1)}
	var forGinkgo []any
	for _, arg := range flatten(args) {
		if offset, ok := arg.(ginkgo.Offset); ok {
			d.at = types.NewCodeLocation(1 + int(offset))
		} else if !d.take(arg) {
			forGinkgo = append(forGinkgo, arg)
		}
	}
	if !d.real {
		forGinkgo = append(forGinkgo, ginkgo.AroundNode(refuseCleanup))
	}
	return ginkgo.It(text, append(forGinkgo, d.at, d.run)...)
}

func flatten(args []any) (flat []any) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case []any:
			flat = append(flat, flatten(arg)...)
		case []asynctest.Option:
			for _, o := range arg {
				flat = append(flat, o)
			}
		default:
			flat = append(flat, arg)
		}
	}
	return flat
}

// declaration is what It was given.
type declaration struct {
	Decorator
	body       func(context.Context)
	at         types.CodeLocation
	options    []asynctest.Option
	hasTimeout bool
}

// take notes what arg says, and reports false if Ginkgo needs it.
func (d *declaration) take(arg any) bool {
	switch arg := arg.(type) {
	case Decorator:
		if arg.explores {
			d.seeds, d.explores = arg.seeds, true
		}
		d.real = d.real || arg.real
	case asynctest.Option:
		d.options = append(d.options, arg)
	case types.CodeLocation:
		d.at = arg
	case ginkgo.SpecTimeout, ginkgo.NodeTimeout:
		d.hasTimeout = true
		return false
	default:
		return false
	}
	return true
}

func (d *declaration) check() error {
	switch {
	case d.body == nil:
		return errs.NilFunc(opIt)
	case d.explores && d.seeds < 1:
		return fmt.Errorf("asyncspec.Seeds: n is %d; pass 1 or more", d.seeds)
	case d.real && (d.explores || len(d.options) > 0):
		return errors.New("asyncspec.Real: Seeds and the options of package asynctest need a simulation; remove them, or remove Real")
	}
	return nil
}

// run is the body of Ginkgo's It.
func (d *declaration) run(ctx ginkgo.SpecContext) {
	n, started := framework.Current().(*node)
	if !started {
		n = newNode(ctx)
		framework.Enter(n)
		defer framework.Enter(nil)
	}
	s := &spec{declaration: d, node: n, hooks: declared}
	err := d.check()
	if !started {
		err = errors.New(opIt + ": the suite did not start through asyncspec.RunSpecs; call that in the suite's test function, " +
			"in place of RegisterFailHandler and RunSpecs")
	}
	if err != nil {
		s.Fatalf("%v", err)
		return
	}
	if d.real {
		s.runReal()
		return
	}
	running.Store(s)
	defer running.CompareAndSwap(s, nil)
	options := slices.Concat(d.options, []asynctest.Option{asynctest.Goroutines(suiteT)})
	if d.explores {
		asynctest.Explore(s, d.seeds, s.main, options...)
	} else {
		asynctest.Run(s, s.main, options...)
	}
}

// spec is one attempt at a declaration. It is an asynctest.TB and a framework.Spec.
type spec struct {
	*declaration
	node  *node
	hooks []hook

	onFailure func()       // Under Real, any goroutine calls it once an assertion has failed.
	phase     *scope.Scope // that of the latest BeforeEach or of the body; nil if there is no AfterEach
	ending    bool         // Only the AfterEach functions are left to call.
}

func (s *spec) Helper() {}

// Name is for the command that replays a seed.
func (s *spec) Name() string { return ginkgo.CurrentSpecReport().FullText() }

func (s *spec) Failed() bool { return false }

func (s *spec) Logf(format string, args ...any) { ginkgo.GinkgoWriter.Printf(format+"\n", args...) }

// Fatalf fails the spec at the line of its It, and returns.
func (s *spec) Fatalf(format string, args ...any) {
	s.node.Fail(&framework.Assertion{Message: fmt.Sprintf(format, args...), File: s.at.FileName, Line: s.at.LineNumber})
}

func (s *spec) assertionFailed() {
	if s.onFailure != nil {
		s.onFailure()
	}
}

// refuseCleanup wraps the It of a simulated spec. The functions that its body gives to DeferCleanup inherit the wrapper.
func refuseCleanup(ctx context.Context, body func(context.Context)) {
	report := ginkgo.CurrentSpecReport()
	starts := report.SpecEvents.WithType(types.SpecEventNodeStart)
	this := starts[len(starts)-1]
	// A function that Ginkgo has given at a line of its own only removes a folder of TempDir.
	if this.NodeType == types.NodeTypeIt || path.Base(path.Dir(this.CodeLocation.FileName)) == "testingtproxy" {
		body(ctx)
		return
	}
	const message = "asyncspec.It: DeferCleanup and DeferOnFailure run after the simulation has ended, so this function was not " +
		"called; use defer or asyncspec.AfterEach, or move the call to an ordinary BeforeEach"
	if !report.Failed() {
		framework.Current().Fail(&framework.Assertion{Message: message, File: this.CodeLocation.FileName, Line: this.CodeLocation.LineNumber})
	}
	ginkgo.Skip(message) // This leaves the node without a further failure, of which each seed would add one.
}
