package bubble_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// payment has a client retry a charge until it is answered. Unless the server remembers it, a retry charges again.
func payment(remembers bool) Proc {
	return func(ctx context.Context) error {
		client, server := NewMachine(ctx, "client"), NewMachine(ctx, "server")
		LinkBoth(client, server, simnet.Link{MinDelay: 10 * time.Millisecond, MaxDelay: 35 * time.Millisecond})
		var charges atomic.Int32
		serveHTTP(server.Ctx, func(http.ResponseWriter, *http.Request) {
			if remembers {
				charges.Store(1)
			} else {
				charges.Add(1)
			}
		})
		c := httpClient(client.Ctx)
		c.Timeout = 120 * time.Millisecond
		OffLoop(ctx, func() {
			for ErrOf(c.Post("http://server/charge", "", nil)) != nil {
			}
		})
		if n := charges.Load(); n != 1 {
			return fmt.Errorf("charged %d times", n)
		}
		return nil
	}
}

// oneRead takes one Read for one message.
func oneRead(ctx context.Context) error {
	p := connect(ctx)
	return ErrOf(async.ToGoroutine(ctx, func(context.Context) (int, error) {
		for range 10 {
			WriteText(p.near, "a whole message")
			if n := Must(p.far.Read(make([]byte, 100))); n != len("a whole message") {
				return 0, fmt.Errorf("read %d bytes", n)
			}
		}
		return 0, nil
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func seedOf(report string) string {
	GinkgoHelper()
	match := regexp.MustCompile(`Replay it with AIO_SEED=(\d+)`).FindStringSubmatch(report)
	Expect(match).NotTo(BeNil(), report)
	return match[1]
}

var _ = Describe("Explore, with goroutines", func() {
	It("finds a retry that charges twice, and AIO_SEED replays it", func() {
		asynctest.Run(GinkgoT(), payment(false), WithGoroutines())
		report := RecordExplore(200, payment(false), WithGoroutines()).Fatal
		Expect(report).To(And(ContainSubstring("charged 2 times"), Not(ContainSubstring("does not replay"))))
		GinkgoT().Setenv("AIO_SEED", seedOf(report))
		Expect(RecordExplore(200, payment(false), WithGoroutines()).Fatal).To(Equal(report))
	})

	It("shrinks a retry that charges twice to the resets that cause it", func() {
		report := RecordExplore(200, func(ctx context.Context) error {
			var charges atomic.Int32
			serveHTTP(ctx, func(http.ResponseWriter, *http.Request) { charges.Add(1) })
			OffLoop(ctx, func() {
				for c := httpClient(ctx); ErrOf(c.Post("http://localhost/charge", "", nil)) != nil; {
				}
			})
			if n := charges.Load(); n != 1 {
				return fmt.Errorf("charged %d times", n)
			}
			return nil
		}, WithGoroutines(), asynctest.NetworkFaults()).Fatal
		Expect(report).To(MatchRegexp(`(?s)charged 2 times.*needs \([12] of the seed's \d+\):(\n  a reset [^\n]*)+$`))
	})

	It("passes the same retry against a server that remembers", func() {
		asynctest.Explore(GinkgoT(), 100, payment(true), WithGoroutines())
	})

	It("shrinks a failure to the departure that it needs", func() {
		report := RecordExplore(200, oneRead, WithGoroutines()).Fatal
		Expect(report).To(MatchRegexp(`needs \(1 of the seed's \d+\):\n  bytes on client:\d+ -> server:80 arrived in pieces$`))
	})

	It("starts jobs in another order under some seed", func() {
		report := RecordExplore(200, func(ctx context.Context) error {
			var last atomic.Int32
			first := async.Spawn(ctx, Infallible(func(ctx context.Context) { OffLoop(ctx, func() { last.Store(1) }) }), async.Named("first"))
			Expect(async.Yield(ctx)).To(Succeed())
			Expect(async.Yield(ctx)).To(Succeed())
			OffLoop(ctx, func() { last.Store(2) })
			Must(first.Await(ctx))
			if last.Load() != 2 {
				return ErrBoom
			}
			return nil
		}, WithGoroutines()).Fatal
		Expect(report).To(MatchRegexp(`a job of first, started at bubbles/bubbles.go:\d+ from failures_test.go:\d+, began late`))
	})

	It("reports a failure that does not replay whole, and says so", func() {
		runs := 0
		report := RecordExplore(5, func(ctx context.Context) error {
			OffLoop(ctx, func() { runs++ })
			if runs == 2 {
				return ErrBoom
			}
			return nil
		}, WithGoroutines()).Fatal
		Expect(report).To(MatchRegexp(`(?s)failed on seed 2:\n  boom\n.*main  fails: boom\n.*does not replay.*go tool aiotest`))
		Expect(report).To(ContainSubstring("The seed belongs to plain go test"))
	})

	It("keeps a departure without which the failure shows only now and then", func() {
		found, whole := false, 0
		report := RecordExplore(200, func(ctx context.Context) error {
			if oneRead(ctx) != nil {
				found = true
				return ErrBoom
			}
			if found {
				whole++
			}
			if whole == 1 { // This stands for an order of goroutines that comes once.
				return ErrBoom
			}
			return nil
		}, WithGoroutines()).Fatal
		Expect(report).To(MatchRegexp(`needs \(1 of the seed's \d+\):\n  bytes on client:\d+ -> server:80 arrived in pieces$`))
	})

	asyncspec.It("starts a read that was interrupted early in a step of its own", func(ctx context.Context) {
		var reads atomic.Int32
		r := stream.WrapReader(readerFunc(func(p []byte) (int, error) {
			reads.Add(1)
			return copy(p, "late"), nil
		}))
		reader := async.Spawn(ctx, Infallible(func(context.Context) {
			Expect(ErrOf(r.Read(make([]byte, 4)))).To(MatchError(context.Canceled))
			for range 1000 {
				runtime.Gosched()
			}
			Expect(reads.Load()).To(BeZero())
		}))
		Turns(ctx, 1)
		reader.Cancel()
		ExpectSuccess(ctx, reader)
		Expect(io.ReadAll(io.LimitReader(r, 4))).To(BeEquivalentTo("late"))
		Expect(reads.Load()).To(BeEquivalentTo(1))
	})

	asyncspec.It("tells tasks of standard contexts that end together in a fixed order", func(ctx context.Context) {
		var order, want []int
		Expect(async.WithGroup(ctx, func(_ context.Context, g *async.Group) error {
			for i := range 50 {
				want = append(want, i)
				g.Spawn(func(ctx context.Context) error {
					timed, cancel := context.WithTimeout(ctx, time.Second)
					defer cancel()
					_ = async.Sleep(timed, time.Hour)
					order = append(order, i)
					return nil
				})
			}
			return nil
		})).To(Succeed())
		Expect(order).To(Equal(want))
	})
})

func oneRequest(ctx context.Context) error {
	l, err := gonet.Listen(ctx, "tcp", ":80")
	if err != nil {
		return err
	}
	go func() {
		_ = http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	}()
	body, err := async.ToGoroutine(ctx, func(context.Context) (string, error) { return get(httpClient(ctx), "http://localhost/") })
	if err == nil && body != "hello" {
		return fmt.Errorf("the body is %q", body)
	}
	return err
}

const childVariable = "BUBBLE_CHILD"

func inChild() bool { return os.Getenv(childVariable) != "" }

// child runs this test binary again, and returns its output and whether it passed.
func child(args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// failInTask has a task call fail under the third seed.
func failInTask(t asynctest.TB, goroutines asynctest.Option, fail func()) {
	runs, third := 0, uint64(0)
	asynctest.Explore(t, 10, func(ctx context.Context) error {
		runs++
		drawn := async.Rand(ctx).Uint64()
		if runs == 3 {
			third = drawn
		}
		err := oneRequest(ctx)
		if drawn == third {
			fail()
		}
		return err
	}, goroutines)
}

var (
	expectLine = NextLine()
	failExpect = func() { Expect(1).To(Equal(2)) }
	fatalLine  = NextLine()
	failFatal  = func(t *testing.T) { t.Fatal("no") }
)

func TestChild(t *testing.T) {
	if !inChild() {
		t.Skip("needs a process of its own, which a spec starts")
	}
	t.Run("Fatal", func(t *testing.T) {
		failInTask(t, asynctest.Goroutines(t), func() { failFatal(t) })
		fmt.Println("(went on)")
	})
	for range 4 {
		t.Run("Parallel", func(t *testing.T) {
			t.Parallel()
			asynctest.Explore(t, 25, func(ctx context.Context) error {
				_, err := async.ToGoroutine(ctx, func(ctx context.Context) ([]net.IPAddr, error) {
					return net.DefaultResolver.LookupIPAddr(ctx, "localhost")
				})
				if err != nil {
					return err
				}
				return oneRequest(ctx)
			}, asynctest.Goroutines(t))
		})
	}
}

var _ = Describe("In a real test binary", func() {
	if inChild() {
		It("child: Expect", func() { failInTask(GinkgoT(), WithGoroutines(), failExpect) })
	}
	expectThirdRun := func(out string, passed bool) string {
		GinkgoHelper()
		Expect(passed).To(BeFalse())
		Expect(seedOf(out)).To(Equal("3"))
		Expect(out).To(ContainSubstring("It needs no departure"))
		return out
	}

	It("a failed Expect in a task fails the spec at its own line", func() {
		out := expectThirdRun(child("-test.run=TestBubble", "-ginkgo.no-color", "-ginkgo.focus=child: Expect"))
		Expect(out).To(MatchRegexp(`Summarizing 1 Failure:\n.*\n.*%s\n`, expectLine))
	})

	It("t.Fatal in a task ends the test at its own line", func() {
		out := expectThirdRun(child("-test.run=^TestChild$/Fatal"))
		Expect(out).To(ContainSubstring(fatalLine + ": no\n"))
		Expect(out).NotTo(Or(ContainSubstring("(went on)"), ContainSubstring("panic")))
	})

	It("parallel tests can look localhost up on the real resolver, in run after run", func() {
		out, passed := child("-test.run=^TestChild$/Parallel", "-test.parallel=4", "-test.v")
		Expect(passed).To(BeTrue(), out)
		Expect(strings.Count(out, "--- PASS: TestChild/Parallel")).To(Equal(4))
	})
})
