package shards_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Start", func() {
	It("runs a loop until its Close, whatever Stop and its ctx do", func() {
		ctx, cancel := context.WithCancel(background)
		l := started(ctx)
		Expect(l.IsRunning()).To(BeTrue())
		cancel()
		l.Stop()
		for range 3 {
			Expect(async.Call(background, l, one)).To(Equal(1))
		}
		Expect(l.RunForever()).To(MatchError(async.ErrRunning))
		Expect(l.Close()).To(Succeed())
		Expect(ErrOf(async.Call(background, l, one))).To(Explain("async.Call", async.ErrClosed))
	})

	It("refuses a bad option, an ended ctx and a parent that has closed", func() {
		Expect(ErrOf(async.Start(background, async.WithStallLimit(-1)))).To(Explain("WithStallLimit"))
		Expect(ErrOf(async.Start(Ended(background)))).To(MatchError(context.Canceled))
		parent := started(background)
		Expect(parent.Close()).To(Succeed())
		Expect(ErrOf(async.Start(parent.Bind(background)))).To(Explain("async.Start", async.ErrClosed))
	})

	It("closes a loop with its parent, after the parent's tasks, and serves its clean-up meanwhile", func() {
		var child *async.Loop
		var farewells *queue.Queue[string]
		Real(func(ctx context.Context) {
			child, farewells = Must(async.Start(ctx)), queue.New[string](ctx, queue.Unbounded)
			async.Spawn(child.Bind(background), func(ctx context.Context) error {
				_ = Forever(ctx)
				return farewells.Put(background, "child")
			})
			async.Spawn(ctx, func(ctx context.Context) error {
				_ = Forever(ctx)
				return do(context.WithoutCancel(ctx), child, func(ctx context.Context) error { return farewells.Put(ctx, "parent") })
			})
		})
		Expect(child.IsClosed()).To(BeTrue())
		Expect(farewells.Get(background)).To(Equal("parent"))
		Expect(farewells.Get(background)).To(Equal("child"))
	})

	It("gives the parent's Close the error of a child that gives up", Label(Abandons), func() {
		parent := started(background)
		child := started(parent.Bind(background), async.WithShutdownTimeout(0))
		async.Spawn(child.Bind(background), func(ctx context.Context) error { return async.Shield(ctx, Forever) })
		Expect(parent.Close()).To(MatchError(async.ErrShutdownTimeout))
	})
})

var _ = Describe("Loops that close each other", func() {
	expectClosed := func(loops ...*async.Loop) {
		for _, l := range loops {
			Eventually(l.IsClosed).Should(BeTrue())
		}
	}

	It("all close, in a ring of any length", func() {
		for round := range 60 {
			loops, begin := make([]*async.Loop, 2+round%3), make(chan struct{})
			for i := range loops {
				loops[i] = started(background)
			}
			var closers []*async.Task[struct{}]
			for i, l := range loops {
				closers = append(closers, async.Spawn(l.Bind(background), func(context.Context) error {
					_, _, _ = async.Recv(background, begin)
					return loops[(i+1)%len(loops)].Close()
				}))
			}
			close(begin)
			Expect(MustReceive(OnGoroutine(func() error { return ErrOf(async.Gather(background, closers...)) }))).To(Succeed())
			expectClosed(loops...)
		}
	})

	It("close when a child closes its parent", func() {
		parent := started(background)
		child := started(parent.Bind(background))
		Expect(MustReceive(OnGoroutine(func() error {
			return do(background, child, func(context.Context) error { return parent.Close() })
		}))).To(Succeed())
		expectClosed(parent, child)
	})

	It("close when a Call, or a job of one, closes its caller's loop", func() {
		for _, offloaded := range []bool{false, true} {
			a, b := started(background), started(background)
			closeA := func(context.Context) (int, error) { return 0, a.Close() }
			Expect(MustReceive(OnGoroutine(func() error {
				return do(background, a, func(ctx context.Context) error {
					return do(ctx, b, func(ctx context.Context) error {
						if offloaded {
							return ErrOf(async.ToGoroutine(ctx, closeA))
						}
						return ErrOf(closeA(ctx))
					})
				})
			}))).To(Succeed())
			expectClosed(a)
		}
	})

	DescribeTable("close when a Call whose ctx is not its caller's closes the caller's loop",
		func(call func(ctx context.Context, b *async.Loop, closeA Proc) error) {
			a, b := started(background), started(background)
			Expect(MustReceive(OnGoroutine(func() error {
				return do(background, a, func(ctx context.Context) error {
					return call(ctx, b, func(context.Context) error { return a.Close() })
				})
			}))).To(Succeed())
			expectClosed(a)
		},
		Entry("from a task", func(_ context.Context, b *async.Loop, closeA Proc) error { return do(background, b, closeA) }),
		Entry("from a job", func(ctx context.Context, b *async.Loop, closeA Proc) error {
			return async.DoInGoroutine(ctx, func(context.Context) error { return do(background, b, closeA) })
		}),
		Entry("from another Call", func(ctx context.Context, b *async.Loop, closeA Proc) error {
			return do(ctx, b, func(context.Context) error { return do(background, b, closeA) })
		}),
	)

	It("close when a plain callback closes a loop that has a Call under way to the callback's", func() {
		a, b := started(background), started(background)
		begun, closed := make(chan struct{}), make(chan error, 1)
		async.Spawn(b.Bind(background), func(ctx context.Context) error {
			return do(ctx, a, func(ctx context.Context) error {
				close(begun)
				return Forever(ctx)
			})
		})
		MustReceive(begun)
		a.CallSoon(func() { closed <- b.Close() })
		Expect(MustReceive(closed)).To(Succeed())
		expectClosed(b)
	})

	It("still wait where that makes no cycle", func() {
		a, b := started(background), started(background)
		Expect(async.Call(background, a, func(context.Context) (bool, error) {
			err := b.Close()
			return b.IsClosed(), err
		})).To(BeTrue())
	})
})
