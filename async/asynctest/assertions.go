package asynctest

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/framework"
	"github.com/aio/aio/loopimpl"
)

// This file is about a program that fails the test itself. How much can be done about that depends on the framework:
//
//	Ginkgo, through asyncspec.RunSpecs  The failure is taken back from Ginkgo, and is a *framework.Assertion.
//	Ginkgo otherwise; t.Fatal           The test keeps the message, but each run shows that it has failed: a *toldFailure.
//	t.Error                             t.Failed stays true, so only the first run shows that it has failed: run.direct.

// toldFailure is a failed assertion whose message the test has and the run has not.
type toldFailure struct {
	place  string // as " at bank_test.go:31"
	goexit bool   // It ended its goroutine, as t.Fatal does. Otherwise it panicked, as Ginkgo's Fail does.
}

func (f *toldFailure) Error() string {
	return "an assertion failed" + f.place + "; see its own message"
}

// caveat says how the message that the test has relates to the shrunk run.
func (f *toldFailure) caveat() string {
	if f.goexit {
		return "Each run that failed has logged that message. The last one from that line belongs to the steps below.\n"
	}
	return "That message is from the run with all of the seed's departures, so its values may not fit the steps below.\n" +
		"For the message of the shrunk run, start the suite with asyncspec.RunSpecs.\n"
}

// assertions is the part of a run that follows the test.
type assertions struct {
	direct  bool  // The test has failed, and a further run could not tell whether it fails again.
	skipped bool  // The spec has been skipped, or the suite aborted.
	told    bool  // Ginkgo has a failure of this run, and will keep no other.
	took    bool  // A failure has been taken back from Ginkgo.
	exiting bool  // A task has called runtime.Goexit.
	late    error // the first assertion that failed after the run had, or while it closed
}

// checkTest notices whether the program has failed the test.
func (r *run) checkTest() {
	if r.node == nil {
		r.direct = r.direct || r.watchTest && !r.exiting && r.t.Failed()
		return
	}
	switch a, over := r.node.TakeFailure(); {
	case over:
		r.skip()
	case a != nil:
		r.took = true
		r.assertionFailed(a)
	}
}

// skip ends the run without a failure, unless it has one or is closing, as it may be for a deadlock.
func (r *run) skip() {
	switch {
	case r.failure == nil && !r.closing:
		r.direct, r.skipped = true, true
		r.stop(nil)
	case r.node != nil && !r.skipped:
		r.node.Unskip()
	}
}

// assertionFailed stops the run. Once that is closing, an assertion fails most likely because its task has been cancelled, and
// must not hide why.
func (r *run) assertionFailed(err error) {
	if !r.stopped && !r.closing {
		r.stop(err)
	} else if r.late == nil {
		r.late = err
	}
}

// ginkgoPanicked is told of the panic with which Ginkgo ends a function that has failed or been skipped.
func (r *run) ginkgoPanicked(p *loopimpl.PanicError) {
	calls := func(name string) bool { return bytes.Contains(p.Stack, []byte("/ginkgo/v2."+name+"(")) }
	switch {
	case r.took || r.skipped:
	case calls("Skip") || calls("AbortSuite"):
		r.skip()
	default:
		r.told = true
		r.assertionFailed(&toldFailure{place: placeOf(p.Value)})
	}
}

// placeOf returns the line that a panic of Ginkgo's names.
func placeOf(value any) string {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Struct || v.FieldByName("CodeLocation").Kind() != reflect.Struct {
		return ""
	}
	return " at " + path.Base(fmt.Sprint(v.FieldByName("CodeLocation")))
}

// finished notes the end of a task, which may be by t.Fatal.
func (r *run) finished(t *sched.Task, err error) {
	if !errs.Same(err, errs.ErrGoexit) || !slices.Contains(slices.Collect(callsite.Functions(callsite.Callers())), "runtime.Goexit") {
		r.note(step{task: t, err: err})
		return
	}
	r.exiting = true
	site := callsite.Here()
	r.note(step{task: t, site: site, failedTest: true})
	if !r.direct {
		r.assertionFailed(&toldFailure{place: site.At(), goexit: true})
	}
}

// exited concludes a run that has ended in runtime.Goexit.
func (r *run) exited() {
	if r.failure == nil {
		r.failure = r.unfinished
	}
	if _, told := r.failure.(*toldFailure); !told || !r.t.Failed() { //nolint:errorlint // It is never wrapped.
		r.direct = true
	}
	if test, ok := r.t.(interface{ Skipped() bool }); ok && test.Skipped() && !r.t.Failed() {
		r.skipped = true
	}
}

// assertionOf returns the failure of r if that has been taken back from Ginkgo, and otherwise nil.
func assertionOf(r *run) *framework.Assertion {
	a, _ := errors.AsType[*framework.Assertion](r.failure)
	return a
}

// withoutGinkgoPanics returns err less the panics of failed assertions, whose text is advice that does not apply.
func withoutGinkgoPanics(err error) error {
	if p, ok := errors.AsType[*loopimpl.PanicError](err); !ok || !fromGinkgo(p.Value) {
		return err
	}
	var kept []error
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			kept = append(kept, withoutGinkgoPanics(part))
		}
	}
	return errors.Join(kept...)
}

// fromGinkgo reports whether v's type is one of Ginkgo's, which this package must not import.
func fromGinkgo(v any) bool {
	t := reflect.TypeOf(v)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t != nil && strings.HasPrefix(t.PkgPath(), "github.com/onsi/ginkgo")
}
