package serveon_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

// itAlways adds one spec that runs main on loopback, and one that runs it in the simulator, without goroutines, under many seeds.
func itAlways(text string, main func(context.Context)) {
	GinkgoHelper()
	asyncspec.It(text+", on loopback", main, asyncspec.Real())
	It(text+", in the simulator", InEverySeed(main))
}

var _ = Describe("A connection of ServeOn", func() {
	It("has every usual request parsed on the loop", InEverySeed(func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) { Must(io.Copy(io.Discard, r.Body)) })
		c := s.send(ctx, strings.Join(usualRequests, "")+get("/ping"))
		Expect(c.CloseWrite()).To(Succeed())
		answers := string(Must(io.ReadAll(c)))
		Expect(strings.Count(answers, " 200 OK\r\n")).To(Equal(len(usualRequests) + 1))
		Expect(answers).To(HaveSuffix("pong"))
	}))

	itAlways("sends the answer to a pipelined request while the next one's handler waits", func(ctx context.Context) {
		release := async.NewFuture[string](ctx)
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) { WriteText(w, Must(release.Await(r.Context()))) })
		c := s.send(ctx, get("/ping")+get("/ping")+get("/slow")+get("/ping")+"GET /pi")
		Expect([]string{c.answer(), c.answer()}).To(HaveEach("200 pong"))
		Expect(release.SetResult("late")).To(Succeed())
		Expect([]string{c.answer(), c.answer()}).To(HaveExactElements("200 late", "200 pong"))
		WriteText(c, "ng HTTP/1.0\r\n\r\n")
		Expect(c.answer()).To(Equal("200 pong"))
		c.expectEnd()
	})

	itAlways("lets a handler keep its Request", func(ctx context.Context) {
		var kept []*http.Request
		s := serve(ctx, func(_ http.ResponseWriter, r *http.Request) { kept = append(kept, r) })
		c := s.send(ctx, "")
		for i := range 3 {
			WriteText(c, fmt.Sprintf("GET /%d?q=%d HTTP/1.1\r\nHost: h%d\r\nX-N: %d\r\n\r\n", i, i, i, i))
			Expect(c.answer()).To(Equal("200"))
		}
		for i, r := range kept {
			Expect(fmt.Sprint(r.URL, " ", r.Host, " ", r.Header)).To(Equal(fmt.Sprintf("/%d?q=%d h%d map[X-N:[%d]]", i, i, i, i)))
			Expect(r.RemoteAddr).To(Equal(c.LocalAddr().String()))
			Expect(r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()).To(Equal(s.address))
		}
	})

	itAlways("does not let a header's name or value split the response", func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Value", "a\r\nX-Injected: b\r\n\r\nbody")
			w.Header().Set("X-Name: a\r\nX-Injected", "b")
			w.Header().Set(http.TrailerPrefix+"X-Late", "a\nX-Injected: b")
		})
		resp := s.send(ctx, get("/")).response()
		defer resp.Body.Close()
		Expect(io.ReadAll(resp.Body)).To(BeEmpty())
		resp.Header.Del("Date")
		Expect(resp.Header).To(Equal(http.Header{"X-Value": {"a  X-Injected: b    body"}}))
		Expect(resp.Trailer).To(Equal(http.Header{"X-Late": {"a X-Injected: b"}}))
	})

	for _, request := range []string{get("/"), post(2) + "hi", post(100_000) + strings.Repeat("x", 100_000)} {
		itAlways(fmt.Sprintf("ends the ctx of a request of %d bytes when the client closes", len(request)), func(ctx context.Context) {
			waiting, ended := async.NewFuture[bool](ctx), async.NewFuture[error](ctx)
			s := serve(ctx, func(_ http.ResponseWriter, r *http.Request) {
				Must(io.ReadAll(r.Body))
				Expect(waiting.SetResult(true)).To(Succeed())
				Expect(ended.SetResult(Forever(r.Context()))).To(Succeed())
			})
			c := s.send(ctx, request)
			Must(waiting.Await(ctx))
			s.expectPong(ctx)
			Expect(ended.IsDone()).To(BeFalse())
			Expect(c.Close()).To(Succeed())
			Expect(ended.Await(ctx)).To(MatchError(context.Canceled))
		})
	}

	answersHalfClosed := func(ctx context.Context, size int) {
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			Must(async.Timeout(r.Context(), time.Hour, func(ctx context.Context) (int, error) {
				Expect(io.ReadAll(r.Body)).To(BeEquivalentTo("hi"))
				Expect(Forever(ctx)).To(MatchError(context.Canceled))
				return w.Write(make([]byte, size))
			}))
		})
		c := s.send(ctx, post(2)+"hi")
		Expect(c.CloseWrite()).To(Succeed())
		resp := c.response()
		defer resp.Body.Close()
		Expect(io.Copy(io.Discard, resp.Body)).To(BeEquivalentTo(size))
	}
	It("delivers more than the network holds to a client that has closed its side, also inside a Timeout", func() {
		Real(func(ctx context.Context) { answersHalfClosed(ctx, 16<<20) })
		EverySeed(func(ctx context.Context) { answersHalfClosed(ctx, 400<<10) })
	})

	itAlways("resets a client of HTTP/1.0 whose answer is aborted, since a close would pass for its end", func(ctx context.Context) {
		received := async.NewFuture[bool](ctx)
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			WriteText(w, "half")
			w.(http.Flusher).Flush()
			Must(received.Await(r.Context()))
			panic(http.ErrAbortHandler)
		})
		resp := s.send(ctx, "GET / HTTP/1.0\r\n\r\n").response()
		defer resp.Body.Close()
		ExpectText(resp.Body, "half")
		Expect(received.SetResult(true)).To(Succeed())
		Expect(ErrOf(io.ReadAll(resp.Body))).To(MatchError(SocketError(syscall.ECONNRESET)))
	})

	itAlways("gets a refusal to a client that is still sending its body", func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) })
		c := s.send(ctx, post(1<<30)+strings.Repeat("x", 100_000))
		Expect(c.answer()).To(Equal("403 no"))
		c.expectEnd()
	})

	itAlways("hands a hijacked connection over with its input, and with the answers before it sent", func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusSwitchingProtocols)
			c, buffers, err := http.NewResponseController(w).Hijack()
			Expect(err).NotTo(HaveOccurred())
			defer c.Close()
			Must(io.Copy(c, buffers))
		})
		c := s.send(ctx, get("/ping")+get("/")+"early")
		Expect([]string{c.answer(), c.answer()}).To(HaveExactElements("200 pong", "101"))
		ExpectText(c.answers, "early")
		WriteText(c, "late")
		Expect(c.CloseWrite()).To(Succeed())
		Expect(io.ReadAll(c.answers)).To(BeEquivalentTo("late"))
	})

	asyncspec.It("resumes a chunked body wherever a Timeout has interrupted it", func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			var body strings.Builder
			for {
				_, err := async.Timeout(r.Context(), time.Second, func(context.Context) (int64, error) { return io.Copy(&body, r.Body) })
				if !errors.Is(err, context.DeadlineExceeded) {
					fmt.Fprint(w, &body, " ", err, r.Trailer)
					return
				}
			}
		})
		c := s.send(ctx, "PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n")
		for _, b := range "2;x\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n" {
			Pause(ctx, 1500*time.Millisecond)
			WriteText(c, string(b))
		}
		Expect(c.answer()).To(Equal("200 hello <nil> map[A:[b]]"))
	})

	asyncspec.It("dates its answers by the loop's clock", func(ctx context.Context) {
		c := serve(ctx, echoPath).send(ctx, "")
		for range 3 {
			WriteText(c, get("/"))
			resp := c.response()
			Expect(resp.Body.Close()).To(Succeed())
			Expect(http.ParseTime(resp.Header.Get("Date"))).To(BeTemporally("==", async.Now(ctx).Truncate(time.Second)))
			Pause(ctx, 700*time.Millisecond)
		}
	})
})

var _ = Describe("An unusual request", func() {
	const folded = "GET /folded HTTP/1.1\r\nHost: a\r\nX-Note: a\r\n b\r\n\r\n"

	asyncspec.It("reaches the handler through net/http, as a task, and closes its connection", func(ctx context.Context) {
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			async.Rand(r.Context()) // This panics off the loop.
			WriteText(w, r.Header.Get("X-Note"))
		}, web.MaxConns(1))
		c := s.send(ctx, get("/ping")+folded)
		Expect([]string{c.answer(), c.answer()}).To(HaveExactElements("200 pong", "200 a b"))
		c.expectEnd()
		s.expectPong(ctx)
	}, asyncspec.Real())

	asyncspec.It("is refused as soon as its first line is known to be malformed", func(ctx context.Context) {
		Expect(serve(ctx, nil).send(ctx, "hello\n").answer()).To(Equal("400 400 Bad Request"))
	}, asyncspec.Real())

	asyncspec.It("gets its grace at shutdown", func(ctx context.Context) {
		var s site
		s = serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			s.server.Cancel()
			fmt.Fprint(w, Forever(web.UntilShutdown(r.Context())), " ", r.Context().Err())
		}, web.Grace(time.Hour))
		Expect(s.send(ctx, folded).answer()).To(Equal("200 context canceled <nil>"))
		Expect(AwaitErr(ctx, s.server)).To(MatchError(context.Canceled))
	}, asyncspec.Real())

	send := func(ctx context.Context) error { return ErrOf(io.ReadAll(serve(ctx, echoPath).send(ctx, folded))) }

	It("fails a simulation without goroutines, and names the option", func() {
		Expect(RecordRun(send).Fatal).To(SatisfyAll(ContainSubstring("GET /folded"), ContainSubstring("asynctest.Goroutines")))
	})

	It("is served in a simulation with goroutines", func() {
		asynctest.Explore(GinkgoT(), 10, send, bubbles.WithGoroutines())
	})
})

var _ = Describe("ServeOn", func() {
	It("closes idle connections at shutdown, and the others after their answers", InEverySeed(func(ctx context.Context) {
		begun := async.NewFuture[bool](ctx)
		s := serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			Expect(begun.SetResult(true)).To(Succeed())
			Pause(r.Context(), 2*time.Second)
			WriteText(w, "done")
		})
		idle, busy := s.send(ctx, get("/ping")), s.send(ctx, get("/"))
		Expect(idle.answer()).To(Equal("200 pong"))
		Must(begun.Await(ctx))
		elapsed := Stopwatch(ctx)
		s.server.Cancel()
		idle.expectEnd()
		Expect(elapsed()).To(BeNumerically("<", time.Second))
		resp := busy.response()
		defer resp.Body.Close()
		Expect(resp.Close).To(BeTrue())
		Expect(io.ReadAll(resp.Body)).To(BeEquivalentTo("done"))
		Expect(AwaitErr(ctx, s.server)).To(MatchError(context.Canceled))
		Expect(elapsed()).To(BeNumerically("<", 3*time.Second))
	}))

	asyncspec.It("lets its requests finish and returns nil when its listener is closed", func(ctx context.Context) {
		var s site
		s = serve(ctx, func(w http.ResponseWriter, r *http.Request) {
			Expect(s.listener.Close()).To(Succeed())
			Pause(r.Context(), time.Minute)
			WriteText(w, "done")
		})
		Expect(s.send(ctx, get("/")).answer()).To(Equal("200 done"))
		Expect(AwaitErr(ctx, s.server)).To(Succeed())
	})

	asyncspec.It("ends at once when its host crashes, and resets its clients", func(ctx context.Context) {
		host := simnet.NewHost(ctx, "server")
		server := host.Spawn(func(ctx context.Context) error {
			return web.ListenAndServe(ctx, ":80", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _ = Forever(r.Context()) }))
		})
		Pause(ctx, time.Second)
		c := site{address: "server:80"}.send(ctx, get("/"))
		Pause(ctx, time.Second)
		elapsed := Stopwatch(ctx)
		host.Crash()
		Expect(AwaitErr(ctx, server)).To(MatchError(context.Canceled))
		Expect(elapsed()).To(BeZero())
		Expect(ErrOf(io.ReadAll(c))).To(MatchError(SocketError(syscall.ECONNRESET)))
	})

	It("replays a seed exactly, without goroutines", func() {
		order := func(seed uint64) (arrivals []string) {
			Seeded(seed, func(ctx context.Context) {
				s := serve(ctx, func(_ http.ResponseWriter, r *http.Request) {
					arrivals = append(arrivals, fmt.Sprint(r.URL.Path, async.Now(ctx)))
				})
				var clients []*async.Task[struct{}]
				for i := range 8 {
					clients = append(clients, async.Spawn(ctx, func(ctx context.Context) error {
						c := s.send(ctx, get(fmt.Sprint("/a", i))+get(fmt.Sprint("/b", i)))
						Expect([]string{c.answer(), c.answer()}).To(HaveEach("200"))
						return nil
					}))
				}
				ExpectSuccess(ctx, clients...)
			})
			return arrivals
		}
		distinct := map[string]bool{}
		for seed := range uint64(20) {
			Expect(order(seed)).To(Equal(order(seed)))
			distinct[fmt.Sprint(order(seed))] = true
		}
		Expect(len(distinct)).To(BeNumerically(">", 1))
	})

	asyncspec.It("refuses misuse, and closes the listener all the same", func(ctx context.Context) {
		_, other := NewRunningLoop()
		Expect(web.ServeOn(ctx, nil, nil)).To(ExplainCure("web.ServeOn", "stream.Listen"))
		for cure, call := range map[string]func(*stream.Listener) error{
			"web.Serve":     func(l *stream.Listener) error { return web.ServeOn(ctx, l, nil, web.Unwrapped()) },
			"stream.Listen": func(l *stream.Listener) error { return web.ServeOn(other, l, nil) },
		} {
			l := Must(stream.Listen(ctx, "tcp", anyPort))
			Expect(call(l)).To(ExplainCure("web.ServeOn", cure))
			Expect(l.Close()).To(MatchError(net.ErrClosed))
		}
	}, asyncspec.Real())
})
