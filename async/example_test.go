package async_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/loopimpl/sim"
)

func Example() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		hits := map[string]int{} // shared without a lock
		count := func(word string) *async.Task[int] {
			return async.Go(ctx, func(ctx context.Context) (int, error) {
				hits[word]++
				return len(word), async.Sleep(ctx, time.Millisecond)
			})
		}
		lengths, err := async.Gather(ctx, count("go"), count("await"), count("go"))
		fmt.Println(lengths, hits)
		return err
	})
	fmt.Println(err)
	// Output:
	// [2 5 2] map[await:1 go:2]
	// <nil>
}

func ExampleShield() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		worker := async.Spawn(ctx, func(ctx context.Context) error {
			err := async.Sleep(ctx, time.Hour)
			return errors.Join(err, async.Shield(ctx, func(ctx context.Context) error {
				defer fmt.Println("cleaned up")
				return async.Sleep(ctx, time.Millisecond)
			}))
		})
		worker.Cancel()
		_, err := worker.Await(ctx)
		return err
	})
	fmt.Println(err)
	// Output:
	// cleaned up
	// context canceled
}

func ExampleLoop_Bind() {
	loop, err := async.NewLoop()
	if err != nil {
		panic(err)
	}
	stopped := make(chan error)
	go func() { stopped <- loop.RunForever() }()

	ctx := loop.Bind(context.Background())
	fmt.Println(async.Go(ctx, func(context.Context) (string, error) { return "from the loop", nil }).Await(ctx))

	fmt.Println(loop.Close(), <-stopped)
	// Output:
	// from the loop <nil>
	// <nil> <nil>
}

// run runs main on virtual time, so that an example's output does not depend on the speed of the machine.
func run(main func(context.Context) error, opts ...async.Option) {
	if err := async.Run(context.Background(), main, append(opts, async.WithLoop(sim.New()))...); err != nil {
		fmt.Println(err)
	}
}

// after returns a function that takes d to come up with v.
func after[T any](d time.Duration, v T) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) { return v, async.Sleep(ctx, d) }
}

func ExampleRunValue() {
	sizes, err := async.RunValue(context.Background(), func(ctx context.Context) ([]int, error) {
		return gather.All(ctx, after(time.Millisecond, 1), after(time.Millisecond, 2))
	})
	fmt.Println(sizes, err)
	// Output: [1 2] <nil>
}

func ExampleGo() {
	run(func(ctx context.Context) error {
		answer := async.Go(ctx, func(context.Context) (int, error) {
			fmt.Println("the task starts when its starter awaits")
			return 42, nil
		})
		fmt.Println("Go has returned")
		fmt.Println(answer.Await(ctx))
		return nil
	})
	// Output:
	// Go has returned
	// the task starts when its starter awaits
	// 42 <nil>
}

func ExampleSpawn() {
	run(func(ctx context.Context) error {
		heartbeat := async.Spawn(ctx, func(ctx context.Context) error {
			for async.Sleep(ctx, time.Second) == nil {
				fmt.Println("beat")
			}
			return nil
		}, async.Named("heartbeat"))
		defer heartbeat.Cancel()
		return async.Sleep(ctx, 2500*time.Millisecond)
	})
	// Output:
	// beat
	// beat
}

func ExampleThen() {
	parse := func(_ context.Context, text string) (int, error) { return strconv.Atoi(text) }
	run(func(ctx context.Context) error {
		text := async.Go(ctx, after(time.Second, "42"))
		number := async.Then(ctx, text, parse)
		fmt.Println(number.Await(ctx))
		return nil
	})
	// Output: 42 <nil>
}

func ExampleNewFuture() {
	run(func(ctx context.Context) error {
		reply := async.NewFuture[string](ctx)
		async.RunningLoop(ctx).CallLater(time.Second, func() { _ = reply.SetResult("pong") })
		fmt.Println(reply.Await(ctx))
		return nil
	})
	// Output: pong <nil>
}

func ExampleGather() {
	run(func(ctx context.Context) error {
		slow, quick := async.Go(ctx, after(time.Minute, "slow")), async.Go(ctx, after(time.Second, "quick"))
		fmt.Println(async.Gather(ctx, slow, quick))
		return nil
	})
	// Output: [slow quick] <nil>
}

func ExampleWait() {
	run(func(ctx context.Context) error {
		slow := async.Go(ctx, after(time.Minute, 1), async.Named("slow"))
		quick := async.Go(ctx, after(time.Second, 2), async.Named("quick"))
		done, pending, err := async.Wait(ctx, async.FirstCompleted, slow, quick)
		fmt.Println(done, pending)
		return err
	})
	// Output: [task quick (done: 2)] [task slow (suspended)]
}

func ExampleTimeout() {
	run(func(ctx context.Context) error {
		_, err := async.Timeout(ctx, time.Second, after(time.Hour, "too late"))
		return err
	})
	// Output: context deadline exceeded
}

func ExampleWithGroup() {
	run(func(ctx context.Context) error {
		total := 0 // The members share it without a lock.
		err := async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for _, n := range []int{1, 2, 3} {
				g.Spawn(func(ctx context.Context) error {
					total += n
					return async.Sleep(ctx, time.Second)
				})
			}
			return nil
		})
		fmt.Println(total)
		return err
	})
	// Output: 6
}

func ExampleSleep() {
	run(func(ctx context.Context) error {
		start := async.Now(ctx)
		err := async.Sleep(ctx, time.Hour)
		fmt.Println(async.Now(ctx).Sub(start))
		return err
	})
	// Output: 1h0m0s
}

func ExampleToThread() {
	run(func(ctx context.Context) error {
		sum, err := async.ToThread(ctx, func(context.Context) ([32]byte, error) { return sha256.Sum256(nil), nil })
		fmt.Printf("%x\n", sum[:4])
		return err
	})
	// Output: e3b0c442
}

func ExampleDoInThread() {
	run(func(ctx context.Context) error {
		numbers := []int{3, 1, 2} // No other task has this slice, so a job may change it.
		err := async.DoInThread(ctx, func(context.Context) error {
			slices.Sort(numbers)
			return nil
		})
		fmt.Println(numbers)
		return err
	})
	// Output: [1 2 3]
}

func ExampleToGoroutine() {
	query := func(context.Context) (int, error) {
		time.Sleep(time.Millisecond) // This stands for a call that blocks, as those of database/sql do.
		return 3, nil
	}
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		fmt.Println(async.ToGoroutine(ctx, query))
		return nil
	})
	// Output: 3 <nil>
}

func ExampleDoInGoroutine() {
	var workers sync.WaitGroup
	workers.Go(func() { fmt.Println("the worker is done") })
	fmt.Println(async.Run(context.Background(), func(ctx context.Context) error {
		return async.DoInGoroutine(ctx, func(context.Context) error {
			workers.Wait()
			return nil
		})
	}))
	// Output:
	// the worker is done
	// <nil>
}

func ExampleSelect() {
	run(func(ctx context.Context) error {
		inbox := queue.New[string](ctx, 1)
		inbox.TryPut("hello")
		message := inbox.GetCase(func(text string, _ bool) error {
			fmt.Println(text)
			return nil
		})
		silence := async.TimerCase(time.Minute, func() error { return errors.New("silent for a minute") })
		for {
			if err := async.Select(ctx, message, silence); err != nil {
				return err
			}
		}
	})
	// Output:
	// hello
	// silent for a minute
}

func ExampleRecv() {
	requests, replies := make(chan int), make(chan int)
	go func() { replies <- 2 * <-requests }()
	_ = async.Run(context.Background(), func(ctx context.Context) error {
		if err := async.Send(ctx, requests, 21); err != nil {
			return err
		}
		fmt.Println(async.Recv(ctx, replies))
		return nil
	})
	// Output: 42 true <nil>
}

func ExampleErrorContext() {
	type requestID struct{}
	handler := async.WithErrorHandler(func(err error) {
		fmt.Printf("request %v: %v\n", async.ErrorContext(err).Value(requestID{}), err)
	})
	run(func(ctx context.Context) error {
		ctx = context.WithValue(ctx, requestID{}, 17)
		async.Spawn(ctx, func(context.Context) error { return errors.New("disk full") }, async.Named("audit"))
		return nil
	}, handler)
	// Output: request 17: nobody read the error of task audit: disk full
}

func ExampleCall() {
	ctx := context.Background()
	loop, err := async.Start(ctx)
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	hits := 0 // Only the loop's tasks touch it.
	hit := func(context.Context) (int, error) {
		hits++
		return hits, nil
	}
	var handlers sync.WaitGroup
	for range 9 {
		handlers.Go(func() { _, _ = async.Call(ctx, loop, hit) })
	}
	handlers.Wait()
	fmt.Println(async.Call(ctx, loop, hit))
	// Output: 10 <nil>
}
