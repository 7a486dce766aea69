//go:build unix

package core_test

import (
	"context"
	"os"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Tasks of two loops", func() {
	It("can add and cancel readers on each other's loop at the same moment", func() {
		_, first := NewRunningLoop()
		_, second := NewRunningLoop()
		var bothRunning sync.WaitGroup
		bothRunning.Add(2)
		watchOn := func(other context.Context) Proc {
			r, w, err := os.Pipe()
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(r.Close)
			DeferCleanup(w.Close)
			return func(context.Context) error {
				bothRunning.Done()
				bothRunning.Wait()
				h, err := async.RunningLoop(other).AddReader(r.Fd(), func() {})
				if err == nil {
					h.Cancel()
				}
				return err
			}
		}
		tasks := []*async.Task[struct{}]{async.Spawn(first, watchOn(second)), async.Spawn(second, watchOn(first))}
		for _, t := range tasks {
			MustReceive(t.Done())
			Expect(t.Err()).NotTo(HaveOccurred())
		}
	})
})
