package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/aio/aio/internal/sched"
)

// handshakeLimit ends a handshake that its ctx does not.
const handshakeLimit = time.Minute

// TLSClient does a client's handshake over c, and returns the secure connection, which owns c. cfg needs a ServerName, as
// for tls.Client. c is a connection of this package, or wraps one: any other would block the loop.
//
// If the handshake fails, takes more than a minute, or ctx ends first, TLSClient closes c and returns the error.
func TLSClient(ctx context.Context, c net.Conn, cfg *tls.Config) (*TLSConn, error) {
	const op = "stream.TLSClient"
	if cfg != nil && cfg.Renegotiation != tls.RenegotiateNever {
		// crypto/tls holds a sync.Mutex for the whole of a renegotiation, and a writer would block the loop on it.
		return nil, sched.Misuse(op, errors.ErrUnsupported, "renegotiation is not available, so leave Config.Renegotiation unset")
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
	if plain, ours := under.(*Conn); under == nil || ours && plain == nil {
		return nil, fmt.Errorf("%s: the connection is nil; pass one from stream.Dial or Listener.Accept", op)
	} else if ours {
		l = plain.conn.Loop()
	}
	f, err := l.Begin(op)
	if err != nil {
		return nil, err
	} else if l == nil {
		return nil, sched.NoLoop(op)
	}
	c := &TLSConn{loop: l, readers: sched.NewPermits(1), writers: sched.NewPermits(1)}
	c.wire.Conn, c.wire.owner = under, c
	c.tls = side(&c.wire, cfg)
	established := false
	defer func() { // also if a callback of cfg panics
		if !established {
			_ = under.Close()
		}
	}()
	err = l.InTask(ctx, f, op, func(ctx context.Context, _ *sched.Fiber, _ *sched.Guest) error {
		return sched.Timeout(ctx, limit, func(context.Context) error {
			// Not HandshakeContext, which closes the connection from another goroutine.
			if err := c.tls.Handshake(); err != nil {
				_ = c.wire.flush() // the alert that tells the peer why
				return err
			}
			c.wire.established, c.state = true, c.tls.ConnectionState()
			return c.wire.flush()
		})
	})
	if established = err == nil; !established {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return c, nil
}
