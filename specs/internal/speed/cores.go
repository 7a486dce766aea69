package speed

import (
	"context"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/shard"
)

// SeveralLoops lists the work that takes more than one loop.
var SeveralLoops = []Pair{
	{"call", "`Call` between two loops, with 64 in flight", overChannels + ", from 64 goroutines", 1.5, callsBetweenLoops(32), requestAndReply(64)},
	{"call2", "`Call` between two loops, with 2 in flight", overChannels + ", from 2 goroutines", 0, callsBetweenLoops(1), requestAndReply(2)},
	{"cpu", "Tasks that compute for 15 µs, on two shards", "one shard", 0.55, computeOnShards(2), computeOnShards(1)},
}

// onShards times fn on each of a number of shards at once. Each has a listener open, and its index as its state.
func onShards(t Timer, shards int, fn func(ctx context.Context, s *shard.Set[int], i int) error) {
	ctx := context.Background()
	s, err := shard.Start(ctx, shards, func(_ context.Context, i int) (int, error) { return i, nil })
	must(err)
	defer func() { must(s.Close()) }()
	for i := range shards {
		defer listen(s.Loop(i).Bind(ctx)).Close()
	}
	t.StartTimer()
	defer t.StopTimer()
	must(shard.Each(ctx, s, func(ctx context.Context, i int) error { return fn(ctx, s, i) }))
}

// callsBetweenLoops has some tasks on each of two loops call the other loop.
func callsBetweenLoops(tasks int) Work {
	return func(t Timer, n int) {
		onShards(t, 2, func(ctx context.Context, s *shard.Set[int], i int) error {
			other := s.Loop(1 - i)
			return inTasks(ctx, share(n, 2, i), tasks, func(ctx context.Context) { expectOne(async.Call(ctx, other, one)) })
		})
	}
}

func computeOnShards(shards int) Work {
	return func(t Timer, n int) {
		stepsPerMillisecond()
		onShards(t, shards, func(ctx context.Context, _ *shard.Set[int], i int) error {
			return inTasks(ctx, share(n, shards, i), 16, func(ctx context.Context) { expectOne(async.Go(ctx, shortJob).Await(ctx)) })
		})
	}
}
