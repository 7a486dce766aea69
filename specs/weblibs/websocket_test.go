package weblibs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	coder "github.com/coder/websocket"
	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	gorilla "github.com/gorilla/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

// socket is one end of a WebSocket, as a task uses it.
type socket struct {
	read  func(context.Context) ([]byte, error)
	write func(context.Context, []byte) error
	ping  Proc
	close func() // It ignores the error, since the peer may have closed first.
}

// library opens sockets in the way that the manual gives for it.
type library struct {
	accept func(http.ResponseWriter, *http.Request) socket
	dial   func(context.Context, site) socket
}

var gobwasLibrary = library{
	accept: func(w http.ResponseWriter, r *http.Request) socket {
		c, _, _, err := ws.UpgradeHTTP(r, w)
		Expect(err).NotTo(HaveOccurred())
		return gobwasSocket(c, ws.StateServerSide)
	},
	dial: func(ctx context.Context, s site) socket {
		c := Must(stream.Dial(ctx, "tcp", s.address))
		Expect(ErrOf2(ws.Dialer{}.Upgrade(c, &url.URL{Host: s.address, Path: "/"}))).To(Succeed())
		return gobwasSocket(c, ws.StateClientSide)
	},
}

func gobwasSocket(c io.ReadWriteCloser, side ws.State) socket {
	return socket{
		read: func(context.Context) ([]byte, error) {
			message, _, err := wsutil.ReadData(c, side)
			return message, err
		},
		write: func(_ context.Context, p []byte) error { return wsutil.WriteMessage(c, side, ws.OpText, p) },
		ping:  func(context.Context) error { return wsutil.WriteMessage(c, side, ws.OpPing, nil) },
		close: func() { _ = c.Close() },
	}
}

var coderLibrary = library{
	accept: func(w http.ResponseWriter, r *http.Request) socket {
		return coderSocket(r.Context(), Must(coder.Accept(w, r, nil)))
	},
	dial: func(ctx context.Context, s site) socket {
		return coderSocket(ctx, Must(async.ToGoroutine(ctx, func(ctx context.Context) (*coder.Conn, error) {
			c, _, err := coder.Dial(ctx, "ws://"+s.address, &coder.DialOptions{HTTPClient: s.client})
			return c, err
		})))
	},
}

func coderSocket(ctx context.Context, c *coder.Conn) socket {
	c.SetReadLimit(1 << 20)
	return socket{
		read: func(ctx context.Context) ([]byte, error) {
			return async.ToGoroutine(ctx, func(ctx context.Context) ([]byte, error) {
				_, message, err := c.Read(ctx)
				return message, err
			})
		},
		write: func(ctx context.Context, p []byte) error {
			return offLoop(ctx, func(ctx context.Context) error { return c.Write(ctx, coder.MessageText, p) })
		},
		ping: func(ctx context.Context) error { return offLoop(ctx, c.Ping) },
		close: func() {
			// A job under an ended ctx would never run.
			_ = async.Shield(ctx, func(ctx context.Context) error {
				closeNow := func(context.Context) error { return c.CloseNow() }
				if err := offLoop(ctx, closeNow); !errors.Is(err, context.Canceled) {
					return err
				}
				return offLoop(ctx, closeNow) // The loop has begun to close, and has dropped the first job.
			})
		},
	}
}

var gorillaLibrary = library{
	accept: func(w http.ResponseWriter, r *http.Request) socket {
		return gorillaSocket(Must(new(gorilla.Upgrader).Upgrade(w, r, nil)))
	},
	dial: func(ctx context.Context, s site) socket {
		dialer := gorilla.Dialer{NetDialContext: gonet.NewDialer(ctx).DialContext}
		return gorillaSocket(Must(async.ToGoroutine(ctx, func(ctx context.Context) (*gorilla.Conn, error) {
			c, _, err := dialer.DialContext(ctx, "ws://"+s.address, nil)
			return c, err
		})))
	},
}

func gorillaSocket(c *gorilla.Conn) socket {
	return socket{
		read: func(ctx context.Context) ([]byte, error) {
			return async.ToGoroutine(ctx, func(context.Context) ([]byte, error) {
				_, message, err := c.ReadMessage()
				return message, err
			})
		},
		write: func(ctx context.Context, p []byte) error {
			return offLoop(ctx, func(context.Context) error { return c.WriteMessage(gorilla.TextMessage, p) })
		},
		ping: func(ctx context.Context) error {
			return offLoop(ctx, func(context.Context) error { return c.WriteControl(gorilla.PingMessage, nil, time.Time{}) })
		},
		close: func() { _ = c.Close() },
	}
}

func (lib library) serve(ctx context.Context, handle func(context.Context, socket), opts ...web.Option) site {
	return serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := lib.accept(w, r)
		defer c.close()
		handle(r.Context(), c)
	}), opts...)
}

var _ = DescribeTableSubtree("A WebSocket", func(lib library) {
	itAlways("carries large messages and pings, between clients and handlers that share a map", func(ctx context.Context) {
		m, padding := newMeeting(ctx, 3), strings.Repeat(".", 200_000)
		// A client may have its answer before the handler's write has returned, and the end of this function would cancel that.
		answered := lock.NewBarrier(ctx, 4)
		s := lib.serve(ctx, func(ctx context.Context, c socket) {
			message := Must(c.read(ctx))
			Expect(c.write(ctx, fmt.Appendf(nil, "%d with %s", m.join(ctx, string(message)), message))).To(Succeed())
			Expect(answered.Wait(ctx)).To(Succeed())
			Expect(ErrOf(c.read(ctx))).To(HaveOccurred())
		})
		Expect(inParallel(ctx, 3, func(ctx context.Context, i int) string {
			c := lib.dial(ctx, s)
			defer c.close()
			answer := async.Go(ctx, c.read)
			Expect(c.ping(ctx)).To(Succeed())
			Expect(c.write(ctx, fmt.Append(nil, i, padding))).To(Succeed())
			return strings.TrimSuffix(string(Must(answer.Await(ctx))), padding)
		})).To(HaveExactElements("3 with 0", "3 with 1", "3 with 2"))
		Expect(answered.Wait(ctx)).To(Succeed())
	})

	itAlways("lets a Timeout end a handler's read", func(ctx context.Context) {
		result := async.NewFuture[error](ctx)
		s := lib.serve(ctx, func(ctx context.Context, c socket) { _ = result.SetResult(ErrOf(async.Timeout(ctx, moment, c.read))) })
		defer lib.dial(ctx, s).close()
		Expect(Must(result.Await(ctx))).To(HaveOccurred())
	})

	itAlways("is closed when the server stops, while its handler reads", func(ctx context.Context) {
		reading := lock.NewEvent(ctx)
		s := lib.serve(ctx, func(ctx context.Context, c socket) {
			reading.Set()
			Expect(ErrOf(c.read(ctx))).To(HaveOccurred())
		}, web.Grace(moment))
		c := lib.dial(ctx, s)
		defer c.close()
		Expect(reading.Wait(ctx)).To(Succeed())
		s.server.Cancel()
		Expect(ErrOf(c.read(ctx))).To(HaveOccurred())
		Expect(AwaitErr(ctx, s.server)).To(MatchError(context.Canceled))
	})
},
	Entry("of gobwas/ws, in a task,", gobwasLibrary),
	Entry("of coder/websocket, under ToGoroutine,", coderLibrary),
	Entry("of gorilla/websocket, under ToGoroutine,", gorillaLibrary),
)
