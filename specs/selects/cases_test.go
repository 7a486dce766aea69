package selects_test

import (
	"context"
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

var _ = Describe("GetCase", func() {
	It("waits for an item, and Select returns what its function does", InEverySeed(func(ctx context.Context) {
		a, b := holding(ctx), holding(ctx)
		t := SpawnWaiting(ctx, selecting(a.GetCase(neverGets), b.GetCase(func(v int, ok bool) error {
			Expect([]any{v, ok}).To(Equal([]any{7, true}))
			return ErrBoom
		})))
		b.TryPut(7)
		Expect(AwaitErr(ctx, t)).To(BeIdenticalTo(ErrBoom))
	}))

	It("drains a closed queue, and is then ready without an item", InEverySeed(func(ctx context.Context) {
		var got []int
		q := holding(ctx, 1)
		q.Close()
		Expect(async.Select(ctx, q.GetCase(into(&got)))).To(Succeed())
		Expect(async.Select(ctx, q.GetCase(into(&got)))).To(MatchError(queue.ErrClosed))
		Expect(got).To(Equal([]int{1}))

		q = holding(ctx)
		t := SpawnWaiting(ctx, selecting(q.GetCase(into(&got))))
		q.Close()
		Expect(AwaitErr(ctx, t)).To(MatchError(queue.ErrClosed))
	}))
})

var _ = Describe("PutCase", func() {
	It("waits for room, and puts into one queue only", InEverySeed(func(ctx context.Context) {
		a, b := queue.New[int](ctx, 1), queue.New[int](ctx, 1)
		a.TryPut(0)
		b.TryPut(0)
		t := SpawnWaiting(ctx, selecting(a.PutCase(1, nothing), b.PutCase(2, never)))
		a.TryGet()
		b.TryGet()
		ExpectSuccess(ctx, t)
		Expect(a.Get(ctx)).To(Equal(1))
		Expect(b.Len()).To(BeZero())
	}))

	It("makes Select return ErrClosed once its queue is closed", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		q.TryPut(0)
		t := SpawnWaiting(ctx, selecting(q.PutCase(1, never)))
		q.Close()
		Expect(AwaitErr(ctx, t)).To(MatchError(queue.ErrClosed))
		Expect(async.Select(ctx, q.PutCase(1, never), async.DefaultCase(never))).To(MatchError(queue.ErrClosed))
	}))
})

var _ = Describe("TimerCase", func() {
	It("counts from each call of Select, and the shortest wins", InEverySeed(func(ctx context.Context) {
		cases := []async.Case{async.TimerCase(math.MaxInt64, never), async.TimerCase(time.Second, nothing), async.TimerCase(time.Second+1, never)}
		for range 2 {
			Pause(ctx, time.Hour)
			elapsed := Stopwatch(ctx)
			Expect(async.Select(ctx, cases...)).To(Succeed())
			Expect(elapsed()).To(BeAbout(time.Second))
		}
	}))

	asyncspec.It("does not start again when another task takes the item that woke the Select", func(ctx context.Context) {
		q, elapsed := holding(ctx), Stopwatch(ctx)
		t := async.Spawn(ctx, selecting(q.GetCase(neverGets), async.TimerCase(3*time.Second, nothing)))
		Pause(ctx, 2*time.Second)
		q.TryPut(1)
		q.TryGet()
		ExpectSuccess(ctx, t)
		Expect(elapsed()).To(Equal(3 * time.Second))
	})

	asyncspec.It("is ready at once if its time is not positive", func(ctx context.Context) {
		Expect(async.Select(ctx, async.TimerCase(math.MinInt64, boom), async.DefaultCase(never))).To(MatchError(ErrBoom))
	})

	asyncspec.It("can be cancelled, however long it is", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Millisecond, selecting(async.TimerCase(math.MaxInt64, never)))).To(MatchError(context.DeadlineExceeded))
	}, asyncspec.Real())
})

var _ = Describe("DoneCase", func() {
	It("happens when its task is done, and does not read the error", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			t := async.Spawn(ctx, func(ctx context.Context) error {
				Pause(ctx, time.Second)
				return ErrBoom
			})
			for range 2 {
				Expect(async.Select(ctx, async.DoneCase(async.NewFuture[int](ctx), never), async.DoneCase(t, nothing))).To(Succeed())
			}
			Expect(t.IsDone()).To(BeTrue())
		})).To(ConsistOf(MatchError(ErrBoom)))
	})

	It("loses to a standard context that a goroutine ended before it settled the future", func() {
		Real(func(ctx context.Context) {
			for range 200 {
				foreign, cancel := context.WithCancel(context.Background())
				f := async.NewFuture[int](ctx)
				async.RunningLoop(ctx).CallSoon(func() {
					Expect(MustReceive(OnGoroutine(func() error {
						cancel()
						return f.SetResult(1)
					}))).To(Succeed())
				})
				Expect(async.Select(foreign, async.DoneCase(f, never))).To(MatchError(context.Canceled))
			}
		})
	})
})

var _ = Describe("WaitCase", func() {
	It("happens while its event is set, or if it is set and cleared during the wait", InEverySeed(func(ctx context.Context) {
		e := lock.NewEvent(ctx)
		t := SpawnWaiting(ctx, selecting(e.WaitCase(nothing)))
		e.Set()
		e.Clear()
		ExpectSuccess(ctx, t)
		Expect(async.Select(ctx, e.WaitCase(never), async.DefaultCase(nothing))).To(Succeed())
		e.Set()
		Expect(async.Select(ctx, e.WaitCase(nothing), async.DefaultCase(never))).To(Succeed())
	}))
})

var _ = Describe("RecvCase and SendCase", func() {
	asyncspec.It("meet in two tasks, on an unbuffered channel, with a nil interface", func(ctx context.Context) {
		ch := make(chan error)
		receive := selecting(async.RecvCase(ch, func(v error, ok bool) error {
			Expect(ok).To(BeTrue())
			return v
		}))
		send := selecting(async.SendCase(ch, nil, nothing))
		ExpectSuccess(ctx, SpawnWaiting(ctx, receive), async.Spawn(ctx, send))
		ExpectSuccess(ctx, SpawnWaiting(ctx, send), async.Spawn(ctx, receive))
	}, asyncspec.Real())

	asyncspec.It("do not meet in one Select, and never happen on a nil channel", func(ctx context.Context) {
		for _, ch := range []chan int{make(chan int), nil} {
			Expect(async.Select(ctx, async.RecvCase(ch, neverGets), async.SendCase(ch, 1, never), async.TimerCase(time.Millisecond, nothing))).To(Succeed())
		}
	}, asyncspec.Real())

	panicsSending := func(ch chan int) Proc {
		return func(ctx context.Context) error {
			Expect(func() { _ = async.Select(ctx, async.SendCase(ch, 1, never)) }).To(PanicWith(MatchError("send on closed channel")))
			return nil
		}
	}

	asyncspec.It("see a closed channel as the statements do", func(ctx context.Context) {
		ch := make(chan int)
		receiver := SpawnWaiting(ctx, selecting(async.RecvCase(ch, into(nil))))
		close(ch)
		Expect(AwaitErr(ctx, receiver)).To(MatchError(queue.ErrClosed))
		Expect(panicsSending(ch)(ctx)).To(Succeed())
	}, asyncspec.Real())

	It("panic in the caller if the channel is closed while the send waits", func() {
		if BuiltWith("race") {
			Skip("closing a channel under a sender is a data race")
		}
		Real(func(ctx context.Context) {
			ch := make(chan int)
			sender := SpawnWaiting(ctx, panicsSending(ch))
			close(ch)
			ExpectSuccess(ctx, sender)
		})
	})
})

var _ = Describe("DefaultCase", func() {
	It("happens only if nothing else is ready", InEverySeed(func(ctx context.Context) {
		var got []int
		q, ch := holding(ctx, 1), make(chan int, 1)
		ch <- 2
		for range 3 {
			Expect(async.Select(ctx, async.DefaultCase(noting(&got, 0)), q.GetCase(into(&got)), async.RecvCase(ch, into(&got)))).To(Succeed())
		}
		Expect(got).To(Or(Equal([]int{1, 2, 0}), Equal([]int{2, 1, 0})))
	}))

	asyncspec.It("starves no other task in a loop", func(ctx context.Context) {
		t := async.Spawn(ctx, Noop)
		for range 200 {
			Expect(async.Select(ctx, async.DefaultCase(nothing))).To(Succeed())
		}
		Expect(t.IsDone()).To(BeTrue())
	})
})

var _ = Describe("The zero Case", func() {
	asyncspec.It("never happens", func(ctx context.Context) {
		Expect(timeout.Do(ctx, time.Hour, selecting(async.Case{}))).To(MatchError(context.DeadlineExceeded))
		Expect(async.Select(ctx, async.Case{}, async.TimerCase(time.Hour, boom))).To(MatchError(ErrBoom))
	})
})

var _ = Describe("A mistake in a Select", func() {
	asyncspec.It("is an error that names the cure, and takes nothing", func(ctx context.Context) {
		q := holding(ctx, 1)
		for call, c := range map[string]async.Case{
			"async.DoneCase":             async.DoneCase(async.NewFuture[int](ctx), nil),
			`Select: async.DoneCase`:     async.DoneCase((*async.Task[int])(nil), never),
			"async.TimerCase":            async.TimerCase(0, nil),
			"async.RecvCase":             async.RecvCase[int](nil, nil),
			"async.SendCase":             async.SendCase(make(chan int), 1, nil),
			"async.DefaultCase":          async.DefaultCase(nil),
			"queue.Queue.GetCase":        q.GetCase(nil),
			"Queue.GetCase":              (*queue.Queue[int])(nil).GetCase(neverGets),
			"queue.Queue.PutCase":        q.PutCase(1, nil),
			"Queue.PutCase":              new(queue.Queue[int]).PutCase(1, never),
			"queue.Subscription.GetCase": new(queue.Subscription[int]).GetCase(neverGets),
			"lock.Event.WaitCase":        lock.NewEvent(ctx).WaitCase(nil),
			"Event.WaitCase":             new(lock.Event).WaitCase(never),
		} {
			Expect(async.Select(ctx, q.GetCase(neverGets), c)).To(Explain(call))
		}
		Expect(async.Select(ctx)).To(ExplainCure("async.Select", "at least one"))
		Expect(async.Select(ctx, make([]async.Case, 1<<15+1)...)).To(ExplainCure("async.Select", "at most 32768"))
		Expect(async.Select(ctx, q.GetCase(neverGets), async.DefaultCase(never), async.DefaultCase(never))).To(ExplainCure("async.Select", "at most one"))
		Expect(async.Select(nil, q.GetCase(neverGets))).To(Explain("async.Select")) //nolint:staticcheck // The mistake is the subject.
		var err error
		async.RunningLoop(ctx).CallSoon(func() { err = async.Select(ctx, q.GetCase(neverGets)) })
		LetOthersRun(ctx)
		Expect(err).To(Explain("async.Select", async.ErrNotInTask))
		Expect(q.Len()).To(Equal(1))
	})
})
