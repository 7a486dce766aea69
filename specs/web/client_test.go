package web_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// closeRecorder is a body that tells when it is closed.
type closeRecorder struct {
	io.Reader
	closed chan struct{}
}

func newCloseRecorder() *closeRecorder {
	return &closeRecorder{Reader: strings.NewReader("body"), closed: make(chan struct{})}
}

func (c *closeRecorder) Close() error {
	close(c.closed)
	return nil
}

var _ = Describe("NewClient", func() {
	asyncspec.It("keeps a connection for each of many concurrent tasks", func(ctx context.Context) {
		const tasks = 24
		arrived, peers := 0, map[string]bool{}
		l := Must(net.Listen("tcp", anyPort))
		async.Spawn(ctx, func(ctx context.Context) error {
			return web.Serve(ctx, l, &http.Server{Handler: withPing(func(w http.ResponseWriter, r *http.Request) {
				peers[r.RemoteAddr] = true
				wave := arrived/tasks + 1
				arrived++
				asyncspec.Eventually(r.Context(), func() bool { return arrived >= wave*tasks }).Should(BeTrue())
				WriteText(w, "all here")
			})})
		})
		client := web.NewClient(ctx)
		for range 3 {
			var wave []*async.Task[string]
			for range tasks {
				wave = append(wave, async.Go(ctx, func(context.Context) (string, error) {
					return bodyOf(Must(client.Get("http://" + l.Addr().String()))), nil
				}))
			}
			ExpectSuccess(ctx, wave...)
		}
		Expect(peers).To(HaveLen(tasks))
	}, asyncspec.Real())

	asyncspec.It("returns a response whose small body has not come yet", func(ctx context.Context) {
		returned := make(chan struct{})
		s := http1.plain(withPing(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "4")
			w.(http.Flusher).Flush()
			<-returned
			WriteText(w, "late")
		}))
		resp := Must(web.NewClient(ctx).Get(s.url))
		close(returned)
		Expect(bodyOf(resp)).To(Equal("late"))
	}, asyncspec.Real())
})

var _ = underServe("A client in a task", func(p protocol) {
	var (
		s       *site
		client  *http.Client
		release chan struct{} // lets /slow and /stream go on
		left    chan struct{} // tells that their client has gone
	)
	BeforeEach(func() {
		// The handlers have variables of their own, since one may still run when the next spec sets the shared ones.
		released, gone := make(chan struct{}), make(chan struct{}, 2)
		release, left = released, gone
		wait := func(r *http.Request) {
			select {
			case <-released:
			case <-r.Context().Done():
				gone <- struct{}{}
			}
		}
		mux := http.NewServeMux()
		mux.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) { wait(r) })
		mux.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Trailer", "X-Sum")
			fmt.Fprint(w, "first ")
			w.(http.Flusher).Flush()
			wait(r)
			fmt.Fprint(w, "second")
			w.Header().Set("X-Sum", "42")
		})
		mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(Must(io.ReadAll(r.Body))) })
		mux.Handle("/moved", http.RedirectHandler("/echo", http.StatusTemporaryRedirect))
		s = p.plain(mux)
		client = &http.Client{Transport: web.Transport(s.client.Transport)}
	})

	asyncspec.It("lets other tasks run while it waits", func(ctx context.Context) {
		async.Spawn(ctx, func(context.Context) error {
			close(release)
			return nil
		})
		resp := Must(client.Get(s.url + "/slow"))
		Expect(resp.ProtoMajor).To(Equal(int(p)))
		Expect(bodyOf(resp)).To(BeEmpty())
	}, asyncspec.Real())

	asyncspec.It("follows a redirect, and sends the body again", func(context.Context) {
		resp := Must(client.Post(s.url+"/moved", "text/plain", strings.NewReader(large)))
		Expect(resp.Request.URL.Path).To(Equal("/echo"))
		Expect(bodyOf(resp)).To(Equal(large))
		Expect(resp.Request.Context().Err()).To(Succeed(), "the request is the caller's own")
	}, asyncspec.Real())

	asyncspec.It("uploads what another task writes to a pipe", func(ctx context.Context) {
		r, w := io.Pipe()
		writer := async.Spawn(ctx, func(context.Context) error {
			defer w.Close()
			return ErrOf(io.WriteString(stream.WrapWriter(w), large))
		})
		Expect(bodyOf(Must(client.Post(s.url+"/echo", "text/plain", r)))).To(Equal(large))
		ExpectSuccess(ctx, writer)
	}, asyncspec.Real())

	asyncspec.It("cancels the request when the innermost scope ends", func(ctx context.Context) {
		// The connection is made first, so that the request is sure to arrive in time.
		Expect(bodyOf(Must(client.Get(s.url + "/echo")))).To(BeEmpty())
		_, err := async.Timeout(ctx, 10*moment, func(context.Context) (*http.Response, error) { return client.Get(s.url + "/slow") })
		Expect(err).To(MatchError(context.DeadlineExceeded))
		MustReceive(left)
	}, asyncspec.Real())

	asyncspec.It("obeys the request's ctx, in the round trip and in the body", func(ctx context.Context) {
		short, cancel := context.WithTimeout(ctx, moment)
		defer cancel()
		Expect(ErrOf(client.Do(Must(http.NewRequestWithContext(short, "GET", s.url+"/slow", nil))))).
			To(MatchError(context.DeadlineExceeded))

		long, cancel := context.WithCancel(ctx)
		resp := Must(client.Do(Must(http.NewRequestWithContext(long, "GET", s.url+"/stream", nil))))
		defer resp.Body.Close()
		async.RunningLoop(ctx).CallLater(moment, cancel)
		Expect(ErrOf(io.ReadAll(resp.Body))).To(MatchError(context.Canceled))
		close(release)
	}, asyncspec.Real())

	asyncspec.It("obeys Client.Timeout, in the round trip and in the body", func(context.Context) {
		client.Timeout = 5 * moment
		for _, path := range []string{"/slow", "/stream"} {
			resp, err := client.Get(s.url + path)
			if err == nil {
				_, err = io.ReadAll(resp.Body)
				_ = resp.Body.Close()
			}
			timeout, _ := errors.AsType[net.Error](err)
			Expect(timeout.Timeout()).To(BeTrue(), "%v", err)
		}
		close(release)
	}, asyncspec.Real())

	asyncspec.It("reads on in a body after a read has timed out, and gets the trailers", func(ctx context.Context) {
		resp := Must(async.Timeout(ctx, time.Minute, func(context.Context) (*http.Response, error) {
			return client.Get(s.url + "/stream")
		}))
		ExpectText(resp.Body, "first ")
		Expect(ErrOf(briefly(ctx, func() ([]byte, error) { return io.ReadAll(resp.Body) }))).To(MatchError(context.DeadlineExceeded))
		close(release)
		Expect(bodyOf(resp)).To(Equal("second"))
		Expect(resp.Trailer.Get("X-Sum")).To(Equal("42"))
	}, asyncspec.Real())

	asyncspec.It("ends the request, and a read that waits, when the body is closed under an ended scope", func(ctx context.Context) {
		resp := Must(client.Get(s.url + "/stream"))
		ExpectText(resp.Body, "first ")
		reader := SpawnWaiting(ctx, func(context.Context) error { return ErrOf(io.ReadAll(resp.Body)) })
		Expect(async.Scope(Ended(ctx), func(context.Context) error { return resp.Body.Close() })).To(Succeed())
		Expect(AwaitErr(ctx, reader)).To(MatchError(ContainSubstring("closed")))
		MustReceive(left)
	}, asyncspec.Real())

	asyncspec.It("is an ordinary client on a goroutine, whose response a task can read", func(ctx context.Context) {
		resp := Must(async.ToGoroutine(ctx, func(context.Context) (*http.Response, error) { return client.Get(s.url + "/stream") }))
		async.RunningLoop(ctx).CallLater(moment, func() { close(release) })
		Expect(bodyOf(resp)).To(Equal("first second"))
	}, asyncspec.Real())
})

var _ = Describe("Transport", func() {
	asyncspec.It("closes a response that comes after the task has given up", func(ctx context.Context) {
		body, release := newCloseRecorder(), make(chan struct{})
		client := &http.Client{Transport: web.Transport(roundTripper(func(*http.Request) (*http.Response, error) {
			<-release
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		}))}
		Expect(ErrOf(briefly(ctx, func() (*http.Response, error) { return client.Get("http://example.test") }))).
			To(MatchError(context.DeadlineExceeded))
		close(release)
		MustReceive(body.closed)
	}, asyncspec.Real())

	asyncspec.It("sends nothing under an ended scope, and closes the request's body", func(ctx context.Context) {
		body := newCloseRecorder()
		transport := web.Transport(roundTripper(func(*http.Request) (*http.Response, error) { panic("a round trip") }))
		Expect(async.Scope(Ended(ctx), func(context.Context) error {
			return ErrOf(transport.RoundTrip(Must(http.NewRequest("POST", "http://example.test", body))))
		})).To(MatchError(context.Canceled))
		Expect(body.closed).To(BeClosed())
	}, asyncspec.Real())

	It("turns a panic of its base into an error, and reports it once", func() {
		reports := ReportsOf(func(context.Context) {
			client := &http.Client{Transport: web.Transport(roundTripper(func(*http.Request) (*http.Response, error) { panic(ErrBoom) }))}
			Expect(ErrOf(client.Get("http://example.test"))).To(MatchError(ErrBoom))
		})
		Expect(reports).To(ConsistOf(MatchError(ErrBoom)))
	})

	It("uses http.DefaultTransport if its base is nil, except in a simulation", func() {
		s := http1.plain(withPing(nil))
		client := &http.Client{Transport: web.Transport(nil)}
		defer client.CloseIdleConnections()
		Real(func(context.Context) { Expect(bodyOf(Must(client.Get(s.url + "/ping")))).To(Equal("pong")) })
		Sim(func(context.Context) {
			Expect(ErrOf(client.Get(s.url + "/ping"))).To(MatchError(ContainSubstring("web.NewClient")))
		})
	})

	asyncspec.It("gives the connection as the body of a 101", func(context.Context) {
		s := http1.plain(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			c, buffers, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			fmt.Fprint(c, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			_, _ = io.Copy(c, buffers)
		}))
		req := Must(http.NewRequest("GET", s.url, nil))
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
		conn := Must(web.Transport(s.client.Transport).RoundTrip(req)).Body.(io.ReadWriteCloser)
		defer conn.Close()
		WriteText(conn, "hello")
		Expect(conn.(interface{ CloseWrite() error }).CloseWrite()).To(Succeed())
		Expect(io.ReadAll(bufio.NewReader(conn))).To(BeEquivalentTo("hello"))
	}, asyncspec.Real())
})

var _ = Describe("NewClient", func() {
	It("uses a connection again, outlasts its ctx, and closes idle connections with the loop", func() {
		var opened, closed atomic.Int32
		s, l := http1.newSite(withPing(nil))
		s.srv.ConnState = func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				opened.Add(1)
			case http.StateClosed:
				closed.Add(1)
			}
		}
		s.start(l)
		Real(func(ctx context.Context) {
			client := web.NewClient(Ended(ctx))
			for range 5 {
				Expect(bodyOf(Must(client.Get(s.url + "/ping")))).To(Equal("pong"))
			}
			Expect(closed.Load()).To(BeZero())
		})
		Expect(opened.Load()).To(BeEquivalentTo(1))
		Eventually(closed.Load).Should(BeEquivalentTo(1))
	})

	It("opens no real socket in a simulation, and names the option that gives it a network", func() {
		Sim(func(ctx context.Context) {
			s := http1.plain(withPing(nil))
			Expect(ErrOf(web.NewClient(ctx).Get(s.url + "/ping"))).To(MatchError(ContainSubstring("asynctest.Goroutines")))
		})
	})
})
