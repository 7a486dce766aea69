package core_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/wait"
)

// BenchmarkScale runs each shape at two sizes. Its ns/item stays level if the cost grows no faster than the job.
func BenchmarkScale(b *testing.B) {
	shapes := []struct {
		name string
		run  func(b *testing.B, n int)
	}{
		{"detached chain", onRealLoop(detachedChain)},
		{"nested shields", onRealLoop(nestedShields)},
		{"AsCompleted on a goroutine", onRealLoop(completeOneByOne)},
		{"crashes", crashEach},
	}
	for _, shape := range shapes {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				for b.Loop() {
					shape.run(b, n)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/item")
			})
		}
	}
}

// BenchmarkAwaitWithoutLoop shows that an await on a ctx without a loop costs the same beside any number of loops.
func BenchmarkAwaitWithoutLoop(b *testing.B) {
	for _, loops := range []int{1, 1000} {
		b.Run(fmt.Sprint(loops), func(b *testing.B) {
			for range loops {
				l, err := async.NewLoop()
				if err != nil {
					b.Fatal(err)
				}
				defer l.Close()
				go func() { _ = l.RunForever() }()
				<-async.Spawn(l.Bind(b.Context()), Noop).Done()
			}
			for b.Loop() {
				_ = async.Yield(context.Background())
			}
		})
	}
}

func onRealLoop(shape func(ctx context.Context, n int) error) func(*testing.B, int) {
	return func(b *testing.B, n int) {
		if err := async.Run(context.Background(), func(ctx context.Context) error { return shape(ctx, n) }); err != nil {
			b.Fatal(err)
		}
	}
}

func detachedChain(ctx context.Context, n int) error {
	end := async.NewFuture[int](ctx)
	var link Proc
	link = func(ctx context.Context) error {
		n--
		if n == 0 {
			return end.SetResult(0)
		}
		async.Spawn(context.WithoutCancel(ctx), link, task.Named("link"))
		return nil
	}
	async.Spawn(ctx, link)
	return AwaitErr(ctx, end)
}

func nestedShields(ctx context.Context, n int) error {
	if n == 0 {
		return nil
	}
	return async.Shield(ctx, func(ctx context.Context) error { return nestedShields(ctx, n-1) })
}

func completeOneByOne(ctx context.Context, n int) error {
	futures := make([]*async.Future[int], n)
	for i := range futures {
		futures[i] = async.NewFuture[int](ctx)
	}
	_ = futures[0].SetResult(0)
	return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (seen int, _ error) {
		for _, err := range wait.AsCompleted(ctx, futures...) {
			if err != nil {
				return seen, err
			}
			seen++
			if seen < n {
				_ = futures[seen].SetResult(0)
			}
		}
		return seen, nil
	}))
}

func crashEach(b *testing.B, n int) {
	asynctest.Run(b, func(ctx context.Context) error {
		hosts := make([]*simnet.Host, n)
		for i := range hosts {
			hosts[i] = simnet.NewHost(ctx, fmt.Sprint("host", i))
			hosts[i].Spawn(Forever)
		}
		for _, h := range hosts {
			h.Crash()
		}
		return nil
	})
}
