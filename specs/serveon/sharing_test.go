package serveon_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/shard"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("What ServeOn's connections share", func() {
	asyncspec.It("is not held by a byte that follows a large head", func(ctx context.Context) {
		s := serve(ctx, echoPath)
		request := "GET / HTTP/1.1\r\nHost: a\r\nCookie: " + strings.Repeat("c", 1<<20) + "\r\n\r\nG"
		before := LiveHeap()
		for range 20 {
			c := s.send(ctx, request)
			defer c.Close()
			Expect(c.answer()).To(Equal("200 /"))
		}
		Expect(LiveHeap() - before).To(BeNumerically("<", 8<<20))
	}, asyncspec.Real())

	asyncspec.It("counts the memory of tiny fields, until their request has been answered", func(ctx context.Context) {
		s := serve(ctx, func(_ http.ResponseWriter, r *http.Request) { Pause(r.Context(), time.Minute) })
		request := "GET / HTTP/1.1\r\nHost: a\r\n" + strings.Repeat("a:\r\n", 100_000) + "\r\n"
		first, second, third := s.send(ctx, request), s.send(ctx, request), s.send(ctx, request)
		Expect([]string{first.answer(), second.answer(), third.answer()}).To(HaveExactElements("200", "200", HavePrefix("431")))
		Expect(s.send(ctx, request).answer()).To(Equal("200"))
	})

	asyncspec.It("is given back by a tunnel that outlasts its handler, which then outlasts the server too", func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			c, _, err := http.NewResponseController(w).Hijack()
			Expect(err).NotTo(HaveOccurred())
			async.Spawn(context.WithoutCancel(r.Context()), func(context.Context) error {
				defer c.Close()
				return ErrOf(io.Copy(c, c))
			})
		}, web.MaxConns(1), web.Grace(time.Hour))
		tunnel := s.send(ctx, "CONNECT a:443 HTTP/1.1\r\nHost: a:443\r\n\r\n")
		s.expectPong(ctx)
		s.server.Cancel()
		Expect(AwaitErr(ctx, s.server)).To(MatchError(context.Canceled))
		WriteText(tunnel, "echo")
		Expect(tunnel.CloseWrite()).To(Succeed())
		Expect(io.ReadAll(tunnel)).To(BeEquivalentTo("echo"))
	}, asyncspec.Real())

	asyncspec.It("is given back by an unusual request that is aborted with a reset", func(ctx context.Context) {
		received := async.NewFuture[bool](ctx)
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			Must(received.Await(r.Context()))
			panic(http.ErrAbortHandler)
		}, web.MaxConns(1))
		resp := s.send(ctx, "GET / HTTP/1.0\n\n").response()
		defer resp.Body.Close()
		Expect(received.SetResult(true)).To(Succeed())
		Expect(ErrOf(io.ReadAll(resp.Body))).To(MatchError(SocketError(syscall.ECONNRESET)))
		s.expectPong(ctx)
	}, asyncspec.Real())
})

var _ = Describe("ServeOn", func() {
	asyncspec.It("shows the requests that hang under its own task", func(ctx context.Context) {
		s := serve(ctx, func(_ http.ResponseWriter, r *http.Request) { _ = Forever(r.Context()) })
		s.send(ctx, get("/ping")+get("/orders/7?token=secret"))
		Pause(ctx, time.Second)
		tree := fmt.Sprint(Must(inspect.Snapshot(ctx, async.RunningLoop(ctx))))
		lines := strings.Split(strings.TrimSpace(tree), "\n")
		server, request := lines[len(lines)-2], lines[len(lines)-1]
		Expect(strings.Index(server, "web.ServeOn")).To(BeNumerically(">", 0), tree)
		Expect(strings.Index(request, "GET /orders/7 ")).To(BeNumerically(">", strings.Index(server, "web.ServeOn")), tree)
	})

	It("serves one port from several shards", InEverySeed(func(ctx context.Context) {
		const address = "127.0.0.1:8080"
		shards := Must(shard.Start(ctx, 2, func(ctx context.Context, i int) (int, error) {
			l := Must(stream.Listen(ctx, "tcp", address, stream.ReusePort()))
			h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				Pause(r.Context(), time.Millisecond)
				fmt.Fprint(w, async.RunningLoop(r.Context()) == async.RunningLoop(ctx))
			})
			async.Spawn(ctx, func(ctx context.Context) error { return web.ServeOn(ctx, l, h) })
			return i, nil
		}))
		for range 6 {
			Expect(site{address: address}.send(ctx, get("/")).answer()).To(Equal("200 true"))
		}
		Expect(shards.Close()).To(Succeed())
	}))
})
