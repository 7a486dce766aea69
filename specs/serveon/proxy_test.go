package serveon_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("A flush on a goroutine, under a mutex that the task takes too", func() {
	asyncspec.It("does not need the loop", func(ctx context.Context) {
		received := async.NewFuture[bool](ctx)
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			var mu sync.Mutex
			WriteText(w, "flushed")
			mu.Lock()
			go func() {
				defer mu.Unlock()
				w.(http.Flusher).Flush()
			}()
			mu.Lock() // This holds the loop up until the flush has returned.
			defer mu.Unlock()
			Must(received.Await(r.Context()))
		})
		resp := s.send(ctx, get("/")).response()
		defer resp.Body.Close()
		ExpectText(resp.Body, "flushed")
		Expect(received.SetResult(true)).To(Succeed())
	}, asyncspec.Real())

	asyncspec.It("does not let the output grow without bound for a client that reads nothing", func(ctx context.Context) {
		written := async.NewFuture[int](ctx)
		s := serve(ctx, func(w http.ResponseWriter, _ *http.Request) {
			total := 0
			for total < 256<<20 && ErrOf(w.Write(make([]byte, 16<<10))) == nil {
				total += 16 << 10
				_ = MustReceive(OnGoroutine(http.NewResponseController(w).Flush))
			}
			Expect(written.SetResult(total)).To(Succeed())
		}, web.StallTimeout(50*time.Millisecond))
		defer s.send(ctx, get("/")).Close()
		Expect(written.Await(ctx)).To(BeNumerically("<", 64<<20))
	}, asyncspec.Real())

	DescribeTable("does not stop a simulation's clock under MaxDelay, as httputil.ReverseProxy makes it", func(interval time.Duration) {
		const pieces, size = 8, 100 << 10
		asynctest.Explore(GinkgoT(), 15, bubbles.Infallible(func(ctx context.Context) {
			backend := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(pieces*size)) // Otherwise the proxy ignores its interval.
				for range pieces {
					Must(w.Write(make([]byte, size)))
					Pause(r.Context(), 10*time.Millisecond)
				}
			})
			proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend.address})
			proxy.Transport, proxy.FlushInterval = web.NewClient(ctx).Transport, interval
			c := serve(ctx, proxy.ServeHTTP).send(ctx, get("/"))
			Pause(ctx, time.Second) // The answer is more than the network holds.
			resp := c.response()
			defer resp.Body.Close()
			Expect(io.Copy(io.Discard, resp.Body)).To(BeEquivalentTo(pieces * size))
		}), bubbles.WithGoroutines(), asynctest.MaxDelay(50*time.Millisecond))
	}, Entry("after each write", time.Duration(-1)), Entry("at an interval", 5*time.Millisecond))
})
