package stream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/await"
	"github.com/aio/aio/internal/errs"
	"github.com/aio/aio/internal/netio"
	"github.com/aio/aio/internal/sched"
	"github.com/aio/aio/task"
)

const (
	// writeChunk is how much is encrypted before it is sent, which bounds the memory of a write.
	writeChunk = 32 << 10
	// maxRecord is the most that one record holds.
	maxRecord = 16 << 10
	// closeLimit is how long Close waits for the peer to take the closing alert.
	closeLimit = 5 * time.Second
	// cancelledCloseLimit takes the place of closeLimit under an ended scope.
	cancelledCloseLimit = 10 * time.Millisecond
)

// TLSConn is a TLS session whose handshake is done. It is a net.Conn. Unlike a tls.Conn, it stays usable after a Write
// that timed out or was cancelled, and no peer can make it block the loop on a mutex.
//
// A Write encrypts at most 32 KiB ahead of the socket. If a peer asks for key updates and reads nothing, the session fails once
// 64 KiB of answers are waiting.
type TLSConn struct {
	loop  *sched.Loop
	tls   *tls.Conn
	wire  wire
	state tls.ConnectionState

	// These let one read and one write into crypto/tls at a time, since a task must never wait on its sync.Mutexes.
	readers, writers await.Permits

	unread      *bytes.Buffer        // It holds what was decrypted for a caller that had left, and is usually nil.
	flusher     *task.Task[struct{}] // the task of flushInBackground, while there is one
	flushFailed bool                 // The last such task failed, so none starts until a deadline is set.
	closed      atomic.Bool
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

// await makes call on the loop, after the earlier calls in the same direction.
func (c *TLSConn) await(op, verb string, p []byte, call tlsCall) (int, error) {
	f, err := sched.Begin(c.loop, op)
	if err != nil {
		return 0, err
	}
	if f.Loop() != c.loop {
		return c.byProxy(f, op, verb, p, call)
	}
	return c.callLocked(f, op, verb, p, call)
}

// callLocked makes call in the task of f, holding the lock of its direction.
func (c *TLSConn) callLocked(f *sched.Fiber, op, verb string, p []byte, call tlsCall) (int, error) {
	lock := &c.writers
	if verb == "read" {
		lock = &c.readers
	}
	if err := netio.Acquire(f, lock, op); err != nil {
		return 0, c.wrap(verb, err)
	}
	if verb != "read" {
		await.Keep(f) // What has been encrypted cannot be taken back.
	}
	defer c.flushInBackground()
	defer lock.Release()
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
	request := await.Request{Op: op}
	if plain, ok := c.wire.Conn.(*Conn); ok && verb == "read" {
		request = plain.conn.ReadRequest(op)
	} else if ok {
		request = plain.conn.WriteRequest(op)
	}
	request.Loop = c.loop // The connection below may belong to another loop.
	count := 0
	err := netio.ByProxy(request, f, func(f *sched.Fiber) error {
		n, err := c.callLocked(f, op, verb, p, call)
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
	// So crypto/tls reads into c.unread, and not into p.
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
	if await.Resume(f) {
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
	// What has been encrypted cannot be taken back, so first check the deadline and send any older records.
	_, err = c.wire.Conn.Write(nil)
	if err == nil {
		err = c.wire.flush()
	}
	for n := 0; err == nil && written < len(p); written += n {
		n, err = c.tls.Write(p[written:min(len(p), written+writeChunk)])
		if err == nil {
			err = c.wire.flush()
		}
		if err != nil && c.wire.hasUnsent() {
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

// flushInBackground starts a task to send the records that no Write is sending: the rest of one that was interrupted, or the
// reader's answer to a key update. The caller is on the loop.
func (c *TLSConn) flushInBackground() {
	if !c.wire.hasUnsent() || !c.writers.Available() || c.flusher != nil || c.flushFailed || c.closed.Load() {
		return
	}
	c.flusher = task.Spawn(c.loop.Bind(context.Background()), func(ctx context.Context) error {
		defer func() { c.flusher = nil }()
		if c.writers.Acquire(ctx, c.loop.Running(), "stream.TLSConn.Write") == nil {
			defer c.writers.Release()
			c.flushFailed = c.wire.flush() != nil // The next Write meets the same error, and returns it.
		}
		return nil
	}, task.Named("stream.TLSConn leftovers"))
}

// Close sends the closing alert and closes the connection. It waits at most 5 s for a peer that does not read, or 10 ms
// under a scope that has ended, and closes at once if the task's innermost scope ends meanwhile. Calls that wait on c fail with
// net.ErrClosed. If bytes that a Write has counted could not be sent, Close returns an error. Unless there are such bytes, a
// goroutine's Close returns at once, and the loop does the rest.
func (c *TLSConn) Close() error {
	const op = "stream.TLSConn.Close"
	if c.closed.Swap(true) {
		return c.wrap("close", net.ErrClosed)
	}
	f, err := sched.Begin(c.loop, op)
	if err != nil || !c.loop.Driven() { // A plain callback cannot wait, and a stopped loop would not answer.
		return c.closeWire(nil)
	}
	if f == nil && !c.wire.counted.Load() {
		return c.closeInBackground(op)
	}
	ctx := f.Context()
	var lost error
	_ = await.ByProxy(context.WithoutCancel(ctx), c.loop, f, op, func(_ context.Context, f *sched.Fiber) error {
		await.Keep(f)
		lost = c.sendCloseNotify(ctx, f, op)
		return nil
	})
	return c.closeWire(lost)
}

// closeInBackground leaves the closing alert to a task, so that a goroutine does not wait for the loop.
func (c *TLSConn) closeInBackground(op string) error {
	_ = c.wire.SetReadDeadline(time.Unix(1, 0)) // This ends the reads that wait.
	closer := task.Spawn(c.loop.Bind(context.Background()), func(ctx context.Context) error {
		_ = c.closeWire(c.sendCloseNotify(ctx, c.loop.Running(), op))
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

// sendCloseNotify sends the unsent records and then the closing alert. It returns an error only if bytes that Write has
// counted are lost: a peer that has gone needs no alert.
func (c *TLSConn) sendCloseNotify(ctx context.Context, f *sched.Fiber, op string) error {
	if !c.writers.Available() && c.flusher == nil {
		return nil // As in crypto/tls, a Close during a Write is meant to interrupt it.
	}
	_ = c.wire.SetReadDeadline(time.Unix(1, 0)) // This ends the reads that wait.
	_ = c.wire.Conn.SetWriteDeadline(time.Time{})
	limit := closeLimit
	if ctx.Err() != nil {
		ctx, limit = context.WithoutCancel(ctx), cancelledCloseLimit
	}
	return sched.Timeout(ctx, limit, func(ctx context.Context) error {
		if err := c.writers.Acquire(ctx, f, op); err != nil {
			if c.flusher != nil { // Some back ends tell only an interrupted write how much it has sent.
				c.flusher.Cancel()
				_, _ = c.flusher.Await(context.WithoutCancel(ctx))
			}
			if c.wire.hasUnsent() {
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
func (c *TLSConn) SetDeadline(t time.Time) error { return c.retryFlush(c.wire.SetDeadline(t)) }

// SetReadDeadline is as for a Conn.
func (c *TLSConn) SetReadDeadline(t time.Time) error { return c.wire.SetReadDeadline(t) }

// SetWriteDeadline is as for a Conn.
func (c *TLSConn) SetWriteDeadline(t time.Time) error {
	return c.retryFlush(c.wire.Conn.SetWriteDeadline(t))
}

// retryFlush has the loop try the unsent records again, unless setting the deadline has failed. It returns deadlineErr.
func (c *TLSConn) retryFlush(deadlineErr error) error {
	if deadlineErr == nil {
		c.loop.Send((*flushRetry)(c))
	}
	return deadlineErr
}

// flushRetry is the callback that retryFlush sends to the loop. Converting to it allocates nothing, unlike a closure.
type flushRetry TLSConn

func (r *flushRetry) Run() {
	r.flushFailed = false
	(*TLSConn)(r).flushInBackground()
}

func (c *TLSConn) wrap(op string, err error) error {
	return opError(op, c.LocalAddr().Network(), c.LocalAddr(), c.RemoteAddr(), err)
}
