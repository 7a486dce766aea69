package simnet_test

import (
	"bytes"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
	"github.com/aio/aio/specs/internal/harness"
)

const window = 256 << 10

var _ = Describe("A stream", func() {
	It("takes each direction's delay, and a round trip to connect or be refused", func() {
		harness.Sim(func(ctx context.Context) {
			p := newPair(ctx)
			p.forth(fixed(400 * ms))
			p.back(fixed(30 * ms))
			elapsed := stopwatch(ctx)
			client := must(p.a.dial("b:80"))
			Expect(elapsed()).To(Equal(430 * ms))
			server := must(p.listener.Accept())
			Expect(elapsed()).To(Equal(830 * ms))
			write(server, "x")
			must(read(client))
			Expect(elapsed()).To(Equal(860 * ms))
			Expect(errorOf(p.a.dial("b:81"))).To(MatchError(syscall.ECONNREFUSED))
			Expect(elapsed()).To(Equal(1290 * ms))
		})
	})

	It("stays whole and in order under random delays, loss and a link that comes and goes", func() {
		sent := make([]byte, 2*window)
		must(rand.NewChaCha8([32]byte{}).Read(sent))
		everySeed(func(ctx context.Context) {
			p, random := newPair(ctx), async.Rand(ctx)
			async.Spawn(ctx, func(ctx context.Context) error {
				defer p.client.Close()
				for rest := sent; len(rest) > 0; {
					p.forth(simnet.Link{MaxDelay: 50 * ms, Loss: 0.5, Down: random.IntN(3) == 0})
					Expect(async.Sleep(ctx, ms)).To(Succeed())
					p.forth(simnet.Link{MaxDelay: 50 * ms, Loss: 0.5})
					rest = rest[must(p.client.Write(rest[:min(len(rest), 1+random.IntN(20000))])):]
				}
				return nil
			})
			Expect(bytes.Equal(must(io.ReadAll(p.server)), sent)).To(BeTrue())
		})
	})

	It("suspends its writer once 256 KiB are unread, and goes on as they are read", func() {
		harness.Sim(func(ctx context.Context) {
			p := newPair(ctx)
			fill := func(want int) {
				expectStuck(ctx, func(context.Context) error {
					n, err := p.client.Write(make([]byte, 2*window))
					Expect(n).To(Equal(want))
					return err
				})
			}
			fill(window)
			must(io.ReadFull(p.server, make([]byte, 1000)))
			fill(1000)
		})
	})

	It("is held by a link that is down, with its end and what was on the way, in that direction only", func() {
		everySeed(func(ctx context.Context) {
			p := newPair(ctx)
			p.forth(fixed(10 * ms))
			write(p.client, "on the way, ")
			p.forth(down)
			write(p.client, "held")
			Expect(p.client.(*stream.Conn).CloseWrite()).To(Succeed())
			expectStuck(ctx, func(context.Context) error { return errorOf(read(p.server)) })
			write(p.server, "!")
			Expect(read(p.client)).To(Equal("!"))
			p.forth(simnet.Link{})
			Expect(io.ReadAll(p.server)).To(BeEquivalentTo("on the way, held"))
		})
	})

	DescribeTable("connects only once a partition heals, and an abandoned dial leaves nothing", func(set func(pair, simnet.Link)) {
		everySeed(func(ctx context.Context) {
			p := newPair(ctx)
			set(p, down)
			dial := func(ctx context.Context) error { return errorOf(stream.Dial(ctx, "tcp", "b:80")) }
			accept := func(context.Context) error { return errorOf(p.listener.Accept()) }
			expectStuck(p.a.ctx, dial)
			patient := p.a.Spawn(dial)
			expectStuck(ctx, accept)
			Expect(patient.IsDone()).To(BeFalse())
			set(p, simnet.Link{})
			must(patient.Await(ctx))
			Expect(accept(ctx)).To(Succeed())
			expectStuck(ctx, accept)
		})
	}, Entry("on the way there", pair.forth), Entry("on the way back", pair.back))

	It("keeps nothing of the dials that a partition outlasts", func() {
		heap := func() int {
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			return int(m.HeapAlloc)
		}
		harness.Sim(func(ctx context.Context) {
			p := newPair(ctx)
			p.back(down)
			before := heap()
			for range 5000 {
				expectStuck(p.a.ctx, func(ctx context.Context) error { return errorOf(stream.Dial(ctx, "tcp", "b:80")) })
			}
			Expect(heap() - before).To(BeNumerically("<", 1<<20))
		})
	})

	It("is a deadlock to wait for across a link that never heals", func() {
		Expect(async.Run(context.Background(), func(ctx context.Context) error {
			p := newPair(ctx)
			p.forth(down)
			write(p.client, "x")
			return errorOf(read(p.server))
		}, async.WithLoop(sim.New()))).To(MatchError(async.ErrDeadlock))
	})

	It("never arrives over the longest delay", func() {
		harness.Sim(func(ctx context.Context) {
			p := newPair(ctx)
			Expect(async.Sleep(ctx, time.Second)).To(Succeed())
			p.forth(fixed(math.MaxInt64))
			write(p.client, "x")
			expectStuck(ctx, func(context.Context) error { return errorOf(read(p.server)) })
		})
	})

	It("waits behind a full backlog until there is room, or the listener closes", func() {
		harness.Sim(func(ctx context.Context) {
			p := newPair(ctx)
			for range 4096 {
				must(p.a.dial("b:80"))
			}
			dial := func(ctx context.Context) error { return errorOf(stream.Dial(ctx, "tcp", "b:80")) }
			first, second := p.a.Spawn(dial), p.a.Spawn(dial)
			expectStuck(ctx, func(ctx context.Context) error { return errorOf(first.Await(ctx)) })
			must(p.listener.Accept())
			must(first.Await(ctx))
			Expect(p.listener.Close()).To(Succeed())
			Expect(errorOf(second.Await(ctx))).To(MatchError(syscall.ECONNREFUSED))
		})
	})

	It("is reset by a close with unread bytes, which one call hears of", func() {
		everySeed(func(ctx context.Context) {
			p := newPair(ctx)
			write(p.client, "unread")
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			Expect(p.server.Close()).To(Succeed())
			Expect(errorOf(read(p.client))).To(MatchError(syscall.ECONNRESET))
			Expect(errorOf(read(p.client))).To(Equal(io.EOF))
			Expect(errorOf(p.client.Write([]byte("x")))).To(MatchError(syscall.EPIPE))
		})
	})

	It("fails a long write to a peer that has closed", func() {
		everySeed(func(ctx context.Context) {
			p := newPair(ctx)
			Expect(p.server.Close()).To(Succeed())
			Expect(errorOf(p.client.Write(make([]byte, 2*window)))).To(MatchError(syscall.EPIPE))
		})
	})
})

var _ = Describe("Datagrams", func() {
	// cross sends the numbers below n at once, and returns those that arrive.
	cross := func(ctx context.Context, p pair, n, size int, afterSending func()) (got []int) {
		from, to := p.a.udp(":0"), p.b.udp(":53")
		defer to.Close()
		buf := make([]byte, size)
		for i := range n {
			buf[0], buf[1] = byte(i>>8), byte(i)
			must(from.WriteTo(buf, to.LocalAddr()))
		}
		afterSending()
		expectStuck(ctx, func(context.Context) error {
			for {
				_, sender, err := to.ReadFrom(buf)
				if err != nil {
					return err
				}
				Expect(sender.String()).To(Equal(from.LocalAddr().String()))
				got = append(got, int(buf[0])<<8|int(buf[1]))
			}
		})
		return got
	}
	over := func(ctx context.Context, l simnet.Link, n int) []int {
		p := newPair(ctx)
		p.forth(l)
		return cross(ctx, p, n, 2, func() {})
	}

	DescribeTable("keep their order under a fixed delay", func(d time.Duration) {
		everySeed(func(ctx context.Context) {
			Expect(over(ctx, fixed(d), 50)).To(And(HaveLen(50), Satisfy(slices.IsSorted[[]int])))
		})
	}, Entry("of nothing", 0*ms), Entry("of 5 ms", 5*ms))

	It("overtake each other under a random one", func() {
		harness.Sim(func(ctx context.Context) {
			got := over(ctx, simnet.Link{MinDelay: ms, MaxDelay: 9 * ms}, 50)
			Expect(got).To(And(HaveLen(50), Not(Satisfy(slices.IsSorted[[]int]))))
		})
	})

	DescribeTable("are lost at the link's rate", func(loss float64, want, slack int) {
		harness.Sim(func(ctx context.Context) {
			Expect(len(over(ctx, simnet.Link{Loss: loss}, 2000))).To(BeNumerically("~", want, slack))
		})
	}, Entry("of 0", 0.0, 2000, 0), Entry("of a quarter", 0.25, 1500, 80), Entry("of 1", 1.0, 0, 0))

	It("are dropped if the link is down as they leave, or as they arrive", func() {
		harness.Sim(func(ctx context.Context) {
			p := newPair(ctx)
			p.forth(simnet.Link{MinDelay: ms, MaxDelay: ms, Down: true})
			Expect(cross(ctx, p, 5, 2, func() { p.forth(fixed(ms)) })).To(BeEmpty())
			Expect(cross(ctx, p, 5, 2, func() { p.forth(down) })).To(BeEmpty())
		})
	})

	It("are dropped once 1 MiB is unread", func() {
		harness.Sim(func(ctx context.Context) {
			Expect(cross(ctx, newPair(ctx), 100, 60000, func() {})).To(HaveLen(17))
		})
	})

	It("make their sender wait instead on a Unix socket", func() {
		everySeed(func(ctx context.Context) {
			from, to := must(stream.ListenPacket(ctx, "unixgram", "/from")), must(stream.ListenPacket(ctx, "unixgram", "/to"))
			sender := async.Spawn(ctx, func(context.Context) error {
				for i := range byte(8) {
					must(from.WriteTo(bytes.Repeat([]byte{i}, 200000), to.LocalAddr()))
				}
				return nil
			})
			expectStuck(ctx, func(ctx context.Context) error { return errorOf(sender.Await(ctx)) })
			for i := range byte(8) {
				var first [1]byte
				Expect(errorOf2(to.ReadFrom(first[:]))).To(Succeed())
				Expect(first[0]).To(Equal(i))
			}
		})
	})
})

func errorOf2[A, B any](_ A, _ B, err error) error { return err }
