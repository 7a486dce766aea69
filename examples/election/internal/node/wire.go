package node

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/stream"
)

const (
	outboxSize = 8
	// patience bounds a dial or a write. A peer that takes longer gets a new connection.
	patience = time.Second
)

type kind byte

const (
	heartbeat kind = iota
	voteRequest
	vote
	newerTerm // the answer to a message from an earlier term
)

type message struct {
	kind kind
	from int
	term uint64
}

// frame is a message on the wire: a byte for its kind, one for its sender, and its term.
type frame [1 + 1 + 8]byte

func (f *frame) encode(m message) {
	f[0], f[1] = byte(m.kind), byte(m.from)
	binary.BigEndian.PutUint64(f[2:], m.term)
}

func (f *frame) decode() message {
	return message{kind: kind(f[0]), from: int(f[1]), term: binary.BigEndian.Uint64(f[2:])}
}

// listen handles what one peer sends. Answers go back on a connection of their own.
func (n *node) listen(ctx context.Context, c net.Conn) error {
	var f frame
	for {
		if _, err := io.ReadFull(c, f[:]); err != nil {
			return nil // peers come and go
		}
		m := f.decode()
		if m.kind > newerTerm || m.from >= len(n.Cluster) || m.from == n.ID {
			return fmt.Errorf("node %d: %x is not a message from a peer", n.ID, f)
		}
		n.handle(ctx, m)
	}
}

// peer carries messages to another node, or drops them. It has a task of its own, so a slow peer delays no other.
type peer struct {
	address string
	outbox  *queue.Queue[message]
	conn    *stream.Conn // nil until the next message
	frame   frame
}

func newPeer(ctx context.Context, address string) *peer {
	return &peer{address: address, outbox: queue.New[message](ctx, outboxSize)}
}

// post never waits. If the outbox is full, the oldest message gives way.
func (p *peer) post(m message) {
	for !p.outbox.TryPut(m) {
		p.outbox.TryGet()
	}
}

func (p *peer) run(ctx context.Context) error {
	defer p.hangUp()
	for {
		m, err := p.outbox.Get(ctx)
		if err != nil {
			return err
		}
		if err := p.deliver(ctx, m); err != nil {
			p.hangUp()
		}
	}
}

func (p *peer) deliver(ctx context.Context, m message) (err error) {
	if p.conn == nil {
		p.conn, err = async.Timeout(ctx, patience, p.dial)
		if err != nil {
			return err
		}
	}
	if err := p.conn.SetWriteDeadline(async.Now(ctx).Add(patience)); err != nil {
		return err
	}
	p.frame.encode(m)
	_, err = p.conn.Write(p.frame[:])
	return err
}

func (p *peer) dial(ctx context.Context) (*stream.Conn, error) {
	return stream.Dial(ctx, "tcp", p.address)
}

func (p *peer) hangUp() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}
