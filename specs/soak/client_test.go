//go:build linux

package soak_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/specs/internal/launch"
)

// target is a server under load.
type target struct {
	*launch.Program
	name   string
	script script
	tls    *tls.Config // nil for plain TCP

	replies, connections, resets atomic.Int64
}

// client visits a target again and again. Its pauses keep the load to a fraction of a core.
type client struct {
	*target
	id     int
	random *rand.Rand
}

func newClient(t *target, id, round int) *client {
	return &client{t, id, rand.New(rand.NewPCG(uint64(ginkgo.GinkgoRandomSeed()), uint64(round*clientsEach+id)))}
}

// behaviour is what a client does with one connection. conn is tcp, or TLS over it.
type behaviour func(c *client, conn net.Conn, tcp *net.TCPConn) error

// run goes through a cycle of 200 behaviours. Clients begin at different places in it, so the shortest run has them all.
func (c *client) run(ctx context.Context) error {
	for n := c.id * 25; ctx.Err() == nil; n++ {
		behave := converse
		switch {
		case n%200 == 0:
			behave = flood
		case n%200 == 100:
			behave = floodAndReset
		case n%7 == 1:
			behave = resetMidRequest
		case n%7 == 4:
			behave = resetAtOnce
		}
		if err := c.visit(behave); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func (c *client) visit(behave behaviour) error {
	conn, err := net.DialTimeout("tcp", c.Addr, launch.Patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	c.connections.Add(1)
	if err := conn.SetDeadline(time.Now().Add(launch.Patience)); err != nil {
		return err
	}
	if c.tls != nil {
		return behave(c, tls.Client(conn, c.tls), conn.(*net.TCPConn))
	}
	return behave(c, conn, conn.(*net.TCPConn))
}

func (c *client) pause() { time.Sleep(time.Duration(50+c.random.IntN(100)) * time.Millisecond) }

// converse pipelines batches and stalls at any byte of each. Then it ends its side, and expects nothing further.
func converse(c *client, conn net.Conn, tcp *net.TCPConn) error {
	for range 1 + c.random.IntN(3) {
		b := c.script.small(c.random, strconv.Itoa(c.id))
		cut := c.random.IntN(len(b.request))
		if _, err := conn.Write(b.request[:cut]); err != nil {
			return err
		}
		c.pause()
		if _, err := conn.Write(b.request[cut:]); err != nil {
			return err
		}
		if err := c.check(conn, b); err != nil {
			return err
		}
	}
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return err
	}
	rest, err := io.ReadAll(io.MultiReader(conn, tcp)) // TLS ends before the socket does
	if len(rest) > 0 {
		return fmt.Errorf("a reply to no request: %.80q", rest)
	}
	return err
}

// flood asks for more than the sockets hold, and reads only later.
func flood(c *client, conn net.Conn, _ *net.TCPConn) error {
	sent := c.sendLarge(conn)
	if err := c.check(conn, c.script.large); err != nil {
		return err
	}
	return <-sent
}

func floodAndReset(c *client, conn net.Conn, tcp *net.TCPConn) error {
	c.sendLarge(conn)
	return c.reset(tcp)
}

func resetMidRequest(c *client, conn net.Conn, tcp *net.TCPConn) error {
	b := c.script.small(c.random, "abandoned") // may run after the client's next visit, so it has keys of its own
	if _, err := conn.Write(b.request[:c.random.IntN(len(b.request))]); err != nil {
		return err
	}
	c.pause()
	return c.reset(tcp)
}

func resetAtOnce(c *client, _ net.Conn, tcp *net.TCPConn) error { return c.reset(tcp) }

func (c *client) sendLarge(conn net.Conn) <-chan error {
	sent := make(chan error, 1)
	go func() {
		_, err := conn.Write(c.script.large.request)
		sent <- err
	}()
	time.Sleep(250 * time.Millisecond)
	return sent
}

// reset makes the coming Close send RST.
func (c *client) reset(tcp *net.TCPConn) error {
	c.resets.Add(1)
	return tcp.SetLinger(0)
}

func (c *client) check(conn net.Conn, b batch) error {
	buf := make([]byte, min(len(b.reply), 64<<10))
	for want := b.reply; len(want) > 0; {
		n, err := conn.Read(buf[:min(len(buf), len(want))])
		if !bytes.Equal(buf[:n], want[:n]) {
			return fmt.Errorf("wrong reply from byte %d: got %.200q, want %.200q", len(b.reply)-len(want), buf[:n], want[:n])
		}
		if err != nil {
			return err
		}
		want = want[n:]
	}
	c.replies.Add(int64(b.requests))
	return nil
}
