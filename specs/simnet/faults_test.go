package simnet_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

func side(machines ...machine) (hosts []*simnet.Host) {
	for _, m := range machines {
		hosts = append(hosts, m.Host)
	}
	return hosts
}

func expectSilence(ctx context.Context, c net.Conn) {
	GinkgoHelper()
	expectStuck(ctx, func(context.Context) error { return ErrOf(readSome(c)) })
}

var _ = Describe("Partition", func() {
	It("holds both directions until it heals, and spares a host on no side", InEverySeed(func(ctx context.Context) {
		p, c := newPair(ctx), newMachine(ctx, "c")
		heal := simnet.Partition(side(p.a), side(p.b))
		WriteText(p.client, "forth")
		WriteText(p.server, "back")
		expectSilence(ctx, p.server)
		expectSilence(ctx, p.client)
		Must(c.dial("b:80"))
		heal()
		ExpectText(p.server, "forth")
		ExpectText(p.client, "back")
	}))

	asyncspec.It("keeps a link down while another cuts it, however often one is healed", func(ctx context.Context) {
		p := newPair(ctx)
		first, second := simnet.Partition(side(p.a), side(p.b)), simnet.Partition(side(p.b), nil, side(p.a))
		WriteText(p.client, "x")
		first()
		first()
		expectSilence(ctx, p.server)
		second()
		ExpectText(p.server, "x")
	})

	asyncspec.It("lies over SetLink, which neither heals it nor is undone by it", func(ctx context.Context) {
		p := newPair(ctx)
		heal := simnet.Partition(side(p.a), side(p.b))
		p.forth(fixed(time.Second))
		p.back(down)
		WriteText(p.client, "x")
		WriteText(p.server, "y")
		expectSilence(ctx, p.server)
		heal()
		elapsed := Stopwatch(ctx)
		ExpectText(p.server, "x")
		Expect(elapsed()).To(Equal(time.Second))
		expectSilence(ctx, p.client)
	})

	asyncspec.It("names a mistake, and cuts nothing then", func(ctx context.Context) {
		p := newPair(ctx)
		Expect(func() { simnet.Partition(side(p.a), side(p.b, p.a)) }).To(PanicWith(ExplainCure("simnet.Partition", "each host once")))
		Expect(func() { simnet.Partition(side(p.a), []*simnet.Host{nil}) }).To(PanicWith(ExplainCure("simnet.Partition", "NewHost")))
		simnet.Partition()()
		WriteText(p.client, "x")
		ExpectText(p.server, "x")
	})
})

var _ = Describe("Pause", func() {
	asyncspec.It("stops a host's tasks, which then go on in their order, while other hosts run", func(ctx context.Context) {
		a, b, elapsed := simnet.NewHost(ctx, "a"), simnet.NewHost(ctx, "b"), Stopwatch(ctx)
		var woke []string
		sleep := func(h *simnet.Host, d time.Duration) {
			h.Spawn(func(ctx context.Context) error {
				Pause(ctx, d)
				woke = append(woke, fmt.Sprint(d, " at ", elapsed()))
				return nil
			})
		}
		sleep(a, 5*time.Second)
		sleep(a, 2*time.Second)
		sleep(a, time.Second)
		sleep(b, 3*time.Second)
		LetOthersRun(ctx)
		a.Pause(5*time.Second - elapsed())
		Pause(ctx, time.Minute)
		Expect(woke).To(HaveExactElements("3s at 3s", "1s at 5s", "2s at 5s", "5s at 5s"))
	})

	It("delivers nothing to the host's sockets, and loses nothing", InEverySeed(func(ctx context.Context) {
		p := newPair(ctx)
		from, to := p.a.udp(":1"), p.b.udp(":2")
		p.b.Pause(3 * time.Hour)
		WriteText(p.client, "stream")
		Must(from.WriteTo([]byte("datagram"), to.LocalAddr()))
		expectSilence(ctx, p.server)
		expectStuck(ctx, func(context.Context) error { return ErrOf2(to.ReadFrom(make([]byte, 9))) })
		ExpectText(p.server, "stream")
		n, _, err := to.ReadFrom(make([]byte, 9))
		Expect(n, err).To(Equal(len("datagram")))
	}))

	It("lets a goroutine of the host go on and send, but gives it nothing to read", func() {
		asynctest.Run(GinkgoT(), func(ctx context.Context) error {
			a, b, elapsed := newMachine(ctx, "a"), newMachine(ctx, "b"), Stopwatch(ctx)
			listener := b.listen(":80")
			client := Must(async.ToGoroutine(ctx, func(context.Context) (net.Conn, error) { return gonet.NewDialer(a.ctx).Dial("tcp", "b:80") }))
			server := Must(listener.Accept())
			a.Pause(time.Minute)
			answered := OnGoroutine(func() time.Duration {
				time.Sleep(time.Second)
				_, _ = io.WriteString(client, "ping")
				_, _ = readSome(client)
				return elapsed()
			})
			ExpectText(server, "ping")
			Expect(elapsed()).To(Equal(time.Second))
			WriteText(server, "pong")
			Pause(ctx, time.Hour)
			Expect(<-answered).To(Equal(time.Minute))
			return nil
		}, asynctest.Goroutines(SuiteT()))
	})

	asyncspec.It("lets the host's timeouts expire", func(ctx context.Context) {
		h := simnet.NewHost(ctx, "h")
		paused := h.Spawn(func(ctx context.Context) error {
			return timeout.Do(ctx, time.Second, func(ctx context.Context) error {
				h.Pause(time.Minute)
				return async.Yield(ctx)
			})
		})
		Expect(AwaitErr(ctx, paused)).To(MatchError(context.DeadlineExceeded))
	})

	asyncspec.It("ends with the latest of several, or with a crash", func(ctx context.Context) {
		h, elapsed := simnet.NewHost(ctx, "h"), Stopwatch(ctx)
		for _, d := range []time.Duration{time.Second, time.Minute, 0, time.Second} {
			h.Pause(d)
		}
		ExpectSuccess(ctx, h.Spawn(Noop))
		Expect(elapsed()).To(Equal(time.Minute))

		h.Pause(time.Hour)
		doomed := h.Spawn(Forever)
		Pause(ctx, time.Minute)
		h.Crash()
		Expect(AwaitErr(ctx, doomed)).To(MatchError(context.Canceled))
		ExpectSuccess(ctx, h.Spawn(Noop))
		Expect(elapsed()).To(Equal(2 * time.Minute))
	})

	It("does not keep the loop from closing", func() {
		ran := false
		Sim(func(ctx context.Context) {
			h := simnet.NewHost(ctx, "h")
			h.Pause(time.Hour)
			h.Spawn(func(context.Context) error { ran = true; return nil })
			Pause(ctx, time.Second)
		})
		Expect(ran).To(BeTrue())
	})

	asyncspec.It("refuses a negative time", func(ctx context.Context) {
		Expect(func() { simnet.NewHost(ctx, "h").Pause(-1) }).To(PanicWith(ExplainCure("simnet.Host.Pause", "negative")))
	})
})

var _ = Describe("NetworkFaults", func() {
	explore := func(main func(context.Context), opts ...asynctest.Option) {
		asynctest.Explore(GinkgoT(), 150, func(ctx context.Context) error { main(ctx); return nil }, opts...)
	}

	It("resets a connection at both ends, and leaves the reader a prefix of what was written", func() {
		explore(func(ctx context.Context) {
			p := newPair(ctx)
			p.forth(simnet.Link{MaxDelay: 5 * ms})
			const text = "0123456789"
			for i := range 5 {
				_, _ = io.WriteString(p.client, text[2*i:][:2])
			}
			_ = p.client.(interface{ CloseWrite() error }).CloseWrite()
			got, err := io.ReadAll(p.server)
			Expect(text).To(HavePrefix(string(got)))
			async.Sometimes(ctx, "a reset loses bytes", len(got) < len(text))
			async.Sometimes(ctx, "all goes well", err == nil)
			if err != nil || len(got) < len(text) {
				Expect(err).To(MatchError(SocketError(syscall.ECONNRESET)))
				Expect(ErrOf(p.server.Write([]byte{1}))).To(MatchError(SocketError(syscall.EPIPE)))
				Expect(ErrOf(readSome(p.client))).To(HaveOccurred())
			}
		}, asynctest.NetworkFaults(), asynctest.MaxDelay(time.Second))
	})

	DescribeTable("changes how many copies of a datagram arrive", func(want []int, opts ...asynctest.Option) {
		seen := map[int]int{}
		explore(func(ctx context.Context) {
			from, to := newMachine(ctx, "a").udp(":1"), newMachine(ctx, "b").udp(":2")
			Must(from.WriteTo([]byte("x"), to.LocalAddr()))
			Expect(to.SetReadDeadline(async.Now(ctx).Add(time.Hour))).To(Succeed())
			copies := 0
			for ErrOf2(to.ReadFrom(make([]byte, 1))) == nil {
				copies++
			}
			seen[copies] = copies
		}, opts...)
		Expect(seen).To(ConsistOf(want))
	},
		Entry("to none or two", []int{0, 1, 2}, asynctest.NetworkFaults()),
		Entry("which no other option does", []int{1}, asynctest.MaxDelay(time.Second)),
	)
})
