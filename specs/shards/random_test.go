package shards_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/queue"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// tangle is a program in which loops start, call, cancel and close each other at random. The loops share it, which only a
// simulation allows.
type tangle struct {
	loops   []*async.Loop
	numbers *queue.Queue[int]
	acts    int
}

// act does something at random, which may be to act again elsewhere. Any of it may fail, since loops close meanwhile.
func (t *tangle) act(ctx context.Context) error {
	if t.acts++; t.acts > 60 {
		return nil
	}
	random := async.Rand(ctx)
	l, wait := t.loops[random.IntN(len(t.loops))], time.Duration(random.IntN(3))*time.Millisecond
	switch random.IntN(12) {
	case 0:
		_ = l.Close()
	case 1:
		if l, err := async.Start(ctx); err == nil {
			t.loops = append(t.loops, l)
		}
	case 2:
		_ = timeout.Do(ctx, wait, func(ctx context.Context) error { return t.numbers.Put(ctx, 1) })
	case 3:
		_, _ = async.Timeout(ctx, wait, t.numbers.Get)
	case 4:
		_, _ = async.ToThread(ctx, one)
	case 5:
		_ = timeout.Do(ctx, wait, func(ctx context.Context) error { return t.call(ctx, l) })
	case 6:
		task := async.Spawn(l.Bind(ctx), t.act)
		_ = async.Sleep(ctx, wait)
		task.Cancel()
		_ = AwaitErr(ctx, task)
	default:
		_ = t.call(ctx, l)
	}
	if random.IntN(2) == 0 {
		return t.act(ctx)
	}
	return nil
}

// call acts on l, and checks that the call is never half done.
func (t *tangle) call(ctx context.Context, l *async.Loop) error {
	ran := false
	err := do(ctx, l, func(ctx context.Context) error {
		ran = true
		return t.act(ctx)
	})
	Expect(err == nil).To(Equal(ran), "the error is %v", err)
	return err
}

var _ = DescribeTable("Loops that start, call, cancel and close each other at random never deadlock, and replay", func(with mode) {
	asynctest.Explore(GinkgoT(), *twinSeeds, func(ctx context.Context) error {
		t := &tangle{numbers: queue.New[int](ctx, 1)}
		for range 3 {
			t.loops = append(t.loops, Must(async.Start(ctx)))
		}
		return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for range 4 {
				g.Spawn(t.act)
			}
			return nil
		})
	}, with(asynctest.CheckReplay(), asynctest.MaxDelay(5*time.Millisecond))...)
}, bothModes)
