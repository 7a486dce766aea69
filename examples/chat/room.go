package main

import (
	"context"
	"fmt"
	"net"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
)

// room is who is present. It needs no lock: tasks switch only where they await, and only host does.
type room struct {
	members map[*member]bool
	guests  int // so far
	closed  bool
}

// host serves one client, with a task for each direction.
func (r *room) host(ctx context.Context, conn net.Conn) error {
	if r.closed {
		return nil
	}
	return async.WithGroup(ctx, func(ctx context.Context, g *async.Group) error {
		m := &member{conn: conn, outbox: queue.New[[]byte](ctx, queue.Unbounded), drop: g.Cancel}
		r.join(m)
		g.Spawn(func(ctx context.Context) error {
			defer r.leave(ctx, m)
			return m.listen(ctx, func(line []byte) { r.broadcast(m, "%s: %s\n", m.name, line) })
		}, async.Named(m.name))
		if err := m.deliver(ctx); err != nil {
			return err
		}
		g.Cancel()
		return nil
	})
}

func (r *room) join(m *member) {
	r.guests++
	m.name = fmt.Sprint("guest", r.guests)
	r.members[m] = true
	m.send(fmt.Appendf(nil, "* welcome, %s\n", m.name))
	r.broadcast(m, "* %s joined\n", m.name)
}

func (r *room) leave(ctx context.Context, m *member) {
	delete(r.members, m)
	m.dismiss(ctx)
	r.broadcast(m, "* %s left\n", m.name)
}

// broadcast sends a message to everybody but from. They all share the one copy.
func (r *room) broadcast(from *member, format string, args ...any) {
	message := fmt.Appendf(nil, format, args...)
	for m := range r.members {
		if m != from {
			m.send(message)
		}
	}
}

func (r *room) close(ctx context.Context) {
	r.closed = true
	r.broadcast(nil, "* the room is closing\n")
	for m := range r.members {
		m.dismiss(ctx)
	}
	clear(r.members)
}
