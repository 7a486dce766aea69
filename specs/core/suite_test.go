package core_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/aio/aio/async"
	"github.com/aio/aio/loopimpl"
	"github.com/aio/aio/loopimpl/sim"
	"github.com/aio/aio/specs/internal/harness"
)

// suiteT is for synctest.Test, which takes nothing else.
var suiteT *testing.T

func TestCore(t *testing.T) {
	suiteT = t
	harness.Suite(t, "Core")
}

var _ = harness.CheckLeaks()

var (
	background = context.Background()
	errBoom    = errors.New("boom")
	errOther   = errors.New("other")
	simStart   = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

type key struct{}

// inSim and inReal make a spec's body of a main task.
func inSim(main func(context.Context)) func()  { return func() { harness.Sim(main) } }
func inReal(main func(context.Context)) func() { return func() { harness.Real(main) } }

// journal records the order in which things happen.
type journal []string

func (j *journal) add(entry string) { *j = append(*j, entry) }

func (j *journal) callback(entry string) func() { return func() { j.add(entry) } }

func (j *journal) task(entry string) func(context.Context) error {
	return func(context.Context) error { j.add(entry); return nil }
}

func elapsed(ctx context.Context) time.Duration { return async.Now(ctx).Sub(simStart) }

func idle(context.Context) error { return nil }

func one(context.Context) (int, error) { return 1, nil }

func fail(context.Context) error { return errBoom }

// parked waits for the end of ctx, and sets no timer.
func parked(ctx context.Context) error { return errOf(async.NewFuture[int](ctx).Await(ctx)) }

// after starts a task that returns v and err in d.
func after[T any](ctx context.Context, d time.Duration, v T, err error) *async.Task[T] {
	return async.Go(ctx, func(ctx context.Context) (zero T, _ error) {
		if err := async.Sleep(ctx, d); err != nil {
			return zero, err
		}
		return v, err
	})
}

func settled[T any](ctx context.Context, v T) *async.Future[T] {
	GinkgoHelper()
	f := async.NewFuture[T](ctx)
	Expect(f.SetResult(v)).To(Succeed())
	return f
}

func ended(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

func errOf[T any](_ T, err error) error { return err }

func join(ctx context.Context, t *async.Task[struct{}]) error { return errOf(t.Await(ctx)) }

// turns lets n turns pass.
func turns(ctx context.Context, n int) {
	for range n {
		_ = async.Yield(ctx) // it yields under an ended ctx too
	}
}

// aside calls fn on a new goroutine.
func aside[T any](fn func() T) <-chan T {
	result := make(chan T, 1)
	go func() {
		defer GinkgoRecover()
		defer close(result)
		result <- fn()
	}()
	return result
}

// within is <-ch, but fails instead of hanging. In a task it holds the loop.
func within[T any](ch <-chan T) (v T) {
	GinkgoHelper()
	select {
	case v = <-ch:
	case <-time.After(10 * time.Second):
		Fail("nothing came in 10 s")
	}
	return v
}

// rig is a loop that a spec drives by itself. It is closed after the spec.
type rig struct {
	*async.Loop
	ctx     context.Context
	reports harness.Reports
}

func newRig(opts ...async.Option) *rig {
	GinkgoHelper()
	r := new(rig)
	l, err := async.NewLoop(append([]async.Option{async.WithErrorHandler(r.reports.Add), async.WithStallLimit(0)}, opts...)...)
	Expect(err).NotTo(HaveOccurred())
	r.Loop, r.ctx = l, l.Bind(background)
	DeferCleanup(l.Close)
	return r
}

func newSimRig(opts ...async.Option) *rig {
	GinkgoHelper()
	return newRig(append(opts, async.WithLoop(sim.New()))...)
}

// run drives the loop until main has returned.
func (r *rig) run(main func(context.Context)) {
	GinkgoHelper()
	Expect(r.RunUntilComplete(async.Spawn(r.ctx, func(ctx context.Context) error { main(ctx); return nil }))).To(Succeed())
}

// serve drives the loop on another goroutine, and returns once that has begun.
func (r *rig) serve() <-chan error {
	GinkgoHelper()
	running := make(chan struct{})
	r.CallSoon(func() { close(running) })
	result := aside(r.RunForever)
	within(running)
	return result
}

// counter is a decorator that counts turns.
type counter struct {
	loopimpl.Loop
	turns int
}

func (c *counter) RunOnce(wait bool) error {
	c.turns++
	return c.Loop.RunOnce(wait)
}

func newCounter() *counter {
	GinkgoHelper()
	l, err := loopimpl.New()
	Expect(err).NotTo(HaveOccurred())
	return &counter{Loop: l}
}

// explain matches an error that names call, gives a cure after a semicolon, and wraps the sentinels.
func explain(call string, sentinels ...error) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{MatchError(MatchRegexp(`\b` + call + `: .+; \w+`))}
	for _, s := range sentinels {
		matchers = append(matchers, MatchError(s))
	}
	return And(matchers...)
}

// builtWith reports whether the specs were built with "race" or with a tag.
func builtWith(word string) bool {
	info, _ := debug.ReadBuildInfo()
	return slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-"+word || s.Key == "-tags" && strings.Contains(s.Value, word)
	})
}

// liveHeap returns the bytes that survive a collection.
func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties what the first left in a sync.Pool
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
