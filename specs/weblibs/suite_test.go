package weblibs_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	"github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestWebLibraries(t *testing.T) { Suite(t, "Libraries on package web") }

var _ = CheckLeaks()

// moment is how long a spec lets a call wait when that call is meant never to finish.
const moment = 20 * time.Millisecond

// onLoopKey is in the ctx of a spec whose server is web.ServeOn.
type onLoopKey struct{}

// itAlways adds the specs of itOnBothNetworks for each of the two servers.
func itAlways(text string, main func(context.Context)) {
	GinkgoHelper()
	itOnBothNetworks(text+", under Serve", main)
	itOnBothNetworks(text+", under ServeOn", func(ctx context.Context) { main(context.WithValue(ctx, onLoopKey{}, true)) })
}

// itOnBothNetworks adds one spec that runs main on loopback, and one that runs it in the simulator under some seeds.
func itOnBothNetworks(text string, main func(context.Context)) {
	GinkgoHelper()
	It(text+", on loopback", func() {
		Real(main, async.WithShutdownTimeout(10*time.Second))
	})
	It(text+", in the simulator", func() {
		asynctest.Explore(GinkgoT(), 10, bubbles.Infallible(main), bubbles.WithGoroutines())
	})
}

// site is a server that runs until the loop closes, and a client for it.
type site struct {
	address string
	client  *http.Client
	server  *async.Task[struct{}]
}

func serve(ctx context.Context, h http.Handler, opts ...web.Option) site {
	if ctx.Value(onLoopKey{}) != nil {
		l := Must(stream.Listen(ctx, "tcp", "127.0.0.1:0"))
		server := async.Spawn(ctx, func(ctx context.Context) error { return web.ServeOn(ctx, l, h, opts...) })
		return site{address: l.Addr().String(), client: web.NewClient(ctx), server: server}
	}
	l := Must(gonet.Listen(ctx, "tcp", "127.0.0.1:0"))
	server := async.Spawn(ctx, func(ctx context.Context) error { return web.Serve(ctx, l, &http.Server{Handler: h}, opts...) })
	return site{address: l.Addr().String(), client: web.NewClient(ctx), server: server}
}

func (s site) send(method, path, body string) *http.Response {
	GinkgoHelper()
	return Must(s.client.Do(Must(http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body)))))
}

// ask returns the status and the body of a response.
func (s site) ask(method, path, body string) string {
	GinkgoHelper()
	resp := s.send(method, path, body)
	defer resp.Body.Close()
	return strings.TrimSpace(fmt.Sprintf("%d %s", resp.StatusCode, Must(io.ReadAll(resp.Body))))
}

// inParallel calls fn in n tasks, and returns their results.
func inParallel(ctx context.Context, n int, fn func(ctx context.Context, i int) string) []string {
	GinkgoHelper()
	var tasks []async.Awaitable[string]
	for i := range n {
		tasks = append(tasks, async.Go(ctx, func(ctx context.Context) (string, error) { return fn(ctx, i), nil }))
	}
	return Must(async.Gather(ctx, tasks...))
}

// offLoop is async.ToGoroutine for a function without a value.
func offLoop(ctx context.Context, fn Proc) error {
	return ErrOf(async.ToGoroutine(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) }))
}
