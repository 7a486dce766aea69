package web

import (
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aio/aio/internal/offload/blocking"
)

const (
	// readAhead is the least that a task's read of a body asks for.
	readAhead = 4 << 10
	// failingRead bounds the wait of awaitFailingRead.
	failingRead = 10 * time.Millisecond
)

// aheadFor returns how far to read ahead in a body of the given Content-Length.
func aheadFor(length int64) int {
	if length > 0 && length < readAhead {
		return int(length)
	}
	return readAhead
}

// body is the body of a request, as its handler sees it.
type body struct {
	x       *exchange
	reader  blocking.Reader
	touched atomic.Bool // The handler has read from it.
	shared  atomic.Bool // A goroutine has, and may still be at it after the handler.
}

func newBody(x *exchange) *body {
	b := &body{x: x}
	b.reader.InitBody("web.Request.Body.Read", x.original.Body, aheadFor(x.original.ContentLength))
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
	if err == io.EOF && x.original.Trailer != nil && x.request.Trailer == nil { //nolint:errorlint // It is always bare.
		x.request.Trailer = x.original.Trailer // Trailers that were not announced come in a new map.
	}
	return n, err
}

// Close does not wait. Over HTTP/1 net/http's own Close would, since it reads the rest of the body, and net/http makes that
// call itself after the handler.
func (b *body) Close() error {
	b.reader.Shut(http.ErrBodyReadAfterClose)
	if r := b.x.original; r.ProtoMajor > 1 {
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

// awaitFailingRead is called when the request's ctx has ended. net/http ends it from inside a read that fails, a moment
// before that read returns. The handler is to get the read's own error, such as io.ErrUnexpectedEOF, not a cancellation.
func (b *body) awaitFailingRead() {
	if b == nil || !b.reader.Busy() {
		return
	}
	idle := make(chan struct{})
	go func() {
		b.reader.Join()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(failingRead):
	}
}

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
	if x.readsAborted || b.overLimit() {
		x.response.lastOnConn = true
	}
}

var maxBytesReader = reflect.TypeOf(http.MaxBytesReader(nil, http.NoBody, 0))

// overLimit reports whether the handler has refused the body as too large. http.MaxBytesReader tells net/http's own writer
// so, through a private method that no other writer can have.
func (b *body) overLimit() bool {
	if !b.touched.Load() {
		return false
	}
	if b.x.response.status == http.StatusRequestEntityTooLarge {
		return true
	}
	limited := b.x.request.Body
	if reflect.TypeOf(limited) != maxBytesReader || b.shared.Load() {
		return false
	}
	_, err := limited.Read(nil) // It returns the error that it has met, and reads nothing.
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return tooLarge
}

// closeAfterReply makes net/http close an HTTP/1 connection after the response, and say so if the header has not been
// written. A MaxBytesReader that is over its limit is the one way to ask for both.
func closeAfterReply(w http.ResponseWriter) {
	for inner := w; inner != nil; inner = unwrap(inner) {
		_, _ = http.MaxBytesReader(inner, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
	}
}
