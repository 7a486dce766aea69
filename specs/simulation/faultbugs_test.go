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

// Each function here returns a program with a bug that needs a slow or broken network or, if fixed is set, its corrected twin.

// echoBytes answers each byte with itself, until the connection ends in any way.
func echoBytes(_ context.Context, c net.Conn) error {
	_, _ = io.Copy(c, c)
	return nil
}

// client keeps one connection to the server, and dials when it has none.
type client struct{ conn net.Conn }

func (c *client) call(ctx context.Context, request byte) (byte, error) {
	if c.conn == nil {
		conn, err := stream.Dial(ctx, "tcp", "server:80")
		if err != nil {
			return 0, err
		}
		c.conn = conn
	}
	buf := []byte{request}
	_, err := c.conn.Write(buf)
	if err == nil {
		_, err = io.ReadFull(c.conn, buf)
	}
	return buf[0], err
}

func (c *client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// lateReply keeps a connection whose request has timed out, as redis-py did after a cancellation.
func lateReply(fixed bool) Proc {
	return func(ctx context.Context) error {
		_, err := newServerHost(ctx, echoBytes)
		var c client
		for request := byte(1); request <= 3 && err == nil; request++ {
			reply, failure := timeout.Timeout(ctx, patience, func(ctx context.Context) (byte, error) { return c.call(ctx, request) })
			if failure == nil {
				err = want("the reply's belonging to its request", reply == request, true)
			} else if fixed {
				c.hangUp()
			}
		}
		return err
	}
}

// halfAMessage polls for a message under a timeout, and forgets what it has read of it so far.
func halfAMessage(fixed bool) Proc {
	return func(ctx context.Context) error {
		if _, err := newServerHost(ctx, func(_ context.Context, c net.Conn) error {
			_, _ = io.WriteString(c, message+message)
			return nil
		}); err != nil {
			return err
		}
		c, err := stream.Dial(ctx, "tcp", "server:80")
		if err != nil {
			return err
		}
		buf, have := make([]byte, len(message)), 0
		for {
			err := timeout.Do(ctx, patience, func(context.Context) error {
				n, err := io.ReadFull(c, buf[have:])
				if fixed {
					have += n
				}
				return err
			})
			if err == nil {
				return want("the message", string(buf), message)
			}
			if !errors.Is(err, context.DeadlineExceeded) {
				return nil
			}
		}
	}
}

// keepAliveRace reuses a connection that has been idle for half of the server's limit, and takes it that it is open. The twin
// sends the request again on a new one, as net/http does.
func keepAliveRace(fixed bool) Proc {
	return func(ctx context.Context) error {
		if _, err := newServerHost(ctx, func(ctx context.Context, c net.Conn) error {
			_, err := io.CopyN(c, c, 1)
			for err == nil {
				err = timeout.Do(ctx, patience, func(context.Context) error { return ErrOf(io.CopyN(c, c, 1)) })
			}
			return nil
		}); err != nil {
			return err
		}
		var c client
		if _, err := c.call(ctx, 1); err != nil {
			return nil // A new connection that breaks is the network's fault.
		}
		if err := async.Sleep(ctx, patience/2); err != nil {
			return err
		}
		_, err := c.call(ctx, 2)
		if err != nil && fixed {
			c.hangUp()
			_, err = c.call(ctx, 2)
		}
		if errors.Is(err, io.EOF) {
			return errors.New("a healthy server failed a request")
		}
		return nil
	}
}

// resetAfterActing takes a broken connection to mean that nothing was done. The twin's server knows a request again.
func resetAfterActing(fixed bool) Proc {
	return func(ctx context.Context) error {
		orders := 0
		if _, err := newServerHost(ctx, func(_ context.Context, c net.Conn) error {
			if _, err := io.ReadFull(c, make([]byte, 1)); err == nil {
				if !fixed || orders == 0 {
					orders++
				}
				_, _ = c.Write([]byte{1})
			}
			return nil
		}); err != nil {
			return err
		}
		for sendRequest(ctx, 1) != nil && ctx.Err() == nil {
			continue
		}
		return want("the number of orders", orders, 1)
	}
}

// datagramPair returns two UDP sockets, on hosts of their own.
func datagramPair(ctx context.Context) (a, b *stream.PacketConn) {
	open := func(name string) (c *stream.PacketConn) {
		Must(simnet.NewHost(ctx, name).Spawn(func(ctx context.Context) (err error) {
			c, err = stream.ListenPacket(ctx, "udp", ":69")
			return err
		}).Await(ctx))
		return c
	}
	return open("a"), open("b")
}

// receiveByte returns the next datagram's byte, unless none comes within limit.
func receiveByte(ctx context.Context, c net.PacketConn, limit time.Duration) (byte, error) {
	return timeout.Timeout(ctx, limit, func(context.Context) (byte, error) {
		buf := make([]byte, 1)
		_, _, err := c.ReadFrom(buf)
		return buf[0], err
	})
}

// sorcerersApprentice answers a repeated acknowledgement with its block again, so that one duplicate doubles all that
// follows. That is the fault in TFTP which RFC 1123, section 4.2.3.1, corrects.
func sorcerersApprentice(fixed bool) Proc {
	return func(ctx context.Context) error {
		const blocks = 6
		sender, receiver := datagramPair(ctx)
		async.Spawn(ctx, func(ctx context.Context) error {
			for ctx.Err() == nil {
				if block, err := receiveByte(ctx, receiver, time.Hour); err == nil {
					_, _ = receiver.WriteTo([]byte{block}, sender.LocalAddr())
				}
			}
			return nil
		}, async.Named("receiver"))
		next, sent, timeouts := byte(1), 0, 0
		send := func() {
			sent++
			_, _ = sender.WriteTo([]byte{next}, receiver.LocalAddr())
		}
		for send(); next < blocks && ctx.Err() == nil; {
			switch ack, err := receiveByte(ctx, sender, patience); {
			case err != nil:
				timeouts++
			case ack == next:
				next++
			case fixed:
				continue
			}
			send()
		}
		return want("a block's being sent only when it is new or has timed out", sent-timeouts == blocks, true)
	}
}

// voteCountedTwice counts votes, where it should count voters.
func voteCountedTwice(fixed bool) Proc {
	return func(ctx context.Context) error {
		voter, candidate := datagramPair(ctx)
		if _, err := voter.WriteTo([]byte{1}, candidate.LocalAddr()); err != nil {
			return err
		}
		votes, voters := 0, map[byte]bool{}
		for {
			from, err := receiveByte(ctx, candidate, patience)
			if err != nil {
				return want("one voter's making a majority", votes > 1, false)
			}
			if !fixed || !voters[from] {
				votes++
			}
			voters[from] = true
		}
	}
}
