package simulation_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/harness"
)

// failInTask has a task call fail under the third seed, while main would go on for an hour. It prints each run.
func failInTask(t asynctest.TB, fail func()) {
	calls, third := 0, uint64(0)
	asynctest.Explore(t, 10, func(ctx context.Context) error {
		calls++
		os.Stdout.WriteString("(a run)\n")
		drawn := async.Rand(ctx).Uint64()
		if calls == 3 {
			third = drawn
		}
		async.Spawn(ctx, func(context.Context) error {
			if drawn == third {
				fail()
			}
			return nil
		}, async.Named("worker"))
		return async.Sleep(ctx, time.Hour)
	})
}

var (
	expectLine = NextLine()
	failExpect = func() { Expect(1).To(Equal(2)) }
	fatalLine  = NextLine()
	failFatal  = func(t *testing.T) { t.Fatal("no") }
	errorLine  = NextLine()
	failError  = func(t *testing.T) { t.Error("no") }
)

func TestChildFails(t *testing.T) {
	if !inChild() {
		t.Skip("fails on purpose, in a process that a spec starts")
	}
	t.Run("Fatal", func(t *testing.T) { failInTask(t, func() { failFatal(t) }) })
	t.Run("Error", func(t *testing.T) { failInTask(t, func() { failError(t) }) })
}

var _ = Describe("In a real test binary", func() {
	if inChild() {
		It("child: Expect", func() { failInTask(GinkgoT(), failExpect) })
		It("child: Skip", func() { failInTask(GinkgoT(), func() { Skip("not today") }) })
		It("child: error", func() { asynctest.Explore(GinkgoT(), 200, checkThenAct(false)) })
	}
	spec := func(name string) (string, bool) {
		return child(os.Args[0], nil, "-test.run=TestSimulation", "-ginkgo.no-color", "-ginkgo.focus=child: "+name)
	}
	expectThirdRun := func(out string, passed, shrunk bool) {
		GinkgoHelper()
		Expect(passed).To(BeFalse())
		Expect(seedOf(out)).To(Equal("3"))
		ranAgain := strings.Count(out, "(a run)") > 3
		Expect(ranAgain).To(Equal(shrunk))
		Expect(strings.Contains(out, "It needs no departure")).To(Equal(shrunk))
		Expect(out).To(ContainSubstring("worker  fails the test"))
	}

	It("a failed Expect in a task fails the spec at its own line", func() {
		out, passed := spec("Expect")
		expectThirdRun(out, passed, true)
		Expect(out).To(MatchRegexp(`Summarizing 1 Failure:\n.*\n.*%s\n`, expectLine))
	})

	It("Skip in a task skips the spec", func() {
		out, passed := spec("Skip")
		Expect(passed).To(BeTrue(), out)
	})

	It("a returned error fails the spec with the whole report", func() {
		out, passed := spec("error")
		Expect(passed).To(BeFalse())
		Expect(out).To(MatchRegexp(`(?s)\[FAILED\] asynctest.Explore failed.*withdraw-\d yielded at bugs_test.go`))
		Expect(out).To(MatchRegexp(`Summarizing 1 Failure:\n.*\n.*frameworks_test.go:\d+\n`))
	})

	DescribeTable("a task fails a plain test at its own line", func(name, line string) {
		out, passed := child(os.Args[0], nil, "-test.run=TestChildFails/"+name)
		expectThirdRun(out, passed, name == "Fatal")
		Expect(out).To(ContainSubstring(line + ": no\n"))
		Expect(out).NotTo(ContainSubstring("panic.go"))
	}, Entry("by t.Fatal", "Fatal", fatalLine), Entry("by t.Error", "Error", errorLine))
})
