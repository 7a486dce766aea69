package debugging_test

import (
	"context"
	"encoding/json"
	"errors"
	"expvar"
	"fmt"
	"os"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/loopimpl"
	. "github.com/aio/aio/specs/internal/harness"
)

// bare is a loop that offers no capability, as another author's may not.
type bare struct{ loopimpl.Loop }

func (bare) Capability(any) any { return nil }

var _ = Describe("Counters", func() {
	CheckLeaks()

	It("counts tasks, ready steps, timers and turns, in a form that expvar can publish", func() {
		l, ctx := NewLoop()
		for range 3 {
			async.Spawn(ctx, sleepLong)
		}
		Expect(inspect.Counters(l)).To(Equal(inspect.Counts{Tasks: 3, Ready: 3}))
		Expect(l.RunOnce()).To(Succeed())
		l.CallLater(time.Hour, func() {})
		Expect(expvar.Func(func() any { return inspect.Counters(l) }).String()).To(MatchJSON(fmt.Sprintf(
			`{"tasks":3, "ready":0, "timers":4, "descriptors":0, "poolQueue":0, "turns":1, "stalls":0, "busy":%d, "partial":false}`,
			inspect.Counters(l).Busy)))

		Expect(l.Close()).To(Succeed())
		closed := inspect.Counters(l)
		Expect(closed).To(Equal(inspect.Counts{Turns: closed.Turns, Busy: closed.Busy}))
	})

	It("counts watched descriptors", func() {
		r, w, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer r.Close()
		defer w.Close()
		l, _ := NewLoop()
		h, err := l.AddReader(r.Fd(), func() {})
		if errors.Is(err, errors.ErrUnsupported) {
			Skip("this system has no selector")
		}
		Expect(inspect.Counters(l).Descriptors).To(Equal(1))
		h.Cancel()
		Expect(inspect.Counters(l).Descriptors).To(BeZero())
	})

	It("counts what it can on another author's loop", func() {
		impl, err := loopimpl.New()
		Expect(err).NotTo(HaveOccurred())
		l, ctx := NewLoop(async.WithLoop(bare{impl}))
		async.Spawn(ctx, sleepLong)
		Expect(l.RunOnce()).To(Succeed())
		Expect(inspect.Counters(l)).To(Equal(inspect.Counts{Tasks: 1, Turns: 1, Busy: inspect.Counters(l).Busy}))
	})

	It("agrees with the tree while goroutines ask a loop that starts, works, stops and closes", func() {
		l, ctx := NewLoop(async.WithDebug())
		spawn(ctx, "churn", func(ctx context.Context) error {
			for ctx.Err() == nil {
				_, _ = async.Spawn(ctx, async.Yield).Await(ctx)
			}
			return nil
		})
		var askers sync.WaitGroup
		for range 4 {
			askers.Go(func() {
				defer GinkgoRecover()
				for turns, closed := uint64(0), false; !closed; {
					body, _ := get(l, "?format=json")
					var tree inspect.Tree
					Expect(json.Unmarshal([]byte(body), &tree)).To(Succeed())
					Expect(tree.Counts.Turns).To(BeNumerically(">=", turns))
					turns, closed = tree.Counts.Turns, tree.Closed
					if !tree.Partial {
						Expect(tree.Tasks).To(HaveLen(tree.Counts.Tasks))
					}
				}
			})
		}
		for range 10 {
			l.CallLater(5*time.Millisecond, l.Stop)
			Expect(l.RunForever()).To(Succeed())
		}
		Expect(l.Close()).To(Succeed())
		askers.Wait()
	})
})
