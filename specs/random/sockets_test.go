package random_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
)

var socketKinds = []*kind{
	{name: "Dial", weight: 8, places: waiting, variants: []string{"Close", "with a deadline", "left for the loop to close"},
		allowed: func(p *program, _ position) bool { return p.networked }, blocks: oneTask, run: (*world).dial},
}

// serve starts an echo server. Its listener stays open until the loop closes, so the address is never another's.
func (w *world) serve(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	l, err := stream.Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		if !w.closing.Load() {
			w.fault("Listen: %v", err)
		}
		return
	}
	w.address = l.Addr().String()
	async.Spawn(ctx, func(ctx context.Context) error { return stream.Serve(ctx, l, w.handle, stream.MaxConns(2*w.capacity)) })
}

// handle runs the block of the step that the first byte names, and then echoes the rest.
func (w *world) handle(ctx context.Context, c net.Conn) error {
	buffer := make([]byte, 64)
	if n, _ := c.Read(buffer[:1]); n == 0 {
		return nil
	}
	if err := w.proc(w.steps[buffer[0]].blocks[0])(ctx); err != nil {
		return err
	}
	for {
		n, err := c.Read(buffer)
		if _, writeErr := c.Write(buffer[:n]); err != nil || writeErr != nil {
			return nil // the client judges
		}
	}
}

func (w *world) dial(ctx context.Context, s *step) error {
	if w.address == "" {
		return nil
	}
	c, err := stream.Dial(ctx, "tcp", w.address)
	if err != nil {
		return w.interrupted(ctx, s, err)
	}
	if !s.is("left for the loop to close") {
		defer c.Close()
	}
	timed := s.is("with a deadline") || s.at != inTask // off the loop no scope ends a Read
	if timed {
		_ = c.SetDeadline(async.Now(ctx).Add(w.duration(2 * s.ticks))) // if it fails, so does the Write
	}
	err = async.Scope(ctx, func(context.Context) error { return w.echo(c, s) })
	handler := s.blocks[0]
	switch {
	case err == nil:
	case errors.Is(err, ctx.Err()), w.closing.Load(), timed && errors.Is(err, os.ErrDeadlineExceeded):
		return ctx.Err()
	case handler.ended.Load() == 0 || handler.succeeded.Load():
		w.fault("the connection of step %d failed for no reason: %v", s.id, err)
	}
	return nil
}

func (w *world) echo(c net.Conn, s *step) error {
	request := make([]byte, 2+40*s.ticks)
	for i := range request {
		request[i] = byte(s.id + i)
	}
	if _, err := c.Write(request); err != nil {
		return err
	}
	reply := make([]byte, len(request)-1)
	n, err := io.ReadFull(c, reply)
	if !bytes.HasPrefix(request[1:], reply[:n]) {
		w.fault("step %d sent %x and got back %x", s.id, request[1:], reply[:n])
	}
	return err
}
