package simnet_test

import (
	"context"
	"io"
	"net"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Crash", func() {
	It("gives a peer what was written and then a reset, as the link allows", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			p.back(down)
			WriteText(p.server, "last words")
			p.b.Crash()
			expectStuck(ctx, func(context.Context) error { return ErrOf(readSome(p.client)) })
			p.back(fixed(ms))
			got, err := io.ReadAll(p.client)
			Expect(got).To(BeEquivalentTo("last words"))
			Expect(err).To(MatchError(SocketError(syscall.ECONNRESET)))
		})
	})

	It("fails a peer's waiting write, and a connection that was not accepted", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			queued := Must(p.a.dial("b:80"))
			writer := async.Go(ctx, func(context.Context) (int, error) { return p.client.Write(make([]byte, 2*window)) })
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			p.b.Crash()
			Expect(ErrOf(writer.Await(ctx))).To(MatchError(SocketError(syscall.ECONNRESET)))
			Expect(ErrOf(readSome(queued))).To(MatchError(SocketError(syscall.ECONNRESET)))
		})
	})

	asyncspec.It("frees the ports at once, and a late Close leaves the next start's alone", func(ctx context.Context) {
		p := newPair(ctx)
		packets := p.b.udp(":53")
		p.b.Crash()
		Expect(ErrOf(p.a.dial("b:80"))).To(MatchError(SocketError(syscall.ECONNREFUSED)))
		again := boot(ctx, p.b.Host)
		l := again.listen(":80")
		again.udp(":53")
		Expect(p.listener.Close()).To(Succeed())
		Expect(packets.Close()).To(Succeed())
		WriteText(Must(p.a.dial("b:80")), "x")
		Expect(readSome(Must(l.Accept()))).To(Equal("x"))
		Expect(ErrOf(stream.ListenPacket(again.ctx, "udp", ":53"))).To(MatchError(SocketError(syscall.EADDRINUSE)))
	})

	It("cancels the host's tasks, detached, orphaned and unstarted ones too, and no others", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			var doomed []*async.Task[struct{}]
			Must(p.b.Spawn(func(ctx context.Context) error {
				doomed = append(doomed, async.Spawn(ctx, Forever), async.Spawn(context.WithoutCancel(ctx), Forever))
				return nil
			}).Await(ctx))
			spared := []*async.Task[struct{}]{p.a.Spawn(Forever), async.Spawn(ctx, Forever)}
			doomed = append(doomed, p.b.Spawn(Forever))
			p.b.Crash()
			spared = append(spared, p.b.Spawn(Forever))
			Expect(async.Sleep(ctx, time.Hour)).To(Succeed())
			Expect(doomed).To(HaveEach(Satisfy((*async.Task[struct{}]).Cancelled)))
			Expect(spared).To(HaveEach(Not(Satisfy((*async.Task[struct{}]).IsDone))))
		})
	})

	It("cancels a detached task that a dying one starts", func() {
		EverySeed(func(ctx context.Context) {
			h := simnet.NewHost(ctx, "a")
			var late *async.Task[struct{}]
			h.Spawn(func(ctx context.Context) error {
				defer func() { late = async.Spawn(context.WithoutCancel(ctx), Forever) }()
				return Forever(ctx)
			})
			h.Crash()
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			Expect(late.Cancelled()).To(BeTrue())
		})
	})

	It("does not hide the real error of a dying task", func() {
		var reports Reports
		Sim(func(ctx context.Context) {
			h := simnet.NewHost(ctx, "a")
			h.Spawn(func(context.Context) error { return io.ErrShortWrite })
			h.Crash()
			Expect(async.Sleep(ctx, ms)).To(Succeed())
		}, async.WithErrorHandler(reports.Add))
		Expect(reports.All()).To(ConsistOf(MatchError(io.ErrShortWrite)))
	})

	It("ends a task that waits on a socket as cancelled, not as failed", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			local := Must(p.b.dial("localhost:80"))
			localPeer := Must(p.listener.Accept())
			packets := p.b.udp(":53")
			p.back(down)
			var tasks []*async.Task[struct{}]
			for _, wait := range []func(context.Context) error{
				func(context.Context) error { return ErrOf(readSome(p.server)) },
				func(context.Context) error { return ErrOf(p.server.Write(make([]byte, 2*window))) },
				func(context.Context) error { return ErrOf(readSome(local)) },
				func(context.Context) error { return ErrOf(readSome(localPeer)) },
				func(context.Context) error { return ErrOf2(packets.ReadFrom(nil)) },
				func(ctx context.Context) error { return ErrOf(stream.Dial(ctx, "tcp", "a:80")) },
				func(ctx context.Context) error {
					return stream.Serve(ctx, p.listener, func(context.Context, net.Conn) error { return nil })
				},
				func(ctx context.Context) error {
					return async.Shield(ctx, func(context.Context) error { return ErrOf(readSome(p.server)) })
				},
			} {
				tasks = append(tasks, p.b.Spawn(wait))
			}
			Expect(async.Sleep(ctx, ms)).To(Succeed())
			p.b.Crash()
			Expect(ErrOf2(async.Wait(ctx, async.AllCompleted, tasks...))).To(Succeed())
			Expect(tasks).To(HaveEach(Satisfy((*async.Task[struct{}]).Cancelled)))
		})
	})

	It("lets a task's shielded clean-up send nothing and open nothing", func() {
		EverySeed(func(ctx context.Context) {
			p := newPair(ctx)
			packets, witness := p.b.udp(":53"), p.a.udp(":53")
			p.a.listen(":80")
			var errs []error
			t := p.b.Spawn(func(ctx context.Context) error {
				p.b.Crash()
				return async.Shield(ctx, func(ctx context.Context) error {
					errs = []error{
						ErrOf(p.server.Write([]byte("goodbye"))),
						ErrOf(packets.WriteTo([]byte("goodbye"), witness.LocalAddr())),
						ErrOf(stream.Dial(ctx, "tcp", "a:80")),
						ErrOf(stream.Listen(ctx, "tcp", ":81")),
						ErrOf(stream.ListenPacket(ctx, "udp", ":81")),
					}
					return p.server.Close()
				})
			})
			Must(t.Await(ctx))
			Expect(errs).To(HaveEach(MatchError(ContainSubstring("host has crashed"))))
			Expect(ErrOf(readSome(p.client))).To(MatchError(SocketError(syscall.ECONNRESET)))
			expectStuck(ctx, func(context.Context) error { return ErrOf2(witness.ReadFrom(nil)) })
		})
	})

	It("leaves nobody waiting, on either side and at any step of a handshake", func() {
		for step := range 8 {
			for _, clientCrashes := range []bool{false, true} {
				Seeded(uint64(step), func(ctx context.Context) {
					a, b := simnet.NewHost(ctx, "a"), newMachine(ctx, "b")
					a.SetLink(b.Host, fixed(10*ms))
					b.SetLink(a, fixed(10*ms))
					l, open := b.listen(":80"), 0
					b.Spawn(func(ctx context.Context) error {
						return stream.Serve(ctx, l, func(_ context.Context, c net.Conn) error {
							open++
							defer func() { open-- }()
							Expect(ErrOf(readSome(c))).To(HaveOccurred())
							return nil
						})
					})
					client := a.Spawn(func(ctx context.Context) error {
						if c, err := stream.Dial(ctx, "tcp", "b:80"); err == nil {
							Expect(ErrOf(readSome(c))).To(HaveOccurred())
						}
						return nil
					})
					Expect(async.Sleep(ctx, time.Duration(step)*5*ms)).To(Succeed())
					if clientCrashes {
						a.Crash()
					} else {
						b.Crash()
					}
					Expect(async.Sleep(ctx, time.Second)).To(Succeed())
					Expect(client.IsDone()).To(BeTrue())
					Expect(open).To(BeZero())
				})
			}
		}
	})
})
