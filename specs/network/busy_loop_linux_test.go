//go:build !aio_portable

package network_test

import (
	"context"
	"net"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// These specs count turns, and time nothing. They use Unix sockets, whose peer is ready by the time that a write returns.

// outsidePeer returns a connection of the loop's, and its other end, which the loop knows nothing of.
func outsidePeer(ctx context.Context) (ours, theirs net.Conn) {
	l := MustKeep(stream.Listen(ctx, "unix", socketPath()))
	theirs = Must(net.Dial("unix", l.Addr().String()))
	DeferCleanup(theirs.Close)
	return MustKeep(l.Accept()), theirs
}

// turnsUntilRead starts a task that reads from c, calls act, and counts how often it can then yield before that task ends.
func turnsUntilRead(ctx context.Context, c net.Conn, act, eachTurn func()) (turns int) {
	reader := spawnCall(ctx, func() error {
		_ = readByte(c)
		return nil
	})
	Pause(ctx, time.Millisecond) // The loop has now just polled, which is the worst case.
	act()
	for ; !reader.IsDone(); turns++ {
		eachTurn()
		Expect(async.Yield(ctx)).To(Succeed())
	}
	return turns
}

var _ = Describe("A loop that its tasks keep busy", func() {
	// The reader runs after the counting task in the turn that polls, so that one finds it done a turn later.
	const atOnce = 2
	nothing := func() {}

	asyncspec.It("serves a ready socket within 64 turns", func(ctx context.Context) {
		ours, theirs := outsidePeer(ctx)
		for range 20 {
			Expect(turnsUntilRead(ctx, ours, func() { WriteText(theirs, "x") }, nothing)).To(BeNumerically("<", 64+atOnce))
		}
	}, asyncspec.Real())

	asyncspec.It("serves it in the next turn once 100 µs have passed", func(ctx context.Context) {
		ours, theirs := outsidePeer(ctx)
		slowStep := func() { time.Sleep(100 * time.Microsecond) }
		Expect(turnsUntilRead(ctx, ours, func() { WriteText(theirs, "x") }, slowStep)).To(Equal(atOnce))
	}, asyncspec.Real())

	DescribeTable("serves it in the next turn after", func(act func(duplex)) {
		Real(func(ctx context.Context) {
			for range 20 {
				client, server := unixPair(ctx)
				Expect(turnsUntilRead(ctx, server, func() { act(client) }, nothing)).To(Equal(atOnce))
			}
		})
	},
		Entry("a write on one of its own sockets", func(c duplex) { _, _ = c.Write([]byte("x")) }),
		Entry("a CloseWrite", func(c duplex) { _ = c.CloseWrite() }),
		Entry("a Close", func(c duplex) { _ = c.Close() }),
	)

	It("serves it in the next turn while AddReader watches anything", func() {
		loop, ctx := NewLoop()
		r, w, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer r.Close()
		defer w.Close()
		watch := Must(loop.AddReader(r.Fd(), nothing))
		defer watch.Cancel()
		Expect(loop.RunUntilComplete(async.Spawn(ctx, func(ctx context.Context) error {
			ours, theirs := outsidePeer(ctx)
			for range 20 {
				Expect(turnsUntilRead(ctx, ours, func() { _, _ = theirs.Write([]byte("x")) }, nothing)).To(Equal(atOnce))
			}
			return nil
		}))).To(Succeed())
	})

	asyncspec.It("serves it before a timer that is due, in the next turn", func(ctx context.Context) {
		ours, theirs := outsidePeer(ctx)
		for range 20 {
			var order []string
			reader := spawnCall(ctx, func() error {
				defer func() { order = append(order, "socket") }()
				return readByte(ours)
			})
			async.Spawn(ctx, func(ctx context.Context) error {
				_, _ = theirs.Write([]byte("x"))
				defer func() { order = append(order, "timer") }()
				return async.Sleep(ctx, time.Nanosecond)
			})
			Turns(ctx, 1+atOnce)
			Expect(reader.IsDone()).To(BeTrue())
			Turns(ctx, 1)
			Expect(order).To(Equal([]string{"socket", "timer"}))
		}
	}, asyncspec.Real())
})
