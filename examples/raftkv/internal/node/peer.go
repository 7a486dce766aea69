package node

import (
	"bufio"
	"context"
	"net"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/stream"
)

const (
	outboxSize = 64
	// peerTimeout bounds a dial or a write. A peer that takes longer gets a new connection.
	peerTimeout = time.Second
)

// receive hands raft what one peer sends. Answers go back on a connection of their own.
func (n *Node) receive(_ context.Context, c net.Conn) error {
	r := bufio.NewReader(c)
	for {
		m, err := readRecord(r)
		if err != nil || n.peers[m.GetFrom()] == nil {
			return nil // peers come and go
		}
		n.step(m)
		n.changed.Set()
	}
}

// peer carries messages to another node, or drops them, which raft allows. It has a task of its own, so a slow peer delays
// no other.
type peer struct {
	address string
	outbox  *queue.Queue[*raftpb.Message]
}

func newPeer(ctx context.Context, address string) *peer {
	return &peer{address: address, outbox: queue.New[*raftpb.Message](ctx, outboxSize)}
}

// post never waits. If the outbox is full, the oldest message gives way.
func (p *peer) post(m *raftpb.Message) {
	for !p.outbox.TryPut(m) {
		p.outbox.TryGet()
	}
}

func (p *peer) run(ctx context.Context) error {
	for {
		_ = p.connectAndSend(ctx)
		if err := async.Sleep(ctx, tick); err != nil {
			return err
		}
	}
}

// connectAndSend sends messages on one connection until that fails.
func (p *peer) connectAndSend(ctx context.Context) error {
	c, err := async.Timeout(ctx, peerTimeout, func(ctx context.Context) (*stream.Conn, error) {
		return stream.Dial(ctx, "tcp", p.address)
	})
	if err != nil {
		return err
	}
	defer c.Close()
	for {
		m, err := p.outbox.Get(ctx)
		if err != nil {
			return err
		}
		if err := c.SetWriteDeadline(async.Now(ctx).Add(peerTimeout)); err != nil {
			return err
		}
		if err := writeRecord(c, m); err != nil {
			return err
		}
	}
}
