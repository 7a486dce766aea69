package simulation_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// tracer is a program that does a little of everything, and writes down each thing that it sees.
type tracer struct{ strings.Builder }

func (tr *tracer) log(ctx context.Context, what ...any) {
	fmt.Fprintln(tr, async.Now(ctx).Format("05.000000000"), what)
}

func (tr *tracer) main(ctx context.Context) error {
	server, err := newServerHost(ctx, tr.echo)
	if err != nil {
		return err
	}
	mu, items := lock.NewMutex(ctx), queue.New[int](ctx, 2)
	for i := range 6 {
		// Main cancels these standard contexts all at once; closing ends the rest.
		std, cancel := context.WithCancel(ctx)
		defer cancel()
		async.Spawn(std, func(ctx context.Context) error { tr.log(ctx, "waiter", i, waitForUnsetEvent(ctx)); return nil })
		async.Spawn(ctx, func(ctx context.Context) error { return tr.work(ctx, i, mu, items) })
		client := simnet.NewHost(ctx, fmt.Sprint("client", i))
		client.SetLink(server, simnet.Link{MaxDelay: 2 * time.Millisecond})
		client.Spawn(func(ctx context.Context) error { return tr.talk(ctx, i) })
	}
	for range 20 {
		item, err := timeout.Timeout(ctx, time.Millisecond, items.Get)
		tr.log(ctx, "got", item, err)
	}
	runtime.GC()
	server.Crash()
	return async.Sleep(ctx, 20*time.Millisecond)
}

func (tr *tracer) work(ctx context.Context, id int, mu *lock.Mutex, items *queue.Queue[int]) (err error) {
	for err == nil {
		n, _ := async.ToThread(ctx, func(context.Context) (int, error) { return id * id, nil })
		tr.log(ctx, "job", id, n)
		_ = async.Sleep(ctx, time.Duration(async.Rand(ctx).IntN(8))*time.Millisecond)
		err = mu.Lock(ctx)
		if err == nil {
			err = items.Put(ctx, n)
			mu.Unlock()
		}
		tr.log(ctx, "put", id, err)
	}
	return err
}

func (tr *tracer) echo(ctx context.Context, c net.Conn) error {
	for buf := make([]byte, 64); ; {
		n, err := c.Read(buf)
		tr.log(ctx, "read", c.RemoteAddr(), string(buf[:n]), err)
		if err != nil {
			return nil
		}
		_, _ = c.Write(buf[:n])
	}
}

func (tr *tracer) talk(ctx context.Context, id int) error {
	c, err := stream.Dial(ctx, "tcp", "server:80")
	tr.log(ctx, "dialled", id, err)
	if err != nil {
		return nil
	}
	defer c.Close()
	for buf := make([]byte, 64); err == nil; {
		var n int
		n, err = c.Write([]byte(message))
		tr.log(ctx, "wrote", id, n, err)
		n, err = c.Read(buf)
		tr.log(ctx, "echoed", id, n, err)
		_ = async.Sleep(ctx, time.Millisecond)
	}
	return nil
}

func traceOf(opts ...sim.Option) string {
	var tr tracer
	err := async.Run(context.Background(), tr.main, async.WithLoop(sim.New(opts...)), async.WithStallLimit(0),
		async.WithErrorHandler(func(err error) { fmt.Fprintln(&tr, "handler:", err) }))
	return fmt.Sprint(tr.String(), "result: ", err)
}

// traces is what several seeds do, and the report of a failure.
func traces() string {
	var all strings.Builder
	for seed := range uint64(8) {
		all.WriteString(traceOf(sim.WithSeed(seed)))
	}
	return all.String() + RecordExplore(200, lockOrder(false)).Fatal
}

func TestChildTraces(t *testing.T) {
	if !inChild() {
		t.Skip("prints for a spec that starts this process")
	}
	fmt.Print("<<<", traces(), ">>>")
}

// expectSame shows the first line that differs, since the whole would be thousands.
func expectSame(got, want string) {
	GinkgoHelper()
	if got == want {
		return
	}
	gotLines := strings.Split(got, "\n")
	for i, line := range strings.Split(want, "\n") {
		Expect(gotLines[min(i, len(gotLines)-1)]).To(Equal(line), "line %d", i+1)
	}
	Fail("the trace has more lines")
}

var _ = Describe("A seed", func() {
	It("gives one trace over 100 runs", func() {
		first := traceOf(sim.WithSeed(8))
		Expect(first).To(And(ContainSubstring("echoed"), ContainSubstring("reset"), HaveSuffix("result: <nil>")))
		for range 100 {
			expectSame(traceOf(sim.WithSeed(8)), first)
		}
	})

	It("gives another trace than other seeds do", func() {
		seen := map[string]bool{}
		for seed := range uint64(20) {
			seen[traceOf(sim.WithSeed(seed))] = true
		}
		Expect(seen).To(HaveLen(20))
	})

	replayIn := func(binary string) {
		processes, here := 4, traces()
		if *full {
			processes = 100
		}
		for i := range processes {
			out, passed := child(binary, []string{"GOMAXPROCS=" + strconv.Itoa(1<<(i%4))}, "-test.run=TestChildTraces")
			Expect(passed).To(BeTrue(), out)
			expectSame(out[strings.Index(out, "<<<")+3:strings.LastIndex(out, ">>>")], here)
		}
	}

	It("gives the same trace and report in other processes, at GOMAXPROCS 1, 2, 4 and 8", func() { replayIn(os.Args[0]) })

	It("gives the same trace and report in a build with -race and -trimpath", func() {
		if !*full {
			Skip("needs -full")
		}
		binary := filepath.Join(GinkgoT().TempDir(), "race.exe")
		out, err := exec.Command("go", "test", "-race", "-trimpath", "-c", "-o", binary, ".").CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", out)
		replayIn(binary)
	})
})

var _ = Describe("Seeds", func() {
	It("range from never disturbing the order to disturbing nearly all of it", func() {
		var counts []int
		Expect(RecordExplore(30, func(ctx context.Context) error {
			n := yieldsOf(ctx, 100)
			counts = append(counts, n)
			return nil
		}).Fatal).To(BeEmpty())
		Expect(counts).To(ContainElements(0, BeNumerically("~", 5, 4), BeNumerically("~", 50, 10), BeNumerically(">", 88)))
	})

	It("make timers late by up to 1 ms, but never early or out of order", func() {
		var latest time.Duration
		Expect(RecordExplore(100, func(ctx context.Context) error {
			start, next := async.Now(ctx), 0
			for i := range 20 {
				due := start.Add(time.Duration(i/2+1) * 700 * time.Microsecond)
				async.RunningLoop(ctx).CallAt(due, func() {
					late := async.Now(ctx).Sub(due)
					Expect(late).To(And(BeNumerically(">=", 0), BeNumerically("<=", time.Millisecond)))
					Expect(i).To(Equal(next))
					next, latest = next+1, max(latest, late)
				})
			}
			return async.Sleep(ctx, time.Second)
		}).HasFailed).To(BeFalse())
		Expect(latest).To(BeNumerically(">", 990*time.Microsecond))
	})

	It("start tasks in the order that they were made", func() {
		Expect(RecordExplore(100, func(ctx context.Context) error {
			var order string
			starts := func(name string) Proc { return func(context.Context) error { order += name; return nil } }
			if err := both(ctx, "a", starts("a"), "b", starts("b")); err != nil {
				return err
			}
			return want("the order", order, "ab")
		}).Fatal).To(BeEmpty())
	})
})
