package core_test

import (
	"cmp"
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/future"
	"github.com/aio/aio/loopimpl"
)

// failing is a decorator whose turns end in an error.
type failing struct {
	loopimpl.Loop
	err error
}

func (f *failing) RunOnce(wait bool) error { return cmp.Or(f.Loop.RunOnce(wait), f.err) }

var _ = Describe("A Loop", func() {
	It("is named by its tasks' contexts and by those that it binds", func() {
		r := newRig()
		Expect(async.RunningLoop(background)).To(BeNil())
		Expect(async.RunningLoop(r.Bind(newRig().ctx))).To(BeIdenticalTo(r.Loop))
		Expect(r.IsRunning() || r.IsClosed()).To(BeFalse())
		r.run(func(ctx context.Context) {
			Expect(async.RunningLoop(context.WithoutCancel(ctx))).To(BeIdenticalTo(r.Loop))
			Expect(r.IsRunning()).To(BeTrue())
		})
		Expect(r.IsRunning() || r.IsClosed()).To(BeFalse())
	})

	It("runs until a handle is complete, returns its error, and keeps the other tasks for the next run", func() {
		r := newSimRig()
		slow := after(r.ctx, time.Minute, 1, nil)
		Expect(r.RunUntilComplete(after(r.ctx, time.Second, 0, errBoom))).To(BeIdenticalTo(errBoom))
		Expect(slow.IsDone()).To(BeFalse())
		Expect(r.RunUntilComplete(slow)).To(Succeed())
		Expect(r.RunUntilComplete(slow)).To(Succeed())
		Expect(r.Close()).To(Succeed())
		Expect(r.reports.All()).To(BeEmpty())
	})

	It("stops at the end of the turn, cancels nothing, and runs again", func() {
		r, j := newRig(), journal{}
		r.CallSoon(func() { r.Stop(); r.CallSoon(j.callback("next turn")) })
		r.CallSoon(j.callback("same turn"))
		t := after(r.ctx, time.Millisecond, 1, nil)
		Expect(r.RunForever()).To(Succeed())
		Expect(j).To(HaveExactElements("same turn"))
		Expect(r.RunUntilComplete(t)).To(Succeed())
		Expect(j).To(HaveLen(2))
	})

	for name, build := range map[string]func(...async.Option) *rig{"real": newRig, "simulated": newSimRig} {
		It("that is "+name+" and idle wakes for Stop, and keeps a Stop that comes before the run", func() {
			r := build()
			for range 100 {
				served := r.serve()
				r.Stop()
				Expect(within(served)).To(Succeed())
			}
			r.Stop()
			Expect(within(aside(r.RunForever))).To(Succeed())
		})
	}

	It("says why RunUntilComplete ended early", func() {
		r := newRig()
		t := async.Spawn(r.ctx, parked)
		r.CallSoon(r.Stop)
		Expect(r.RunUntilComplete(t)).To(explain("RunUntilComplete", future.ErrPending))
		r.CallSoon(func() { Expect(r.Close()).To(Succeed()) })
		Expect(r.RunUntilComplete(t)).To(MatchError(async.ErrClosed))
		Expect(r.IsClosed()).To(BeTrue())
		Expect(r.reports.All()).To(BeEmpty())
	})

	It("passes on an error of the loop under it, and names the waiting tasks if that is a deadlock", func() {
		for failure, want := range map[error]string{errBoom: "^boom$", async.ErrDeadlock: "stuck waits in"} {
			under := &failing{Loop: newCounter(), err: failure}
			r := newRig(async.WithLoop(under))
			t := async.Spawn(r.ctx, parked, async.Named("stuck"))
			Expect(r.RunUntilComplete(t)).To(And(MatchError(failure), MatchError(MatchRegexp(want))))
			under.err = nil
		}
	})

	It("does not wait in RunOnce, nor move a virtual clock", func() {
		for _, r := range []*rig{newRig(), newSimRig()} {
			Expect(r.RunOnce()).To(Succeed())
			t := after(r.ctx, time.Hour, 1, nil)
			for range 5 {
				Expect(within(aside(r.RunOnce))).To(Succeed())
			}
			Expect(t.IsDone()).To(BeFalse())
		}
	})

	It("runs callbacks at their times, unless they are cancelled", func() {
		r, j := newSimRig(), journal{}
		at := func() { j.add(elapsed(r.ctx).String()) }
		fired := r.CallLater(2*time.Second, at)
		r.CallAt(simStart.Add(time.Second), at)
		r.CallLater(-time.Hour, at)
		for _, h := range []*async.Handle{r.CallSoon(explode), r.CallLater(time.Second, explode)} {
			Expect(h.Cancel()).To(BeTrue())
			Expect(h.Cancel()).To(BeFalse())
		}
		Expect(r.RunUntilComplete(after(r.ctx, time.Minute, 0, nil))).To(Succeed())
		Expect(j).To(HaveExactElements("0s", "1s", "2s"))
		Expect(fired.Cancel()).To(BeFalse())
		Expect(r.Close()).To(Succeed())
		Expect(fired.Err()).To(Succeed())
		Expect(r.reports.All()).To(BeEmpty())
	})

	It("either runs a callback or lets another goroutine cancel it", func() {
		r, ran, cancelled := newRig(), 0, 0
		r.serve()
		for i := range 2000 {
			h := r.CallSoon(func() { ran++ })
			if i%100 == 0 {
				time.Sleep(time.Microsecond)
			}
			if h.Cancel() {
				cancelled++
			}
		}
		Expect(r.Close()).To(Succeed())
		Expect(ran + cancelled).To(Equal(2000))
	})

	It("without a selector watches no descriptor", func() {
		r := newSimRig()
		Expect(errOf(r.AddReader(0, explode))).To(explain("AddReader", errors.ErrUnsupported))
		Expect(errOf(r.AddWriter(1, explode))).To(explain("AddWriter", errors.ErrUnsupported))
	})
})
