package core_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// play runs a random program that needs no clock, and returns what happened. With exits set, a task may call Goexit.
func play(r *Rig, seed uint64, exits bool) (j journal) {
	rng := rand.New(rand.NewPCG(seed, 0))
	var tasks []*async.Task[struct{}]
	var body func(context.Context) error
	start := func(ctx context.Context) { tasks = append(tasks, async.Spawn(ctx, body)) }
	begun := 0
	body = func(ctx context.Context) error {
		id := begun
		begun++
		defer func() { j.add(fmt.Sprint(id, " ends")) }()
		for range rng.IntN(12) {
			var err error
			older := tasks[:id] // waiting only for these rules out a deadlock
			switch op := rng.IntN(100); {
			case op < 30 && len(tasks) < 40:
				start(ctx)
			case op < 40:
				r.CallSoon(j.callback(fmt.Sprint(id, " calls back")))
			case op < 45:
				tasks[rng.IntN(len(tasks))].Cancel()
			case op < 55 && id > 0:
				err = timeout.Do(ctx, time.Hour, func(ctx context.Context) error { return AwaitErr(ctx, older[rng.IntN(id)]) })
			case op < 60:
				_, _, err = async.Wait(ctx, async.FirstCompleted, older[id/2:]...)
			case op < 62 && exits:
				runtime.Goexit()
			default:
				err = async.Yield(ctx)
			}
			j.add(fmt.Sprint(id, " goes on: ", err))
		}
		return nil
	}
	for range 4 {
		start(r.Ctx)
	}
	Expect(MustReceive(OnGoroutine(func() error {
		for i := 0; i < len(tasks); i++ {
			_ = r.RunUntilComplete(tasks[i])
			j.add("the run returns")
		}
		return r.Close()
	}))).To(Succeed())
	Expect(r.IsClosed()).To(BeTrue())
	Expect(begun).To(Equal(len(tasks)))
	Expect(r.Reports.All()).To(BeEmpty())
	return j
}

// The scheduler takes short cuts on the loops that it knows, and none through a decorator.
var _ = Describe("The default loop", func() {
	DescribeTable("runs a program in the same order as a decorated and a simulated one", func(exits bool) {
		for seed := range uint64(scaled(100)) {
			want := play(NewRig(async.WithLoop(NewTurnCounter())), seed, exits)
			Expect(play(NewRig(), seed, exits)).To(Equal(want), "seed %d", seed)
			Expect(play(NewSimRig(), seed, exits)).To(Equal(want), "seed %d", seed)
		}
	}, Entry("to its end", false), Entry("up to a Goexit, and through the closing", true))

	It("serves timers, jobs, goroutines and Stop while tasks keep yielding", func() {
		r := NewRig()
		for range 3 {
			async.Spawn(r.Ctx, func(ctx context.Context) (err error) {
				for err == nil {
					err = async.Yield(ctx)
				}
				return err
			})
		}
		served := r.Start()
		MustReceive(taskAfter(r.Ctx, time.Millisecond, 1, nil).Done())
		MustReceive(async.Go(r.Ctx, func(ctx context.Context) (int, error) { return async.ToThread(ctx, one) }).Done())
		MustReceive(async.Spawn(r.Ctx, func(ctx context.Context) error { return timeout.Do(ctx, time.Millisecond, Forever) }).Done())
		r.Stop()
		Expect(MustReceive(served)).To(Succeed())
	})
})
