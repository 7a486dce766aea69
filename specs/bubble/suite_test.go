package bubble_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/aio/aio/async/gonet"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestBubble(t *testing.T) { Suite(t, "Goroutines in a simulation") }

var _ = CheckLeaks()

// pair is a connection between two hosts.
type pair struct {
	client, server Machine
	listener       net.Listener
	near, far      net.Conn // the client's end, and the server's
}

func connect(ctx context.Context) pair {
	p := pair{client: NewMachine(ctx, "client"), server: NewMachine(ctx, "server")}
	p.listener = Must(gonet.Listen(p.server.Ctx, "tcp", ":80"))
	OffLoop(ctx, func() {
		p.near = Must(gonet.NewDialer(p.client.Ctx).Dial("tcp", "server:80"))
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
