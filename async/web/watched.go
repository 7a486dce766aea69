package web

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// stallPiece is how much of a response a client must take within StallTimeout. net/http does not show finer progress.
const stallPiece = 64 << 10

// watchedWriter stands directly on net/http's writer, and is used on goroutines. It enforces StallTimeout, and notes the
// status, by which the server decides whether to abort the response of an unwrapped handler.
type watchedWriter struct {
	http.ResponseWriter
	controller    *http.ResponseController
	limit         time.Duration
	reads, writes stallTimer
	bodyPending   atomic.Bool // Over HTTP/1, some of the body has yet to arrive. net/http waits for that on its own too.
	fullDuplex    atomic.Bool

	status   int
	hijacked bool
}

// serveWatched calls the server's handler with a watched writer and body.
func (s *server) serveWatched(real http.ResponseWriter, original *http.Request) {
	w := &watchedWriter{ResponseWriter: real, controller: http.NewResponseController(real), limit: s.service.stall}
	r := original
	if w.limit > 0 {
		w.reads.limit, w.reads.expire = w.limit, w.readStalled
		w.writes.limit, w.writes.expire = w.limit, w.writeStalled
		if r.Body != nil && r.Body != http.NoBody {
			r = original.WithContext(original.Context()) // net/http looks at the type of its own request's body.
			r.Body = &watchedBody{w: w, original: original, request: r}
			w.bodyPending.Store(overHTTP1(r))
			defer func() { original.MultipartForm = r.MultipartForm }() // net/http removes its files.
		}
		defer w.limitTheRest(s.srv, time.Now())
	}
	if overHTTP1(r) {
		s.handler.ServeHTTP(watchedHTTP1{w}, r)
	} else {
		s.handler.ServeHTTP(watchedHTTP2{w}, r)
	}
	if s.service.unwrapped && s.service.requests.Ended() && claimsSuccess(w.status) && !w.hijacked {
		abortResponse(real, original)
	}
}

func (w *watchedWriter) readStalled() time.Duration {
	_ = w.controller.SetReadDeadline(longAgo)
	return 0
}

// writeStalled first fails the reading side if net/http may be waiting for the rest of the body, which it reads before it
// sends a header. The client then still gets its answer.
func (w *watchedWriter) writeStalled() time.Duration {
	if !w.fullDuplex.Load() && w.bodyPending.Swap(false) {
		w.reads.ifOn(func() { w.readStalled() })
		return min(w.limit, writeGrace)
	}
	_ = w.controller.SetWriteDeadline(longAgo)
	return 0
}

// limitTheRest bounds what net/http does after the handler: it reads the rest of the body, and flushes the response. The
// request began at the given time, and the Server's own timeouts stay in force if they come sooner.
func (w *watchedWriter) limitTheRest(srv *http.Server, began time.Time) {
	reading, writing := w.reads.turnOff(), w.writes.turnOff()
	sooner := func(own, limit time.Duration) bool { return own <= 0 || limit < own-time.Since(began) }
	if reading > 0 && w.bodyPending.Load() {
		if sooner(srv.ReadTimeout, reading) {
			_ = w.controller.SetReadDeadline(time.Now().Add(reading))
		}
		if w.fullDuplex.Load() {
			closeAfterReply(w.ResponseWriter) // net/http would use the connection again, even if that read failed.
		}
		if writing > 0 {
			writing = max(writing, writing+min(reading, writeGrace)) // The sum may overflow.
		}
	}
	if writing > 0 && sooner(srv.WriteTimeout, writing) {
		_ = w.controller.SetWriteDeadline(time.Now().Add(writing))
	}
}

// Unwrap is what http.ResponseController calls.
func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *watchedWriter) noteStatus(status int) {
	if w.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		w.status = status
	}
}

// WriteHeader implements http.ResponseWriter.
func (w *watchedWriter) WriteHeader(status int) {
	if status < http.StatusOK {
		w.writes.begin()
		defer w.writes.end()
	}
	w.ResponseWriter.WriteHeader(status)
	w.noteStatus(status)
}

// Write implements http.ResponseWriter.
func (w *watchedWriter) Write(p []byte) (total int, _ error) {
	w.noteStatus(http.StatusOK)
	if w.limit == 0 {
		return w.ResponseWriter.Write(p)
	}
	for {
		w.writes.begin()
		n, err := w.ResponseWriter.Write(p[total:min(total+stallPiece, len(p))])
		w.writes.end()
		total += n
		if err != nil || total == len(p) {
			return total, err
		}
	}
}

// Flush implements http.Flusher.
func (w *watchedWriter) Flush() { _ = w.FlushError() }

// FlushError is what http.ResponseController.Flush calls.
func (w *watchedWriter) FlushError() error {
	w.noteStatus(http.StatusOK)
	w.writes.begin()
	defer w.writes.end()
	return w.controller.Flush()
}

// SetReadDeadline is what the method of http.ResponseController calls.
func (w *watchedWriter) SetReadDeadline(t time.Time) error {
	w.reads.turnOff()
	return w.controller.SetReadDeadline(t)
}

// SetWriteDeadline is what the method of http.ResponseController calls.
func (w *watchedWriter) SetWriteDeadline(t time.Time) error {
	w.writes.turnOff()
	return w.controller.SetWriteDeadline(t)
}

// EnableFullDuplex is what the method of http.ResponseController calls.
func (w *watchedWriter) EnableFullDuplex() error {
	w.fullDuplex.Store(true)
	return w.controller.EnableFullDuplex()
}

// CloseNotify implements the deprecated http.CloseNotifier.
func (w *watchedWriter) CloseNotify() <-chan bool { return closeNotify(w.ResponseWriter) }

// watchedHTTP1 has the methods that net/http's writer has only over HTTP/1.
type watchedHTTP1 struct{ *watchedWriter }

// WriteHeader closes the connection of a body that is too large, which http.MaxBytesReader cannot ask for through w.
func (w watchedHTTP1) WriteHeader(status int) {
	if status == http.StatusRequestEntityTooLarge && w.status == 0 {
		closeAfterReply(w.ResponseWriter)
	}
	w.watchedWriter.WriteHeader(status)
}

// Hijack implements http.Hijacker.
func (w watchedHTTP1) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.writes.begin()
	conn, buffers, err := w.controller.Hijack()
	w.writes.end()
	if err == nil {
		w.hijacked = true
		w.reads.turnOff()
		w.writes.turnOff()
	}
	return conn, buffers, err
}

// ReadFrom implements io.ReaderFrom, through which http.ServeContent has the system send a file.
func (w watchedHTTP1) ReadFrom(src io.Reader) (total int64, _ error) {
	real, canSend := w.ResponseWriter.(io.ReaderFrom)
	part, _ := src.(*io.LimitedReader)
	if !canSend || part == nil || !isRegularFile(part.R) {
		return io.Copy(w.watchedWriter, src) // Any other source may be slow itself, which is not the client's doing.
	}
	for part.N > 0 {
		w.writes.begin()
		n, err := real.ReadFrom(io.LimitReader(part.R, min(part.N, stallPiece)))
		w.writes.end()
		part.N -= n
		total += n
		if err != nil || n == 0 {
			return total, err
		}
		w.noteStatus(http.StatusOK)
	}
	return total, nil
}

func isRegularFile(r io.Reader) bool {
	f, ok := r.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}

// watchedHTTP2 has the method that net/http's writer has only over HTTP/2.
type watchedHTTP2 struct{ *watchedWriter }

// Push implements http.Pusher.
func (w watchedHTTP2) Push(target string, opts *http.PushOptions) error {
	if real, ok := w.ResponseWriter.(http.Pusher); ok {
		return real.Push(target, opts)
	}
	return http.ErrNotSupported
}

// watchedBody is the body that goes with a watchedWriter.
type watchedBody struct {
	w                 *watchedWriter
	original, request *http.Request
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.w.reads.begin()
	n, err := b.original.Body.Read(p)
	b.w.reads.end()
	if err == io.EOF {
		b.w.bodyPending.Store(false)
		passTrailer(b.original, b.request)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	b.w.reads.begin()
	defer b.w.reads.end()
	err := b.original.Body.Close()
	if err == nil {
		b.w.bodyPending.Store(false)
	}
	return err
}
