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
	. "github.com/aio/aio/specs/internal/harness"
)

// failingLoop is a decorator whose turns end in an error.
type failingLoop struct {
	loopimpl.Loop
	err error
}

func (f *failingLoop) RunOnce(wait bool) error { return cmp.Or(f.Loop.RunOnce(wait), f.err) }

var _ = Describe("A Loop", func() {
	It("is named by its tasks' contexts and by those that it binds", func() {
		r := NewRig()
		Expect(async.RunningLoop(background)).To(BeNil())
		Expect(async.RunningLoop(r.Bind(NewRig().Ctx))).To(BeIdenticalTo(r.Loop))
		Expect(r.IsRunning() || r.IsClosed()).To(BeFalse())
		r.Run(func(ctx context.Context) {
			Expect(async.RunningLoop(context.WithoutCancel(ctx))).To(BeIdenticalTo(r.Loop))
			Expect(r.IsRunning()).To(BeTrue())
		})
		Expect(r.IsRunning() || r.IsClosed()).To(BeFalse())
	})

	It("runs until a handle is complete, returns its error, and keeps the other tasks for the next run", func() {
		r := NewSimRig()
		slow := taskAfter(r.Ctx, time.Minute, 1, nil)
		Expect(r.RunUntilComplete(taskAfter(r.Ctx, time.Second, 0, ErrBoom))).To(BeIdenticalTo(ErrBoom))
		Expect(slow.IsDone()).To(BeFalse())
		Expect(r.RunUntilComplete(slow)).To(Succeed())
		Expect(r.RunUntilComplete(slow)).To(Succeed())
		Expect(r.Close()).To(Succeed())
		Expect(r.Reports.All()).To(BeEmpty())
	})

	It("stops at the end of the turn, cancels nothing, and runs again", func() {
		r, j := NewRig(), journal{}
		r.CallSoon(func() { r.Stop(); r.CallSoon(j.callback("next turn")) })
		r.CallSoon(j.callback("same turn"))
		t := taskAfter(r.Ctx, time.Millisecond, 1, nil)
		Expect(r.RunForever()).To(Succeed())
		Expect(j).To(HaveExactElements("same turn"))
		Expect(r.RunUntilComplete(t)).To(Succeed())
		Expect(j).To(HaveLen(2))
	})

	for name, build := range map[string]func(...async.Option) *Rig{"real": NewRig, "simulated": NewSimRig} {
		It("that is "+name+" and idle wakes for Stop, and keeps a Stop that comes before the run", func() {
			r := build()
			for range 100 {
				served := r.Start()
				r.Stop()
				Expect(MustReceive(served)).To(Succeed())
			}
			r.Stop()
			Expect(MustReceive(OnGoroutine(r.RunForever))).To(Succeed())
		})
	}

	It("says why RunUntilComplete ended early", func() {
		r := NewRig()
		t := async.Spawn(r.Ctx, Forever)
		r.CallSoon(r.Stop)
		Expect(r.RunUntilComplete(t)).To(Explain("RunUntilComplete", future.ErrPending))
		r.CallSoon(func() { Expect(r.Close()).To(Succeed()) })
		Expect(r.RunUntilComplete(t)).To(MatchError(async.ErrClosed))
		Expect(r.IsClosed()).To(BeTrue())
		Expect(r.Reports.All()).To(BeEmpty())
	})

	It("passes on an error of the loop under it, and names the waiting tasks if that is a deadlock", func() {
		for failure, want := range map[error]string{ErrBoom: "^boom$", async.ErrDeadlock: "stuck waits in"} {
			under := &failingLoop{Loop: NewTurnCounter(), err: failure}
			r := NewRig(async.WithLoop(under))
			t := async.Spawn(r.Ctx, Forever, async.Named("stuck"))
			Expect(r.RunUntilComplete(t)).To(And(MatchError(failure), MatchError(MatchRegexp(want))))
			under.err = nil
		}
	})

	It("does not wait in RunOnce, nor move a virtual clock", func() {
		for _, r := range []*Rig{NewRig(), NewSimRig()} {
			Expect(r.RunOnce()).To(Succeed())
			t := taskAfter(r.Ctx, time.Hour, 1, nil)
			for range 5 {
				Expect(MustReceive(OnGoroutine(r.RunOnce))).To(Succeed())
			}
			Expect(t.IsDone()).To(BeFalse())
		}
	})

	It("runs callbacks at their times, unless they are cancelled", func() {
		r, j := NewSimRig(), journal{}
		at := func() { j.add(elapsed(r.Ctx).String()) }
		fired := r.CallLater(2*time.Second, at)
		r.CallAt(simStart.Add(time.Second), at)
		r.CallLater(-time.Hour, at)
		for _, h := range []*async.Handle{r.CallSoon(explode), r.CallLater(time.Second, explode)} {
			Expect(h.Cancel()).To(BeTrue())
			Expect(h.Cancel()).To(BeFalse())
		}
		Expect(r.RunUntilComplete(taskAfter(r.Ctx, time.Minute, 0, nil))).To(Succeed())
		Expect(j).To(HaveExactElements("0s", "1s", "2s"))
		Expect(fired.Cancel()).To(BeFalse())
		Expect(r.Close()).To(Succeed())
		Expect(fired.Err()).To(Succeed())
		Expect(r.Reports.All()).To(BeEmpty())
	})

	It("either runs a callback or lets another goroutine cancel it", func() {
		r, ran, cancelled := NewRig(), 0, 0
		r.Start()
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
		r := NewSimRig()
		Expect(ErrOf(r.AddReader(0, explode))).To(Explain("AddReader", errors.ErrUnsupported))
		Expect(ErrOf(r.AddWriter(1, explode))).To(Explain("AddWriter", errors.ErrUnsupported))
	})
})
