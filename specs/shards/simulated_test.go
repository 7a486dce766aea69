package shards_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/shard"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// startOn returns a loop that a task of h has started under the ctx that pick makes of its own.
func startOn(ctx context.Context, h *simnet.Host, pick func(context.Context) context.Context) (l *async.Loop) {
	ExpectSuccess(ctx, h.Spawn(func(ctx context.Context) (err error) {
		l, err = async.Start(pick(ctx))
		return err
	}))
	return l
}

func ownContext(ctx context.Context) context.Context { return ctx }

// serveIndex has each of n shards listen on port 80, and answer with its index.
func serveIndex(ctx context.Context, n int) (*shard.Set[int], error) {
	return shard.Start(ctx, n, func(ctx context.Context, i int) (int, error) {
		l, err := stream.Listen(ctx, "tcp", ":80", stream.ReusePort())
		if err == nil {
			async.Spawn(ctx, func(ctx context.Context) error {
				return stream.Serve(ctx, l, func(_ context.Context, c net.Conn) error { return ErrOf(fmt.Fprint(c, i)) })
			})
		}
		return i, err
	})
}

func fetch(ctx context.Context, address string) (string, error) {
	c, err := stream.Dial(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer c.Close()
	text, err := io.ReadAll(c)
	return string(text), err
}

var _ = DescribeTableSubtree("A loop that is started in a simulation", func(with mode) {
	explore := func(seeds int, main func(context.Context), opts ...asynctest.Option) {
		GinkgoHelper()
		asynctest.Explore(GinkgoT(), seeds, func(ctx context.Context) error {
			main(ctx)
			return nil
		}, with(append(opts, asynctest.CheckReplay())...)...)
	}
	// failureOn returns the report of a run whose started loop has a task named "worker" run fn.
	failureOn := func(fn Proc, opts ...async.Option) string {
		return RecordRun(func(ctx context.Context) error {
			async.Spawn(Must(async.Start(ctx, opts...)).Bind(ctx), fn, async.Named("worker"))
			return async.Sleep(ctx, time.Second)
		}, with()...).Fatal
	}

	It("has the same clock, whatever ctx it was started under", func() {
		explore(10, func(ctx context.Context) {
			for _, l := range []*async.Loop{Must(async.Start(ctx)), Must(async.Start(background))} {
				elapsed := Stopwatch(ctx)
				Expect(do(ctx, l, func(ctx context.Context) error { return timeout.Do(ctx, time.Hour, Forever) })).
					To(MatchError(context.DeadlineExceeded))
				Expect(elapsed()).To(BeAbout(time.Hour))
			}
		})
	})

	It("can be started by a job, and by another started loop", func() {
		explore(10, func(ctx context.Context) {
			outer := Must(async.ToGoroutine(ctx, func(ctx context.Context) (*async.Loop, error) { return async.Start(ctx) }))
			inner := Must(async.Call(ctx, outer, func(ctx context.Context) (*async.Loop, error) { return async.Start(ctx) }))
			Expect(do(ctx, inner, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })).To(Succeed())
			Expect(outer.Close()).To(Succeed())
			Expect(inner.IsClosed()).To(BeTrue())
		})
	})

	It("is off the other loops", func() {
		explore(5, func(ctx context.Context) {
			l, own := Must(async.Start(ctx)), lock.NewMutex(ctx)
			other := Must(async.Call(ctx, l, func(ctx context.Context) (*lock.Mutex, error) { return lock.NewMutex(ctx), nil }))
			Expect(other.Lock(ctx)).To(MatchError(async.ErrOffLoop))
			Expect(do(ctx, l, own.Lock)).To(MatchError(async.ErrOffLoop))
		})
	})

	It("replays queues, futures, jobs, files, cancellations and random numbers between loops", func() {
		explore(60, func(ctx context.Context) {
			s, numbers, enough := startNodes(ctx, 3), queue.New[int](ctx, 1), async.NewFuture[int](ctx)
			producing, stop := context.WithCancel(ctx)
			defer stop()
			var producers []*async.Task[struct{}]
			for i := range s.Len() {
				producers = append(producers, s.begin(producing, i, "produce", func(ctx context.Context, _ *node) error {
					for range 2 {
						Pause(ctx, time.Duration(async.Rand(ctx).IntN(3))*time.Millisecond)
						Expect(file.WriteFile(ctx, fmt.Sprint("/", i), nil, 0o666)).To(Succeed())
						Expect(numbers.Put(ctx, Must(async.ToThread(ctx, one)))).To(Succeed())
					}
					Expect(enough.Await(ctx)).To(Equal(6))
					return Forever(ctx)
				}))
			}
			sum := 0
			for range 6 {
				sum += Must(numbers.Get(ctx))
			}
			Expect(enough.SetResult(sum)).To(Succeed())
			Pause(ctx, time.Minute)
			stop()
			for _, p := range producers {
				Expect(AwaitErr(ctx, p)).To(MatchError(context.Canceled))
			}
			Expect(file.ReadDir(ctx, "/")).To(ContainElement(HaveField("Name()", "2")))
		}, asynctest.MaxDelay(10*time.Millisecond))
	})

	It("replays a Select on the queues of other loops, and reports at once one that nothing can end", func() {
		selectTwice := func(ctx context.Context, items int) error {
			s, sum := startNodes(ctx, 2), 0
			add := func(n int, _ bool) error {
				sum += n
				return nil
			}
			queues := Must(shard.Map(ctx, s.Set, func(ctx context.Context, _ *node) (*queue.Queue[int], error) {
				return queue.New[int](ctx, 1), nil
			}))
			for i := range items {
				s.begin(ctx, 1-i, "put", func(ctx context.Context, _ *node) error { return queues[i].Put(ctx, 1+i) })
			}
			for range 2 {
				if err := async.Select(ctx, queues[0].GetCase(add), queues[1].GetCase(add)); err != nil {
					return err
				}
			}
			Expect(sum).To(Equal(3))
			return nil
		}
		explore(60, func(ctx context.Context) { Expect(selectTwice(ctx, 2)).To(Succeed()) })
		Expect(RecordRun(func(ctx context.Context) error { return selectTwice(ctx, 1) }, with()...).Fatal).
			To(MatchRegexp(`deadlock: no task can run(,| and) no timer is set`))
	})

	It("keeps the order of its own callbacks and tasks when it falls behind", func() {
		explore(100, func(ctx context.Context) {
			inOrder := func(ctx context.Context) error {
				var order []int
				for i := 0; i < 6; i += 2 {
					async.Spawn(ctx, func(context.Context) error {
						order = append(order, i)
						return nil
					})
					async.RunningLoop(ctx).CallSoon(func() { order = append(order, i+1) })
				}
				Pause(ctx, time.Second)
				Expect(order).To(Equal([]int{0, 1, 2, 3, 4, 5}))
				return nil
			}
			other := async.Spawn(Must(async.Start(ctx)).Bind(ctx), inOrder)
			Expect(errors.Join(inOrder(ctx), AwaitErr(ctx, other))).To(Succeed())
		})
	})

	It("can run ahead of the first loop too", func() {
		report := RecordExplore(200, func(ctx context.Context) error {
			counting := async.Spawn(Must(async.Start(ctx)).Bind(ctx), func(ctx context.Context) error {
				Turns(ctx, 8)
				return nil
			})
			if Turns(ctx, 1); counting.IsDone() {
				return ErrBoom
			}
			return nil
		}, with()...).Fatal
		Expect(departures(report)).To(ContainElement(HavePrefix("other loops ran ahead of main in async.Yield at ")))
	})

	It("fails the run by a panic or an unread error, and is named in the report", func() {
		Expect(failureOn(func(context.Context) error { panic("boom") })).To(MatchRegexp(`worker on loop 1 +panics at simulated_test.go`))
		Expect(failureOn(func(context.Context) error { return ErrBoom })).To(ContainSubstring("the error of task worker on loop 1: boom"))
	})

	It("fails the run although it has an error handler, which is called too", func() {
		var reports Reports
		Expect(failureOn(func(context.Context) error { return ErrBoom }, async.WithErrorHandler(reports.Add))).To(ContainSubstring("boom"))
		Expect(reports.All()).To(ContainElement(MatchError(ErrBoom)))
	})

	It("passes a Goexit on to the goroutine of the test", func() {
		returned := false
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			asynctest.Run(new(Recorder), func(ctx context.Context) error {
				_ = do(ctx, Must(async.Start(ctx)), func(context.Context) error {
					runtime.Goexit()
					return nil
				})
				return Forever(ctx)
			}, with()...)
			returned = true
		}()
		MustReceive(ended)
		Expect(returned).To(BeFalse())
	})

	It("is given up on, with the name of its task, if that ignores its ctx", Label(Abandons), func() {
		Expect(failureOn(func(ctx context.Context) error { return Forever(context.WithoutCancel(ctx)) })).
			To(ContainSubstring("worker on loop 1 waits in "))
	})

	It("meets Fault and Sometimes", func() {
		onLoop := func(fn Proc) Proc {
			return func(ctx context.Context) error { return do(ctx, Must(async.Start(ctx)), fn) }
		}
		Expect(departures(RecordExplore(20, onLoop(func(ctx context.Context) error {
			if async.Fault(ctx, "refusal", 0.5) {
				return ErrBoom
			}
			return nil
		}), with()...).Fatal)).To(HaveExactElements(ContainSubstring(`on loop 1 met the fault "refusal"`)))
		Expect(RecordExplore(3, onLoop(func(ctx context.Context) error {
			async.Sometimes(ctx, "the rare case", false)
			return nil
		}), with()...).Fatal).To(ContainSubstring("the rare case"))
	})

	It("can be held up under MaxDelay while the other loops go on", func() {
		Expect(departures(RecordExplore(200, func(ctx context.Context) error {
			quick := async.Spawn(Must(async.Start(ctx)).Bind(ctx), Noop, async.Named("quick"))
			for range 3 {
				Pause(ctx, time.Millisecond)
			}
			if !quick.IsDone() {
				return ErrBoom
			}
			return nil
		}, with(asynctest.MaxDelay(time.Second))...).Fatal)).
			To(ContainElement(MatchRegexp(`^quick on loop 1 was held up for .*, with all of its loop`)))
	})

	DescribeTable("is on its starter's host: it has that disk, pauses with it, and closes when it crashes",
		func(pick func(context.Context) context.Context) {
			explore(20, func(ctx context.Context) {
				h := simnet.NewHost(ctx, "n1")
				l := startOn(ctx, h, pick)
				Expect(do(ctx, l, func(ctx context.Context) error { return file.WriteFile(ctx, "/f", nil, 0o666) })).To(Succeed())
				Expect(ErrOf(file.Stat(ctx, "/f"))).To(HaveOccurred())
				ExpectSuccess(ctx, h.Spawn(func(ctx context.Context) error { return ErrOf(file.Stat(ctx, "/f")) }))

				elapsed := Stopwatch(ctx)
				h.Pause(time.Minute)
				Expect(do(ctx, l, Noop)).To(Succeed())
				Expect(elapsed()).To(BeAbout(time.Minute))

				worker := async.Spawn(l.Bind(background), Forever)
				h.Crash()
				Expect(AwaitErr(ctx, worker)).To(MatchError(context.Canceled))
				Pause(ctx, time.Millisecond)
				Expect(l.IsClosed()).To(BeTrue())
			})
		},
		Entry("under its ctx", ownContext),
		Entry("under a ctx that names no loop", func(context.Context) context.Context { return background }),
	)

	It("keeps its callbacks on its own host, whoever has scheduled them", func() {
		explore(5, func(ctx context.Context) {
			l, h, ran := Must(async.Start(ctx)), simnet.NewHost(ctx, "n1"), false
			ExpectSuccess(ctx, h.Spawn(func(context.Context) error { return l.CallLater(time.Second, func() { ran = true }).Err() }))
			h.Crash()
			Pause(ctx, time.Minute)
			Expect(ran).To(BeTrue())
		})
	})

	It("is started anew after each crash of Chaos", func() {
		explore(15, func(ctx context.Context) {
			server := simnet.NewHost(ctx, "server")
			Expect(simnet.Chaos(ctx, time.Second, 100*time.Millisecond, func(h *simnet.Host) {
				h.Spawn(func(ctx context.Context) error { return ErrOf(serveIndex(ctx, 3)) })
			}, server)).To(Succeed())
			Pause(ctx, time.Second)
			Expect(fetch(ctx, "server:80")).To(BeElementOf("0", "1", "2"))
		})
	})

	It("closes its sockets when it closes", func() {
		explore(10, func(ctx context.Context) {
			l := Must(async.Start(ctx))
			Expect(do(ctx, l, func(ctx context.Context) error { return ErrOf(stream.Listen(ctx, "tcp", ":80")) })).To(Succeed())
			Expect(ErrOf(stream.Listen(ctx, "tcp", ":80"))).To(HaveOccurred())
			Expect(l.Close()).To(Succeed())
			Expect(ErrOf(stream.Listen(ctx, "tcp", ":80"))).To(Succeed())
		})
	})

	It("gets the connections that the seed picks for it under ReusePort", func() {
		first, spread := map[string]bool{}, false
		explore(20, func(ctx context.Context) {
			Must(serveIndex(ctx, 3))
			answers := map[string]bool{}
			for i := range 4 {
				ExpectSuccess(ctx, async.Spawn(ctx, func(ctx context.Context) error {
					answer, err := fetch(ctx, "localhost:80")
					answers[answer] = true
					first[answer] = first[answer] || i == 0
					return err
				}))
			}
			spread = spread || len(answers) == 3
		})
		Expect(first).To(Equal(map[string]bool{"0": true, "1": true, "2": true}))
		Expect(spread).To(BeTrue())
	})

	It("never deadlocks with a loop that closes it while it closes that one", func() {
		explore(50, func(ctx context.Context) {
			a, b := Must(async.Start(ctx)), Must(async.Start(ctx))
			async.Spawn(a.Bind(ctx), func(context.Context) error { return b.Close() })
			async.Spawn(b.Bind(ctx), func(context.Context) error { return a.Close() })
			Pause(ctx, time.Second)
			Expect(b.IsClosed()).To(BeTrue())
		})
	})

	DescribeTable("is the only kind: the run fails, with the line and the cure, at",
		func(call func(context.Context), op, cure string) {
			Expect(RecordRun(func(ctx context.Context) error {
				call(ctx)
				return async.Sleep(ctx, time.Second)
			}, with()...).Fatal).To(And(ContainSubstring(op), ContainSubstring(cure), ContainSubstring("the call at simulated_test.go:")))
		},
		Entry("NewLoop in a task", func(context.Context) { _, _ = async.NewLoop() }, "async.NewLoop", "async.Start"),
		Entry("Run in a callback", func(ctx context.Context) {
			async.RunningLoop(ctx).CallSoon(func() { _ = async.Run(background, Noop) })
		}, "async.Run", "async.Start"),
		Entry("Run on a started loop", func(ctx context.Context) {
			_ = do(ctx, Must(async.Start(ctx)), func(ctx context.Context) error { return async.Run(ctx, Noop) })
		}, "async.Run", "async.Start"),
		Entry("Start with WithLoop", func(ctx context.Context) { _, _ = async.Start(ctx, async.WithLoop(sim.New())) },
			"async.Start", "leave out async.WithLoop"),
		Entry("a callback that waits for another loop", func(ctx context.Context) {
			l := Must(async.Start(ctx))
			async.RunningLoop(ctx).CallSoon(func() { _ = l.Close() })
		}, "async.Loop.Close", "make the call in a task"),
	)
}, bothModes)

var _ = Describe("A loop that is started in a simulation with Goroutines", func() {
	It("is named when one of its tasks blocks it", Label(Abandons), func() {
		Expect(RecordRun(func(ctx context.Context) error {
			return AwaitErr(ctx, async.Spawn(Must(async.Start(ctx)).Bind(ctx), func(context.Context) error {
				select {}
			}, async.Named("blocker")))
		}, asynctest.Goroutines(SuiteT())).Fatal).To(ContainSubstring("task blocker on loop 1 at simulated_test.go:"))
	})

	It("gives its goroutines its host's network", func() {
		asynctest.Explore(GinkgoT(), 10, func(ctx context.Context) error {
			l := startOn(ctx, simnet.NewHost(ctx, "n1"), ownContext)
			serving := async.Go(l.Bind(background), func(ctx context.Context) (int, error) {
				listener := Must(gonet.Listen(ctx, "tcp", ":80"))
				defer listener.Close()
				return async.ToGoroutine(ctx, func(context.Context) (int, error) {
					c := Must(listener.Accept())
					defer c.Close()
					return io.WriteString(c, "hello")
				})
			})
			Pause(ctx, time.Second)
			Expect(fetch(ctx, "n1:80")).To(Equal("hello"))
			return AwaitErr(ctx, serving)
		}, asynctest.Goroutines(SuiteT()), asynctest.CheckReplay())
	})
})

var _ = Describe("A loop that is started under a simulated loop, outside asynctest,", func() {
	It("shares its clock, keeps its own error handler, and closes with it", func() {
		var reports Reports
		var l *async.Loop
		Sim(func(ctx context.Context) {
			l = Must(async.Start(ctx, async.WithErrorHandler(reports.Add)))
			async.Spawn(l.Bind(ctx), func(context.Context) error { return ErrBoom })
			Expect(do(ctx, l, func(ctx context.Context) error { return async.Sleep(ctx, time.Hour) })).To(Succeed())
		})
		Expect(l.IsClosed()).To(BeTrue())
		Expect(reports.All()).To(HaveExactElements(MatchError(ErrBoom)))
	})
})

var _ = Describe("A sharded HTTP service in a simulation", func() {
	It("replays under Chaos, delays and network faults", func() {
		serve := func(ctx context.Context) error {
			counts, err := shard.Start(ctx, 3, func(context.Context, int) (map[string]int, error) { return map[string]int{}, nil })
			if err != nil {
				return err
			}
			count := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				n, err := shard.Call(r.Context(), counts, counts.For(r.URL.Path), func(_ context.Context, m map[string]int) (int, error) {
					m[r.URL.Path]++
					return m[r.URL.Path], nil
				})
				fmt.Fprint(w, n, err)
			})
			return shard.Each(ctx, counts, func(ctx context.Context, _ map[string]int) error {
				l, err := stream.Listen(ctx, "tcp", ":80", stream.ReusePort())
				if err != nil {
					return err
				}
				return web.ServeOn(ctx, l, count)
			})
		}
		get := func(path string) func(context.Context) (string, error) {
			return func(ctx context.Context) (string, error) {
				c, err := stream.Dial(ctx, "tcp", "server:80")
				if err != nil {
					return "", err
				}
				defer c.Close()
				fmt.Fprintf(c, "GET %s HTTP/1.0\r\n\r\n", path)
				text, err := io.ReadAll(c)
				return string(text), err
			}
		}
		answers := 0
		asynctest.Explore(GinkgoT(), *twinSeeds/4, func(ctx context.Context) error {
			for _, path := range []string{"/a", "/b", "/c"} {
				async.Spawn(ctx, func(ctx context.Context) error {
					for async.Sleep(ctx, 100*time.Millisecond) == nil {
						if text, _ := async.Timeout(ctx, time.Second, get(path)); strings.HasSuffix(text, " <nil>") {
							answers++
						}
					}
					return nil
				})
			}
			return simnet.Chaos(ctx, time.Second, 200*time.Millisecond, func(h *simnet.Host) { h.Spawn(serve) }, simnet.NewHost(ctx, "server"))
		}, asynctest.Goroutines(SuiteT()), asynctest.CheckReplay(), asynctest.MaxDelay(time.Second), asynctest.NetworkFaults())
		Expect(answers).To(BeNumerically(">", *twinSeeds))
	})
})
