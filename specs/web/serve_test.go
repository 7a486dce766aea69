package web_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

// refuses reports whether nothing listens on the site's address.
func (s *site) refuses() bool {
	c, err := net.Dial("tcp", s.address)
	if err == nil {
		_ = c.Close()
	}
	return err != nil
}

// serverGoroutines counts the goroutines that are in net/http's server.
func serverGoroutines() int {
	dump := make([]byte, 1<<20)
	text := string(dump[:runtime.Stack(dump, true)])
	return strings.Count(text, "net/http.(*Server).Serve") + strings.Count(text, "net/http.(*http2serverConn)")
}

var _ = overBothProtocols("Serve", func(p protocol) {
	var (
		entered chan struct{}
		release chan struct{}
		h       http.Handler
	)
	BeforeEach(func() {
		entered, release = make(chan struct{}), make(chan struct{})
		h = withPing(func(w http.ResponseWriter, r *http.Request) {
			close(entered)
			_, _, err := async.Recv(r.Context(), release)
			fmt.Fprint(w, err)
		})
	})
	ask := func(s *site) <-chan string {
		answer := OnGoroutine(func() string {
			resp, err := s.client.Get(s.url)
			if err != nil {
				return "failed"
			}
			return bodyOf(resp)
		})
		MustReceive(entered)
		return answer
	}

	It("stops listening when its ctx ends, lets requests finish, and leaves no goroutine", func() {
		s := p.serve(h, web.Grace(time.Hour))
		s.send("") // A connection that asks for nothing does not hold it up.
		answer := ask(s)
		s.server.Cancel()
		Eventually(s.refuses).Should(BeTrue())
		Expect(s.server.IsDone()).To(BeFalse())
		close(release)
		Expect(MustReceive(answer)).To(Equal("<nil>"))
		Expect(s.result()).To(MatchError(context.Canceled))
		Eventually(serverGoroutines).Should(BeZero())
	})

	It("cancels a request after the grace, and aborts its answer", func() {
		s := p.serve(h, web.Grace(moment))
		answer := ask(s)
		Expect(s.stop()).To(MatchError(context.Canceled))
		Expect(MustReceive(answer)).To(Equal("failed"))
	})

	It("gives no grace when the loop closes, even during the grace", func() {
		s := p.serve(h, web.Grace(time.Hour))
		answer := ask(s)
		s.server.Cancel()
		Eventually(s.refuses).Should(BeTrue())
		Expect(s.rig.Close()).To(Succeed())
		Expect(MustReceive(answer)).To(Equal("failed"))
		Expect(s.rig.Reports.All()).To(BeEmpty())
	})

	if p == onLoop {
		return // The rest need an http.Server or a net.Listener.
	}

	It("waits for the requests, and returns nil, if the server is shut down from elsewhere", func() {
		s := p.serve(h, web.Grace(0))
		answer := ask(s)
		shutDown := OnGoroutine(func() error { return s.srv.Shutdown(context.Background()) })
		Eventually(s.refuses).Should(BeTrue())
		Consistently(s.server.IsDone, 2*moment).Should(BeFalse())
		close(release)
		Expect(MustReceive(answer)).To(Equal("<nil>"))
		Expect(s.result()).To(Succeed())
		Expect(MustReceive(shutDown)).To(Succeed())
	})

	It("lets the requests finish, and returns the error, if accepting fails", func() {
		s, l := p.newSite(h)
		s.start(l, web.Grace(time.Hour))
		answer := ask(s)
		Expect(l.Close()).To(Succeed())
		Consistently(s.server.IsDone, 2*moment).Should(BeFalse())
		close(release)
		Expect(MustReceive(answer)).To(Equal("<nil>"))
		Expect(s.result()).To(MatchError(net.ErrClosed))
	})

	It("keeps the server's own hooks, and cancels requests under its own BaseContext", func() {
		var closed atomic.Bool
		seen := make(chan string, 1)
		s, l := p.newSite(withPing(func(_ http.ResponseWriter, r *http.Request) {
			close(entered)
			seen <- fmt.Sprint(Forever(r.Context()), r.Context().Value(valueKey("base")), r.Context().Value(valueKey("conn")))
		}))
		s.srv.BaseContext = func(net.Listener) context.Context {
			return context.WithValue(context.Background(), valueKey("base"), 1)
		}
		s.srv.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, valueKey("conn"), 2)
		}
		s.srv.ConnState = func(_ net.Conn, state http.ConnState) { closed.Store(state == http.StateClosed) }
		s.start(l, web.Grace(0))
		answer := ask(s)
		Expect(s.stop()).To(MatchError(context.Canceled))
		Expect(MustReceive(seen)).To(Equal("context canceled 1 2"))
		Expect(MustReceive(answer)).To(Equal("failed"))
		Expect(closed.Load()).To(BeTrue())
	})

	It("runs http.TimeoutHandler and pprof beside tasks, under Unwrapped", func() {
		mux := http.NewServeMux()
		s, l := p.newSite(mux)
		s.rig = NewRig()
		mux.Handle("/ping", web.Handler(s.rig.Ctx, h))
		mux.Handle("/slow", http.TimeoutHandler(web.Handler(s.rig.Ctx, h), moment, "too slow"))
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		s.start(l, web.Unwrapped())

		profile := OnGoroutine(func() string { return s.get("/debug/pprof/profile?seconds=1") })
		resp := Must(s.client.Get(s.url + "/slow"))
		defer resp.Body.Close()
		Expect(io.ReadAll(resp.Body)).To(BeEquivalentTo("too slow"))
		Expect(s.get("/ping")).To(Equal("pong"))
		Expect(s.get("/debug/pprof/goroutine?debug=1")).To(ContainSubstring("goroutine profile"))
		Expect(MustReceive(profile)).NotTo(BeEmpty())
	})
})

var _ = Describe("Serve", func() {

	It("closes the connection of a hijacked request that ignores its ctx, and waits for the handler", func() {
		var returned atomic.Bool
		s := http1.serve(withPing(func(w http.ResponseWriter, _ *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			WriteText(c, "ready")
			_, _ = io.ReadAll(c)
			time.Sleep(moment)
			returned.Store(true)
		}), web.Grace(0), web.Unwrapped())
		_, answer := s.send(bareGet)
		ExpectText(answer, "ready")
		Expect(s.stop()).To(MatchError(context.Canceled))
		Expect(returned.Load()).To(BeTrue())
	})

	It("blocks a goroutine, and tells it that the loop has closed", func() {
		loop, ctx := NewRunningLoop()
		s, l := http1.newSite(withPing(nil))
		stopped := OnGoroutine(func() error { return web.Serve(ctx, l, s.srv) })
		Expect(s.get("/ping")).To(Equal("pong"))
		Expect(loop.Close()).To(Succeed())
		Expect(MustReceive(stopped)).To(MatchError(async.ErrClosed))
	})

	asyncspec.It("serves a listener of package stream", func(ctx context.Context) {
		l := Must(stream.Listen(ctx, "tcp", anyPort))
		async.Spawn(ctx, func(ctx context.Context) error { return web.Serve(ctx, l, &http.Server{Handler: withPing(nil)}) })
		Expect(bodyOf(Must(web.NewClient(ctx).Get("http://" + l.Addr().String() + "/ping")))).To(Equal("pong"))
	}, asyncspec.Real())

	asyncspec.It("refuses a mistake at once, and closes the listener", func(ctx context.Context) {
		refusal := func(ctx context.Context, srv *http.Server, opts ...web.Option) error {
			l := Must(net.Listen("tcp", anyPort))
			err := web.Serve(ctx, l, srv, opts...)
			Expect(l.Close()).To(MatchError(net.ErrClosed))
			return err
		}
		Expect(web.Serve(ctx, nil, new(http.Server))).To(Explain("web.Serve"))
		Expect(refusal(ctx, nil)).To(Explain("web.Serve"))
		Expect(refusal(context.Background(), new(http.Server))).To(Explain("web.Serve", async.ErrNoLoop))
		Expect(refusal(ctx, new(http.Server), web.Grace(-1))).To(Explain("web.Grace"))
		Expect(refusal(ctx, new(http.Server), web.StallTimeout(-1))).To(Explain("web.StallTimeout"))
		Expect(refusal(ctx, new(http.Server), web.MaxWait(-1))).To(Explain("web.MaxWait"))
		Expect(refusal(ctx, new(http.Server), web.MaxConns(0))).To(Explain("web.MaxConns"))
		Expect(refusal(ctx, &http.Server{TLSConfig: new(tls.Config)})).To(ExplainCure("web.Serve", "Certificates"))
		Expect(refusal(Ended(ctx), new(http.Server))).To(MatchError(context.Canceled))

		used := new(http.Server)
		Expect(used.Close()).To(Succeed())
		Expect(refusal(ctx, used)).To(Succeed())
		Expect(refusal(ctx, used)).To(ExplainCure("web.Serve", "one for each call"))
	}, asyncspec.Real())
})

var _ = Describe("ListenAndServe", func() {
	asyncspec.It("serves an address with limits on the header and on idleness, until its ctx ends", func(ctx context.Context) {
		taken := Must(net.Listen("tcp", anyPort))
		address := taken.Addr().String()
		Expect(web.ListenAndServe(ctx, address, nil)).To(MatchError(ContainSubstring("bind")))
		Expect(taken.Close()).To(Succeed())

		server := SpawnWaiting(ctx, func(ctx context.Context) error {
			return web.ListenAndServe(ctx, address, withPing(func(w http.ResponseWriter, r *http.Request) {
				srv := r.Context().Value(http.ServerContextKey).(*http.Server)
				fmt.Fprint(w, srv.ReadHeaderTimeout, srv.IdleTimeout)
			}))
		})
		Expect(bodyOf(Must(web.NewClient(ctx).Get("http://" + address)))).To(Equal("10s 2m0s"))
		server.Cancel()
		Expect(AwaitErr(ctx, server)).To(MatchError(context.Canceled))
	}, asyncspec.Real())
})

// taggedConn is a connection that cannot be the key of a map.
type taggedConn struct {
	net.Conn
	tags []string
}

type taggingListener struct{ net.Listener }

func (l taggingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return taggedConn{c, []string{"tag"}}, nil
}

var _ = Describe("Serve", func() {
	It("takes connections of a type that cannot be compared, and shows the hooks those and their listener", func() {
		s, l := http1.newSite(withPing(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Context().Value(valueKey("listener")), r.Context().Value(valueKey("tags")))
		}))
		s.srv.BaseContext = func(l net.Listener) context.Context {
			_, own := l.(taggingListener)
			return context.WithValue(context.Background(), valueKey("listener"), own)
		}
		s.srv.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, valueKey("tags"), c.(taggedConn).tags)
		}
		s.srv.ConnState = func(c net.Conn, _ http.ConnState) { _ = c.(taggedConn) }
		s.start(taggingListener{l})
		Expect(s.get("/")).To(Equal("true [tag]"))
		Expect(s.stop()).To(MatchError(context.Canceled))
	})
})

var _ = overHTTP1("A server", func(p protocol) {
	It("gives a hijacked request its grace, cancels it, and waits for its last words", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			WriteText(c, "ready")
			_, err := io.Copy(c, c)
			_ = async.Shield(r.Context(), func(ctx context.Context) error {
				Pause(ctx, moment)
				return ErrOf(fmt.Fprint(c, errors.Is(err, context.Canceled)))
			})
		}), web.Grace(moment))
		_, answer := s.send(bareGet)
		ExpectText(answer, "ready")
		Expect(s.stop()).To(MatchError(context.Canceled))
		Expect(io.ReadAll(answer)).To(BeEquivalentTo("true"))
	})
})
