package simulation_test

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
	"github.com/aio/aio/timeout"
)

// newServerHost starts a host named "server", and returns once it listens on port 80.
func newServerHost(ctx context.Context, handle func(context.Context, net.Conn) error) (*simnet.Host, error) {
	host, listening := simnet.NewHost(ctx, "server"), async.NewFuture[struct{}](ctx)
	host.Spawn(func(ctx context.Context) error {
		l, err := stream.Listen(ctx, "tcp", ":80")
		if err != nil {
			return listening.SetError(err)
		}
		_ = listening.SetResult(struct{}{})
		return stream.Serve(ctx, l, handle)
	})
	_, err := listening.Await(ctx)
	return host, err
}

// sendRequest sends a request on a new connection, and waits for a reply of one byte.
func sendRequest(ctx context.Context, request ...byte) error {
	c, err := stream.Dial(ctx, "tcp", "server:80")
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.Write(request)
	if err == nil {
		_, err = io.ReadFull(c, make([]byte, 1))
	}
	return err
}

const message = "SET colour green"

// oneReadOneMessage expects a whole message from a single Read.
func oneReadOneMessage(fixed bool) Proc {
	return func(ctx context.Context) error {
		got := async.NewFuture[string](ctx)
		if _, err := newServerHost(ctx, func(_ context.Context, c net.Conn) error {
			return got.SetResult(readMessage(c, fixed))
		}); err != nil {
			return err
		}
		_ = sendRequest(ctx, []byte(message)...) // the server hangs up without a reply
		text, err := got.Await(ctx)
		return errors.Join(err, want("the message", text, message))
	}
}

func readMessage(r io.Reader, whole bool) string {
	buf, least := make([]byte, len(message)), 1
	if whole {
		least = len(buf)
	}
	n, _ := io.ReadAtLeast(r, buf, least)
	return string(buf[:n])
}

const (
	maxDelay   = 10 * time.Millisecond
	retryAfter = 30 * time.Millisecond
)

// retryAppliesTwice sends a deposit again when its reply is slow, and the server does not know it for the same one.
func retryAppliesTwice(fixed bool) Proc {
	return func(ctx context.Context) error {
		balance, applied := 0, map[byte]bool{}
		server, err := newServerHost(ctx, func(_ context.Context, c net.Conn) error {
			var id [1]byte
			if _, err := io.ReadFull(c, id[:]); err == nil {
				if !fixed || !applied[id[0]] {
					balance, applied[id[0]] = balance+10, true
				}
				_, _ = c.Write(id[:])
			}
			return nil
		})
		if err != nil {
			return err
		}
		client := simnet.NewHost(ctx, "client")
		client.SetLink(server, simnet.Link{MaxDelay: maxDelay})
		server.SetLink(client, simnet.Link{MaxDelay: maxDelay})
		_, err = client.Spawn(func(ctx context.Context) error {
			for {
				err := timeout.Do(ctx, retryAfter, func(ctx context.Context) error { return sendRequest(ctx, 7) })
				if !errors.Is(err, context.DeadlineExceeded) {
					return err
				}
			}
		}).Await(ctx)
		return errors.Join(err, want("the balance", balance, 10))
	}
}

const (
	maxDiskTime = 10 * time.Millisecond
	maxUptime   = 20 * time.Millisecond
)

// staleWrite lets a write from before its sender's crash land on top of one from after the restart.
func staleWrite(fixed bool) Proc {
	return func(ctx context.Context) error {
		var stored byte
		upTo := func(d time.Duration) time.Duration { return time.Duration(async.Rand(ctx).Int64N(int64(d))) }
		if _, err := newServerHost(ctx, func(ctx context.Context, c net.Conn) error {
			var epoch [1]byte
			if _, err := io.ReadFull(c, epoch[:]); err != nil {
				return nil
			}
			err := async.Sleep(ctx, upTo(maxDiskTime))
			if !fixed || epoch[0] > stored {
				stored = epoch[0]
			}
			_, _ = c.Write(epoch[:])
			return err
		}); err != nil {
			return err
		}
		writer := simnet.NewHost(ctx, "writer")
		writer.Spawn(func(ctx context.Context) error {
			_ = sendRequest(ctx, 1) // the crash may cut it off
			return nil
		})
		if err := async.Sleep(ctx, upTo(maxUptime)); err != nil {
			return err
		}
		writer.Crash()
		_, err := writer.Spawn(func(ctx context.Context) error { return sendRequest(ctx, 2) }).Await(ctx)
		err = errors.Join(err, async.Sleep(ctx, time.Second))
		return errors.Join(err, want("the stored epoch", stored, 2))
	}
}
