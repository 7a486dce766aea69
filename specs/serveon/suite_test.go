// Package serveon_test specifies what is particular to web.ServeOn. The specs that it shares with web.Serve are in specs/web
// and specs/weblibs.
package serveon_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

func TestServeOn(t *testing.T) { Suite(t, "ServeOn") }

var _ = CheckLeaks()

const anyPort = "127.0.0.1:0"

// site is a server that runs until its loop closes.
type site struct {
	listener *stream.Listener
	address  string
	server   *async.Task[struct{}]
}

// serve serves fn, and "pong" under /ping.
func serve(ctx context.Context, fn http.HandlerFunc, opts ...web.Option) site {
	l := Must(stream.Listen(ctx, "tcp", anyPort))
	h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ping" {
			WriteText(w, "pong")
		} else {
			fn(w, r)
		}
	})
	return site{l, l.Addr().String(), async.Spawn(ctx, func(ctx context.Context) error { return web.ServeOn(ctx, l, h, opts...) })}
}

// client is a connection that a task writes requests to as text.
type client struct {
	*stream.Conn
	answers *bufio.Reader
}

func (s site) send(ctx context.Context, text string) client {
	GinkgoHelper()
	c := Must(stream.Dial(ctx, "tcp", s.address))
	WriteText(c, text)
	return client{c, bufio.NewReader(c)}
}

func (s site) expectPong(ctx context.Context) {
	GinkgoHelper()
	c := s.send(ctx, get("/ping"))
	defer c.Close()
	Expect(c.answer()).To(Equal("200 pong"))
}

func (c client) response() *http.Response {
	GinkgoHelper()
	return Must(http.ReadResponse(c.answers, nil))
}

// answer returns the status and the body of the next response.
func (c client) answer() string {
	GinkgoHelper()
	resp := c.response()
	defer resp.Body.Close()
	return strings.TrimSpace(fmt.Sprintf("%d %s", resp.StatusCode, Must(io.ReadAll(resp.Body))))
}

func (c client) expectEnd() {
	GinkgoHelper()
	Expect(io.ReadAll(c.answers)).To(BeEmpty())
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: a\r\n\r\n" }

// post returns the head of a request whose body has the given length.
func post(length int) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", length)
}

func echoPath(w http.ResponseWriter, r *http.Request) { WriteText(w, r.URL.Path) }

// flood writes until a write fails.
func flood(w io.Writer, size int) (err error) {
	for piece := make([]byte, size); err == nil; {
		_, err = w.Write(piece)
	}
	return err
}

// parsedOnLoop reports whether w is ServeOn's own writer. Nothing but its type shows that, which is as it should be.
func parsedOnLoop(w http.ResponseWriter) bool { return fmt.Sprintf("%T", w) == "*web.loopWriter" }
