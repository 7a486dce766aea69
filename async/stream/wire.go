package stream

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// maxBacklog bounds the records that wait to be sent after the handshake. Write keeps far below it; only a peer that makes
// us answer while it reads nothing gets there.
const maxBacklog = 2 * writeChunk

var (
	errBacklog = errors.New("tls: the peer asks for answers and does not read them")
	errUnsent  = errors.New("tls: closed before all written bytes were sent")
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// wire is the connection as crypto/tls sees it.
//
// tls.Conn holds a sync.Mutex while it writes, and its reader takes that mutex too, for an alert or a key update. A task
// that was suspended in such a write would have the reader block the whole loop. So Write never suspends: it buffers, and
// flush sends the records once crypto/tls has let go.
type wire struct {
	net.Conn
	owner       *TLSConn
	established bool
	overrun     bool          // Write has refused a record. crypto/tls reports that as a fault of the next one that it reads.
	backlog     *bytes.Buffer // It is nil when empty, so that an idle connection holds no buffer.
	sending     *bytes.Buffer // These records precede backlog. They are kept apart because a write may be reading them.

	counted     atomic.Bool                     // The unsent records hold bytes that a Write has returned as written.
	handshaking atomic.Pointer[context.Context] // the handshake's ctx, until that has succeeded
}

func (w *wire) Read(p []byte) (int, error) {
	if w.established {
		w.owner.flushInBackground()
	} else if err := w.flush(); err != nil { // During the handshake no other task has the connection.
		return 0, err
	}
	return w.Conn.Read(p)
}

func (w *wire) Write(p []byte) (int, error) {
	if w.backlog == nil {
		w.backlog = buffers.Get().(*bytes.Buffer)
	}
	if w.established && w.backlog.Len()+len(p) > maxBacklog {
		w.overrun = true
		return 0, errBacklog
	}
	return w.backlog.Write(p)
}

func (w *wire) hasUnsent() bool { return w.backlog != nil || w.sending != nil }

// flush sends what has been written. The caller holds owner.writers. What it fails to send stays, in order.
func (w *wire) flush() error {
	for w.hasUnsent() {
		if w.sending == nil {
			w.sending, w.backlog = w.backlog, nil
		}
		n, err := w.Conn.Write(w.sending.Bytes())
		w.sending.Next(n)
		if w.sending.Len() == 0 {
			w.sending.Reset()
			buffers.Put(w.sending)
			w.sending = nil
		}
		if !w.hasUnsent() && w.counted.Load() {
			w.counted.Store(false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close serves the callbacks of a tls.Config, which can reach the connection. It ignores the call that crypto/tls makes
// from another goroutine when the handshake's ctx ends: the handshake obeys that ctx itself, and closes on the loop.
func (w *wire) Close() error {
	if ctx := w.handshaking.Load(); ctx != nil && (*ctx).Err() != nil {
		return nil
	}
	return w.Conn.Close()
}

// SetWriteDeadline ignores the deadlines that crypto/tls sets around its closing alert, which are on the real clock.
func (*wire) SetWriteDeadline(time.Time) error { return nil }
