package bubble_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing/iotest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asynctest"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// These are the cases of nettest.TestConn. That runs them as subtests, which a bubble does not allow.

// together runs each function on a goroutine, and returns when all have.
func together(fns ...func()) {
	var all sync.WaitGroup
	for _, fn := range fns {
		all.Go(func() {
			defer GinkgoRecover()
			fn()
		})
	}
	all.Wait()
}

func repeated(n int, fn func()) (fns []func()) {
	for range n {
		fns = append(fns, fn)
	}
	return fns
}

func noise(size int) []byte {
	p := make([]byte, size)
	Must(rand.NewChaCha8([32]byte{}).Read(p))
	return p
}

// writeUntilError returns the error of the first Write that fails.
func writeUntilError(c net.Conn) (err error) {
	for p := make([]byte, 64<<10); err == nil; {
		_, err = c.Write(p)
	}
	return err
}

func readOne(c net.Conn) error { return ErrOf(c.Read(make([]byte, 1))) }

// expectInWorkingOrder lifts the deadlines of a, and sends a word each way.
func expectInWorkingOrder(a, b net.Conn) {
	GinkgoHelper()
	Expect(a.SetDeadline(time.Time{})).To(Succeed())
	WriteText(b, "down")
	ExpectText(a, "down")
	together(func() {
		WriteText(a, "up")
		Expect(a.Close()).To(Succeed())
	}, func() {
		Expect(bytes.HasSuffix(Must(io.ReadAll(b)), []byte("up"))).To(BeTrue())
	})
}

var longAgo = time.Unix(1, 0)

var _ = DescribeTable("A simulated connection, as a net.Conn",
	func(test func(a, b net.Conn)) {
		for _, swapped := range []bool{false, true} {
			asynctest.Explore(GinkgoT(), 1, Infallible(func(ctx context.Context) {
				p := connect(ctx)
				if swapped {
					p.near, p.far = p.far, p.near
				}
				OffLoop(ctx, func() { test(p.near, p.far) })
			}), WithGoroutines())
		}
	},
	Entry("carries a megabyte in small pieces", func(a, b net.Conn) {
		sent := noise(1 << 20)
		together(func() {
			Must(io.CopyBuffer(a, iotest.HalfReader(bytes.NewReader(sent)), make([]byte, 2000)))
			Expect(a.Close()).To(Succeed())
		}, func() {
			Expect(bytes.Equal(Must(io.ReadAll(iotest.HalfReader(b))), sent)).To(BeTrue())
		})
	}),
	Entry("carries a counter back and forth", func(a, b net.Conn) {
		play := func(c net.Conn, first byte) func() {
			return func() {
				for n := first; n < 200; n += 2 {
					ExpectText(c, string([]byte{n}))
					Must(c.Write([]byte{n + 1}))
				}
			}
		}
		Must(a.Write([]byte{0}))
		together(play(b, 0), play(a, 1))
	}),
	Entry("leaves the buffer of a Read alone once that has timed out", func(a, b net.Conn) {
		together(append(repeated(10, func() {
			for p := make([]byte, 100); time.Now().Second() == 0; {
				clear(p)
				Expect(a.SetReadDeadline(time.Now().Add(time.Millisecond))).To(Succeed())
				n, _ := a.Read(p)
				time.Sleep(100 * time.Millisecond)
				Expect(p[n:]).To(Equal(make([]byte, 100-n)))
			}
		}), func() {
			for range 20 {
				time.Sleep(35 * time.Millisecond)
				WriteText(b, "something")
			}
		})...)
	}),
	Entry("keeps no buffer of a Write, and never mixes two that wait", func(a, b net.Conn) {
		const size = 3 << 20
		var writers []func()
		for letter := range byte(8) {
			writers = append(writers, func() {
				p := bytes.Repeat([]byte{letter + 1}, size)
				Must(a.Write(p))
				clear(p)
			})
		}
		together(append(writers, func() {
			p, seen := make([]byte, size), map[byte]bool{0: true}
			for range 8 {
				Must(io.ReadFull(b, p))
				Expect(bytes.Count(p, p[:1])).To(Equal(size))
				Expect(seen).NotTo(HaveKey(p[0]))
				seen[p[0]] = true
			}
		})...)
	}),
	Entry("lets a read deadline leave writes alone", func(a, _ net.Conn) {
		Expect(a.SetReadDeadline(longAgo)).To(Succeed())
		Expect(readOne(a)).To(timeOut())
		WriteText(a, "still")
	}),
	Entry("lets a write deadline leave reads alone", func(a, b net.Conn) {
		Expect(a.SetWriteDeadline(longAgo)).To(Succeed())
		Expect(ErrOf(a.Write([]byte("no")))).To(timeOut())
		WriteText(b, "still")
		ExpectText(a, "still")
	}),
	Entry("does nothing under a deadline that has passed, even if it could", func(a, b net.Conn) {
		WriteText(b, "there")
		time.Sleep(time.Second)
		Expect(a.SetDeadline(longAgo)).To(Succeed())
		for _, call := range []func([]byte) (int, error){a.Read, a.Write} {
			n, err := call(make([]byte, 10))
			Expect(err).To(timeOut())
			Expect(n).To(BeZero())
		}
	}),
	Entry("ends waiting calls when the deadline is moved into the past", func(a, b net.Conn) {
		together(
			func() { Expect(readOne(a)).To(timeOut()) },
			func() { Expect(writeUntilError(a)).To(timeOut()) },
			func() {
				time.Sleep(time.Second)
				Expect(a.SetDeadline(longAgo)).To(Succeed())
			},
		)
		expectInWorkingOrder(a, b)
	}),
	Entry("ends waiting calls at their deadline, which may be put off", func(a, b net.Conn) {
		start := time.Now()
		Expect(a.SetDeadline(start.Add(time.Minute))).To(Succeed())
		time.AfterFunc(time.Second, func() { _ = a.SetDeadline(start.Add(time.Hour)) })
		together(
			func() { Expect(readOne(a)).To(timeOut()) },
			func() { Expect(writeUntilError(a)).To(timeOut()) },
		)
		Expect(time.Since(start)).To(Equal(time.Hour))
		expectInWorkingOrder(a, b)
	}),
	Entry("ends waiting calls on Close", func(a, _ net.Conn) {
		together(
			func() { Expect(readOne(a)).To(MatchError(net.ErrClosed)) },
			func() { Expect(writeUntilError(a)).To(MatchError(net.ErrClosed)) },
			func() {
				time.Sleep(time.Second)
				Expect(a.Close()).To(Succeed())
			},
		)
		Expect(a.Close()).To(MatchError(net.ErrClosed))
	}),
	Entry("takes all its calls at once", func(a, b net.Conn) {
		soon := func() time.Time { return time.Now().Add(10 * time.Millisecond) }
		var calls []func()
		for _, call := range []func(){
			func() { _ = readOne(a) },
			func() { _, _ = a.Write([]byte("x")) },
			func() { Expect(a.SetDeadline(soon())).To(Succeed()) },
			func() { Expect(a.SetReadDeadline(soon())).To(Succeed()) },
			func() { Expect(a.SetWriteDeadline(soon())).To(Succeed()) },
			func() { Expect(a.LocalAddr()).To(Equal(b.RemoteAddr())) },
			func() { Expect(a.RemoteAddr()).To(Equal(b.LocalAddr())) },
		} {
			calls = append(calls, repeated(100, call)...)
		}
		together(calls...)
		expectInWorkingOrder(a, b)
	}),
)
