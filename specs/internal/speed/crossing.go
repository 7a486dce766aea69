package speed

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/gather"
)

// This file is the work that crosses between a loop and goroutines. Each loop has a listener open.

// Pair is some work on aio, and the same in plain Go.
type Pair struct {
	Name, Work, Peer string
	Target           float64 // the most that aio's time should be, over the peer's
	Aio, Go          Work
}

const (
	overChannels = "a request and a reply over channels"
	goAndChannel = "a goroutine and a channel"
)

// Crossings lists that work.
var Crossings = []Pair{
	{"put", "A goroutine `Put`s into a queue of 100 that a task drains", "a channel, with `select` on a ctx", 8, putFromGoroutine, sendFromGoroutine},
	{"recv", "`Recv` from an unbuffered channel that a goroutine feeds", "`select`", 4.5, recvInTask, recvOnGoroutine},
	{"select", "A goroutine's `Select` over two queues of 100 that a task feeds", "`select`", 0, selectOnGoroutine, selectOverChannels},
	{"await", "`Go` and `Await` from a goroutine", overChannels, 4, goAndAwait(1), requestAndReply(1)},
	{"await48", "`Go` and `Await` from 48 goroutines", overChannels, 2, goAndAwait(48), requestAndReply(48)},
	{"call", "`Call` from a goroutine", overChannels, 0, callFromGoroutine, requestAndReply(1)},
	{"run", "`async.Run` around `gather.All` of three", "errgroup", 5, runAll, groupOfThree},
	{"tothread", "An empty `ToThread`", goAndChannel, 2.7, jobs(1, async.ToThread, one), goroutineJobs(1, one)},
	{"togoroutine", "An empty `ToGoroutine`", goAndChannel, 2.7, jobs(1, async.ToGoroutine, one), goroutineJobs(1, one)},
	{"tothread48", "An empty `ToThread` from 48 tasks", goAndChannel, 1.8, jobs(48, async.ToThread, one), goroutineJobs(48, one)},
	{"tothread15", "`ToThread` with jobs of 15 µs, from 48 tasks", goAndChannel, 1.1, jobs(48, async.ToThread, shortJob), goroutineJobs(48, shortJob)},
}

// withStartedLoop calls main on this goroutine, with a cancellable ctx that names a loop which runs on another.
func withStartedLoop(main func(context.Context, *async.Loop)) {
	l, err := async.Start(context.Background())
	must(err)
	defer func() { must(l.Close()) }()
	ctx, cancel := context.WithCancel(l.Bind(context.Background()))
	defer cancel()
	defer listen(ctx).Close()
	main(ctx, l)
}

// onListeningLoop is onLoop with a listener open.
func onListeningLoop(main func(context.Context)) {
	onLoop(func(ctx context.Context) {
		defer listen(ctx).Close()
		main(ctx)
	})
}

// onGoroutines shares n calls of op among some goroutines, each with a ctx of its own under parent.
func onGoroutines(parent context.Context, t Timer, n, goroutines int, op func(context.Context)) {
	t.StartTimer()
	defer t.StopTimer()
	var wg sync.WaitGroup
	for i := range goroutines {
		wg.Go(func() {
			ctx, cancel := context.WithCancel(parent)
			defer cancel()
			for range share(n, goroutines, i) {
				op(ctx)
			}
		})
	}
	wg.Wait()
}

// inTasks shares n calls of op among some tasks.
func inTasks(ctx context.Context, n, tasks int, op func(context.Context)) error {
	return async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
		for i := range tasks {
			g.Spawn(func(ctx context.Context) error {
				for range share(n, tasks, i) {
					op(ctx)
				}
				return nil
			})
		}
		return nil
	})
}

// timeInTasks is inTasks, timed, on a loop of its own.
func timeInTasks(t Timer, n, tasks int, op func(context.Context)) {
	onListeningLoop(func(ctx context.Context) {
		t.StartTimer()
		defer t.StopTimer()
		must(inTasks(ctx, n, tasks, op))
	})
}

func expectOne(v int, err error) {
	must(err)
	expect(v, 1)
}

func putFromGoroutine(t Timer, n int) {
	withStartedLoop(func(ctx context.Context, _ *async.Loop) {
		q := queue.New[int](ctx, 100)
		drain := async.Spawn(ctx, func(ctx context.Context) error {
			for range n {
				expectOne(q.Get(ctx))
			}
			return nil
		})
		onGoroutines(ctx, t, n, 1, func(ctx context.Context) { must(q.Put(ctx, 1)) })
		_, err := drain.Await(ctx)
		must(err)
	})
}

func sendFromGoroutine(t Timer, n int) {
	ch := make(chan int, 100)
	var drain sync.WaitGroup
	defer drain.Wait()
	drain.Go(func() {
		onGoroutines(context.Background(), untimed{}, n, 1, func(ctx context.Context) { expectOne(receive(ctx, ch)) })
	})
	onGoroutines(context.Background(), t, n, 1, func(ctx context.Context) { must(send(ctx, ch, 1)) })
}

type untimed struct{}

func (untimed) StartTimer() {}
func (untimed) StopTimer()  {}

// feed sends n items on a new unbuffered channel.
func feed(n int) <-chan int {
	ch := make(chan int)
	go func() {
		for range n {
			ch <- 1
		}
	}()
	return ch
}

func recvInTask(t Timer, n int) {
	ch := feed(n)
	timeInTasks(t, n, 1, func(ctx context.Context) {
		v, _, err := async.Recv(ctx, ch)
		expectOne(v, err)
	})
}

func recvOnGoroutine(t Timer, n int) {
	ch := feed(n)
	onGoroutines(context.Background(), t, n, 1, func(ctx context.Context) { expectOne(receive(ctx, ch)) })
}

func selectOnGoroutine(t Timer, n int) {
	withStartedLoop(func(ctx context.Context, _ *async.Loop) {
		queues := [2]*queue.Queue[int]{queue.New[int](ctx, 100), queue.New[int](ctx, 100)}
		async.Spawn(ctx, func(ctx context.Context) error {
			for i := range n {
				must(queues[i%2].Put(ctx, 1))
			}
			return nil
		})
		take := func(v int, _ bool) error {
			expect(v, 1)
			return nil
		}
		a, b := queues[0].GetCase(take), queues[1].GetCase(take)
		onGoroutines(ctx, t, n, 1, func(ctx context.Context) { must(async.Select(ctx, a, b)) })
	})
}

func selectOverChannels(t Timer, n int) {
	channels := [2]chan int{make(chan int, 100), make(chan int, 100)}
	go func() {
		for i := range n {
			channels[i%2] <- 1
		}
	}()
	onGoroutines(context.Background(), t, n, 1, func(ctx context.Context) { expect(receiveEither(ctx, channels[0], channels[1]), 1) })
}

func goAndAwait(goroutines int) Work {
	return func(t Timer, n int) {
		withStartedLoop(func(ctx context.Context, _ *async.Loop) {
			onGoroutines(ctx, t, n, goroutines, func(ctx context.Context) { expectOne(async.Go(ctx, one).Await(ctx)) })
		})
	}
}

func callFromGoroutine(t Timer, n int) {
	withStartedLoop(func(ctx context.Context, l *async.Loop) {
		onGoroutines(ctx, t, n, 1, func(ctx context.Context) { expectOne(async.Call(ctx, l, one)) })
	})
}

// requestAndReply has one goroutine own some state, and others send it requests. Each request has a channel for its reply,
// and both the send and the receive obey a ctx.
func requestAndReply(goroutines int) Work {
	return func(t Timer, n int) {
		requests := make(chan chan int)
		defer close(requests)
		go func() {
			for reply := range requests {
				reply <- 1
			}
		}()
		onGoroutines(context.Background(), t, n, goroutines, func(ctx context.Context) {
			reply := make(chan int, 1)
			select {
			case requests <- reply:
			case <-ctx.Done():
			}
			expectOne(receive(ctx, reply))
		})
	}
}

func allOfThree(ctx context.Context) error {
	values, err := gather.All(ctx, one, one, one)
	expect(len(values), 3)
	return err
}

func runAll(t Timer, n int) {
	onGoroutines(context.Background(), t, n, 1, func(context.Context) { must(async.Run(context.Background(), allOfThree)) })
}

func groupOfThree(t Timer, n int) {
	onGoroutines(context.Background(), t, n, 1, func(ctx context.Context) {
		g, ctx := errgroup.WithContext(ctx)
		values := make([]int, 3)
		for i := range values {
			g.Go(func() (err error) {
				values[i], err = one(ctx)
				return err
			})
		}
		must(g.Wait())
		expect(values[2], 1)
	})
}

type intFunc = func(context.Context) (int, error)

func shortJob(context.Context) (int, error) {
	return int(min(compute(stepsPerMillisecond()*15/1000), 1)), nil
}

func jobs(tasks int, offload func(context.Context, intFunc) (int, error), job intFunc) Work {
	return func(t Timer, n int) {
		stepsPerMillisecond()
		timeInTasks(t, n, tasks, func(ctx context.Context) { expectOne(offload(ctx, job)) })
	}
}

func goroutineJobs(goroutines int, job intFunc) Work {
	type result struct {
		v   int
		err error
	}
	return func(t Timer, n int) {
		stepsPerMillisecond()
		onGoroutines(context.Background(), t, n, goroutines, func(ctx context.Context) {
			done := make(chan result, 1)
			go func() {
				v, err := job(ctx)
				done <- result{v, err}
			}()
			r := <-done
			expectOne(r.v, r.err)
		})
	}
}
