package web_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

func reverseProxy(backend *site) *httputil.ReverseProxy {
	proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(backend.url)))
	proxy.Transport = web.Transport(backend.client.Transport)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

var _ = overBothProtocols("httputil.ReverseProxy in a task", func(p protocol) {
	proxyTo := func(fn handlerFunc) *site { return p.serve(withPing(reverseProxy(p.plain(withPing(fn))).ServeHTTP)) }

	It("passes on large bodies and trailers, and runs its hooks in the task", func() {
		proxy := reverseProxy(p.plain(withPing(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Trailer", "X-Size")
			w.Header().Set("X-Size", fmt.Sprint(Must(w.Write(Must(io.ReadAll(r.Body))))))
		})))
		proxy.ModifyResponse = func(resp *http.Response) error {
			async.Rand(resp.Request.Context()) // This panics off the loop.
			return nil
		}
		s := p.serve(proxy)
		resp := Must(s.client.Post(s.url, "text/plain", chunked(large)()))
		Expect(bodyOf(resp)).To(Equal(large))
		Expect(resp.Trailer.Get("X-Size")).To(Equal("300000"))
	})

	It("passes on an informational response", func() {
		front := newStage(func(h http.Handler) *site { return p.serve(reverseProxy(p.plain(h))) })
		got := front.play(scenario{handle: withHeader("Link", "</a.css>", withStatus(103, writes("body")))})
		Expect(got.Informational).To(HaveExactElements("103 map[Link:[</a.css>]]"))
		Expect(got.Body).To(Equal("body"))
	})

	It("streams events as they come, and cancels the backend's request when the client leaves", func() {
		next, ended := make(chan int), make(chan error, 1)
		s := proxyTo(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for {
				w.(http.Flusher).Flush()
				select {
				case n := <-next:
					fmt.Fprintf(w, "data: %d\n\n", n)
				case <-r.Context().Done():
					ended <- r.Context().Err()
					return
				}
			}
		})
		resp := Must(s.client.Get(s.url))
		for n := range 20 {
			next <- n
			ExpectText(resp.Body, fmt.Sprintf("data: %d\n\n", n))
			Expect(s.get("/ping")).To(Equal("pong"))
		}
		Expect(resp.Body.Close()).To(Succeed())
		Expect(MustReceive(ended)).To(MatchError(context.Canceled))
	})

	It("holds up no other task for a client that reads nothing", func() {
		var sent atomic.Int64
		s := proxyTo(func(w http.ResponseWriter, _ *http.Request) { _, _ = flood(meter{w, &sent}) })
		s.open(nil)
		awaitStall(&sent)
		Expect(s.get("/ping")).To(Equal("pong"))
	})

	It("answers 502 if the backend fails", func() {
		s := proxyTo(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		resp := Must(s.client.Get(s.url))
		defer resp.Body.Close()
		Expect(resp.StatusCode).To(Equal(http.StatusBadGateway))
	})
})
