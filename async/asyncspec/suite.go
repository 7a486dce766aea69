package asyncspec

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/sim/framework"
)

// suiteT is the test that was given to RunSpecs. A synctest bubble can be made from nothing else.
var suiteT *testing.T

// RunSpecs runs the package's specs, in place of both gomega.RegisterFailHandler and [ginkgo.RunSpecs], which gets args. It
// reports whether they passed. Ordinary specs run as they always do.
//
// In such a suite Gomega prints a task or a future as one line, and asynctest.Run and asynctest.Explore, when given
// GinkgoT(), report a failed assertion and obey SpecTimeout as [It] does.
func RunSpecs(t *testing.T, description string, args ...any) bool {
	if t == nil {
		panic("asyncspec.RunSpecs: t is nil; pass the *testing.T of the suite's test function")
	}
	t.Helper()
	suiteT = t
	ordinaryNodes.Add(1) // This stands for the tests that came before the suite.
	gomega.RegisterFailHandler(fail)
	defer format.UnregisterCustomFormatter(format.RegisterCustomFormatter(formatHandle))
	track := ginkgo.AroundNode(func(ctx context.Context) context.Context {
		ordinaryNodes.Add(1)
		framework.Enter(newNode(ctx))
		return ctx
	})
	return ginkgo.RunSpecs(t, description, append([]any{track}, args...)...)
}

// ordinaryNodes counts the nodes that have begun since the last simulated spec, less those that only keep this package's
// list of hooks.
var ordinaryNodes atomic.Int64

// FollowsSimulation implements framework.Spec. It saves two garbage collections, which cost more than most specs.
func (s *spec) FollowsSimulation() bool { return ordinaryNodes.Swap(0) == 1 }

// running is the spec of It that is under way, or nil. Ginkgo runs one spec at a time in each process.
var running atomic.Pointer[spec]

// fail is Gomega's fail handler.
func fail(message string, callerSkip ...int) {
	skip := 1
	if len(callerSkip) > 0 {
		skip += callerSkip[0]
	}
	onLoop := sched.CallersLoop() != nil
	if onLoop && strings.HasPrefix(message, "Timed out after ") {
		message += "\nGomega's Eventually blocks the loop, so no other task has run meanwhile; use asyncspec.Eventually."
	}
	if s := running.Load(); s != nil {
		defer s.assertionFailed()
		if !onLoop && sched.CurrentGoroutine().Job == nil {
			// Nothing would recover the panic on a goroutine of the program, and it would end the process.
			defer func() {
				_ = recover()
				runtime.Goexit()
			}()
		}
	}
	ginkgo.Fail(message, skip)
}
