package web_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/nettest"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// pipe is io.Pipe, closed after the spec.
func pipe() (*io.PipeReader, *io.PipeWriter) {
	r, w := io.Pipe()
	DeferCleanup(r.Close)
	return r, w
}

// tcpPair returns the two ends of a connection of package net.
func tcpPair() (a, b net.Conn, err error) {
	l, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, nil, err
	}
	defer l.Close()
	a, err = net.Dial("tcp", l.Addr().String())
	if err != nil {
		return nil, nil, err
	}
	b, err = l.Accept()
	return a, b, err
}

// wrappedPair returns a wrapped connection and its peer, which are closed after the spec.
func wrappedPair() (wrapped, peer net.Conn) {
	a, b, err := tcpPair()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _, _ = a.Close(), b.Close() })
	return stream.WrapConn(a), b
}

func readSome(r io.Reader) (string, error) {
	buffer := make([]byte, 64)
	n, err := r.Read(buffer)
	return string(buffer[:n]), err
}

type readerFunc func([]byte) (int, error)

func (fn readerFunc) Read(p []byte) (int, error) { return fn(p) }

var _ = Describe("WrapReader", func() {
	asyncspec.It("loses no input to timeouts, and leaves the buffer of an interrupted read alone", func(ctx context.Context) {
		r, w := pipe()
		wrapped := stream.WrapReader(r)
		buffer := make([]byte, 64)
		for range 3 {
			Expect(ErrOf(briefly(ctx, func() (int, error) { return wrapped.Read(buffer) }))).To(MatchError(context.DeadlineExceeded))
		}
		WriteText(w, "one two")
		Expect(w.CloseWithError(ErrBoom)).To(Succeed())
		ExpectText(wrapped, "one ")
		ExpectText(wrapped, "two")
		Expect(ErrOf(readSome(wrapped))).To(MatchError(ErrBoom))
		Expect(buffer).To(HaveEach(BeZero()))
	}, asyncspec.Real())

	asyncspec.It("gives every byte once and in order, wherever the timeouts fall", func(ctx context.Context) {
		r, w := pipe()
		go func() {
			for piece := range strings.SplitAfterSeq(large[:3000], "9") {
				_, _ = io.WriteString(w, piece)
			}
			_ = w.Close()
		}()
		wrapped, got := stream.WrapReader(r), ""
		for i := 0; ; i++ {
			text, err := async.Timeout(ctx, time.Duration(i%40)*time.Microsecond, func(context.Context) (string, error) {
				return readSome(wrapped)
			})
			got += text
			if errors.Is(err, io.EOF) {
				break
			}
		}
		Expect(got).To(Equal(large[:3000]))
	}, asyncspec.Real())

	asyncspec.It("takes nothing under an ended scope", func(ctx context.Context) {
		wrapped := stream.WrapReader(strings.NewReader("kept"))
		Expect(async.Scope(Ended(ctx), func(context.Context) error { return ErrOf(readSome(wrapped)) })).To(MatchError(context.Canceled))
		Expect(readSome(wrapped)).To(Equal("kept"))
	}, asyncspec.Real())

	It("keeps no loop from closing, and gives a goroutine what the abandoned read receives", func() {
		r, w, err := os.Pipe()
		Expect(err).NotTo(HaveOccurred())
		defer r.Close()
		defer w.Close()
		wrapped := stream.WrapReader(r)
		Real(func(ctx context.Context) {
			SpawnWaiting(ctx, func(context.Context) error { return ErrOf(readSome(wrapped)) })
		})
		WriteText(w, "late")
		Expect(readSome(wrapped)).To(Equal("late"))
	})

	It("turns a panic of the reader into an error, and reports it once", func() {
		rig := NewRig()
		rig.Run(func(context.Context) {
			wrapped := stream.WrapReader(readerFunc(func([]byte) (int, error) { panic(ErrBoom) }))
			Expect(ErrOf(readSome(wrapped))).To(BeAssignableToTypeOf(&async.PanicError{}))
		})
		Expect(rig.Close()).To(Succeed())
		Expect(rig.Reports.All()).To(HaveLen(1))
	})

	asyncspec.It("refuses to wait in a plain callback", func(ctx context.Context) {
		result := async.NewFuture[error](ctx)
		async.RunningLoop(ctx).CallSoon(func() { _ = result.SetResult(ErrOf(readSome(stream.WrapReader(hello())))) })
		Expect(Must(result.Await(ctx))).To(MatchError(async.ErrNotInTask))
	}, asyncspec.Real())

	It("lets no virtual time pass while a quick reader works", InEverySeed(func(ctx context.Context) {
		Expect(async.Timeout(ctx, time.Second, func(context.Context) (string, error) {
			return bufio.NewReader(stream.WrapReader(strings.NewReader("line\n"))).ReadString('\n')
		})).To(Equal("line\n"))
	}))
})

var _ = Describe("WrapWriter", func() {
	asyncspec.It("counts the piece that is under way when it is interrupted, and sends a copy of just that", func(ctx context.Context) {
		r, w := pipe()
		wrapped, data := stream.WrapWriter(w), []byte(large)
		n, err := briefly(ctx, func() (int, error) { return wrapped.Write(data) })
		Expect(err).To(MatchError(context.DeadlineExceeded))
		Expect(n).To(Equal(64 << 10))
		clear(data)

		received := OnGoroutine(func() []byte { return Must(io.ReadAll(r)) })
		WriteText(wrapped, "next")
		Expect(w.Close()).To(Succeed())
		Expect(string(MustReceive(received))).To(Equal(large[:n] + "next"))
	}, asyncspec.Real())

	asyncspec.It("gives later writes the error of an interrupted piece", func(ctx context.Context) {
		r, w := pipe()
		wrapped := stream.WrapWriter(w)
		write := func() (int, error) { return wrapped.Write([]byte("piece")) }
		Expect(ErrOf(briefly(ctx, write))).To(MatchError(context.DeadlineExceeded))
		n, err := briefly(ctx, write)
		Expect(err).To(MatchError(context.DeadlineExceeded))
		Expect(n).To(BeZero())
		Expect(r.CloseWithError(ErrBoom)).To(Succeed())
		Expect(ErrOf(write())).To(MatchError(ErrBoom))
		Expect(ErrOf(write())).To(MatchError(ErrBoom))
	}, asyncspec.Real())

	asyncspec.It("lets concurrent writes take turns in order, without interleaving", func(ctx context.Context) {
		var out bytes.Buffer
		wrapped, want := stream.WrapWriter(&out), ""
		var writers []*async.Task[int]
		for _, letter := range []string{"a", "b", "c"} {
			text := strings.Repeat(letter, 200_000)
			want += text
			writers = append(writers, async.Go(ctx, func(context.Context) (int, error) { return io.WriteString(wrapped, text) }))
		}
		ExpectSuccess(ctx, writers...)
		Expect(out.String()).To(Equal(want))
	}, asyncspec.Real())

	It("keeps no loop from closing", func() {
		_, w := pipe()
		Real(func(ctx context.Context) {
			SpawnWaiting(ctx, func(context.Context) error { return ErrOf(flood(stream.WrapWriter(w))) })
		})
	})
})

var _ = Describe("WrapConn", func() {
	asyncspec.It("goes on after a timeout, and passes on CloseWrite only if the connection has it", func(ctx context.Context) {
		c, peer := wrappedPair()
		Expect(ErrOf(briefly(ctx, func() (string, error) { return readSome(c) }))).To(MatchError(context.DeadlineExceeded))
		WriteText(peer, "ping")
		ExpectText(c, "ping")
		WriteText(c, "pong")
		Expect(c.(interface{ CloseWrite() error }).CloseWrite()).To(Succeed())
		Expect(io.ReadAll(peer)).To(BeEquivalentTo("pong"))

		plain, _ := net.Pipe()
		_, halfCloses := stream.WrapConn(plain).(interface{ CloseWrite() error })
		Expect(halfCloses).To(BeFalse())
	}, asyncspec.Real())

	asyncspec.It("obeys its user's deadline, also one that is moved after an interrupted read has met it", func(ctx context.Context) {
		c, peer := wrappedPair()
		Expect(ErrOf(briefly(ctx, func() (string, error) { return readSome(c) }))).To(MatchError(context.DeadlineExceeded))
		Expect(c.SetReadDeadline(time.Now())).To(Succeed())
		Expect(ErrOf(readSome(c))).To(MatchError(os.ErrDeadlineExceeded))

		Expect(c.SetReadDeadline(time.Time{})).To(Succeed())
		Expect(ErrOf(briefly(ctx, func() (string, error) { return readSome(c) }))).To(MatchError(context.DeadlineExceeded))
		Expect(c.SetReadDeadline(time.Unix(1, 0))).To(Succeed())
		Expect(c.SetReadDeadline(time.Time{})).To(Succeed())
		reader := SpawnWaiting(ctx, func(context.Context) error { return ErrOf(readSome(c)) })
		WriteText(peer, "in time")
		ExpectSuccess(ctx, reader)
	}, asyncspec.Real())

	asyncspec.It("ends the calls that are under way when it is closed, even under an ended scope", func(ctx context.Context) {
		c, peer := wrappedPair()
		reader := SpawnWaiting(ctx, func(context.Context) error { return ErrOf(readSome(c)) })
		writer := SpawnWaiting(ctx, func(context.Context) error { return ErrOf(flood(c)) })
		Expect(async.Scope(Ended(ctx), func(context.Context) error { return c.Close() })).To(Succeed())
		Expect(AwaitErr(ctx, reader)).To(MatchError(net.ErrClosed))
		Expect(AwaitErr(ctx, writer)).To(MatchError(net.ErrClosed))
		Expect(peer.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
		Expect(ErrOf(io.Copy(io.Discard, peer))).To(Succeed())
	}, asyncspec.Real())
})

var _ = It("The wrappers panic at once if there is nothing to wrap", func() {
	Expect(func() { stream.WrapReader(nil) }).To(PanicWith(HavePrefix("stream.WrapReader: ")))
	Expect(func() { stream.WrapWriter(nil) }).To(PanicWith(HavePrefix("stream.WrapWriter: ")))
	Expect(func() { stream.WrapConn(nil) }).To(PanicWith(HavePrefix("stream.WrapConn: ")))
})

func TestWrapConnIsANetConn(t *testing.T) {
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		a, b, err := tcpPair()
		if err != nil {
			return nil, nil, nil, err
		}
		return stream.WrapConn(a), stream.WrapConn(b), func() { _, _ = a.Close(), b.Close() }, nil
	})
}
