package bubble_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/simnet"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestBubble(t *testing.T) { Suite(t, "Goroutines in a simulation") }

var _ = CheckLeaks()

func goroutines() asynctest.Option { return asynctest.Goroutines(SuiteT()) }

// inBubble returns the body of a spec that runs main once, in the default order.
func inBubble(main func(context.Context)) func() {
	return func() { asynctest.Run(GinkgoT(), infallible(main), goroutines()) }
}

// inBubbles is inBubble, followed by some seeds.
func inBubbles(main func(context.Context)) func() {
	return func() {
		inBubble(main)()
		asynctest.Explore(GinkgoT(), 20, infallible(main), goroutines())
	}
}

func infallible(main func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		main(ctx)
		return nil
	}
}

// offLoop calls fn on a goroutine, and waits for it.
func offLoop(ctx context.Context, fn func()) {
	GinkgoHelper()
	Must(async.ToGoroutine(ctx, func(context.Context) (struct{}, error) {
		fn()
		return struct{}{}, nil
	}))
}

// beside calls fn on a goroutine, and returns a function that suspends the task until fn has returned.
func beside(ctx context.Context, fn func()) (join func()) {
	t := async.Spawn(ctx, infallible(func(ctx context.Context) { offLoop(ctx, fn) }))
	return func() { Must(t.Await(ctx)) }
}

// machine is a host, and a ctx that names its first incarnation.
type machine struct {
	*simnet.Host
	ctx context.Context
}

func newMachine(ctx context.Context, name string) machine {
	m := machine{Host: simnet.NewHost(ctx, name)}
	return m.boot(ctx)
}

// boot returns m with a ctx that names its current incarnation.
func (m machine) boot(ctx context.Context) machine {
	Must(m.Spawn(infallible(func(ctx context.Context) { m.ctx = context.WithoutCancel(ctx) })).Await(ctx))
	return m
}

func link(a, b machine, l simnet.Link) {
	a.SetLink(b.Host, l)
	b.SetLink(a.Host, l)
}

// pair is a connection between two hosts.
type pair struct {
	client, server machine
	listener       net.Listener
	near, far      net.Conn // the client's end, and the server's
}

func connect(ctx context.Context) pair {
	p := pair{client: newMachine(ctx, "client"), server: newMachine(ctx, "server")}
	p.listener = Must(gonet.Listen(p.server.ctx, "tcp", ":80"))
	offLoop(ctx, func() {
		p.near = Must(gonet.NewDialer(p.client.ctx).Dial("tcp", "server:80"))
		p.far = Must(p.listener.Accept())
	})
	return p
}

// serveHTTP serves port 80 of ctx's host until the loop closes.
func serveHTTP(ctx context.Context, h http.HandlerFunc) {
	l := Must(gonet.Listen(ctx, "tcp", ":80"))
	go func() { _ = http.Serve(l, h) }()
}

func httpClient(ctx context.Context) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: gonet.NewDialer(ctx).DialContext}}
}

func get(c *http.Client, url string) (string, error) {
	response, err := c.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
