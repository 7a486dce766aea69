// Package harness is what the spec suites share: running a function on a loop, and checking that nothing is left over.
package harness

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl/sim"
)

// Suite runs a package's specs.
func Suite(t *testing.T, name string) {
	t.Helper()
	gomega.RegisterFailHandler(ginkgo.Fail)
	gomega.SetDefaultEventuallyTimeout(10 * time.Second)
	gomega.SetDefaultEventuallyPollingInterval(2 * time.Millisecond)
	ginkgo.RunSpecs(t, name)
}

// Reports collects what a loop's error handler is given.
type Reports struct {
	mu   sync.Mutex
	errs []error
}

// Add is an error handler.
func (r *Reports) Add(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.errs = append(r.errs, err)
}

// All returns the reports so far.
func (r *Reports) All() []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.errs)
}

// Real runs main on the default loop, and expects no error from it or in the error handler. A failed Expect in any task
// cancels main. Options come last, so they can replace the handler or turn the watchdog on.
func Real(main func(context.Context), opts ...async.Option) {
	ginkgo.GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var reports Reports
	handler := async.WithErrorHandler(func(err error) {
		reports.Add(err)
		if _, panicked := errors.AsType[*async.PanicError](err); panicked {
			cancel()
		}
	})
	err := async.Run(ctx, func(ctx context.Context) error {
		main(ctx)
		return nil
	}, append([]async.Option{handler, async.WithStallLimit(0)}, opts...)...)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	gomega.Expect(reports.All()).To(gomega.BeEmpty())
}

// Sim is Real on virtual time.
func Sim(main func(context.Context), opts ...async.Option) {
	ginkgo.GinkgoHelper()
	Real(main, append([]async.Option{async.WithLoop(sim.New())}, opts...)...)
}

// CheckLeaks makes every spec of the enclosing container, or suite, fail if it leaves a descriptor open or a goroutine in
// aio's code. Use it as var _ = harness.CheckLeaks().
func CheckLeaks() bool {
	return ginkgo.BeforeEach(func() {
		goroutines, descriptors := Goroutines(), Descriptors()
		ginkgo.DeferCleanup(func() {
			if ginkgo.CurrentSpecReport().Failed() || slices.Contains(ginkgo.CurrentSpecReport().Labels(), Abandons) {
				return
			}
			gomega.Eventually(Goroutines).Should(gomega.BeNumerically("<=", goroutines), "goroutines in aio's code")
			gomega.Eventually(Descriptors).Should(gomega.BeNumerically("<=", descriptors), "open descriptors")
		})
	})
}

// Abandons labels a spec that leaves a task behind on purpose, past the shutdown limit.
const Abandons = "abandons"

// Goroutines counts the goroutines that are in aio's library code, or were started by it.
func Goroutines() (n int) {
	dump := make([]byte, 64<<10+runtime.NumGoroutine()<<12)
	for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
		if strings.Contains(stack, "aio/aio/internal/") || strings.Contains(stack, "aio/aio/async/") {
			n++
		}
	}
	return n
}

// Descriptors counts the process's open descriptors. It is zero where the system does not list them.
func Descriptors() int {
	time.AfterFunc(time.Hour, func() {}).Stop() // the first timer opens those of Go's own poller
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
}
