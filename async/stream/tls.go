package stream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/proxy"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/internal/waits"
	"github.com/aio/aio/task"
)

const (
	// writeChunk is how much is encrypted before it is sent, which bounds the memory of a write.
	writeChunk = 32 << 10
	// maxRecord is the most that one record holds.
	maxRecord = 16 << 10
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

	readers, writers waits.Permits        // crypto/tls has sync.Mutexes for this, on which a task must never wait
	unread           *bytes.Buffer        // decrypted for a caller that had left; usually nil
	sweeper          *task.Task[struct{}] // not nil while it is sending leftovers
	broken           bool                 // and found that they never can be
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
		return c.byProxy(f, op, verb, p, call)
	}
	return c.inTurn(f, op, verb, p, call)
}

func (c *TLSConn) inTurn(f *sched.Fiber, op, verb string, p []byte, call tlsCall) (int, error) {
	turn := &c.writers
	if verb == "read" {
		turn = &c.readers
	}
	if err := netio.TakeTurn(f, turn, op); err != nil {
		return 0, c.wrap(verb, err)
	}
	if verb != "read" {
		proxy.Keep(f) // What has been encrypted cannot be taken back.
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

// byProxy has a proxy task make the call.
func (c *TLSConn) byProxy(f *sched.Fiber, op, verb string, p []byte, call tlsCall) (int, error) {
	var guard proxy.Guard
	if plain, ok := c.wire.Conn.(*Conn); ok && verb == "read" {
		guard = plain.conn.ReadGuard()
	} else if ok {
		guard = plain.conn.WriteGuard()
	}
	count := 0
	err := netio.ByProxy(c.loop, f, op, guard, func(f *sched.Fiber) error {
		n, err := c.inTurn(f, op, verb, p, call)
		if n > 0 { // Otherwise the caller may have left, and be reading count.
			count = n
		}
		if err != nil {
			return callError{err}
		}
		return nil
	})
	if fromCall, ok := err.(callError); ok { //nolint:errorlint // It is never wrapped.
		return count, fromCall.error
	}
	if err != nil && c.closed.Load() && !errors.Is(err, net.ErrClosed) {
		err = net.ErrClosed
	}
	return count, c.wrap(verb, err)
}

// callError marks the error of a call that a proxy task has made. Unlike the proxy's own errors, it needs no wrapping.
type callError struct{ error }

func (e callError) Unwrap() error { return e.error }

func (c *TLSConn) read(p []byte) (int, error) {
	f := c.loop.Running()
	if c.unread == nil && f.Task().Kind() != sched.Proxy {
		return c.tls.Read(p)
	}
	// The caller of a proxy task may leave during any wait, and crypto/tls can wait again after it has filled its buffer.
	// So it gets one of ours.
	var err error
	if c.unread == nil {
		c.unread = buffers.Get().(*bytes.Buffer)
		c.unread.Grow(maxRecord)
		room := c.unread.AvailableBuffer()[:min(len(p), maxRecord)]
		var n int
		n, err = c.tls.Read(room)
		c.unread.Write(room[:n])
	}
	n := 0
	if proxy.Resume(f) {
		n, _ = c.unread.Read(p)
	}
	if c.unread.Len() == 0 {
		c.unread.Reset()
		buffers.Put(c.unread)
		c.unread = nil
	}
	return n, err
}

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
// reader's answer to a key update. The caller is on the loop.
func (c *TLSConn) sendLeftovers() {
	if !c.wire.owes() || !c.writers.Available() || c.sweeper != nil || c.broken || c.closed.Load() {
		return
	}
	c.sweeper = task.Spawn(c.loop.Bind(context.Background()), func(ctx context.Context) error {
		defer func() { c.sweeper = nil }()
		if c.writers.Acquire(ctx, c.loop.Running(), "stream.TLSConn.Write") == nil {
			defer c.writers.Release()
			c.broken = c.wire.flush() != nil // the next Write meets the same error, and a new deadline clears this
		}
		return nil
	}, task.Named("stream.TLSConn leftovers"))
}

// Close sends the closing alert and closes the connection. It waits at most 5 s for a peer that does not read, and closes
// at once if the task's innermost scope ends meanwhile. Calls that wait on c fail with net.ErrClosed. If bytes that
// a Write has counted could not be sent, Close returns an error. Unless there are such bytes, a
// goroutine's Close returns at once, and the loop does the rest.
func (c *TLSConn) Close() error {
	const op = "stream.TLSConn.Close"
	if c.closed.Swap(true) {
		return c.wrap("close", net.ErrClosed)
	}
	f, err := c.loop.Begin(op)
	if err != nil || !c.loop.Owner().Driven() { // A plain callback cannot wait, and a stopped loop would not answer.
		return c.closeWire(nil)
	}
	if f == nil && !c.wire.counted.Load() {
		return c.closeInBackground(op)
	}
	ctx := f.Context()
	var lost error
	_ = proxy.Run(context.WithoutCancel(ctx), c.loop, f, op, func(_ context.Context, f *sched.Fiber) error {
		proxy.Keep(f)
		lost = c.sayGoodbye(ctx, f, op)
		return nil
	})
	return c.closeWire(lost)
}

// closeInBackground leaves the closing alert to a task, so that a goroutine does not wait for the loop.
func (c *TLSConn) closeInBackground(op string) error {
	_ = c.wire.SetReadDeadline(time.Unix(1, 0)) // This ends the reads that wait.
	closer := task.Spawn(c.loop.Bind(context.Background()), func(ctx context.Context) error {
		_ = c.closeWire(c.sayGoodbye(ctx, c.loop.Running(), op))
		return nil
	}, task.Named(op))
	if closer.Err() != nil { // The loop is closing, and takes no more tasks.
		return c.closeWire(nil)
	}
	return nil
}

// closeWire closes the connection. lost is why counted bytes were not sent, if that is known.
func (c *TLSConn) closeWire(lost error) error {
	err := c.wire.Conn.Close()
	if lost == nil && c.wire.counted.Load() {
		lost = c.wrap("close", errUnsent)
	}
	return errs.Join(lost, err)
}

// sayGoodbye returns an error only if bytes that Write has counted are lost. A peer that has gone needs no alert.
func (c *TLSConn) sayGoodbye(ctx context.Context, f *sched.Fiber, op string) error {
	if !c.writers.Available() && c.sweeper == nil {
		return nil // as in crypto/tls, a Close during a Write is meant to interrupt it
	}
	_ = c.wire.SetReadDeadline(time.Unix(1, 0)) // readers need not wait for the rest
	_ = c.wire.Conn.SetWriteDeadline(time.Time{})
	limit := closeLimit
	if ctx.Err() != nil {
		ctx, limit = context.WithoutCancel(ctx), hurriedCloseLimit
	}
	return sched.Timeout(ctx, limit, func(ctx context.Context) error {
		if err := c.writers.Acquire(ctx, f, op); err != nil {
			if c.sweeper != nil { // Some back ends tell only an interrupted write how much it has sent.
				c.sweeper.Cancel()
				_, _ = c.sweeper.Await(context.WithoutCancel(ctx))
			}
			if c.wire.owes() {
				return c.wrap("close", netio.Interrupted(err))
			}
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
		c.loop.Do((*leftoverRetry)(c))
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
