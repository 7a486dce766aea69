package compose_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/wait"
)

type idKey struct{}

func withID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, idKey{}, id)
}

func idIn(ctx context.Context) string {
	id, _ := ctx.Value(idKey{}).(string)
	return id
}

// idLogger is a slog.Handler that keeps the id in the ctx of each record.
type idLogger struct {
	slog.Handler
	ids []string
}

func (*idLogger) Enabled(context.Context, slog.Level) bool { return true }

func (l *idLogger) Handle(ctx context.Context, _ slog.Record) error {
	l.ids = append(l.ids, idIn(ctx))
	return nil
}

var _ = Describe("ErrorContext", func() {
	DescribeTable("has the values of the task that an error came from, and never ends", func(cause func(context.Context)) {
		reports := ReportsOf(func(ctx context.Context) {
			Expect(AwaitErr(ctx, async.Spawn(withID(ctx, "r1"), func(ctx context.Context) error {
				cause(ctx)
				LetOthersRun(ctx)
				return nil
			}))).To(Succeed())
		})
		Expect(reports).To(ConsistOf(MatchError(ErrBoom)))
		ctx := async.ErrorContext(fmt.Errorf("wrapped: %w", reports[0]))
		Expect(idIn(ctx)).To(Equal("r1"))
		Expect(ctx.Err()).To(Succeed())
		Expect(ctx.Done()).To(BeNil())
	},
		Entry("a task's panic", func(ctx context.Context) { async.Go(ctx, panics) }),
		Entry("a task's unread error", func(ctx context.Context) { async.Go(ctx, after(0, 0, ErrBoom)) }),
		Entry("a future's unread error", func(ctx context.Context) { _ = async.NewFuture[int](ctx).SetError(ErrBoom) }),
		Entry("a panic in a group's body", func(ctx context.Context) {
			_ = async.WithGroup(ctx, func(context.Context, *async.Group) error { panic(ErrBoom) })
		}),
		Entry("the error of a race's loser", func(ctx context.Context) {
			_, _ = wait.Race(ctx, after(0, 1, nil), func(ctx context.Context) (int, error) { return 0, errors.Join(Forever(ctx), ErrBoom) })
		}),
		Entry("a job's panic", func(ctx context.Context) { _, _ = async.ToThread(ctx, panics) }),
	)

	It("has the values of a task that stalls the loop", func() {
		stalls := make(chan error, 1)
		Real(func(ctx context.Context) {
			ExpectSuccess(ctx, async.Spawn(withID(ctx, "r1"), func(context.Context) error {
				for idIn(async.ErrorContext(MustReceive(stalls))) != "r1" { // A loaded machine can stall another step first.
				}
				return nil
			}))
		}, async.WithStallLimit(20*time.Millisecond), async.WithErrorHandler(func(err error) {
			select {
			case stalls <- err:
			case <-time.After(time.Second):
			}
		}))
	})

	It("is never nil", func() {
		for _, err := range []error{nil, ErrBoom, &async.PanicError{}} {
			Expect(async.ErrorContext(err).Err()).To(Succeed())
		}
	})

	It("is what the default handler logs with", func() {
		DeferCleanup(log.SetFlags, log.Flags())
		DeferCleanup(log.SetOutput, log.Writer())
		DeferCleanup(slog.SetDefault, slog.Default())
		logger := new(idLogger)
		slog.SetDefault(slog.New(logger))
		Expect(async.Run(context.Background(), func(ctx context.Context) error {
			async.Go(withID(ctx, "panic"), panics)
			async.Go(withID(ctx, "unread"), func(context.Context) (int, error) { return 0, ErrBoom })
			return nil
		}, async.WithStallLimit(0))).To(Succeed())
		Expect(logger.ids).To(Equal([]string{"panic", "unread"}))
	})
})

var _ = Describe("Ignore", func() {
	It("keeps an error from the handler, before or after it is there, and leaves it to be read", InEverySeed(func(ctx context.Context) {
		early, late := async.Go(ctx, after(0, 0, ErrBoom)), async.Go(ctx, after(0, 0, ErrBoom))
		unset, set := async.NewFuture[int](ctx), async.NewFuture[int](ctx)
		early.Ignore()
		unset.Ignore()
		Expect([]error{unset.SetError(ErrBoom), set.SetError(ErrBoom)}).To(HaveEach(Succeed()))
		Expect(unset.SetError(errOther)).To(HaveOccurred())
		LetOthersRun(ctx)
		late.Ignore()
		set.Ignore()
		Expect(early.String()).To(ContainSubstring("failed: boom"))
	}))

	It("does not hide a panic, or a member's failure from its group", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			async.Go(ctx, panics).Ignore()
			Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
				g.Spawn(func(context.Context) error { return errOther }).Ignore()
				return nil
			})).To(MatchError(errOther))
		})).To(ConsistOf(BeAssignableToTypeOf(&async.PanicError{})))
	})

	It("may race with the failure, from a goroutine", func() {
		_, ctx := NewRunningLoop()
		for range 500 {
			t := async.Go(ctx, func(context.Context) (int, error) { return 0, ErrBoom })
			_ = t.String()
			t.Ignore()
		}
	})
})

var _ = Describe("String", func() {
	It("gives a handle's name, state and outcome in one line, and reads no error", func() {
		Expect(ReportsOf(func(ctx context.Context) {
			named := func(fn func(context.Context) (string, error)) *async.Task[string] {
				return async.Go(ctx, fn, async.Named("load"))
			}
			quick, slow := named(after(0, "ok", nil)), named(after(time.Hour, "", nil))
			Expect(quick.String()).To(Equal("task load (pending)"))
			failed, long := named(after(0, "", errOther)), named(after(0, "a\n"+strings.Repeat("é", 1000), nil))
			panicked, valueless := async.Go(ctx, panics), async.Spawn(ctx, Noop, async.Named("two\nlines"))
			LetOthersRun(ctx)
			Expect(fmt.Sprint(quick)).To(Equal("task load (done: ok)"))
			Expect(slow.String()).To(Equal("task load (suspended)"))
			Expect(failed.String()).To(Equal("task load (done, failed: another failure)"))
			Expect(long.String()).To(Equal(`task load (done: "a\n` + strings.Repeat("é", 99) + `...")`))
			Expect(panicked.String()).To(Equal("task compose_test.panics (done, panicked: boom)"))
			Expect(valueless.String()).To(Equal(`task "two\nlines" (done)`))

			f, cancelled := async.NewFuture[int](ctx), async.NewFuture[int](ctx)
			Expect(f.String()).To(Equal("future (pending)"))
			Expect(f.SetResult(42)).To(Succeed())
			cancelled.Cancel()
			Expect(f.String()).To(Equal("future (done: 42)"))
			Expect(cancelled.String()).To(Equal("future (done, cancelled: context canceled)"))
		})).To(ConsistOf(MatchError(ErrBoom), MatchError(errOther)))
	})
})
