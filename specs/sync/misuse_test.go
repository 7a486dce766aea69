package sync_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/gather"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/wait"
)

// kit is one of everything, with the calls that belong to its loop.
type kit struct {
	awaits map[string]Proc
	others map[string]func()
	intact func()
}

func newKit(ctx context.Context) kit {
	m, s, e, q := lock.NewMutex(ctx), lock.NewSemaphore(ctx, 1), lock.NewEvent(ctx), queue.New[int](ctx, 2)
	c := lock.NewCond(m)
	q.TryPut(1)
	return kit{
		awaits: map[string]Proc{
			"lock.Mutex.Lock": m.Lock, "lock.Semaphore.Acquire": s.Acquire, "lock.Event.Wait": e.Wait,
			"lock.Cond.Wait": c.Wait, "lock.Barrier.Wait": lock.NewBarrier(ctx, 2).Wait, "queue.Queue.Join": q.Join,
		},
		others: map[string]func(){
			"lock.Mutex.TryLock": func() { m.TryLock() }, "lock.Mutex.Unlock": m.Unlock,
			"lock.Semaphore.TryAcquire": func() { s.TryAcquire() }, "lock.Semaphore.Release": s.Release,
			"lock.Event.Set": e.Set, "lock.Event.Clear": e.Clear, "lock.Event.IsSet": func() { e.IsSet() },
			"lock.Cond.Signal": c.Signal, "lock.Cond.Broadcast": c.Broadcast,
			"queue.Queue.TryPut": func() { q.TryPut(1) }, "queue.Queue.TryGet": func() { q.TryGet() },
			"queue.Queue.Len": func() { q.Len() }, "queue.Queue.TaskDone": q.TaskDone,
		},
		intact: func() {
			Expect([]bool{m.TryLock(), s.TryAcquire(), !s.TryAcquire(), !e.IsSet(), q.Len() == 1}).To(HaveEach(BeTrue()))
			Expect(q.TaskDone).NotTo(Panic())
		},
	}
}

var _ = Describe("Misuse", func() {
	It("of Unlock panics, and makes no second lock", InEverySeed(func(ctx context.Context) {
		m := lock.NewMutex(ctx)
		Expect(m.Unlock).To(PanicWith(ExplainCure("lock.Mutex.Unlock", "unlock once")))
		Expect(m.TryLock()).To(BeTrue())
		first, second := SpawnWaiting(ctx, m.Lock), SpawnWaiting(ctx, m.Lock)
		m.Unlock()
		Expect(m.Unlock).To(Panic(), "the lock is on its way to a waiter")
		ExpectSuccess(ctx, first)
		LetOthersRun(ctx)
		Expect(second.IsDone()).To(BeFalse())
	}))

	It("of Cond.Wait without the lock fails, and frees nobody else's", InEverySeed(func(ctx context.Context) {
		m := lock.NewMutex(ctx)
		c := lock.NewCond(m)
		Expect(c.Wait(ctx)).To(ExplainCure("lock.Cond.Wait", "call Lock"))
		Expect(m.Lock(ctx)).To(Succeed())
		Expect(AwaitErr(ctx, async.Spawn(ctx, c.Wait))).To(ExplainCure("lock.Cond.Wait", "call Lock"))
		Expect(m.TryLock()).To(BeFalse())
	}))

	It("of TaskDone panics, and leaves the count right", InEverySeed(func(ctx context.Context) {
		q := queue.New[int](ctx, 1)
		Expect(q.TaskDone).To(PanicWith(ExplainCure("queue.Queue.TaskDone", "once for each")))
		q.TryPut(1)
		joiner := SpawnWaiting(ctx, q.Join)
		q.TaskDone()
		ExpectSuccess(ctx, joiner)
	}))

	asyncspec.It("of a constructor panics", func(ctx context.Context) {
		Expect(func() { lock.NewSemaphore(ctx, -1) }).To(PanicWith(ExplainCure("lock.NewSemaphore", "0 or more")))
		Expect(func() { lock.NewBarrier(ctx, 0) }).To(PanicWith(ExplainCure("lock.NewBarrier", "1 or more")))
		Expect(func() { lock.NewCond(nil) }).To(PanicWith(ExplainCure("lock.NewCond", "NewMutex")))
		Expect(func() { queue.New[int](ctx, 0) }).To(PanicWith(ExplainCure("queue.New", "Unbounded")))
		Expect(func() { queue.NewLIFO[int](ctx, -2) }).To(PanicWith(ExplainCure("queue.NewLIFO", "Unbounded")))
		Expect(func() { queue.NewPriority[int](ctx, 1, nil) }).To(PanicWith(ExplainCure("queue.NewPriority", "nil")))
	})

	asyncspec.It("of a zero value points to the constructor", func(ctx context.Context) {
		Expect(new(lock.Mutex).Lock(ctx)).To(ExplainCure("lock.Mutex.Lock", "New"))
		Expect(new(lock.Event).Set).To(PanicWith(ExplainCure("lock.Event.Set", "New")))
		Expect(new(queue.Queue[int]).Put(ctx, 1)).To(ExplainCure("queue.Queue.Put", "New"))
	})

	asyncspec.It("of a nil ctx fails at once, and changes nothing", func(ctx context.Context) {
		var none context.Context
		k, q := newKit(ctx), queue.New[int](ctx, 1)
		k.awaits["queue.Queue.Put"], k.awaits["queue.Queue.Get"] = putting(q, 1), getting(q)
		for _, call := range []string{
			"lock.Mutex.Lock", "lock.Semaphore.Acquire", "lock.Cond.Wait", "lock.Barrier.Wait", "queue.Queue.Put", "queue.Queue.Get",
		} {
			Expect(k.awaits[call](none)).To(ExplainCure(call, "ctx is nil"))
		}
		Expect(q.Len()).To(BeZero())
		k.intact()
	})

	asyncspec.It("of a ctx without a loop shows at the first call", func(ctx context.Context) {
		Expect(lock.NewMutex(background).Lock(ctx)).To(MatchError(async.ErrNoLoop))
		Expect(queue.New[int](background, 1).Get(ctx)).Error().To(MatchError(async.ErrNoLoop))
	})

	asyncspec.It("of a combinator fails before any function runs", func(ctx context.Context) {
		ran := false
		run := giving(0, func(context.Context) error { ran = true; return nil })
		each := func(ctx context.Context, _ int) (int, error) { return run(ctx) }
		Expect(gather.Map(ctx, 0, upTo(1), each)).Error().To(ExplainCure("gather.Map", "1 or more"))
		Expect(gather.Map(ctx, -1, nil, each)).Error().To(ExplainCure("gather.Map", "1 or more"))
		Expect(gather.Map[int, int](ctx, 1, upTo(1), nil)).Error().To(ExplainCure("gather.Map", "nil"))
		Expect(gather.All(ctx, run, nil)).Error().To(ExplainCure("gather.All", "nil"))
		Expect(wait.Race(ctx, run, nil)).Error().To(ExplainCure("wait.Race", "nil"))
		Expect(wait.Race[int](ctx)).Error().To(ExplainCure("wait.Race", "at least one"))
		Expect(wait.FirstSuccess[int](ctx)).Error().To(ExplainCure("wait.FirstSuccess", "at least one"))
		Expect(async.WithGroup(ctx, nil)).To(ExplainCure("task.WithGroup", "nil"))
		LetOthersRun(ctx)
		Expect(ran).To(BeFalse())
	})

	It("of a group gives a handle that has failed, which is reported if nobody reads it", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			var kept *async.Group
			Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
				kept = g
				Expect(g.Spawn(nil).Err()).To(MatchError(ContainSubstring("nil")))
				return nil
			})).To(Succeed())
			Expect(kept.Spawn(panicking).Err()).To(ExplainCure("task.Group.Spawn", "before WithGroup returns"))
			kept.Spawn(panicking)
			kept.Cancel()
		})).To(ConsistOf(MatchError(ContainSubstring("the group has ended"))))
	})

	asyncspec.It("of an await in a plain callback gives ErrNotInTask", func(ctx context.Context) {
		k, errs := newKit(ctx), []error(nil)
		q := queue.New[int](ctx, 1)
		k.awaits["Put"], k.awaits["Get"] = putting(q, 1), getting(q)
		k.awaits["Send"], k.awaits["WithGroup"] = sending(make(chan int, 1), 1), groupOf(panicking)
		async.RunningLoop(ctx).CallSoon(func() {
			for _, await := range k.awaits {
				errs = append(errs, await(ctx))
			}
		})
		LetOthersRun(ctx)
		Expect(errs).To(HaveEach(MatchError(async.ErrNotInTask)))
		Expect(q.Len()).To(BeZero())
		k.intact()
	})

	DescribeTable("off the loop gives ErrOffLoop, and changes nothing", func(away func(func())) {
		Sim(func(ctx context.Context) {
			k := newKit(ctx)
			Expect(async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
				k.others["task.Group.Cancel"] = g.Cancel
				k.awaits["task.Group.Spawn"] = func(context.Context) error { return g.Spawn(panicking).Err() }
				for call, await := range k.awaits {
					var err error
					away(func() { err = await(ctx) })
					Expect(err).To(And(MatchError(async.ErrOffLoop), ExplainCure(call, "async.Go")))
				}
				for call, fn := range k.others {
					var panicked any
					away(func() {
						defer func() { panicked = recover() }()
						fn()
					})
					Expect(panicked).To(And(MatchError(async.ErrOffLoop), ExplainCure(call, "async.Go")))
				}
				Expect(ctx.Err()).To(Succeed())
				return nil
			})).To(Succeed())
			k.intact()
		})
	},
		Entry("on a goroutine that carries a task's ctx", func(fn func()) { <-OnGoroutine(func() bool { fn(); return true }) }),
		Entry("in a task of another loop", func(fn func()) {
			Expect(<-OnGoroutine(func() error {
				return async.Run(background, func(context.Context) error { fn(); return nil })
			})).To(Succeed())
		}),
	)
})
