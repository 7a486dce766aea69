package web_test

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

var replaySeeds = flag.Int("replay", 0, "measure how many of this many seeds replay, and expect 99% to")

// world is a server on a simulated host, and a client on another.
type world struct {
	protocol
	front, back *simnet.Host
	url         string
	client      *http.Client
	server      *async.Task[struct{}]
	opts        []web.Option
}

func (p protocol) newWorld(ctx context.Context, fn handlerFunc, opts ...web.Option) *world {
	w := &world{protocol: p, front: simnet.NewHost(ctx, "client"), back: simnet.NewHost(ctx, "server"), url: "http://server", opts: opts}
	w.link(simnet.Link{MinDelay: time.Millisecond, MaxDelay: 20 * time.Millisecond})
	ExpectSuccess(ctx, w.front.Spawn(func(ctx context.Context) error {
		w.client = web.NewClient(ctx)
		if p == http2 {
			// The certificate is valid on the real clock.
			config := ClientTLS(certificate())
			config.Time = func() time.Time { return certificate().Leaf.NotAfter }
			w.url = "https://server:80"
			w.client.Transport = web.Transport(&http.Transport{
				DialContext: gonet.NewDialer(ctx).DialContext, TLSClientConfig: config, ForceAttemptHTTP2: true,
			})
		}
		return nil
	}))
	w.boot(ctx, fn)
	return w
}

func (w *world) link(l simnet.Link) {
	w.front.SetLink(w.back, l)
	w.back.SetLink(w.front, l)
}

func (w *world) boot(ctx context.Context, fn handlerFunc) {
	w.server = w.back.Spawn(func(ctx context.Context) error {
		switch w.protocol {
		case onLoop:
			return web.ListenAndServe(ctx, ":80", withPing(fn), w.opts...)
		case http1: // With the limits of ListenAndServe.
			srv := &http.Server{Handler: withPing(fn), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
			return web.Serve(ctx, Must(gonet.Listen(ctx, "tcp", ":80")), srv, append([]web.Option{web.StallTimeout(time.Minute)}, w.opts...)...)
		}
		srv := &http.Server{Handler: withPing(fn), TLSConfig: ServerTLS(certificate()), ErrorLog: log.New(io.Discard, "", 0)}
		srv.TLSConfig.CurvePreferences = []tls.CurveID{tls.X25519}
		return web.Serve(ctx, Must(gonet.Listen(ctx, "tcp", ":80")), srv, w.opts...)
	})
	LetOthersRun(ctx)
}

func (w *world) post(path, body string) (string, error) {
	resp, err := w.client.Post(w.url+path, "text/plain", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func (w *world) spawnPost(ctx context.Context, path string) *async.Task[string] {
	t := async.Go(ctx, func(context.Context) (string, error) { return w.post(path, "") })
	Pause(ctx, time.Second)
	return t
}

// inBubbles returns the body of a spec that runs main with its goroutines, in the default order and under a few seeds.
func inBubbles(main func(context.Context)) func() {
	return func() {
		certificate()
		asynctest.Run(GinkgoT(), bubbles.Infallible(main), bubbles.WithGoroutines())
		asynctest.Explore(GinkgoT(), 3, bubbles.Infallible(main), bubbles.WithGoroutines())
	}
}

// sleepThenAnswer sleeps for as long as the path says, and answers with the error of that.
func sleepThenAnswer(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, async.Sleep(r.Context(), Must(time.ParseDuration(r.URL.Path[1:]))))
}

var _ = overBothProtocols("A simulated server and client", func(p protocol) {
	It("exchange a megabyte each way", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) {
			Expect(r.ProtoMajor).To(Equal(p.major()))
			Must(w.Write(Must(io.ReadAll(r.Body))))
		})
		body := strings.Repeat(large, 4)[:1<<20]
		Expect(w.post("/", body)).To(Equal(body))
	}))

	It("meet Client.Timeout across a partition at its virtual time, and go on when that heals", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, nil)
		w.client.Timeout = time.Minute
		Expect(w.post("/ping", "")).To(Equal("pong"))
		w.link(simnet.Link{Down: true})
		elapsed := Stopwatch(ctx)
		Expect(ErrOf(w.post("/ping", ""))).To(MatchError(context.DeadlineExceeded))
		Expect(elapsed()).To(BeAbout(time.Minute))
		w.link(simnet.Link{})
		Expect(w.post("/ping", "")).To(Equal("pong"))
	}))

	It("cancel the handler when the client gives up", inBubbles(func(ctx context.Context) {
		ended := async.NewFuture[error](ctx)
		w := p.newWorld(ctx, func(_ http.ResponseWriter, r *http.Request) { _ = ended.SetResult(Forever(r.Context())) })
		elapsed := Stopwatch(ctx)
		Expect(ErrOf(async.Timeout(ctx, time.Hour, func(context.Context) (string, error) { return w.post("/", "") }))).
			To(MatchError(context.DeadlineExceeded))
		Expect(Must(ended.Await(ctx))).To(MatchError(context.Canceled))
		Expect(elapsed()).To(BeAbout(time.Hour))
	}))

	It("give requests 5 s of grace", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, sleepThenAnswer)
		slow, quick := w.spawnPost(ctx, "/1h"), w.spawnPost(ctx, "/4s")
		elapsed := Stopwatch(ctx)
		w.server.Cancel()
		Expect(quick.Await(ctx)).To(Equal("<nil>"))
		Expect(AwaitErr(ctx, slow)).To(HaveOccurred())
		Expect(elapsed()).To(BeAbout(5 * time.Second))
		Expect(AwaitErr(ctx, w.server)).To(MatchError(context.Canceled))
	}))

	It("give none in a crash, after which the host can serve again", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, sleepThenAnswer)
		request := w.spawnPost(ctx, "/1h")
		elapsed := Stopwatch(ctx)
		w.back.Crash()
		Expect(AwaitErr(ctx, request)).To(HaveOccurred())
		Expect(AwaitErr(ctx, w.server)).To(MatchError(context.Canceled))
		Expect(elapsed()).To(BeAbout(0))
		w.boot(ctx, nil)
		Expect(w.post("/ping", "")).To(Equal("pong"))
	}))

	It("leave no goroutine if the loop closes during a request", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, sleepThenAnswer)
		async.Spawn(ctx, func(context.Context) error {
			_, _ = w.post("/1h", "")
			return nil
		})
		Pause(ctx, time.Second)
	}))

	It("stream events through a ReverseProxy in a task", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for n := range 3 {
				fmt.Fprintf(w, "data: %d\n\n", n)
				w.(http.Flusher).Flush()
				Pause(r.Context(), time.Minute)
			}
		})
		proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(w.url)))
		proxy.Transport = w.client.Transport
		SpawnWaiting(ctx, func(ctx context.Context) error { return web.ListenAndServe(ctx, ":8080", proxy) })
		resp := Must(web.NewClient(ctx).Get("http://localhost:8080"))
		defer resp.Body.Close()
		elapsed := Stopwatch(ctx)
		for n := range 3 {
			ExpectText(resp.Body, fmt.Sprintf("data: %d\n\n", n))
			Expect(elapsed()).To(BeNumerically("~", time.Duration(n)*time.Minute, time.Second))
		}
		Expect(io.ReadAll(resp.Body)).To(BeEmpty())
	}))

	It("take the same steps when a seed runs again", func() {
		// Goroutines can interleave in a new way on any run, so the share is only judged over many seeds.
		seeds := max(*replaySeeds, 10)
		first, second := p.histories(seeds), p.histories(seeds)
		replayed, distinct := 0, map[string]bool{}
		for seed, history := range first {
			distinct[history] = true
			if history == second[seed] {
				replayed++
			} else {
				GinkgoWriter.Printf("seed %d:\n%s\nand then:\n%s\n", seed, history, second[seed])
			}
		}
		Expect(len(distinct)).To(BeNumerically(">", seeds/2))
		Expect(replayed).To(BeNumerically(">=", 8))
		if *replaySeeds > 0 {
			fmt.Printf("\n%s: %d of %d seeds replay\n", CurrentSpecReport().ContainerHierarchyTexts[0], replayed, seeds)
			Expect(100 * replayed).To(BeNumerically(">=", 99*seeds))
		}
	})
})

// histories returns, for each seed, what the tasks of a busy server and its clients did, in order and with the times.
func (p protocol) histories(seeds int) (all []string) {
	certificate()
	asynctest.Explore(GinkgoT(), seeds, func(ctx context.Context) error {
		var history strings.Builder
		elapsed := Stopwatch(ctx)
		note := func(what ...any) { fmt.Fprintln(&history, elapsed(), what) }
		counts := map[string]int{}
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) {
			note("begins", r.URL.Path, r.RemoteAddr)
			key, err := io.ReadAll(r.Body)
			counts[string(key)]++
			fmt.Fprint(w, counts[string(key)])
			w.(http.Flusher).Flush()
			note("sleeps", r.URL.Path, err, async.Sleep(r.Context(), time.Duration(async.Rand(ctx).IntN(200))*time.Millisecond))
			fmt.Fprint(w, " of ", len(counts))
		})
		err := async.WithGroup(ctx, func(_ context.Context, clients *async.Group) error {
			for client := range 4 {
				clients.Spawn(func(ctx context.Context) error {
					for request := range 3 {
						answer, err := async.Timeout(ctx, 200*time.Millisecond, func(context.Context) (string, error) {
							return w.post(fmt.Sprint("/", client, "/", request), fmt.Sprint("key", request))
						})
						note("gets", client, answer, err)
					}
					return nil
				})
			}
			return nil
		})
		all = append(all, history.String())
		return err
	}, bubbles.WithGoroutines())
	return all
}

var _ = overHTTP1("A simulated server", func(p protocol) {
	DescribeTable("takes the same steps to stop when a seed runs again",
		func(stop func(*world)) {
			asynctest.Explore(GinkgoT(), 20, func(ctx context.Context) error {
				for i := range 10 {
					w := &world{protocol: p, back: simnet.NewHost(ctx, fmt.Sprint("server", i))}
					w.boot(ctx, func(http.ResponseWriter, *http.Request) {})
					Pause(ctx, time.Second)
					stop(w)
					Expect(w.server.Await(ctx)).Error().To(MatchError(context.Canceled))
				}
				return nil
			}, bubbles.WithGoroutines(), asynctest.CheckReplay())
		},
		Entry("after a crash", func(w *world) { w.back.Crash() }),
		Entry("when its ctx ends", func(w *world) { w.server.Cancel() }),
	)

	dial := func(ctx context.Context, text string) io.ReadWriter {
		c := Must(stream.Dial(ctx, "tcp", "server:80"))
		WriteText(c, text)
		return c
	}

	It("closes a connection whose header takes 10 s, or that is idle for 2 minutes", inBubbles(func(ctx context.Context) {
		p.newWorld(ctx, nil)
		elapsed := Stopwatch(ctx)
		slow, idle := dial(ctx, "GET /ping HTTP/1.1\r\nHost: a\r\n"), dial(ctx, "GET /ping HTTP/1.1\r\nHost: a\r\n\r\n")
		Must(io.ReadAll(slow))
		Expect(elapsed()).To(BeAbout(10 * time.Second))
		Expect(io.ReadAll(idle)).To(HaveSuffix("pong"))
		Expect(elapsed()).To(BeAbout(2 * time.Minute))
	}))

	It("reads a body that comes at a byte a second, and serves others meanwhile", inBubbles(func(ctx context.Context) {
		w := p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, len(Must(io.ReadAll(r.Body))), " bytes") })
		c := dial(ctx, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 15\r\nConnection: close\r\n\r\n")
		for range 15 {
			Pause(ctx, time.Second)
			WriteText(c, "x")
			Expect(w.post("/ping", "")).To(Equal("pong"))
		}
		Expect(io.ReadAll(c)).To(HaveSuffix("15 bytes"))
	}))

	It("runs a task inside http.TimeoutHandler", inBubbles(func(ctx context.Context) {
		h := http.TimeoutHandler(asTask(ctx, sleepThenAnswer), time.Minute, "too slow")
		SpawnWaiting(ctx, func(ctx context.Context) error { return web.ListenAndServe(ctx, "localhost:80", h, web.Unwrapped()) })
		w := &world{url: "http://localhost", client: web.NewClient(ctx)}
		Expect(w.post("/59s", "")).To(Equal("<nil>"))
		Expect(w.post("/61s", "")).To(Equal("too slow"))
	}))

	It("hands over a hijacked connection, whose reads a Timeout bounds", inBubbles(func(ctx context.Context) {
		p.newWorld(ctx, func(w http.ResponseWriter, r *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			fmt.Fprint(c, " ", ErrOf(async.Timeout(r.Context(), time.Hour, func(context.Context) (int64, error) { return io.Copy(c, c) })))
		})
		Expect(io.ReadAll(dial(ctx, "GET / HTTP/1.1\r\nHost: a\r\n\r\n"))).To(HaveSuffix(" context deadline exceeded"))
	}))
})
