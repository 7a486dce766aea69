package harness

import (
	"context"
	"errors"
	"flag"
	"slices"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/loopimpl/sim"
)

var seeds = flag.Int("seeds", 40, "how many seeds to explore for each spec that holds in any interleaving")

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

// Seeded is Sim under one seed.
func Seeded(seed uint64, main func(context.Context)) {
	ginkgo.GinkgoHelper()
	Real(main, async.WithLoop(sim.New(sim.WithSeed(seed))))
}

// EverySeed runs main on virtual time in the default order, and then under as many seeds as the flag -seeds says.
func EverySeed(main func(context.Context)) {
	ginkgo.GinkgoHelper()
	Sim(main)
	asynctest.Explore(ginkgo.GinkgoT(), *seeds, func(ctx context.Context) error {
		main(ctx)
		return nil
	})
}

// ReportsOf runs main on virtual time, and returns what the error handler was given, also while the loop closed.
func ReportsOf(main func(context.Context)) []error {
	ginkgo.GinkgoHelper()
	var reports Reports
	Sim(main, async.WithErrorHandler(reports.Add))
	return reports.All()
}

// InEverySeed returns the body of a spec that passes main to EverySeed. It suits a spec that holds in any interleaving.
func InEverySeed(main func(context.Context)) func() { return func() { EverySeed(main) } }
