package simnet_test

import (
	"context"
	"net"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/simnet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

const ms = time.Millisecond

func TestSimnet(t *testing.T) { Suite(t, "simnet") }

var _ = CheckLeaks()

// machine is a host, with a ctx by which a spec's own task opens sockets there until it crashes.
type machine struct {
	*simnet.Host
	ctx context.Context
}

func newMachine(ctx context.Context, name string) machine {
	return boot(ctx, simnet.NewHost(ctx, name))
}

func boot(ctx context.Context, h *simnet.Host) machine {
	m := machine{Host: h}
	Must(h.Spawn(func(ctx context.Context) error {
		m.ctx = context.WithoutCancel(ctx)
		return nil
	}).Await(ctx))
	return m
}

func (m machine) listen(address string) *stream.Listener {
	GinkgoHelper()
	return Must(stream.Listen(m.ctx, "tcp", address))
}

func (m machine) dial(address string) (*stream.Conn, error) {
	return stream.Dial(m.ctx, "tcp", address)
}

func (m machine) udp(address string) *stream.PacketConn {
	GinkgoHelper()
	return Must(stream.ListenPacket(m.ctx, "udp", address))
}

// pair is two hosts, with a connection from a to port 80 of b.
type pair struct {
	a, b           machine
	listener       *stream.Listener
	client, server net.Conn
}

func newPair(ctx context.Context) pair {
	GinkgoHelper()
	p := pair{a: newMachine(ctx, "a"), b: newMachine(ctx, "b")}
	p.listener = p.b.listen(":80")
	p.client = Must(p.a.dial("b:80"))
	p.server = Must(p.listener.Accept())
	return p
}

func (p pair) forth(l simnet.Link) { p.a.SetLink(p.b.Host, l) }
func (p pair) back(l simnet.Link)  { p.b.SetLink(p.a.Host, l) }

func fixed(d time.Duration) simnet.Link { return simnet.Link{MinDelay: d, MaxDelay: d} }

var down = simnet.Link{Down: true}

func readSome(c net.Conn) (string, error) {
	buf := make([]byte, 256)
	n, err := c.Read(buf)
	return string(buf[:n]), err
}

// expectStuck expects fn to wait for an hour.
func expectStuck(ctx context.Context, fn func(context.Context) error) {
	GinkgoHelper()
	_, err := async.Timeout(ctx, time.Hour, func(ctx context.Context) (bool, error) { return true, fn(ctx) })
	Expect(err).To(MatchError(context.DeadlineExceeded))
}
