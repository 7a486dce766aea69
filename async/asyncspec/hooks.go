package asyncspec

import (
	"cmp"
	"context"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sched/scope"
)

// BeforeEach has body called in each run of each [It] under the enclosing container, in the run's main task, before the
// spec's own body. So it is the place to make whatever belongs to a loop, such as a queue. Tasks that it starts live through
// the spec's body and the [AfterEach] functions.
//
// The outermost container's functions come first. Ginkgo's own BeforeEach and JustBeforeEach functions all come before
// these, and only once however many seeds there are. Ginkgo's own It does not call body.
func BeforeEach(body func(context.Context)) bool {
	ginkgo.GinkgoHelper()
	return declare("asyncspec.BeforeEach", hook{body: body})
}

// AfterEach has body called in each run of each [It] under the enclosing container, in the run's main task, after the spec's
// own body. The innermost container's functions come first, and Ginkgo's own AfterEach functions follow the last run.
//
// body is called after a failure or a Skip too, with a ctx that has not ended. After a deadlock or a timeout the loop is
// closing by then, so the other tasks have been cancelled.
func AfterEach(body func(context.Context)) bool {
	ginkgo.GinkgoHelper()
	return declare("asyncspec.AfterEach", hook{body: body, after: true})
}

// hook is a function of BeforeEach or AfterEach.
type hook struct {
	body  func(context.Context)
	after bool
	depth int // how many containers it is in
}

// declared holds the hooks of the spec that Ginkgo is running, the outermost first.
var declared []hook

// declare lets Ginkgo work out which specs h applies to, by adding it in a BeforeEach of Ginkgo's.
func declare(op string, h hook) bool {
	ginkgo.GinkgoHelper()
	if h.body == nil {
		panic(errs.NilFunc(op))
	}
	h.depth = containerDepth()
	return ginkgo.BeforeEach(func() {
		ordinaryNodes.Add(-1)
		if declared == nil {
			ginkgo.DeferCleanup(func() {
				ordinaryNodes.Add(-1)
				declared = nil
			})
		}
		declared = append(declared, h)
	})
}

func containerDepth() (depth int) {
	defer func() { _ = recover() }() // Ginkgo panics at the top level.
	return len(ginkgo.CurrentTreeConstructionNodeReport().ContainerHierarchyTexts)
}

// main is the main task of a run.
func (s *spec) main(ctx context.Context) error {
	s.phase, s.ending = nil, false
	var before, after []hook
	for _, h := range s.hooks {
		if h.after {
			after = append(after, h)
		} else {
			before = append(before, h)
		}
	}
	if len(after) == 0 {
		for _, h := range before {
			h.body(ctx)
		}
		s.body(ctx)
		return nil
	}

	slices.SortStableFunc(after, func(a, b hook) int { return cmp.Compare(b.depth, a.depth) })
	reached := 0 // As in Ginkgo, a container that the run has not come to needs no clean-up.
	tree := sched.Of(ctx).Tree()
	defer func() {
		s.ending = true
		cleanUp := tree.Open(scope.WithoutCancel(ctx))
		defer cleanUp.Exit()
		for _, h := range after {
			if h.depth <= reached {
				s.call(cleanUp, h.body)
			}
		}
	}()
	for _, h := range append(before, hook{body: s.body, depth: after[0].depth}) {
		reached = h.depth
		s.phase = tree.Open(ctx) // It stays open, for the sake of the tasks that h starts.
		if !s.call(s.phase, h.body) || s.ending {
			break
		}
	}
	return nil
}

// call calls fn, and reports whether it returned. A panic is reported at once, so that it counts before the failure of an
// AfterEach.
func (s *spec) call(ctx context.Context, fn func(context.Context)) (returned bool) {
	l := sched.Of(ctx)
	defer func() {
		if value := recover(); value != nil {
			_ = l.Recovered(value)
		}
	}()
	_ = await.Scope(ctx, opIt, func(ctx context.Context) error {
		fn(ctx)
		return nil
	})
	return true
}

// Interrupt implements framework.Spec.
func (s *spec) Interrupt() bool {
	if s.phase != nil && !s.ending {
		s.phase.Cancel(scope.Cancelled)
	}
	s.ending = true
	return s.phase != nil
}
