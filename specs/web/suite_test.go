// Package web_test specifies package web, and the wrappers of package stream that share its mechanism. The specs of
// third-party libraries are in specs/weblibs.
package web_test

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestWeb(t *testing.T) { Suite(t, "Web") }

var _ = CheckLeaks()

const (
	anyPort = "127.0.0.1:0"
	// moment is how long a spec lets a call wait when that call is meant never to finish.
	moment = 20 * time.Millisecond
)

var certificate = sync.OnceValue(func() tls.Certificate {
	return SelfSigned(Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), "localhost")
})

// protocol is a version of HTTP, and the server that speaks it. HTTP/2 runs over TLS.
type protocol int

const (
	http1  protocol = iota + 1 // under web.Serve
	http2                      // under web.Serve
	onLoop                     // HTTP/1 under web.ServeOn
)

func (p protocol) major() int { return map[protocol]int{http1: 1, http2: 2, onLoop: 1}[p] }

// overBothProtocols describes subject under both servers.
func overBothProtocols(subject string, specs func(protocol)) bool { //nolint:unparam // For var _ =, as Describe.
	Describe(subject+" over HTTP/1.1 on the loop", func() { specs(onLoop) })
	return underServe(subject, specs)
}

// underServe is overBothProtocols for specs that need an http.Server, or that are about the client.
func underServe(subject string, specs func(protocol)) bool {
	Describe(subject+" over HTTP/1.1", func() { specs(http1) })
	return Describe(subject+" over HTTP/2", func() { specs(http2) })
}

// site is a server on loopback, and an ordinary client for it. Both are stopped after the spec.
type site struct {
	protocol protocol
	address  string
	url      string
	client   *http.Client
	srv      *http.Server

	// These are set if package web runs the server.
	rig    *Rig
	server *async.Task[struct{}]
}

func (p protocol) newSite(h http.Handler) (*site, net.Listener) {
	l := Must(net.Listen("tcp", anyPort))
	transport := &http.Transport{ExpectContinueTimeout: time.Minute, DisableCompression: true}
	s := &site{
		protocol: p,
		address:  l.Addr().String(),
		url:      "http://" + l.Addr().String(),
		client:   &http.Client{Transport: transport, Timeout: time.Minute},
		srv:      &http.Server{Handler: h, ErrorLog: log.New(io.Discard, "", 0)},
	}
	if p == http2 {
		s.url, s.srv.TLSConfig = "https://"+s.address, ServerTLS(certificate())
		transport.TLSClientConfig, transport.ForceAttemptHTTP2 = ClientTLS(certificate()), true
	}
	return s, l
}

// plain serves h with net/http alone.
func (p protocol) plain(h http.Handler) *site {
	s, l := p.newSite(h)
	stopped := OnGoroutine(func() error {
		if p == http2 {
			return s.srv.ServeTLS(l, "", "")
		}
		return s.srv.Serve(l)
	})
	DeferCleanup(func() {
		s.client.CloseIdleConnections()
		_ = s.srv.Close()
		Expect(MustReceive(stopped)).To(MatchError(http.ErrServerClosed))
	})
	return s
}

// serve serves h with web.Serve or web.ServeOn, on a loop of its own.
func (p protocol) serve(h http.Handler, opts ...web.Option) *site {
	s, l := p.newSite(h)
	s.start(l, opts...)
	return s
}

func (s *site) start(l net.Listener, opts ...web.Option) {
	if s.rig == nil {
		s.rig = NewRig()
	}
	stopped := s.rig.Start()
	serve := func(ctx context.Context) error { return web.Serve(ctx, l, s.srv, opts...) }
	if s.protocol == onLoop {
		Expect(l.Close()).To(Succeed())
		own := Must(stream.Listen(s.rig.Ctx, "tcp", anyPort))
		s.address, s.url = own.Addr().String(), "http://"+own.Addr().String()
		serve = func(ctx context.Context) error { return web.ServeOn(ctx, own, s.srv.Handler, opts...) }
	}
	s.server = async.Spawn(s.rig.Ctx, serve)
	DeferCleanup(func() {
		s.client.CloseIdleConnections()
		Expect(s.rig.Close()).To(Succeed())
		Expect(MustReceive(stopped)).To(Succeed())
	})
}

// stop ends the ctx of Serve, and returns Serve's error.
func (s *site) stop() error {
	s.server.Cancel()
	return s.result()
}

func (s *site) result() error {
	GinkgoHelper()
	MustReceive(s.server.Done())
	return s.server.Err()
}

// get returns the body of a response that has status 200.
func (s *site) get(path string) string {
	GinkgoHelper()
	return bodyOf(Must(s.client.Get(s.url + path)))
}

func bodyOf(resp *http.Response) string {
	GinkgoHelper()
	defer resp.Body.Close()
	Expect(resp.StatusCode).To(Equal(http.StatusOK))
	return string(Must(io.ReadAll(resp.Body)))
}

// send opens a connection for HTTP/1, and writes text to it.
func (s *site) send(text string) (*net.TCPConn, *bufio.Reader) {
	GinkgoHelper()
	c := Must(net.Dial("tcp", s.address)).(*net.TCPConn)
	DeferCleanup(func() { _ = c.Close() })
	Expect(c.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	WriteText(c, text)
	return c, bufio.NewReader(c)
}

type handlerFunc = func(http.ResponseWriter, *http.Request)

// withPing serves fn, and "pong" under /ping.
func withPing(fn handlerFunc) http.Handler {
	mux := http.NewServeMux()
	if fn != nil {
		mux.HandleFunc("/", fn)
	}
	mux.HandleFunc("/ping", func(w http.ResponseWriter, _ *http.Request) { WriteText(w, "pong") })
	return mux
}

// briefly runs fn under a Timeout that is meant to expire.
func briefly[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	return async.Timeout(ctx, moment, func(context.Context) (T, error) { return fn() })
}

// flood writes until a write fails.
func flood(w io.Writer) (total int, err error) {
	for piece := make([]byte, 256<<10); err == nil; {
		var n int
		n, err = w.Write(piece)
		total += n
	}
	return total, err
}
