package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/debug/callsite"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
)

const (
	opServe = "stream.Serve"

	serveHandshakeLimit = 10 * time.Second
)

// ServeOption configures Serve.
type ServeOption struct {
	tls      *tls.Config
	maxConns int
	grace    *time.Duration
	err      error
}

// WithTLS makes Serve do a TLS handshake, for at most 10 s, before it hands a connection to the handler as a *TLSConn. A
// failed handshake goes to the error handler.
func WithTLS(cfg *tls.Config) ServeOption {
	return ServeOption{tls: cfg, err: checkServerConfig("stream.WithTLS", cfg)}
}

// MaxConns makes Serve stop accepting while n connections are open. Further clients wait in the listener's backlog.
func MaxConns(n int) ServeOption {
	if n < 1 {
		return ServeOption{err: fmt.Errorf("stream.MaxConns: the limit is %d; pass 1 or more", n)}
	}
	return ServeOption{maxConns: n}
}

// Serve runs handle in a new task for each connection of l, and closes the connection after it. A handler's error or panic
// goes to the error handler, and the server carries on. So it does when descriptors run out: it retries after a pause that
// grows from 5 ms to 1 s, and reports that at most once a minute.
//
// The connection is a [*Conn], or under [WithTLS] a [*TLSConn]; assert the type to call CloseWrite. Serve sets no idle limit, so
// give the connection a deadline in the handler.
//
// Closing l lets the handlers finish, and Serve returns nil. Ending ctx cancels them, and Serve returns ctx's error, with
// l still open. So does l's deadline, also at [MaxConns], and Serve returns that error. In each case it waits for them.
// [Grace] puts the cancellation off.
func Serve(ctx context.Context, l *Listener, handle func(context.Context, net.Conn) error, opts ...ServeOption) error {
	s := &server{listener: l, handle: handle}
	for _, o := range opts {
		switch {
		case o.err != nil:
			return o.err
		case o.tls != nil:
			s.tls = o.tls
		case o.maxConns > 0:
			s.acceptor.MaxConns = o.maxConns
		case o.grace != nil:
			s.grace = *o.grace
		}
	}
	if l == nil {
		return errors.New(opServe + ": the listener is nil; pass one from stream.Listen")
	}
	if handle == nil {
		return errs.NilFunc(opServe)
	}
	s.acceptor.Op, s.acceptor.Listener = opServe, &l.listener
	if s.grace > 0 {
		return await.WithGroup(ctx, opServe, s.runWithGrace)
	}
	return await.WithGroup(ctx, opServe, s.run)
}

type server struct {
	listener *Listener
	handle   func(context.Context, net.Conn) error
	tls      *tls.Config
	acceptor netio.Acceptor
	grace    time.Duration
	idle     sched.WaitList // It is woken when the last handler returns.
}

func (s *server) run(ctx context.Context, g *await.Group) error {
	release := func(*sched.Result) {
		s.acceptor.Release()
		if s.acceptor.Open() == 0 {
			s.idle.WakeAll()
		}
	}
	for {
		var c net.Conn
		err := s.acceptor.Next(ctx, func() (err error) {
			c, err = s.listener.Accept()
			return err
		})
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		handle := sched.Proc(func(ctx context.Context) error {
			if err := s.serve(ctx, c); err != nil && !sched.IsCancellation(ctx, err) {
				sched.Of(ctx).Report(fmt.Errorf("%s: the connection from %v: %w", opServe, c.RemoteAddr(), err))
			}
			return nil
		})
		g.Start(new(await.Member), &sched.Spec{Op: opServe, Body: handle, Origin: callsite.Address(s.handle)}, await.JudgeFunc(release))
	}
}

func (s *server) serve(ctx context.Context, c net.Conn) (err error) {
	if s.tls != nil {
		c, err = handshake(ctx, opServe, c, s.tls, tls.Server, serveHandshakeLimit)
		if err != nil {
			return err
		}
	}
	defer c.Close()
	return s.handle(ctx, c)
}
