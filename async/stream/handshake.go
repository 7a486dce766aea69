package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
)

// handshakeLimit ends a handshake that its ctx does not.
const handshakeLimit = time.Minute

// TLSClient does a client's handshake over c, and returns the secure connection, which owns c. cfg needs a ServerName, as
// for tls.Client. c is a connection of this package, or wraps one: any other would block the loop.
//
// If the handshake fails, takes more than a minute, or ctx ends first, TLSClient closes c and returns the error, which
// for a timeout is a net.Error. The callbacks of cfg get a ctx that has ctx's values and ends with the handshake. They
// may await on it. They run on the loop, as all cryptography does. A cfg that allows renegotiation is refused with
// [errors.ErrUnsupported].
func TLSClient(ctx context.Context, c net.Conn, cfg *tls.Config) (*TLSConn, error) {
	const op = "stream.TLSClient"
	if cfg != nil && cfg.Renegotiation != tls.RenegotiateNever {
		// crypto/tls holds a sync.Mutex for the whole of a renegotiation, and a writer would block the loop on it.
		return nil, errs.Misuse(op, errors.ErrUnsupported, "renegotiation is not available, so leave Config.Renegotiation unset")
	}
	return handshake(ctx, op, c, cfg, tls.Client, handshakeLimit)
}

// TLSServer is TLSClient for the server's side. If the handshake fails, takes more than a minute, or ctx ends first, it
// closes c and returns the error.
func TLSServer(ctx context.Context, c net.Conn, cfg *tls.Config) (*TLSConn, error) {
	const op = "stream.TLSServer"
	if err := checkServerConfig(op, cfg); err != nil {
		return nil, err
	}
	return handshake(ctx, op, c, cfg, tls.Server, handshakeLimit)
}

func checkServerConfig(op string, cfg *tls.Config) error {
	if cfg == nil || len(cfg.Certificates) == 0 && cfg.GetCertificate == nil && cfg.GetConfigForClient == nil {
		return fmt.Errorf("%s: there is no certificate; pass a tls.Config with Certificates or GetCertificate", op)
	}
	return nil
}

func handshake(ctx context.Context, op string, under net.Conn, cfg *tls.Config,
	side func(net.Conn, *tls.Config) *tls.Conn, limit time.Duration,
) (_ *TLSConn, err error) {
	l := sched.Of(ctx)
	plain, ours := under.(*Conn)
	if under == nil || ours && plain == nil {
		return nil, fmt.Errorf("%s: the connection is nil; pass one from stream.Dial or Listener.Accept", op)
	}
	if ours {
		l = plain.conn.Loop()
	}
	f, err := sched.Begin(l, op)
	if err != nil {
		return nil, err
	}
	if l == nil {
		return nil, errs.NoLoop(op)
	}
	c := &TLSConn{loop: l, readers: await.NewPermits(1), writers: await.NewPermits(1)}
	c.wire.Conn, c.wire.owner = under, c
	c.tls = side(&c.wire, cfg)
	established := false
	defer func() { // This also runs if a callback of cfg panics.
		if !established {
			_ = under.Close()
		}
	}()
	err = await.ByProxy(ctx, l, f, op, func(ctx context.Context, _ *sched.Fiber) error {
		return sched.Timeout(ctx, limit, c.handshake)
	})
	established = err == nil
	if !established {
		return nil, handshakeFailure(err)
	}
	return c, nil
}

func (c *TLSConn) handshake(ctx context.Context) error {
	c.wire.handshaking.Store(&ctx)
	if err := c.tls.HandshakeContext(ctx); err != nil {
		_ = c.wire.flush()    // This sends the alert that tells the peer why.
		if err == ctx.Err() { //nolint:errorlint // Only the bare error has yet to be wrapped.
			return c.wrap("read", netio.Interrupted(err))
		}
		return err
	}
	c.wire.handshaking.Store(nil)
	c.wire.established, c.state = true, c.tls.ConnectionState()
	return c.wire.flush()
}

// handshakeFailure says that err ended a handshake. The result is a net.Error if err holds one.
func handshakeFailure(err error) error {
	wrapped := fmt.Errorf("TLS handshake: %w", err)
	if cause, ok := errors.AsType[net.Error](err); ok {
		return handshakeNetError{wrapped, cause.Timeout()}
	}
	return wrapped
}

// handshakeNetError is never temporary, since the connection has been closed.
type handshakeNetError struct {
	error
	timeout bool
}

func (e handshakeNetError) Unwrap() error { return errors.Unwrap(e.error) }
func (e handshakeNetError) Timeout() bool { return e.timeout }
func (handshakeNetError) Temporary() bool { return false }
