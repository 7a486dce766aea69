// Package shard runs a loop for each core, each with a state of its own, after Seastar's sharded<T>.
//
// One loop uses one core. A program uses more by splitting its state into shards, and sending each operation to the shard that
// owns its key:
//
//	counts, err := shard.Start(ctx, runtime.GOMAXPROCS(0), func(context.Context, int) (map[string]int, error) {
//		return map[string]int{}, nil
//	})
//	...
//	n, err := shard.Call(ctx, counts, counts.For(word), func(_ context.Context, m map[string]int) (int, error) {
//		m[word]++
//		return m[word], nil
//	})
//
// # What shards may share
//
// Only the tasks of a shard touch its state, so that needs no lock. The shards run at the same time, as goroutines do. So pass
// values between them, and not references into a state: [Call] should return a copy of a slice or a map. Handles, queues and
// broadcasts work from any shard. A lock of package lock works only on its own.
//
// # In a simulation
//
// Shards that a simulated task starts are part of the run. One step runs at a time, and the seed chooses whose.
package shard

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"math/bits"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/container/opaque"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/runner"
	"github.com/aio/aio/internal/sched"
)

// maxShards is far more than any machine has cores. It keeps a wrong count from using up the memory.
const maxShards = 1 << 16

// Set is a number of loops, each with a state of type S. Any goroutine may use it.
type Set[S any] struct {
	loops  []*runner.Loop
	states []S
}

// Start starts n loops, from 1 to 65,536, as [async.Start] does. It calls setup as a task on each, all at once, with the shard's
// index, and keeps what that returns as the shard's state. Tasks that setup starts live until [Set.Close].
//
// If a setup fails, or ctx ends first, Start cancels the others, closes every loop, and returns the failures or ctx's error. A
// later end of ctx does nothing to the set. If ctx names a loop, the set closes when that does.
//
// Each loop gets opts, among which async.WithLoop is refused. An error handler is called on each loop, so several calls of it
// may run at the same time.
func Start[S any](ctx context.Context, n int, setup func(ctx context.Context, i int) (S, error), opts ...async.Option) (*Set[S], error) {
	const op = "shard.Start"
	cfg, err := runner.Configure(opts)
	switch {
	case err != nil:
		return nil, err
	case ctx == nil:
		return nil, errs.NilContext(op)
	case setup == nil:
		return nil, errs.NilFunc(op)
	case n < 1 || n > maxShards:
		return nil, fmt.Errorf("%s: the count is %d; pass 1 to %d, such as runtime.GOMAXPROCS(0)", op, n, maxShards)
	case cfg.Impl != nil:
		return nil, fmt.Errorf("%s: async.WithLoop would give every shard the same loop; leave it out", op)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	s := new(Set[S])
	for i := range n {
		cfg.Name = fmt.Sprintf("shard %d", i)
		l, err := runner.Start(ctx, op, cfg)
		if err != nil {
			return nil, errs.Join(err, s.Close())
		}
		s.loops = append(s.loops, l)
	}
	if err := s.setUp(ctx, setup); err != nil {
		return nil, err
	}
	return s, nil
}

// setUp fills in the states, or else closes s.
func (s *Set[S]) setUp(ctx context.Context, setup func(context.Context, int) (S, error)) (err error) {
	detached := context.WithoutCancel(ctx) // The tasks that setup starts live on under it.
	tasks := make([]*async.Task[S], s.Len())
	for i := range tasks {
		run := func(ctx context.Context) (S, error) { return setup(ctx, i) }
		tasks[i] = async.Go(s.Loop(i).Bind(detached), run, async.Named("setup"))
	}
	s.states, err = async.Gather(ctx, tasks...)
	if err == nil {
		return nil
	}
	for _, t := range tasks {
		t.Cancel()
	}
	failures := []error{err}
	for _, t := range tasks {
		if _, err := t.Await(detached); !t.Cancelled() {
			failures = append(failures, err)
		}
	}
	return errs.Join(append(failures, s.Close())...)
}

// Len returns the number of shards.
func (s *Set[S]) Len() int { return len(s.loops) }

// Loop returns the loop of shard i. It panics unless i is from 0 to Len minus 1.
func (s *Set[S]) Loop(i int) *async.Loop {
	if err := s.checkIndex("shard.Set.Loop", i); err != nil {
		panic(err)
	}
	return opaque.Wrap[async.Loop](s.loops[i])
}

// For returns the index of the shard that owns key. For a given Len, that is the same in every process and on every platform.
// The hash has no secret, so a client that chooses its keys can put them all on one shard.
func (s *Set[S]) For(key string) int {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, key)
	// FNV's high bits hardly depend on the last byte, and its low bits depend only on the low bits of each. This mixes the two.
	const goldenRatio = 0x9e3779b97f4a7c15
	sum := hash.Sum64()
	index, _ := bits.Mul64((sum^sum>>32)*goldenRatio, uint64(s.Len()))
	return int(index)
}

// Close closes all loops at once, as [async.Loop.Close] does, and returns their errors. It cannot be cancelled. In a task or a
// job of one of the shards it fails with async.ErrRunning, and closes none. In a plain callback or an error handler it does not wait.
// Closing again returns nil.
func (s *Set[S]) Close() error { return runner.CloseAll("shard.Set.Close", s.loops) }

func (s *Set[S]) checkIndex(op string, i int) error {
	switch {
	case s == nil || s.Len() == 0:
		return fmt.Errorf("%s: the set is nil or a zero value; make one with shard.Start", op)
	case i < 0 || i >= s.Len():
		return fmt.Errorf("%s: there is no shard %d; pass 0 to %d, as Set.For returns", op, i, s.Len()-1)
	}
	return nil
}

// Call runs fn as a task of shard i, with that shard's state, and returns what fn returns. As with [async.Call], fn never runs if
// ctx ends before it has begun, and otherwise Call waits for it. Any goroutine or task may call it, also one of that shard.
func Call[S, T any](ctx context.Context, s *Set[S], i int, fn func(context.Context, S) (T, error)) (T, error) {
	return call(ctx, "shard.Call", s, i, fn, callsite.Address(fn))
}

func call[S, T any](ctx context.Context, op string, s *Set[S], i int, fn func(context.Context, S) (T, error), origin uintptr) (T, error) {
	if err := s.checkIndex(op, i); err != nil {
		var zero T
		return zero, err
	}
	return await.Task(ctx, op, s.loops[i].Core(), func(ctx context.Context) (T, error) { return fn(ctx, s.states[i]) }, origin)
}

// Map calls fn on every shard at once, and returns the values in the order of the shards. The first failure cancels the other
// calls, and so does the end of ctx; those that have not begun by then never do. Map returns only when the others have: with
// every real error joined or, failing those, ctx's error if that cost a value.
func Map[S, T any](ctx context.Context, s *Set[S], fn func(context.Context, S) (T, error)) ([]T, error) {
	return onAll(ctx, "shard.Map", s, fn, callsite.Address(fn))
}

// Each is [Map] for a function that has no value. The end of ctx cancels the calls, and Each waits for those that have begun.
func Each[S any](ctx context.Context, s *Set[S], fn func(context.Context, S) error) error {
	valueless := func(ctx context.Context, state S) (struct{}, error) { return struct{}{}, fn(ctx, state) }
	_, err := onAll(ctx, "shard.Each", s, valueless, callsite.Address(fn))
	return err
}

func onAll[S, T any](ctx context.Context, op string, s *Set[S], fn func(context.Context, S) (T, error), origin uintptr) ([]T, error) {
	switch err := s.checkIndex(op, 0); {
	case err != nil:
		return nil, err
	case ctx == nil:
		return nil, errs.NilContext(op)
	case origin == 0:
		return nil, errs.NilFunc(op)
	}
	calls := make([]func(context.Context) (T, error), s.Len())
	for i := range calls {
		calls[i] = func(ctx context.Context) (T, error) { return call(ctx, op, s, i, fn, origin) }
	}
	all := func(ctx context.Context) ([]T, error) { return gather.All(ctx, calls...) }
	// The calls are tasks, so they need a loop. That of a caller in a Shield will not do, since its closing would cancel them.
	if f := sched.Of(ctx).Running(); f != nil && sched.ShieldOf(f) == nil {
		return all(ctx)
	}
	return await.Task(ctx, op, s.loops[0].Core(), all, origin)
}
