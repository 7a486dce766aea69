package stream

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/task"
)

const (
	// writeChunk is how much is encrypted before it is sent, which bounds the memory of a write.
	writeChunk = 32 << 10
	// Close waits this long for the peer to take the closing alert, or only a moment under an ended scope.
	closeLimit, hurriedCloseLimit = 5 * time.Second, 10 * time.Millisecond
)

// TLSConn is a TLS session whose handshake is done. It is a net.Conn. Unlike a tls.Conn, it stays usable after a Write
// that timed out or was cancelled.
type TLSConn struct {
	loop  *sched.Loop
	tls   *tls.Conn
	wire  wire
	state tls.ConnectionState

	readers, writers sched.Permits // crypto/tls has sync.Mutexes for this, on which a task must never wait
	sweeping         bool          // a task is sending leftovers
	broken           bool          // and found that they never can be
	closed           atomic.Bool
}

// ConnectionState returns what the handshake settled.
func (c *TLSConn) ConnectionState() tls.ConnectionState { return c.state }

// Read is as for a Conn: if the task's innermost scope ends first, it fails with that error and has consumed nothing.
func (c *TLSConn) Read(p []byte) (int, error) {
	return c.await("stream.TLSConn.Read", "read", p, (*TLSConn).read)
}

// Write is as for a Conn: if the task's innermost scope ends first, it fails with that error and returns how much it has
// encrypted, all of which goes on to the peer. If Close interrupts it, it counts only what it has sent.
func (c *TLSConn) Write(p []byte) (int, error) {
	return c.await("stream.TLSConn.Write", "write", p, (*TLSConn).write)
}

// CloseWrite sends the closing alert after any writes under way: the peer reads io.EOF, and may go on writing. If the
// task's innermost scope ends first, it fails with that error.
func (c *TLSConn) CloseWrite() error {
	_, err := c.await("stream.TLSConn.CloseWrite", "write", nil, (*TLSConn).closeWrite)
	return err
}

type tlsCall func(c *TLSConn, p []byte) (int, error)

// await makes call on the loop, when it is the caller's turn.
func (c *TLSConn) await(op, verb string, p []byte, call tlsCall) (int, error) {
	f, err := c.loop.Begin(op)
	if err != nil {
		return 0, err
	} else if f.Loop() != c.loop {
		return c.fromOutside(f, op, verb, p, call)
	}
	return c.inTurn(f, op, verb, p, call)
}

func (c *TLSConn) inTurn(f *sched.Fiber, op, verb string, p []byte, call tlsCall) (int, error) {
	turn := &c.writers
	if verb == "read" {
		turn = &c.readers
	}
	if err := turn.Acquire(f.Context(), f, op); err != nil {
		return 0, c.wrap(verb, netio.Interrupted(err))
	}
	defer c.sendLeftovers()
	defer turn.Release()
	n, err := 0, net.ErrClosed
	if !c.closed.Load() {
		n, err = call(c, p)
	}
	if err != nil && c.closed.Load() {
		err = c.wrap(verb, net.ErrClosed)
	} else if err != nil && c.wire.overrun {
		err = c.wrap(verb, errBacklog)
	}
	return n, err
}

func (c *TLSConn) fromOutside(f *sched.Fiber, op, verb string, p []byte, call tlsCall) (n int, callErr error) {
	err := netio.OnLoop(c.loop, f, op, func(guest *sched.Fiber) error {
		n, callErr = c.inTurn(guest, op, verb, p, call)
		return callErr
	})
	if err == callErr { //nolint:errorlint // Otherwise it is OnLoop's own, and bare.
		return n, err
	}
	return n, c.wrap(verb, err)
}

func (c *TLSConn) read(p []byte) (int, error) { return c.tls.Read(p) }

func (c *TLSConn) write(p []byte) (written int, err error) {
	// What has been encrypted cannot be taken back, so learn of a passed deadline, or of older records, before that.
	if _, err = c.wire.Conn.Write(nil); err == nil {
		err = c.wire.flush()
	}
	for n := 0; err == nil && written < len(p); written += n {
		if n, err = c.tls.Write(p[written:min(len(p), written+writeChunk)]); err == nil {
			err = c.wire.flush()
		}
		if err != nil && c.wire.owes() {
			if c.closed.Load() {
				return written, err // The rest of this chunk will never be sent, so the chunk does not count.
			}
			c.wire.counted.Store(c.wire.counted.Load() || n > 0)
		}
	}
	return written, err
}

func (c *TLSConn) closeWrite([]byte) (int, error) {
	if err := c.tls.CloseWrite(); err != nil {
		return 0, err
	}
	return 0, c.wire.flush()
}

// sendLeftovers starts a task to send the records that no Write is seeing to: the rest of one that was interrupted, or the
// reader's answer to a key update. The caller holds the loop.
func (c *TLSConn) sendLeftovers() {
	if !c.wire.owes() || !c.writers.Available() || c.sweeping || c.broken || c.closed.Load() {
		return
	}
	c.sweeping = true
	task.Spawn(c.loop.Bind(context.Background()), func(ctx context.Context) error {
		defer func() { c.sweeping = false }()
		if c.writers.Acquire(ctx, c.loop.Running(), "stream.TLSConn.Write") == nil {
			defer c.writers.Release()
			c.broken = c.wire.flush() != nil // the next Write meets the same error, and a new deadline clears this
		}
		return nil
	}, task.Named("stream.TLSConn leftovers"))
}

// Close sends the closing alert and closes the connection. It waits at most 5 s for a peer that does not read, and closes
// at once if the task's innermost scope ends meanwhile. Calls that wait on c fail with net.ErrClosed. If bytes that
// a Write has counted could not be sent, Close returns an error.
func (c *TLSConn) Close() error {
	const op = "stream.TLSConn.Close"
	if c.closed.Swap(true) {
		return c.wrap("close", net.ErrClosed)
	}
	f, err := c.loop.Begin(op)
	if err != nil || !c.loop.IsRunning() { // a plain callback cannot wait, and a stopped loop would not answer
		return c.closeWire(nil)
	}
	var lost error
	_ = c.loop.InTask(context.WithoutCancel(f.Context()), f, op, func(_ context.Context, guest *sched.Fiber, _ *sched.Guest) error {
		lost = c.sayGoodbye(f.Context(), guest, op)
		return nil
	})
	return c.closeWire(lost)
}

// closeWire closes the connection. lost is why counted bytes were not sent, if that is known.
func (c *TLSConn) closeWire(lost error) error {
	err := c.wire.Conn.Close()
	if lost == nil && c.wire.counted.Load() {
		lost = c.wrap("close", errUnsent)
	}
	return sched.Join(lost, err)
}

// sayGoodbye returns an error only if bytes that Write has counted are lost. A peer that has gone needs no alert.
func (c *TLSConn) sayGoodbye(ctx context.Context, f *sched.Fiber, op string) error {
	if !c.writers.Available() && !c.sweeping {
		return nil // as in crypto/tls, a Close during a Write is meant to interrupt it
	}
	_ = c.wire.SetReadDeadline(time.Unix(1, 0)) // readers need not wait for the rest
	_ = c.wire.Conn.SetWriteDeadline(time.Time{})
	limit := closeLimit
	if ctx.Err() != nil {
		ctx, limit = context.WithoutCancel(ctx), hurriedCloseLimit
	}
	return sched.Timeout(ctx, limit, func(ctx context.Context) error {
		if err := c.writers.Acquire(ctx, f, op); err != nil && c.wire.owes() {
			return c.wrap("close", netio.Interrupted(err))
		} else if err != nil {
			return nil
		}
		defer c.writers.Release()
		if err := c.wire.flush(); err != nil {
			return err
		}
		_, _ = c.closeWrite(nil)
		return nil
	})
}

// LocalAddr returns the address of this end.
func (c *TLSConn) LocalAddr() net.Addr { return c.wire.LocalAddr() }

// RemoteAddr returns the address of the peer.
func (c *TLSConn) RemoteAddr() net.Addr { return c.wire.RemoteAddr() }

// SetDeadline is as for a Conn.
func (c *TLSConn) SetDeadline(t time.Time) error { return c.retryLeftovers(c.wire.SetDeadline(t)) }

// SetReadDeadline is as for a Conn.
func (c *TLSConn) SetReadDeadline(t time.Time) error { return c.wire.SetReadDeadline(t) }

// SetWriteDeadline is as for a Conn.
func (c *TLSConn) SetWriteDeadline(t time.Time) error {
	return c.retryLeftovers(c.wire.Conn.SetWriteDeadline(t))
}

func (c *TLSConn) retryLeftovers(deadlineErr error) error {
	if deadlineErr == nil {
		c.loop.VisitCallback((*leftoverRetry)(c))
	}
	return deadlineErr
}

type leftoverRetry TLSConn

func (r *leftoverRetry) Run() {
	r.broken = false
	(*TLSConn)(r).sendLeftovers()
}

func (c *TLSConn) wrap(op string, err error) error {
	return opError(op, c.LocalAddr().Network(), c.LocalAddr(), c.RemoteAddr(), err)
}
