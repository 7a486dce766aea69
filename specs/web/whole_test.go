package web_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// The specs in this file see to it that no part of a message passes for the whole, and that a whole one is not cut short.

const bareGet = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"

// overHTTP1 is overBothProtocols for specs that speak HTTP/1 themselves.
func overHTTP1(subject string, specs func(protocol)) bool { //nolint:unparam // For var _ =, as Describe.
	Describe(subject+" over HTTP/1.1 on the loop", func() { specs(onLoop) })
	return Describe(subject+" over HTTP/1.1", func() { specs(http1) })
}

// fetch returns the status and the body of a response, or the error of getting either.
func (s *site) fetch(path string) (string, error) {
	resp, err := s.client.Get(s.url + path)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return fmt.Sprint(resp.StatusCode, " ", string(text)), err
}

var _ = overBothProtocols("A response", func(p protocol) {
	It("is aborted if a write in its middle has failed, and later writes fail too", func() {
		last := make(chan error, 1)
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "[")
			_ = async.Scope(Ended(r.Context()), func(context.Context) error { return ErrOf(io.WriteString(w, large)) })
			last <- ErrOf(io.WriteString(w, "1]"))
		}))
		Expect(ErrOf(s.fetch("/"))).To(HaveOccurred())
		Expect(MustReceive(last)).To(MatchError(context.Canceled))
	})

	ends := func(status int, opts ...web.Option) (string, error) {
		entered := make(chan struct{})
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			close(entered)
			_ = Forever(r.Context())
			if status != 0 {
				w.WriteHeader(status)
			}
		}), append(opts, web.Grace(0))...)
		stopped := OnGoroutine(func() error {
			MustReceive(entered)
			return s.stop()
		})
		answer, err := s.fetch("/")
		Expect(MustReceive(stopped)).To(MatchError(context.Canceled))
		return answer, err
	}

	It("is aborted if the end of the grace has cancelled its handler, unless it has an error status", func() {
		Expect(ErrOf(ends(0))).To(HaveOccurred())
		Expect(ErrOf(ends(http.StatusNoContent))).To(HaveOccurred())
		Expect(ends(http.StatusServiceUnavailable)).To(Equal("503 "))
	})

	if p != onLoop {
		It("is aborted in the same way under Unwrapped", func() {
			Expect(ErrOf(ends(0, web.Unwrapped()))).To(HaveOccurred())
			Expect(ends(http.StatusServiceUnavailable, web.Unwrapped())).To(Equal("503 "))
		})
	}

	It("arrives while the body that its handler has given up on is still stalled", func() {
		arrived := make(chan struct{})
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			Expect(ErrOf(briefly(r.Context(), func() ([]byte, error) { return io.ReadAll(r.Body) }))).To(HaveOccurred())
			w.WriteHeader(http.StatusRequestTimeout)
			w.(http.Flusher).Flush()
			_, _, _ = async.Recv(r.Context(), arrived)
		}))
		resp := Must(s.client.Post(s.url, "text/plain", stalled()))
		defer resp.Body.Close()
		close(arrived)
		Expect(resp.StatusCode).To(Equal(http.StatusRequestTimeout))
	})
})

var _ = overHTTP1("A response", func(p protocol) {
	It("that would end by closing is aborted with a reset", func() {
		arrived := make(chan struct{})
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			WriteText(w, "half")
			w.(http.Flusher).Flush()
			_, _, _ = async.Recv(r.Context(), arrived)
			panic(http.ErrAbortHandler)
		}))
		_, answer := s.send("GET / HTTP/1.0\r\n\r\n")
		resp := Must(http.ReadResponse(answer, nil))
		ExpectText(resp.Body, "half")
		close(arrived)
		Expect(ErrOf(io.ReadAll(resp.Body))).To(HaveOccurred())
	})

	DescribeTable("to a full-duplex request with an unread body leaves its connection fit for the next", func(closes bool) {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			if closes {
				defer r.Body.Close()
			}
			fmt.Fprint(w, http.NewResponseController(w).EnableFullDuplex())
		}))
		c, answer := s.send("")
		for range 3 {
			WriteText(c, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello")
			Expect(bodyOf(Must(http.ReadResponse(answer, nil)))).To(Equal("<nil>"))
		}
	}, Entry("if the handler closes the body", true), Entry("if it does not", false))
})

var _ = overHTTP1("A client that has closed its side", func(p protocol) {
	// A server need not notice that behind unread bytes, so these handlers read what has been sent before they wait for it.
	halfClose := func(s *site, request string) *http.Response {
		c, answer := s.send(request)
		Expect(c.CloseWrite()).To(Succeed())
		return Must(http.ReadResponse(answer, nil))
	}
	megabyte := strings.Repeat(large, 4)[:1<<20]
	underTimeout := func(ctx context.Context, call func() error) error {
		return timeout.Do(ctx, time.Hour, func(context.Context) error { return call() })
	}
	underMiddleware := func(ctx context.Context, call func() error) error {
		ctx, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		return underTimeout(ctx, call)
	}
	onGoroutine := func(ctx context.Context, call func() error) error { return inJob(context.WithoutCancel(ctx), call) }

	for name, at := range map[string]place{
		"the handler": inTask, "a Timeout": underTimeout, "a Timeout under a standard one": underMiddleware, "a job": onGoroutine,
	} {
		It("ends the request's ctx, and still gets a large answer from "+name, func() {
			s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
				Expect(Forever(r.Context())).To(MatchError(context.Canceled))
				Expect(context.Cause(r.Context())).To(BeIdenticalTo(context.Canceled))
				Expect(at(r.Context(), func() error {
					return errors.Join(ErrOf(io.WriteString(w, megabyte)), http.NewResponseController(w).Flush())
				})).To(Succeed())
			}))
			Expect(bodyOf(halfClose(s, bareGet))).To(Equal(megabyte))
		})
	}

	It("has its whole body read, however that races with its leaving", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			first := make([]byte, 1)
			Must(r.Body.Read(first))
			Pause(r.Context(), time.Millisecond)
			rest, err := io.ReadAll(r.Body)
			fmt.Fprint(w, string(first), string(rest), err)
		}))
		for range 20 {
			Expect(bodyOf(halfClose(s, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello"))).To(Equal("hello<nil>"))
		}
	})

	It("can go on using a hijacked connection", func() {
		s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			_ = Forever(r.Context())
			c, _, err := http.NewResponseController(w).Hijack()
			Expect(err).NotTo(HaveOccurred())
			defer c.Close()
			WriteText(c, "HTTP/1.1 200 OK\r\n\r\nlast") // Without a length, the client waits until this call has returned.
		}))
		Expect(bodyOf(halfClose(s, bareGet))).To(Equal("last"))
	})

	Describe("and reads nothing", func() {
		stuck := func(at place, opts ...web.Option) (*site, <-chan error) {
			ended, written := make(chan error, 1), new(atomic.Int64)
			s := p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
				_ = Forever(r.Context())
				written.Add(1)
				ended <- at(r.Context(), func() error { return ErrOf(flood(meter{w, written})) })
			}), opts...)
			c, _ := s.send(bareGet)
			Expect(c.CloseWrite()).To(Succeed())
			awaitStall(written)
			return s, ended
		}

		It("holds up a write only until the deadline of its Timeout", func() {
			_, ended := stuck(func(ctx context.Context, call func() error) error {
				return timeout.Do(ctx, moment, func(context.Context) error { return call() })
			})
			Expect(MustReceive(ended)).To(MatchError(context.DeadlineExceeded))
		})

		It("holds up a write only until the end of the grace", func() {
			s, ended := stuck(inTask, web.Grace(0))
			Expect(ended).NotTo(Receive())
			Expect(s.stop()).To(MatchError(context.Canceled))
			Expect(MustReceive(ended)).To(MatchError(context.Canceled))
		})

		It("holds up a write only until the loop's Close", func() {
			s, ended := stuck(inTask)
			Expect(s.rig.Close()).To(Succeed())
			Expect(MustReceive(ended)).To(Or(MatchError(context.Canceled), MatchError(net.ErrClosed)), "Close gives no grace")
		})
	})
})

var _ = overHTTP1("httputil.ReverseProxy, asked for an upgrade", func(p protocol) {
	const upgrade = "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"
	proxyIn := func(at place) (*site, <-chan error) {
		proxy := reverseProxy(http1.plain(withPing(func(w http.ResponseWriter, _ *http.Request) {
			c, buffers, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			_, _ = io.WriteString(c, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			_, _ = io.Copy(c, io.LimitReader(buffers, 1<<10)) // Between two sockets, Copy would leave a pipe in a pool.
		})))
		failed := make(chan error, 1)
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
			failed <- err
			w.WriteHeader(http.StatusBadGateway)
		}
		return p.serve(withPing(func(w http.ResponseWriter, r *http.Request) {
			_ = at(r.Context(), func() error {
				proxy.ServeHTTP(w, r)
				return nil
			})
		})), failed
	}

	It("is refused in a task, with the cure", func() {
		s, failed := proxyIn(inTask)
		_, answer := s.send(upgrade)
		Expect(Must(http.ReadResponse(answer, nil)).StatusCode).To(Equal(http.StatusBadGateway))
		Expect(MustReceive(failed)).To(MatchError(ContainSubstring("async.ToGoroutine")))
	})

	It("relays it under ToGoroutine, while the loop goes on", func() {
		s, _ := proxyIn(inJob)
		c, answer := s.send(upgrade)
		Expect(Must(http.ReadResponse(answer, nil)).StatusCode).To(Equal(http.StatusSwitchingProtocols))
		Expect(s.get("/ping")).To(Equal("pong"))
		WriteText(c, "echo")
		ExpectText(answer, "echo")
	})
})

var _ = Describe("Serve", func() {
	DescribeTable("runs the server's shutdown hooks once", func(stop func(*site)) {
		s, l := http1.newSite(withPing(nil))
		var calls atomic.Int32
		s.srv.RegisterOnShutdown(func() { calls.Add(1) })
		s.start(l)
		Expect(s.get("/ping")).To(Equal("pong"))
		stop(s)
		_ = s.result()
		Eventually(calls.Load).ShouldNot(BeZero())
		Consistently(calls.Load, 2*moment).Should(BeEquivalentTo(1))
	},
		Entry("if it is shut down from elsewhere", func(s *site) { Expect(s.srv.Shutdown(context.Background())).To(Succeed()) }),
		Entry("if its ctx ends", func(s *site) { s.server.Cancel() }),
	)

	It("does not sit out the grace for an HTTP/2 connection whose handshake ends after the shutdown has begun", func() {
		entered, release := make(chan struct{}), make(chan struct{})
		s, l := http2.newSite(withPing(func(_ http.ResponseWriter, r *http.Request) {
			close(entered)
			_, _, _ = async.Recv(r.Context(), release)
		}))
		states, hooksRun := make(chan http.ConnState, 100), make(chan struct{})
		s.srv.ConnState = func(_ net.Conn, state http.ConnState) { states <- state }
		s.srv.RegisterOnShutdown(func() { close(hooksRun) })
		s.start(l, web.Grace(time.Hour))
		answer := OnGoroutine(func() string { return s.get("/") })
		MustReceive(entered)
		for len(states) > 0 {
			<-states
		}
		raw, _ := s.send("")
		Expect(MustReceive(states)).To(Equal(http.StateNew))
		s.server.Cancel()
		MustReceive(hooksRun)
		time.Sleep(moment) // The hook of HTTP/2 runs beside this one.

		config := ClientTLS(certificate())
		config.NextProtos = []string{"h2"}
		const emptySettings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
		WriteText(tls.Client(raw, config), "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"+emptySettings)
		Expect(MustReceive(states)).To(Equal(http.StateActive))
		close(release)
		MustReceive(answer)
		Expect(s.result()).To(MatchError(context.Canceled))
	})
})

var _ = Describe("Handler", func() {
	It("aborts a request whose task the loop's Close has given up on, without waiting for the client", Label(Abandons), func() {
		rig := NewRig(async.WithShutdownTimeout(moment))
		stopped, entered := rig.Start(), make(chan struct{})
		h := asTask(rig.Ctx, func(_ http.ResponseWriter, r *http.Request) {
			close(entered)
			Pause(r.Context(), time.Hour)
		})
		served := OnGoroutine(func() (value any) {
			defer func() { value = recover() }()
			h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
			return nil
		})
		MustReceive(entered)
		Expect(rig.Close()).To(MatchError(async.ErrShutdownTimeout))
		_ = MustReceive(stopped)
		Expect(MustReceive(served)).To(Equal(http.ErrAbortHandler))
	})
})

var _ = Describe("A client in a task", func() {
	asyncspec.It("never finishes an upload that it has given up on, even if the body then ends", func(ctx context.Context) {
		// The transport of HTTP/1 can still be in a read of the body, and sends the last chunk if that returns io.EOF.
		seen, read := make(chan error, 1), make(chan struct{})
		client := &http.Client{Transport: web.Transport(roundTripper(func(r *http.Request) (*http.Response, error) {
			<-read
			seen <- ErrOf(io.ReadAll(r.Body))
			return nil, r.Context().Err()
		}))}
		body, w := pipe()
		Expect(ErrOf(briefly(ctx, func() (*http.Response, error) { return client.Post("http://a", "text/plain", body) }))).
			To(MatchError(context.DeadlineExceeded))
		Expect(w.Close()).To(Succeed())
		close(read)
		Expect(MustReceive(seen)).To(MatchError(context.Canceled))
	}, asyncspec.Real())

	asyncspec.It("keeps nothing of a response that has been read to its end and not closed", func(ctx context.Context) {
		var sent context.Context
		client := &http.Client{Transport: web.Transport(roundTripper(func(r *http.Request) (*http.Response, error) {
			sent = r.Context()
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("whole"))}, nil
		}))}
		resp := Must(client.Do(Must(http.NewRequestWithContext(ctx, "GET", "http://a", nil))))
		Expect(sent.Err()).To(Succeed())
		Expect(io.ReadAll(resp.Body)).To(BeEquivalentTo("whole"))
		Expect(sent.Err()).To(HaveOccurred(), "until it ends, the request's ctx holds on to that of the round trip")
	}, asyncspec.Real())
})
