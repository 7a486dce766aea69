package simnet_test

import (
	"bytes"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
)

const window = 256 << 10

var _ = Describe("A stream", func() {
	asyncspec.It("takes each direction's delay, and a round trip to connect or be refused", func(ctx context.Context) {
		p := newPair(ctx)
		p.forth(fixed(400 * ms))
		p.back(fixed(30 * ms))
		elapsed := Stopwatch(ctx)
		client := Must(p.a.dial("b:80"))
		Expect(elapsed()).To(Equal(430 * ms))
		server := Must(p.listener.Accept())
		Expect(elapsed()).To(Equal(830 * ms))
		WriteText(server, "x")
		Must(readSome(client))
		Expect(elapsed()).To(Equal(860 * ms))
		Expect(ErrOf(p.a.dial("b:81"))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
		Expect(elapsed()).To(Equal(1290 * ms))
	})

	It("stays whole and in order under random delays, loss and a link that comes and goes", func() {
		sent := make([]byte, 2*window)
		Must(rand.NewChaCha8([32]byte{}).Read(sent))
		EverySeed(func(ctx context.Context) {
			p, random := newPair(ctx), async.Rand(ctx)
			async.Spawn(ctx, func(ctx context.Context) error {
				defer p.client.Close()
				for rest := sent; len(rest) > 0; {
					p.forth(simnet.Link{MaxDelay: 50 * ms, Loss: 0.5, Down: random.IntN(3) == 0})
					Expect(async.Sleep(ctx, ms)).To(Succeed())
					p.forth(simnet.Link{MaxDelay: 50 * ms, Loss: 0.5})
					rest = rest[Must(p.client.Write(rest[:min(len(rest), 1+random.IntN(20000))])):]
				}
				return nil
			})
			Expect(bytes.Equal(Must(io.ReadAll(p.server)), sent)).To(BeTrue())
		})
	})

	It("carries a long write in large pieces, however a seed cuts it", func() {
		data := make([]byte, 8<<20)
		asynctest.Explore(GinkgoT(), 10, func(ctx context.Context) error {
			l := Must(stream.Listen(ctx, "tcp", ":1"))
			client, server := Must(stream.Dial(ctx, "tcp", l.Addr().String())), Must(l.Accept())
			async.Spawn(ctx, func(context.Context) error { return ErrOf(client.Write(data)) })
			return ErrOf(io.CopyN(io.Discard, server, int64(len(data))))
		}, asynctest.MaxSteps(20_000))
	})

	asyncspec.It("suspends its writer once 256 KiB are unread, and goes on as they are read", func(ctx context.Context) {
		p := newPair(ctx)
		fill := func(want int) {
			expectStuck(ctx, func(context.Context) error {
				n, err := p.client.Write(make([]byte, 2*window))
				Expect(n).To(Equal(want))
				return err
			})
		}
		fill(window)
		Must(io.ReadFull(p.server, make([]byte, 1000)))
		fill(1000)
	})

	It("is held by a link that is down, with its end and what was on the way, in that direction only", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			p.forth(fixed(10 * ms))
			WriteText(p.client, "on the way, ")
			p.forth(down)
			WriteText(p.client, "held")
			Expect(p.client.(*stream.Conn).CloseWrite()).To(Succeed())
			expectStuck(ctx, func(context.Context) error { return ErrOf(readSome(p.server)) })
			WriteText(p.server, "!")
			Expect(readSome(p.client)).To(Equal("!"))
			p.forth(simnet.Link{})
			Expect(io.ReadAll(p.server)).To(BeEquivalentTo("on the way, held"))
		})
	})

	DescribeTable("connects only once a partition heals, and an abandoned dial leaves nothing", func(set func(pair, simnet.Link)) {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			set(p, down)
			dial := func(ctx context.Context) error { return ErrOf(stream.Dial(ctx, "tcp", "b:80")) }
			accept := func(context.Context) error { return ErrOf(p.listener.Accept()) }
			expectStuck(p.a.ctx, dial)
			patient := p.a.Spawn(dial)
			expectStuck(ctx, accept)
			Expect(patient.IsDone()).To(BeFalse())
			set(p, simnet.Link{})
			Must(patient.Await(ctx))
			Expect(accept(ctx)).To(Succeed())
			expectStuck(ctx, accept)
		})
	}, Entry("on the way there", pair.forth), Entry("on the way back", pair.back))

	asyncspec.It("keeps nothing of the dials that a partition outlasts", func(ctx context.Context) {
		p := newPair(ctx)
		p.back(down)
		before := LiveHeap()
		for range 5000 {
			expectStuck(p.a.ctx, func(ctx context.Context) error { return ErrOf(stream.Dial(ctx, "tcp", "b:80")) })
		}
		Expect(LiveHeap() - before).To(BeNumerically("<", 1<<20))
	})

	It("is a deadlock to wait for across a link that never heals", func() {
		Expect(async.Run(context.Background(), func(ctx context.Context) error {
			p := newPair(ctx)
			p.forth(down)
			WriteText(p.client, "x")
			return ErrOf(readSome(p.server))
		}, async.WithLoop(sim.New()))).To(MatchError(async.ErrDeadlock))
	})

	asyncspec.It("never arrives over the longest delay", func(ctx context.Context) {
		p := newPair(ctx)
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())
		p.forth(fixed(math.MaxInt64))
		WriteText(p.client, "x")
		expectStuck(ctx, func(context.Context) error { return ErrOf(readSome(p.server)) })
	})

	asyncspec.It("waits behind a full backlog until there is room, or the listener closes", func(ctx context.Context) {
		p := newPair(ctx)
		for range 4096 {
			Must(p.a.dial("b:80"))
		}
		dial := func(ctx context.Context) error { return ErrOf(stream.Dial(ctx, "tcp", "b:80")) }
		first, second := p.a.Spawn(dial), p.a.Spawn(dial)
		expectStuck(ctx, func(ctx context.Context) error { return ErrOf(first.Await(ctx)) })
		Must(p.listener.Accept())
		Must(first.Await(ctx))
		Expect(p.listener.Close()).To(Succeed())
		Expect(ErrOf(second.Await(ctx))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
	})

	It("is reset by a close with unread bytes, which one call hears of", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			WriteText(p.client, "unread")
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			Expect(p.server.Close()).To(Succeed())
			Expect(ErrOf(readSome(p.client))).To(MatchError(SocketError(syscall.ECONNRESET)))
			Expect(ErrOf(readSome(p.client))).To(Equal(io.EOF))
			Expect(ErrOf(p.client.Write([]byte("x")))).To(MatchError(SocketError(syscall.EPIPE)))
		})
	})

	It("fails a long write to a peer that has closed", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			Expect(p.server.Close()).To(Succeed())
			Expect(ErrOf(p.client.Write(make([]byte, 2*window)))).To(MatchError(SocketError(syscall.EPIPE)))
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
			Must(from.WriteTo(buf, to.LocalAddr()))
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
		EverySeed(func(ctx context.Context) {
			Expect(over(ctx, fixed(d), 50)).To(And(HaveLen(50), Satisfy(slices.IsSorted[[]int])))
		})
	}, Entry("of nothing", 0*ms), Entry("of 5 ms", 5*ms))

	asyncspec.It("overtake each other under a random one", func(ctx context.Context) {
		got := over(ctx, simnet.Link{MinDelay: ms, MaxDelay: 9 * ms}, 50)
		Expect(got).To(And(HaveLen(50), Not(Satisfy(slices.IsSorted[[]int]))))
	})

	DescribeTable("are lost at the link's rate", func(loss float64, want, slack int) {
		Sim(func(ctx context.Context) {
			Expect(len(over(ctx, simnet.Link{Loss: loss}, 2000))).To(BeNumerically("~", want, slack))
		})
	}, Entry("of 0", 0.0, 2000, 0), Entry("of a quarter", 0.25, 1500, 80), Entry("of 1", 1.0, 0, 0))

	asyncspec.It("are dropped if the link is down as they leave, or as they arrive", func(ctx context.Context) {
		p := newPair(ctx)
		p.forth(simnet.Link{MinDelay: ms, MaxDelay: ms, Down: true})
		Expect(cross(ctx, p, 5, 2, func() { p.forth(fixed(ms)) })).To(BeEmpty())
		Expect(cross(ctx, p, 5, 2, func() { p.forth(down) })).To(BeEmpty())
	})

	asyncspec.It("are dropped once 1 MiB is unread", func(ctx context.Context) {
		Expect(cross(ctx, newPair(ctx), 100, 60000, func() {})).To(HaveLen(17))
	})

	It("make their sender wait instead on a Unix socket", func() {
		EverySeed(func(ctx context.Context) {
			from, to := Must(stream.ListenPacket(ctx, "unixgram", "/from")), Must(stream.ListenPacket(ctx, "unixgram", "/to"))
			sender := async.Spawn(ctx, func(context.Context) error {
				for i := range byte(8) {
					Must(from.WriteTo(bytes.Repeat([]byte{i}, 200000), to.LocalAddr()))
				}
				return nil
			})
			expectStuck(ctx, func(ctx context.Context) error { return ErrOf(sender.Await(ctx)) })
			for i := range byte(8) {
				var first [1]byte
				Expect(ErrOf2(to.ReadFrom(first[:]))).To(Succeed())
				Expect(first[0]).To(Equal(i))
			}
		})
	})
})
