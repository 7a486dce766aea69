package core_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("The coroutines of tasks that have ended", func() {
	const size, alwaysKept, others = 3000, 1024, 50

	wave := func(ctx context.Context) error {
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for range size {
				g.Spawn(async.Yield)
			}
			return nil
		})
	}
	// keptAfter returns how many more goroutines there are after the steps. A bubble makes their sleeps free.
	keptAfter := func(steps ...Proc) (kept int) {
		var err error
		synctest.Test(SuiteT(), func(*testing.T) {
			before := Goroutines()
			err = async.Run(context.Background(), func(ctx context.Context) error {
				for _, step := range steps {
					if err := step(ctx); err != nil {
						return err
					}
				}
				kept = Goroutines() - before
				return nil
			})
		})
		Expect(err).NotTo(HaveOccurred())
		return kept
	}
	sleep := func(d time.Duration) Proc { return func(ctx context.Context) error { return async.Sleep(ctx, d) } }

	It("are not kept after a single burst", func() {
		Expect(keptAfter(wave)).To(BeNumerically("~", alwaysKept, others))
	})

	It("are kept for as long as the waves go on", func() {
		pause := sleep(700 * time.Millisecond)
		Expect(keptAfter(wave, wave, pause, wave, pause, wave, pause, wave, pause)).To(BeNumerically("~", size, others))
	})

	It("end within two seconds of the last wave", func() {
		Expect(keptAfter(wave, wave, sleep(2100*time.Millisecond))).To(BeNumerically("~", alwaysKept, others))
	})
})

var _ = Describe("On one processor, a job", func() {
	It("starts in the next turn, although a task keeps the loop busy", func() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		Real(func(ctx context.Context) {
			turns := 0
			async.Spawn(ctx, func(ctx context.Context) error {
				for async.Yield(ctx) == nil {
					turns++
				}
				return nil
			})
			const jobs = 100
			late := 0
			for range jobs {
				before := turns
				Must(async.ToThread(ctx, func(context.Context) (int, error) { return 0, nil }))
				if turns-before > 5 {
					late++
				}
			}
			// The runtime may preempt a worker now and then.
			Expect(late).To(BeNumerically("<", jobs/4))
		})
	})
})
