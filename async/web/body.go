package web

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/offload/blocking"
)

// body is the body of a request, as its handler sees it.
type body struct {
	x       *exchange
	reader  blocking.Reader
	touched atomic.Bool // The handler has read from it.
	shared  atomic.Bool // A goroutine has, and may still be at it after the handler.
	failing atomic.Bool // The last read has failed. It may have been left under way.
	whole   atomic.Bool // A read has met its end.
	closed  atomic.Bool
}

func newBody(x *exchange) *body {
	b := &body{x: x}
	b.reader.InitBody(opRead, x.original.Body, x.original.ContentLength)
	b.reader.SetPolicy(x.policy())
	return b
}

func (b *body) Read(p []byte) (int, error) {
	x := b.x
	if !b.touched.Swap(true) && x.original.Header["Expect"] != nil {
		// net/http sends "100 Continue" at the first read, unless it knows that the response has begun.
		if err := x.response.passOn(); err != nil {
			return 0, err
		}
	}
	if !blocking.InTask() {
		b.shared.Store(true)
		defer x.abortOnCancel(0, b.abortAt)()
	}
	n, err := b.reader.Read(p)
	ended := err == io.EOF //nolint:errorlint // It is always bare.
	if !b.closed.Load() {
		b.failing.Store(err != nil && !ended)
	}
	if ended && !b.whole.Swap(true) {
		passTrailer(x.original, &x.request)
		// A handler does its work once it has its body, so a flood of requests with bodies has to be admitted here again.
		if f := x.handler.loop.Running(); f != nil {
			admit(f.Context(), f)
		}
	}
	return n, err
}

// passTrailer is called at the end of a body. Trailers that were not announced come in a new map, which a copy of the request
// does not have.
func passTrailer(original, copied *http.Request) {
	if original.Trailer != nil && copied.Trailer == nil {
		copied.Trailer = original.Trailer
	}
}

// Close does not wait. Over HTTP/1 net/http's own Close would, since it reads the rest of the body, so that call is made after
// the handler.
func (b *body) Close() error {
	b.closed.Store(true)
	b.reader.Shut(http.ErrBodyReadAfterClose)
	if r := b.x.original; !overHTTP1(r) {
		return r.Body.Close()
	}
	return nil
}

// abort is abortAt for a caller that may use the real writer.
func (b *body) abort(controller *http.ResponseController, t time.Time) error {
	err := controller.SetReadDeadline(t)
	b.x.readsAborted = err == nil
	return err
}

// givenUp reports whether the handler has stopped waiting for the rest of the body. b may be nil.
func (b *body) givenUp() bool { return b != nil && b.failing.Load() && !b.whole.Load() }

// finish ends the read that is under way, if any, after the handler has returned.
func (b *body) finish() {
	x := b.x
	busy := b.reader.Shut(http.ErrBodyReadAfterClose)
	if x.response.hijacked != nil {
		return
	}
	if busy {
		if b.abort(http.NewResponseController(x.real), longAgo) == nil {
			b.reader.Join()
		} else {
			go x.original.Body.Close() // This is the only other way to end a read, and it may wait for that read.
		}
	}
	if x.readsAborted || b.overLimit() || x.fullDuplex.Load() && !b.discardRest() {
		x.response.lastOnConn = true
	}
}

func (b *body) overLimit() bool {
	status := b.x.response.status
	if b.shared.Load() {
		return status == http.StatusRequestEntityTooLarge
	}
	return b.touched.Load() && overLimit(&b.x.request, status)
}

// discardRest reads what the handler of a full-duplex request has left of the body, and reports whether the connection is fit
// for another request. net/http would do that itself, but so late that it then panics on the next request.
func (b *body) discardRest() bool {
	r := b.x.original
	switch {
	case !overHTTP1(r) || b.whole.Load():
		return true
	case b.x.aborted(b.x.response.status) || b.givenUp() || r.Header["Expect"] != nil && !b.touched.Load():
		return false
	case r.ContentLength < 0 && !b.closed.Load():
		return false // The client may be waiting for the end of the response before it ends its stream.
	}
	return r.Body.Close() == nil
}

// closeAfterReply makes net/http close an HTTP/1 connection after the response, and say so if the header has not been
// written. It then does not wait for the rest of the body. A MaxBytesReader that is over its limit is the one way to ask for that
// at any time.
func closeAfterReply(w http.ResponseWriter) {
	w.Header().Set("Connection", "close") // Middleware may hide net/http's writer.
	for inner := w; inner != nil; inner = unwrap(inner) {
		_, _ = http.MaxBytesReader(inner, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
	}
}
