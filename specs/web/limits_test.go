package web_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// send opens a connection for HTTP/1 from the client's host, and writes text to it.
func (w *world) send(ctx context.Context, text string) net.Conn {
	var c net.Conn
	ExpectSuccess(ctx, w.front.Spawn(func(ctx context.Context) (err error) {
		c, err = stream.Dial(ctx, "tcp", "server:80")
		return err
	}))
	WriteText(c, text)
	return c
}

// trickle is a body that gives a byte after each pause, and then ends.
type trickle struct {
	bytes int
	pause time.Duration
}

func (t *trickle) Read(p []byte) (int, error) {
	if t.bytes == 0 {
		return 0, io.EOF
	}
	time.Sleep(t.pause)
	t.bytes--
	return copy(p, "x"), nil
}

func aboutSeconds(n int) OmegaMatcher {
	return BeNumerically("~", time.Duration(n)*time.Second, 1500*time.Millisecond)
}

var _ = overBothProtocols("StallTimeout", func(p protocol) {
	limit := web.StallTimeout(10 * time.Second)
	upload := func(ctx context.Context, w *world, body io.Reader) {
		async.Spawn(ctx, func(context.Context) error {
			if resp, err := w.client.Post(w.url, "text/plain", body); err == nil {
				_ = resp.Body.Close()
			}
			return nil
		})
	}
	// reading returns a handler that reads its body after prepare, and the error of that.
	reading := func(ctx context.Context, prepare func(http.ResponseWriter)) (handlerFunc, *async.Future[error]) {
		ended := async.NewFuture[error](ctx)
		return func(w http.ResponseWriter, r *http.Request) {
			prepare(w)
			_ = ended.SetResult(ErrOf(io.ReadAll(r.Body)))
		}, ended
	}

	It("fails the read of a body that has stalled", inBubbles(func(ctx context.Context) {
		h, ended := reading(ctx, func(http.ResponseWriter) {})
		body, more := io.Pipe()
		defer more.Close()
		upload(ctx, p.newWorld(ctx, h, limit), body)
		elapsed := Stopwatch(ctx)
		Expect(Must(ended.Await(ctx))).To(MatchError(os.ErrDeadlineExceeded))
		Expect(elapsed()).To(aboutSeconds(10))
	}))

	It("lets a body take longer while it moves", inBubbles(func(ctx context.Context) {
		h, ended := reading(ctx, func(http.ResponseWriter) {})
		upload(ctx, p.newWorld(ctx, h, limit), &trickle{bytes: 5, pause: 8 * time.Second})
		Expect(Must(ended.Await(ctx))).To(Succeed())
	}))

	It("gives way to the handler's own deadline", inBubbles(func(ctx context.Context) {
		h, ended := reading(ctx, func(w http.ResponseWriter) {
			Expect(http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Hour))).To(Succeed())
		})
		upload(ctx, p.newWorld(ctx, h, limit), &trickle{bytes: 2, pause: time.Minute})
		Expect(Must(ended.Await(ctx))).To(Succeed())
	}))

	It("fails the write of a response that the client does not read", inBubbles(func(ctx context.Context) {
		ended := async.NewFuture[error](ctx)
		w := p.newWorld(ctx, func(w http.ResponseWriter, _ *http.Request) { _ = ended.SetResult(ErrOf(flood(w))) }, limit)
		resp := Must(w.client.Get(w.url))
		defer resp.Body.Close()
		elapsed := Stopwatch(ctx)
		Expect(Must(ended.Await(ctx))).To(HaveOccurred())
		if p == onLoop {
			// The client takes its last bytes too soon to wake the writer, which sees them when it looks, a quarter of the limit on.
			Expect(elapsed()).To(And(BeNumerically(">", 9900*time.Millisecond), BeNumerically("<", 12600*time.Millisecond)))
		} else {
			Expect(elapsed()).To(aboutSeconds(10))
		}
	}))

	It("does not count the time that a handler spends on anything else", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) {
			Must(io.ReadAll(r.Body))
			for range 2 {
				fmt.Fprint(w, async.Sleep(r.Context(), time.Minute))
				w.(http.Flusher).Flush()
			}
		}, limit)
		Expect(w.post("/", "body")).To(Equal("<nil><nil>"))
	}))
})

var _ = overHTTP1("StallTimeout", func(p protocol) {
	const silent = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\n"

	DescribeTable("drops a client that declares a body which nobody reads, and goes silent", func(seconds int, fn handlerFunc, opts ...web.Option) {
		inBubbles(func(ctx context.Context) {
			c := p.newWorld(ctx, fn, opts...).send(ctx, silent)
			defer c.Close()
			elapsed := Stopwatch(ctx)
			_ = timeout.Do(ctx, time.Hour, func(context.Context) error { return ErrOf(io.ReadAll(c)) })
			Expect(elapsed()).To(aboutSeconds(seconds))
		})()
	},
		Entry("after a minute by default", 60, nil),
		Entry("under Unwrapped", 60, nil, web.Unwrapped()),
		Entry("if the handler flushes", 5, func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() },
			web.StallTimeout(5*time.Second)),
	)

	It("is off at zero", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) { Must(w.Write(Must(io.ReadAll(r.Body)))) }, web.StallTimeout(0))
		c := w.send(ctx, silent)
		defer c.Close()
		Pause(ctx, time.Hour)
		WriteText(c, "0123456789")
		Expect(bodyOf(Must(http.ReadResponse(bufio.NewReader(c), nil)))).To(Equal("0123456789"))
	}))
})

var _ = underServe("Under StallTimeout and Unwrapped, a handler", func(p protocol) {
	It("answers as under net/http alone", func() {
		plain := newStage(p.plain)
		watched := newStage(func(h http.Handler) *site { return p.serve(h, web.Unwrapped(), web.StallTimeout(time.Hour)) })
		for _, sc := range scenarios {
			got, want := watched.play(sc.scenario), plain.play(sc.scenario)
			if sc.name == "MaxBytesReader over its limit" {
				want.Close = false // Only a status of 413 tells the server of that. Here the whole body has been read.
			}
			Expect(got).To(BeComparableTo(want), sc.name)
		}
	})

	It("serves a file, and a range of it", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "large"), []byte(large), 0o600)).To(Succeed())
		s := p.serve(http.FileServer(http.Dir(dir)), web.Unwrapped(), web.StallTimeout(time.Hour))
		Expect(s.get("/large")).To(Equal(large))
		req := Must(http.NewRequest("GET", s.url+"/large", nil))
		req.Header.Set("Range", "bytes=3-200002")
		resp := Must(s.client.Do(req))
		defer resp.Body.Close()
		Expect(io.ReadAll(resp.Body)).To(BeEquivalentTo(large[3:200003]))
	})
})

var _ = overHTTP1("MaxConns", func(p protocol) {
	It("makes a further client wait until a connection closes, and does not hold up a shutdown", func() {
		const ping = "GET /ping HTTP/1.1\r\nHost: a\r\n\r\n"
		s := p.serve(withPing(nil), web.MaxConns(1))
		first, answer := s.send(ping)
		Expect(bodyOf(Must(http.ReadResponse(answer, nil)))).To(Equal("pong"))
		_, answer = s.send(ping)
		second := OnGoroutine(func() string { return bodyOf(Must(http.ReadResponse(answer, nil))) })
		Consistently(second, 3*moment).ShouldNot(Receive())
		Expect(first.Close()).To(Succeed())
		Expect(MustReceive(second)).To(Equal("pong"))
		Expect(s.stop()).To(MatchError(context.Canceled))
	})

	It("gets back the place of a hijacked connection", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, _ *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			WriteText(c, "bye")
		}), web.MaxConns(1))
		for range 3 {
			_, answer := s.send(bareGet)
			Expect(io.ReadAll(answer)).To(BeEquivalentTo("bye"))
		}
	})
})

// stampede makes n calls at once, and returns when they all have.
func stampede(n int, call func()) {
	var all sync.WaitGroup
	for range n {
		all.Go(func() {
			defer GinkgoRecover()
			call()
		})
	}
	all.Wait()
}

var _ = overBothProtocols("A loop that gets more requests than it can serve", func(p protocol) {
	// The handlers hold the loop for at least 2 ms each, so counting them bounds the lateness whatever the machine is doing.
	DescribeTable("runs only a few of them between two ticks of a timer", func(body string) {
		var served, most atomic.Int64
		s := p.serve(withPing(func(_ http.ResponseWriter, r *http.Request) {
			Must(io.ReadAll(r.Body))
			time.Sleep(2 * time.Millisecond)
			served.Add(1)
		}))
		Expect(s.get("/ping")).To(Equal("pong"))
		async.Spawn(s.rig.Ctx, func(ctx context.Context) error {
			for {
				before := served.Load()
				if err := async.Sleep(ctx, 10*time.Millisecond); err != nil {
					return err
				}
				most.Store(max(most.Load(), served.Load()-before))
			}
		})
		stampede(150, func() { bodyOf(Must(s.client.Post(s.url, "text/plain", strings.NewReader(body)))) })
		Expect(served.Load()).To(BeEquivalentTo(150))
		Expect(most.Load()).To(BeNumerically("<=", 40))
	}, Entry("without bodies", ""), Entry("with bodies", "body"))

	It("answers those that have waited for MaxWait with 503, and never runs their handlers", func() {
		var served, ok, shed atomic.Int64
		s := p.serve(withPing(func(http.ResponseWriter, *http.Request) {
			time.Sleep(moment)
			served.Add(1)
		}), web.MaxWait(2*moment))
		_, _ = s.fetch("/ping")
		stampede(50, func() {
			if answer := Must(s.fetch("/")); strings.HasPrefix(answer, "503 ") {
				shed.Add(1)
			} else {
				Expect(answer).To(Equal("200 "))
				ok.Add(1)
			}
		})
		Eventually(func() (string, error) { return s.fetch("/ping") }).Should(Equal("200 pong"))
		Expect(shed.Load()).NotTo(BeZero())
		Expect(served.Load()).To(Equal(ok.Load()))
	})
})

var _ = Describe("MaxWait under Serve", func() {
	It("answers even while the loop is held up", func() {
		var ran atomic.Bool
		s := http1.serve(withPing(func(http.ResponseWriter, *http.Request) { ran.Store(true) }), web.MaxWait(moment))
		pings := func() (string, error) { return s.fetch("/ping") }
		Eventually(pings).Should(Equal("200 pong"))
		release := HoldLoop(s.rig.Ctx)
		Expect(s.fetch("/")).To(HavePrefix("503 "))
		release()
		Eventually(pings).Should(Equal("200 pong"))
		Expect(ran.Load()).To(BeFalse())
	})
})

var _ = overBothProtocols("UntilShutdown", func(p protocol) {
	It("lets a stream end properly as soon as the shutdown begins", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) {
			until := web.UntilShutdown(r.Context())
			Expect(web.UntilShutdown(r.Context())).To(BeIdenticalTo(until), "a call for each event must not add up")
			fmt.Fprint(w, Forever(until), "; ", context.Cause(until), "; ", r.Context().Err())
			Expect(web.UntilShutdown(context.WithoutCancel(r.Context())).Err()).To(HaveOccurred())
		}, web.Grace(time.Hour))
		request := w.spawnPost(ctx, "/")
		elapsed := Stopwatch(ctx)
		w.server.Cancel()
		Expect(request.Await(ctx)).To(Equal("context canceled; http: Server closed; <nil>"))
		Expect(AwaitErr(ctx, w.server)).To(MatchError(context.Canceled))
		Expect(elapsed()).To(BeNumerically("<", 2*time.Second))
	}))

	It("ends with the request", func() {
		entered, ended := make(chan struct{}), make(chan error, 1)
		s := p.serve(withPing(func(_ http.ResponseWriter, r *http.Request) {
			close(entered)
			ended <- Forever(web.UntilShutdown(r.Context()))
		}))
		leave := s.open(nil)
		MustReceive(entered)
		leave()
		Expect(MustReceive(ended)).To(MatchError(context.Canceled))
	})
})

var _ = Describe("UntilShutdown", func() {
	It("ends for an unwrapped handler when the server is shut down from elsewhere", func() {
		entered := make(chan struct{})
		s := http1.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			close(entered)
			<-web.UntilShutdown(r.Context()).Done()
			WriteText(w, "goodbye")
		}), web.Unwrapped())
		answer := OnGoroutine(func() string { return s.get("/") })
		MustReceive(entered)
		Expect(s.srv.Shutdown(context.Background())).To(Succeed())
		Expect(MustReceive(answer)).To(Equal("goodbye"))
	})

	asyncspec.It("returns a ctx that is no request's as it is", func(ctx context.Context) {
		Expect(web.UntilShutdown(ctx)).To(BeIdenticalTo(ctx))
	})
})

var _ = overBothProtocols("A request's task", func(p protocol) {
	It("is named in a snapshot by its method and at most 200 bytes of its path, without the query", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, Must(inspect.Snapshot(r.Context(), async.RunningLoop(r.Context()))))
		}))
		Expect(s.get("/orders/7?token=secret")).To(And(ContainSubstring("GET /orders/7"), Not(ContainSubstring("secret"))))
		Expect(s.get("/" + strings.Repeat("x", 5000))).To(ContainSubstring("GET /" + strings.Repeat("x", 199) + "..."))
	})

	It("is named in a stall report", func() {
		var s *site
		s, l := p.newSite(withPing(func(http.ResponseWriter, *http.Request) {
			Eventually(s.rig.Reports.All).Should(ContainElement(MatchError(ContainSubstring("task GET /slow has held it"))))
		}))
		s.rig = NewRig(async.WithStallLimit(moment))
		s.start(l)
		s.get("/slow")
	})
})
