package core_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/threadpool"
)

var _ = Describe("A Shield, while the loop closes", func() {
	// liveJob fails if its ctx has ended.
	liveJob := func(ctx context.Context) (int, error) { return 1, ctx.Err() }
	untilCancelled := func(ctx context.Context) (int, error) {
		<-ctx.Done()
		return 0, context.Cause(ctx)
	}

	// interrupt ends main and a worker together, as Ctrl-C does. The worker begins its clean-up just before closing does.
	interrupt := func(cleanUp Proc) (err error) {
		signalled, signal := context.WithCancel(background)
		defer signal()
		Expect(async.Run(signalled, func(ctx context.Context) error {
			async.Spawn(ctx, func(ctx context.Context) error {
				signal()
				err = async.Shield(ctx, cleanUp)
				return nil
			})
			_ = async.Yield(ctx)
			return nil
		})).To(Succeed())
		return err
	}

	It("saves a file", func() {
		name := GinkgoT().TempDir() + "/state"
		DeferCleanup(os.Remove, name) // Under Wine, os.RemoveAll cannot empty a directory.
		for i := range byte(50) {
			Expect(interrupt(func(ctx context.Context) error { return file.WriteFile(ctx, name, []byte{i}, 0o600) })).To(Succeed())
			Expect(os.ReadFile(name)).To(Equal([]byte{i}))
		}
	})

	DescribeTable("runs a job that it started before",
		func(cleanUp Proc) {
			for range 50 {
				Expect(interrupt(cleanUp)).To(Succeed())
			}
		},
		Entry("ToThread", func(ctx context.Context) error { return ErrOf(async.ToThread(ctx, liveJob)) }),
		Entry("ToGoroutine under a Timeout", func(ctx context.Context) error {
			return ErrOf(async.Timeout(ctx, time.Minute, func(ctx context.Context) (int, error) { return async.ToGoroutine(ctx, liveJob) }))
		}),
		Entry("Submit", func(ctx context.Context) error { return AwaitErr(ctx, threadpool.Submit(ctx, nil, liveJob)) }),
		Entry("a job of that job", func(ctx context.Context) error {
			return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) { return async.ToThread(ctx, liveJob) }))
		}),
	)

	It("runs such a job under every seed", func() {
		for seed := range uint64(50) {
			var worker *async.Task[struct{}]
			Seeded(seed, func(ctx context.Context) {
				worker = async.Spawn(ctx, func(ctx context.Context) error {
					return async.Shield(ctx, func(ctx context.Context) error { return ErrOf(async.ToThread(ctx, liveJob)) })
				})
				Turns(ctx, 1)
			})
			Expect(worker.Err()).To(Succeed())
		}
	})

	It("runs a job although its own job was submitted in another Shield, which has returned", func() {
		var job *async.Task[int]
		Real(func(ctx context.Context) {
			begun := make(chan struct{})
			cleanUp := func(submitted context.Context) (int, error) {
				return 0, async.Shield(submitted, func(ctx context.Context) error {
					return async.DoInGoroutine(ctx, func(ctx context.Context) error {
						close(begun)
						<-submitted.Done()
						return async.DoInGoroutine(ctx, Noop)
					})
				})
			}
			Expect(async.Shield(ctx, func(ctx context.Context) error {
				job = threadpool.Submit(ctx, nil, cleanUp)
				return ErrOf2(async.Recv(ctx, begun))
			})).To(Succeed())
		})
		Expect(job.Err()).To(Succeed())
	})

	It("spares a job only until it returns", func() {
		var job *async.Task[int]
		Expect(interrupt(func(ctx context.Context) error {
			job = threadpool.Submit(ctx, nil, untilCancelled)
			Turns(ctx, 5)
			Expect(job.IsDone()).To(BeFalse())
			return nil
		})).To(Succeed())
		Expect(job.Cancelled()).To(BeTrue())
	})

	It("is not stood in for by a ctx that is only detached", func() {
		r := NewRig()
		t := async.Go(r.Ctx, func(ctx context.Context) (int, error) {
			return async.ToGoroutine(context.WithoutCancel(ctx), untilCancelled)
		})
		Expect(r.RunOnce()).To(Succeed())
		Expect(r.Close()).To(Succeed())
		Expect(t.Cancelled()).To(BeTrue())
	})

	It("is still bounded by the shutdown limit, which cancels its job", Label(Abandons), func() {
		r, cancelled := NewRig(async.WithShutdownTimeout(10*time.Millisecond)), make(chan struct{})
		async.Spawn(r.Ctx, func(ctx context.Context) error {
			return async.Shield(ctx, func(ctx context.Context) error {
				return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (int, error) {
					defer close(cancelled)
					return untilCancelled(ctx)
				}))
			})
		})
		Expect(r.RunOnce()).To(Succeed())
		Expect(r.Close()).To(MatchError(async.ErrShutdownTimeout))
		Eventually(cancelled).Should(BeClosed())
	})
})
