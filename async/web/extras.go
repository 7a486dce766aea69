package web

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/aio/aio/internal/offload/blocking"
)

// This file has the optional methods of a ResponseWriter, apart from flushing.

// writer returns w as a type that is a Hijacker or a Pusher only if the real writer is, since handlers test for those.
func (w *response) writer() http.ResponseWriter {
	if _, ok := find[http.Hijacker](w.x.real); ok && overHTTP1(w.x.original) {
		return hijacker{w}
	}
	if _, ok := find[http.Pusher](w.x.real); ok {
		return pusher{w}
	}
	return w
}

// find returns the first T among w and the writers that it wraps, as http.ResponseController looks for one.
func find[T any](w http.ResponseWriter) (found T, ok bool) {
	for ; w != nil && !ok; w = unwrap(w) {
		found, ok = w.(T)
	}
	return found, ok
}

func unwrap(w http.ResponseWriter) http.ResponseWriter {
	if outer, ok := w.(interface{ Unwrap() http.ResponseWriter }); ok {
		return outer.Unwrap()
	}
	return nil
}

// SetReadDeadline is what the method of http.ResponseController calls.
func (w *response) SetReadDeadline(t time.Time) error {
	return w.x.control(func(c *http.ResponseController) error { return c.SetReadDeadline(t) })
}

// SetWriteDeadline is what the method of http.ResponseController calls.
func (w *response) SetWriteDeadline(t time.Time) error {
	return w.x.control(func(c *http.ResponseController) error { return c.SetWriteDeadline(t) })
}

// EnableFullDuplex is what the method of http.ResponseController calls.
func (w *response) EnableFullDuplex() error {
	w.x.fullDuplex.Store(true)
	return w.x.control((*http.ResponseController).EnableFullDuplex)
}

// CloseNotify implements the deprecated http.CloseNotifier, which gin's Context.Stream requires.
func (w *response) CloseNotify() (gone <-chan bool) {
	_ = w.x.control(func(*http.ResponseController) error {
		gone = closeNotify(w.x.real)
		return nil
	})
	return gone
}

func closeNotify(w http.ResponseWriter) <-chan bool {
	if notifier, ok := find[interface{ CloseNotify() <-chan bool }](w); ok {
		return notifier.CloseNotify()
	}
	return nil
}

type pusher struct{ *response }

// Push implements http.Pusher.
func (w pusher) Push(target string, opts *http.PushOptions) error {
	if opts != nil {
		opts = &http.PushOptions{Method: opts.Method, Header: opts.Header.Clone()}
	}
	realPusher, _ := find[http.Pusher](w.x.real)
	return w.out.Do(func() error { return realPusher.Push(target, opts) })
}

// hijackedBuffer is the least size of the reader that Hijack returns, as in net/http.
const hijackedBuffer = 4 << 10

type hijacker struct{ *response }

// Hijack implements http.Hijacker. The connection and its buffers suspend a task, as those of stream.WrapConn do.
func (w hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if err := refuseRelay(); err != nil {
		return nil, nil, err
	}
	turn, err := w.out.Acquire(opHijack)
	if err != nil {
		return nil, nil, err
	}
	defer turn.Release()
	if w.hijacked != nil {
		return nil, nil, http.ErrHijacked
	}
	var received []byte
	err = turn.Do(func() error {
		if err := w.drain(); err != nil {
			return err
		}
		conn, buffers, err := http.NewResponseController(w.x.real).Hijack()
		if err != nil {
			return err
		}
		w.hijacked = conn
		received, err = buffers.Peek(buffers.Reader.Buffered())
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	w.handedOver = true
	wrapped := blocking.NewConn("web.Hijacked", w.hijacked)
	wrapped.SetPolicy(w.x.policy())
	conn := wrapped.WithCloseWrite(&hijackedConn{Conn: wrapped, x: w.x})
	return conn, hijackedBuffers(conn, received), nil
}

// hijackedBuffers returns the buffers for conn, of which the server has read received already.
func hijackedBuffers(conn net.Conn, received []byte) *bufio.ReadWriter {
	// WebSocket libraries ask the reader how much it holds, so it must hold those bytes from the start.
	reader := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(received), conn), max(len(received), hijackedBuffer))
	_, _ = reader.Peek(len(received)) // This reads from memory.
	return bufio.NewReadWriter(reader, bufio.NewWriter(conn))
}

// closeHijacked closes a hijacked connection that nobody else will.
func (w *response) closeHijacked(aborted bool) {
	if w.hijacked != nil && (aborted || !w.handedOver) {
		_ = w.hijacked.Close()
	}
}

// hijackedConn lets a cancellation reach the calls that goroutines make.
type hijackedConn struct {
	*blocking.Conn
	x *exchange
}

func (c *hijackedConn) Read(p []byte) (int, error) {
	defer c.x.abortOnCancel(0, c.SetReadDeadline)()
	return c.Conn.Read(p)
}

func (c *hijackedConn) Write(p []byte) (int, error) {
	defer c.x.abortOnCancel(writeGrace, c.SetWriteDeadline)()
	return c.Conn.Write(p)
}
