package network_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/task"
	"github.com/aio/aio/timeout"
)

var _ = onBothNetworks("A TCP connection", func(n network) { streamSpecs(n, tcpPair) })
var _ = onBothNetworks("A Unix connection", func(n network) {
	BeforeEach(func() { n.needs("unix") })
	streamSpecs(n, unixPair)
})
var _ = onBothNetworks("A TLS connection", func(n network) { streamSpecs(n, tlsPair) })

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// streamSpecs is what holds for every kind of stream.
func streamSpecs(n network, pair func(context.Context) (client, server duplex)) {
	it := func(text string, body func(ctx context.Context, a, b duplex)) {
		It(text, Offset(1), func() {
			n.run(func(ctx context.Context) {
				a, b := pair(ctx)
				body(ctx, a, b)
			})
		})
	}

	it("carries a megabyte each way at once", func(ctx context.Context, a, b duplex) {
		data := noise(1 << 20)
		server := async.Spawn(ctx, func(ctx context.Context) error { defer b.Close(); return echo(ctx, b) })
		writer := spawnCall(ctx, func() error { Must(a.Write(data)); return a.CloseWrite() })
		Expect(bytes.Equal(Must(io.ReadAll(a)), data)).To(BeTrue())
		Must(async.Gather(ctx, server, writer))
	})

	it("works with bufio, encoding/json and http.ReadRequest", func(_ context.Context, a, b duplex) {
		WriteText(a, "POST /sum HTTP/1.1\r\nHost: localhost\r\nContent-Length: 6\r\n\r\n")
		Expect(json.NewEncoder(a).Encode([]int{1, 2})).To(Succeed())
		request := Must(http.ReadRequest(bufio.NewReader(b)))
		var terms []int
		Expect(json.NewDecoder(request.Body).Decode(&terms)).To(Succeed())
		Expect(request.URL.Path).To(Equal("/sum"))
		Expect(terms).To(Equal([]int{1, 2}))
	})

	it("names each end as the other does", func(_ context.Context, a, b duplex) {
		Expect(a.RemoteAddr().String()).To(Equal(b.LocalAddr().String()))
		Expect(a.LocalAddr().String()).To(Equal(b.RemoteAddr().String()))
	})

	it("returns at once from an empty read or write", func(_ context.Context, a, _ duplex) {
		Expect(a.Read(nil)).To(BeZero())
		Expect(a.Write(nil)).To(BeZero())
	})

	it("gives the last bytes and then a bare io.EOF, every time, when both arrived together", func(ctx context.Context, a, b duplex) {
		WriteText(a, "bye")
		Expect(a.Close()).To(Succeed())
		Pause(ctx, moment)
		Expect(io.ReadAll(b)).To(BeEquivalentTo("bye"))
		Expect(readByte(b)).To(BeIdenticalTo(io.EOF))
	})

	it("goes on reading after CloseWrite, and refuses to write", func(_ context.Context, a, b duplex) {
		Expect(a.CloseWrite()).To(Succeed())
		Expect(readByte(b)).To(BeIdenticalTo(io.EOF))
		WriteText(b, "reply")
		ExpectText(a, "reply")
		Expect(a.Write([]byte("more"))).Error().To(HaveOccurred())
	})

	it("fails to write to a peer that has gone", func(ctx context.Context, a, b duplex) {
		Expect(b.Close()).To(Succeed())
		asyncspec.Eventually(ctx, func() bool { return ErrOf(a.Write([]byte("x"))) != nil }).Should(BeTrue())
		Expect(a.Write([]byte("x"))).Error().To(BeAssignableToTypeOf(&net.OpError{}))
	})

	it("wakes every waiting read and write with net.ErrClosed when it is closed", func(ctx context.Context, a, _ duplex) {
		read, write := func() error { return readByte(a) }, func() error { return ErrOf(a.Write(zeros)) }
		reads := []*async.Task[struct{}]{spawnCall(ctx, read), spawnCall(ctx, read)}
		writes := []*async.Task[struct{}]{spawnCall(ctx, write), spawnCall(ctx, write)}
		Pause(ctx, moment)
		Expect(a.Close()).To(Succeed())
		for i := range 2 {
			Expect(AwaitErr(ctx, reads[i])).To(failWith("read", net.ErrClosed))
			Expect(AwaitErr(ctx, writes[i])).To(failWith("write", net.ErrClosed))
		}
	})

	it("gives net.ErrClosed for every call after Close", func(ctx context.Context, a, _ duplex) {
		Expect(a.Close()).To(Succeed())
		Expect(readByte(a)).To(failWith("read", net.ErrClosed))
		Expect(a.Write([]byte("x"))).Error().To(failWith("write", net.ErrClosed))
		Expect(a.SetDeadline(async.Now(ctx))).To(failWith("set", net.ErrClosed))
		Expect(a.CloseWrite()).To(MatchError(net.ErrClosed))
		Expect(a.Close()).To(failWith("close", net.ErrClosed))
	})

	it("serves concurrent reads in the order in which they came", func(ctx context.Context, a, b duplex) {
		var readers []*async.Task[struct{}]
		got := make([]byte, 5)
		for i := range got {
			readers = append(readers, spawnCall(ctx, func() error { return ErrOf(b.Read(got[i : i+1])) }))
		}
		WriteText(a, "abcde")
		Must(async.Gather(ctx, readers...))
		Expect(string(got)).To(Equal("abcde"))
	})

	it("never interleaves concurrent writes", func(ctx context.Context, a, b duplex) {
		const size = 3 << 20
		var writers []*async.Task[struct{}]
		for _, letter := range "abc" {
			writers = append(writers, spawnCall(ctx, func() error { return ErrOf(a.Write(bytes.Repeat([]byte{byte(letter)}, size))) }))
		}
		got := make([]byte, size)
		for _, letter := range "abc" {
			Must(io.ReadFull(b, got))
			Expect(bytes.Count(got, []byte{byte(letter)})).To(Equal(size))
		}
		Must(async.Gather(ctx, writers...))
	})

	it("suspends a writer whose peer never reads, and counts exactly what went out", func(ctx context.Context, a, b duplex) {
		writer := async.Go(ctx, func(context.Context) (int, error) {
			written, err := a.Write(zeros)
			Expect(err).To(failWith("write", context.Canceled))
			return written, nil
		})
		Pause(ctx, moment)
		Expect(writer.Cancel()).To(BeTrue())
		written := Must(writer.Await(ctx))
		Expect(written).To(BeNumerically("<", floodSize))
		last := spawnCall(ctx, func() error { WriteText(a, "end"); return a.CloseWrite() })
		Must(io.CopyN(io.Discard, b, int64(written)))
		Expect(io.ReadAll(b)).To(BeEquivalentTo("end"))
		Expect(AwaitErr(ctx, last)).To(Succeed())
	})

	it("fails a read whose scope ends with a temporary net.Error, and stays usable", func(ctx context.Context, a, b duplex) {
		err := briefly(ctx, func() error { return readByte(b) })
		Expect(err).To(failWith("read", context.DeadlineExceeded))
		Expect(err).To(And(Satisfy(isTimeout), HaveField("Temporary()", BeTrue())))
		WriteText(a, "later")
		ExpectText(b, "later")
	})

	it("neither takes nor gives under an ended scope", func(ctx context.Context, a, b duplex) {
		WriteText(a, "kept")
		ExpectText(b, "k")
		Expect(inEndedScope(ctx, func(context.Context) error { return readByte(b) })).To(failWith("read", context.Canceled))
		Expect(inEndedScope(ctx, func(context.Context) error { return ErrOf(a.Write([]byte("lost"))) })).
			To(failWith("write", context.Canceled))
		WriteText(a, "!")
		ExpectText(b, "ept!")
	})

	it("reads under a Shield although its task has been cancelled", func(ctx context.Context, a, b duplex) {
		reader := async.Spawn(ctx, func(ctx context.Context) error {
			return async.Shield(ctx, func(context.Context) error { return readByte(b) })
		})
		reader.Cancel()
		Pause(ctx, moment)
		WriteText(a, "x")
		Expect(AwaitErr(ctx, reader)).To(Succeed())
	})

	it("counts a task that is cancelled in a read as cancelled, not failed", func(ctx context.Context, a, _ duplex) {
		reader := spawnCall(ctx, func() error { return readByte(a) })
		reader.Cancel()
		Expect(AwaitErr(ctx, reader)).To(MatchError(context.Canceled))
		Expect(reader.Cancelled()).To(BeTrue())
	})

	it("loses no byte to reads that are cancelled as it arrives", func(ctx context.Context, a, b duplex) {
		const text = "abcdefghijklmnopqrstuvwx"
		var got bytes.Buffer
		for i := range text {
			reader := spawnCall(ctx, func() error { return ErrOf(io.CopyN(&got, b, 1)) })
			WriteText(a, text[i:i+1])
			for range i % 4 {
				Expect(async.Yield(ctx)).To(Succeed())
			}
			reader.Cancel()
			Expect(AwaitErr(ctx, reader)).To(Or(Succeed(), MatchError(context.Canceled)))
		}
		Expect(a.Close()).To(Succeed())
		Must(io.Copy(&got, b))
		Expect(got.String()).To(Equal(text))
	})

	it("lets other tasks run and a timeout fire while it is always readable", func(ctx context.Context, a, b duplex) {
		WriteText(a, strings.Repeat("x", 4096))
		ExpectText(b, "x")
		other := async.Spawn(ctx, func(context.Context) error { return nil })
		for range 400 {
			ExpectText(b, "x")
		}
		Expect(other.State()).To(Equal(task.Done))
		Expect(timeout.Do(ctx, moment, func(context.Context) error { return ErrOf(io.Copy(io.Discard, b)) })).
			To(MatchError(context.DeadlineExceeded))
	})

	Describe("with a deadline", func() {
		it("times a read out no earlier than that, and works again once it is lifted", func(ctx context.Context, a, b duplex) {
			at := async.Now(ctx).Add(moment)
			Expect(b.SetReadDeadline(at)).To(Succeed())
			Expect(readByte(b)).To(And(failWith("read", os.ErrDeadlineExceeded), Satisfy(isTimeout)))
			Expect(async.Now(ctx)).To(BeTemporally(">=", at))
			WriteText(b, "writes go on")
			Expect(b.SetReadDeadline(time.Time{})).To(Succeed())
			WriteText(a, "x")
			ExpectText(b, "x")
		})

		it("fails at once if that has passed, though the call would not wait", func(ctx context.Context, a, b duplex) {
			WriteText(a, "x")
			Pause(ctx, moment)
			Expect(b.SetDeadline(async.Now(ctx).Add(-time.Second))).To(Succeed())
			Expect(readByte(b)).To(failWith("read", os.ErrDeadlineExceeded))
			written, err := b.Write([]byte("x"))
			Expect(err).To(failWith("write", os.ErrDeadlineExceeded))
			Expect(written).To(BeZero())
		})

		it("applies a new one to the calls that already wait", func(ctx context.Context, a, _ duplex) {
			read := func() error { return readByte(a) }
			calls := []*async.Task[struct{}]{spawnCall(ctx, read), spawnCall(ctx, read), spawnCall(ctx, func() error { return ErrOf(a.Write(zeros)) })}
			Expect(a.SetDeadline(async.Now(ctx).Add(moment))).To(Succeed())
			for _, call := range calls {
				Expect(AwaitErr(ctx, call)).To(MatchError(os.ErrDeadlineExceeded))
			}
		})

		it("keeps a read waiting if that is put off", func(ctx context.Context, a, b duplex) {
			at := async.Now(ctx).Add(moment)
			reader := spawnCall(ctx, func() error { return readByte(b) })
			Expect(b.SetReadDeadline(at)).To(Succeed())
			Expect(b.SetReadDeadline(at.AddDate(500, 0, 0))).To(Succeed())
			Expect(async.Sleep(ctx, 2*moment)).To(Succeed())
			WriteText(a, "x")
			Expect(AwaitErr(ctx, reader)).To(Succeed())
		})
	})

	it("explains that a plain callback cannot read, and lets it close", func(ctx context.Context, a, b duplex) {
		var readErr, closeErr error
		async.RunningLoop(ctx).CallSoon(func() { readErr, closeErr = readByte(a), a.Close() })
		Expect(readByte(b)).To(MatchError(io.EOF))
		Expect(readErr).To(MatchError(async.ErrNotInTask))
		Expect(closeErr).NotTo(HaveOccurred())
	})
}
