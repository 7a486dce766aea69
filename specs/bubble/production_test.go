package bubble_test

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("A task that uses a socket of gonet", func() {
	DescribeTable("fails the run at that line, although it drops the error", func(line string, call func(context.Context, pair)) {
		Expect(reportOf(func(ctx context.Context) {
			p := connect(ctx)
			OffLoop(ctx, func() { WriteText(p.far, "ready") })
			LetOthersRun(ctx)
			call(ctx, p)
		})).To(MatchRegexp(line + ".*: a gonet call would block the loop; make it under async.ToGoroutine"))
	},
		Entry("when it writes", NextLine(),
			func(_ context.Context, p pair) { _, _ = p.near.Write([]byte("x")) }),
		Entry("when it reads bytes that have arrived", NextLine(),
			func(_ context.Context, p pair) { _, _ = p.near.Read(make([]byte, 1)) }),
		Entry("when it accepts", NextLine(),
			func(_ context.Context, p pair) { _, _ = p.listener.Accept() }),
		Entry("when it dials", NextLine(),
			func(ctx context.Context, _ pair) { _, _ = gonet.NewDialer(ctx).Dial("tcp", "server:80") }),
	)

	asyncspec.It("may close a TLS connection, whose alert reaches the peer", func(ctx context.Context) {
		p := connect(ctx)
		cert := SelfSigned(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "server")
		client, server := tls.Client(p.near, ClientTLS(cert)), tls.Server(p.far, ServerTLS(cert))
		join := Beside(ctx, func() { Expect(io.ReadAll(server)).To(BeEquivalentTo("bye")) })
		OffLoop(ctx, func() { WriteText(client, "bye") })
		Expect(client.Close()).To(Succeed())
		join()
	})
})

var _ = Describe("A run with goroutines passes", func() {
	DescribeTable("with a ReverseProxy that flushes from a timer, whatever a seed delays", func(serve func(Machine, http.Handler)) {
		piece := strings.Repeat("x", 20<<10)
		asynctest.Explore(GinkgoT(), 60, Infallible(func(ctx context.Context) {
			backEnd, front := NewMachine(ctx, "back"), NewMachine(ctx, "front")
			serveHTTP(backEnd.Ctx, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", fmt.Sprint(6*len(piece)))
				for range 6 {
					_, _ = io.WriteString(w, piece)
					_ = http.NewResponseController(w).Flush()
					time.Sleep(7 * time.Millisecond)
				}
			})
			proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "back"})
			proxy.FlushInterval, proxy.Transport = 10*time.Millisecond, web.NewClient(front.Ctx).Transport
			serve(front, proxy)
			response := Must(web.NewClient(ctx).Get("http://front"))
			defer response.Body.Close()
			Expect(io.Copy(io.Discard, response.Body)).To(BeEquivalentTo(6 * len(piece)))
		}), WithGoroutines(), asynctest.MaxDelay(100*time.Millisecond))
	},
		Entry("under net/http's server", func(m Machine, h http.Handler) { serveHTTP(m.Ctx, web.Handler(m.Ctx, h).ServeHTTP) }),
		Entry("served on the loop", func(m Machine, h http.Handler) {
			l := Must(stream.Listen(m.Ctx, "tcp", ":80"))
			m.Spawn(func(ctx context.Context) error { return web.ServeOn(ctx, l, h) })
		}),
	)

	DescribeTable("with goroutines that share a file", func(writers func(*file.File) [2]func()) {
		asynctest.Run(GinkgoT(), Infallible(func(ctx context.Context) {
			f := Must(file.Create(ctx, "log"))
			OffLoop(ctx, func() {
				var all sync.WaitGroup
				for _, writer := range writers(f) {
					all.Go(writer)
				}
				all.Wait()
			})
			Expect(Must(f.Stat()).Size()).To(BeEquivalentTo(2 * 40_000))
		}), WithGoroutines())
	},
		Entry("under a mutex", func(f *file.File) [2]func() {
			var mu sync.Mutex
			writer := func() {
				for range 20_000 {
					mu.Lock()
					_, _ = f.Write([]byte("x\n"))
					mu.Unlock()
				}
			}
			return [2]func(){writer, writer}
		}),
		Entry("through a logger, which one of them comes to later", func(f *file.File) [2]func() {
			logger := log.New(f, "", 0)
			return [2]func(){func() {
				for range 39_999 {
					logger.Print("x")
				}
			}, func() {
				time.Sleep(time.Millisecond)
				logger.Print("y")
			}}
		}),
	)

	asyncspec.It("with two goroutines that write without end, each to its own disk", func(ctx context.Context) {
		for _, name := range []string{"n1", "n2"} {
			m := NewMachine(ctx, name)
			f := Must(file.Create(m.Ctx, "log"))
			defer Beside(ctx, func() {
				for ErrOf(f.WriteAt([]byte("x"), 0)) == nil {
				}
			})()
			defer m.Crash()
		}
		Pause(ctx, 10*time.Millisecond)
	})
})
